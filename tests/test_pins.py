"""A judge's version number is all that says whether two runs can be compared, so it must move with its verdicts."""

import pins
import pytest

from halu.records.verdicts import LABELS

RAISE_IT = "changed, so raise the version. tests/pins.py says how"


@pytest.mark.parametrize(
    "find",
    [lambda: pins.verdicts("lexical"), pins.llm_requests],
    ids=["lexical", "llm"],
)
def test_nothing_changes_unless_its_version_does(find):
    name, found = find()
    assert found == pins.pinned(name), f"{name} {RAISE_IT}"


# In 8 bits, a close call may go the other way on another processor. The pins were chosen for being sure of pass or
# fail, not of the kind of failure, and in three of those of `multilingual` two kinds are all but tied.
@pytest.mark.parametrize(
    ("judge", "most_turned", "most_changed"), [("local@1", 0, 0), ("local", 1, 1), ("multilingual", 1, 3)]
)
@pytest.mark.slow
def test_a_local_judges_verdicts_change_only_with_its_version(judge, most_turned, most_changed, fetched):
    name, found = pins.verdicts(fetched(judge))
    pinned, passing = pins.pinned(name), [[labels[0]] for labels in LABELS.values()]
    changed = [id for id, verdict in pinned.items() if found[id] != verdict]
    turned = [id for id in changed if pinned[id] in passing or found[id] in passing]
    assert pins.WEIGHTS not in changed, f"{name} {RAISE_IT}"
    assert len(turned) <= most_turned and len(changed) <= most_changed, f"{name} {RAISE_IT}"
