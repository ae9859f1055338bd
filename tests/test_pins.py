"""A judge's version number is all that says whether two runs can be compared, so it must move with its verdicts."""

import pins
import pytest

RAISE_IT = "changed, so raise the version. tests/pins.py says how"


@pytest.mark.parametrize(
    "find",
    [lambda: pins.verdicts("lexical"), pins.llm_requests],
    ids=["lexical", "llm"],
)
def test_nothing_changes_unless_its_version_does(find):
    name, found = find()
    assert found == pins.pinned(name), f"{name} {RAISE_IT}"


@pytest.mark.parametrize("judge", ["local@1", "local", "multilingual"])
@pytest.mark.slow
def test_a_local_judges_verdicts_change_only_with_its_version(judge, fetched):
    name, found = pins.verdicts(fetched(judge))
    changed = [id for id, verdict in pins.pinned(name).items() if found[id] != verdict]
    # In 8 bits, a close call may go the other way on another processor. New weights never pass, by their hash.
    assert len(changed) <= (judge != "local@1") and pins.WEIGHTS not in changed, f"{name} {RAISE_IT}"
