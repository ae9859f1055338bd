"""A cheap judge for the cases that it is sure of, and a costly one for the rest."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from halu.judges.cases import Case
from halu.judges.contract import Judge
from halu.judges.llm.estimate import Estimate, estimate_of
from halu.records.usage import Usage
from halu.records.verdicts import Ruling


def is_unsure(ruling: Ruling, threshold: float) -> bool:
    return ruling.label is None or (ruling.confidence or 0.0) < threshold


@dataclass(frozen=True)
class CascadeJudge:
    """A case that is passed on gets the second judge's ruling, even an unscored one: never a fallback."""

    name: str
    first: Judge
    second: Judge
    escalate_below: float

    def describe(self) -> dict[str, Any]:
        return {
            "first": self.first.describe(),
            "second": self.second.describe(),
            "escalate_below": self.escalate_below,
        }

    def prepare(self) -> None:
        self.second.prepare()  # a missing key should not wait for a download
        self.first.prepare()

    def usage(self) -> Usage:
        return self.first.usage() + self.second.usage()

    def estimate(self, cases: Sequence[Case]) -> Estimate:
        """This runs the first judge, as nothing else tells which cases it will pass on."""
        self.first.prepare()
        unsure = [at for at, ruling in self.first.rule(cases) if is_unsure(ruling, self.escalate_below)]
        return estimate_of(self.second, [cases[position] for position in sorted(unsure)])

    def rule(self, cases: Sequence[Case]) -> Iterator[tuple[int, Ruling]]:
        unsure = []
        for position, ruling in self.first.rule(cases):
            if is_unsure(ruling, self.escalate_below):
                unsure.append(position)
            else:
                yield position, ruling
        unsure.sort()
        for index, ruling in self.second.rule([cases[position] for position in unsure]):
            yield unsure[index], ruling
