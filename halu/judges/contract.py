"""The one interface of every judge."""

from collections.abc import Iterator, Sequence
from typing import Any, Protocol

from halu.judges.cases import Case, obvious
from halu.records.usage import Usage
from halu.records.verdicts import Ruling


class Judge(Protocol):
    @property
    def name(self) -> str:
        """As given to `--judge`."""

    def describe(self) -> dict[str, Any]:
        """All that rulings depend on: models, and versions or hashes of code, prompts and weights.

        It goes into the manifest and keys the cache, so it holds no secret and nothing that varies.
        """

    def prepare(self) -> None:
        """Fetch models and check settings, so that a run fails before it records anything."""

    def rule(self, cases: Sequence[Case]) -> Iterator[tuple[int, Ruling]]:
        """Each case's position and ruling, exactly once, in any order, as soon as it is known.

        A case that cannot be judged gets an unscored ruling. When no case can, or the budget is
        spent, it yields what it already has and raises `IncompleteError`.
        """

    def usage(self) -> Usage:
        """Running totals."""


def decide(judge: Judge, cases: Sequence[Case]) -> Iterator[tuple[int, Ruling]]:
    """Like `Judge.rule`, but spares the judge the cases that have nothing to read."""
    open_positions = []
    for position, case in enumerate(cases):
        if ruling := obvious(case):
            yield position, ruling
        else:
            open_positions.append(position)
    if open_positions:
        for index, ruling in judge.rule([cases[position] for position in open_positions]):
            yield open_positions[index], ruling
