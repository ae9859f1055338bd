"""A user's own judge, held to the contract.

A judge is any class with `decide`. It is given a list of cases, and gives a `(position, verdict)` pair for
each, in any order. A verdict is a label, or else a `halu.Verdict` or a mapping with the fields below.

- An exception or an unknown label leaves that item unscored, with the reason.
- Without `sources`, halu assumes that any memory could be the one, and then cannot tell that a new value is
  dated later than an old one.
- A judge whose verdicts give `declines` is also asked whether a wrong answer repeats an old or false fact.
  Otherwise English word rules decide that.
- With a whole number as its `version`, its verdicts are cached across runs, and you raise the number when they
  change. With none, any edit to the class makes it another judge, whose runs are not compared with the old
  one's.
- An object's attributes count as its settings. If some of them vary, such as a counter, give the rest from
  `describe()`.
- `prepare()`, if there is one, is called before anything is recorded. `usage()` is optional too, and is the
  same as a memory system's.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from halu.adapters.contract import as_usage
from halu.judges.cases import Case, MemoriesCase
from halu.judges.contract import Judge
from halu.plugins.own import Plugin
from halu.records.usage import Usage
from halu.records.verdicts import LABELS, Verdict


class OwnJudge(Judge):
    def __init__(self, plugin: Plugin) -> None:
        self._plugin = plugin
        self.name, self.version = plugin.name, 1 if plugin.version is None else plugin.version

    def decide(self, cases: Sequence[Case]) -> Iterator[tuple[int, Verdict]]:
        return self._plugin.results(cases, _as_verdict, lambda reason: Verdict(unscored=reason))

    def describe(self) -> dict[str, Any]:
        return self._plugin.description

    def prepare(self) -> None:
        self._plugin.optional("prepare")

    def usage(self) -> Usage:
        return self._plugin.optional("usage", as_usage) or Usage()


def _as_verdict(case: Case, returned: Any) -> Verdict:
    """A label will do, or a mapping or an object with a verdict's fields."""
    fields = {"label": returned} if isinstance(returned, str) else returned
    if not {"label", "unscored"}.intersection(fields if isinstance(fields, Mapping) else dir(fields)):
        raise ValueError(f"{returned!r:.40} is no label, and has no field `label`")
    verdict = Verdict.model_validate(fields, from_attributes=True)
    if verdict.label is None and verdict.unscored:
        return verdict
    if verdict.label not in LABELS[case.task]:
        raise ValueError(
            f"{verdict.label!r} is not one of the {case.task} labels, {', '.join(LABELS[case.task])}"
        )
    memories = range(len(case.memories) if isinstance(case, MemoriesCase) else 0)
    if not all(source in memories for source in verdict.sources):
        raise ValueError("its sources are not all positions in the case's memories")
    if not verdict.sources and verdict.label in ("full", "correct", "stale") and memories:
        # Analysis follows the memories that a verdict cites, and it could have been any of them.
        return verdict.model_copy(update={"sources": tuple(memories)})
    return verdict
