"""A cheap judge for the cases that it is sure of, and a costly one for the rest.

`cascade:MODEL` runs `local`, and asks the LLM about each case that `local` left unscored or decided with a
confidence below `--escalate-below`. If the LLM fails on one, that item is unscored. `--estimate` runs `local`
to learn which cases those are. Both halves are cached, so a higher threshold pays only for the cases that it
adds. A cascade cannot mend the errors that `local` is sure of.
"""

from collections.abc import Iterator, Sequence
from typing import Any

from halu.judges.cases import Case
from halu.judges.contract import Judge, verdicts_on
from halu.llm.estimate import Estimate
from halu.records.usage import Usage
from halu.records.verdicts import Verdict


def is_unsure(verdict: Verdict, threshold: float) -> bool:
    return verdict.label is None or (verdict.confidence or 0.0) < threshold


class CascadeJudge(Judge):
    """A case that is passed on gets the second judge's verdict, even an unscored one: never a fallback."""

    def __init__(self, name: str, first: Judge, second: Judge, escalate_below: float) -> None:
        self.name, self.first, self.second, self.escalate_below = name, first, second, escalate_below
        self.version = first.version + second.version - 1  # rises with either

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
        unsure = [
            at for at, verdict in verdicts_on(self.first, cases) if is_unsure(verdict, self.escalate_below)
        ]
        return self.second.estimate([cases[position] for position in sorted(unsure)])

    def decide(self, cases: Sequence[Case]) -> Iterator[tuple[int, Verdict]]:
        unsure = []
        for position, verdict in verdicts_on(self.first, cases):
            if is_unsure(verdict, self.escalate_below):
                unsure.append(position)
            else:
                yield position, verdict
        unsure.sort()
        for index, verdict in self.second.decide([cases[position] for position in unsure]):
            yield unsure[index], verdict
