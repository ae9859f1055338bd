"""What judging would send, worked out without sending it."""

from collections.abc import Sequence
from typing import Protocol, Self, runtime_checkable

from halu.judges.cases import Case
from halu.judges.contract import Judge
from halu.records.base import Record


class Estimate(Record):
    """First attempts only: an item that has to be asked again costs more."""

    requests: int = 0
    prompt_characters: int = 0  # of the messages
    prompt_tokens: int = 0  # roughly, since each model counts in its own way

    def __add__(self, other: Self) -> Self:
        return type(self)(**{name: count + getattr(other, name) for name, count in self})


@runtime_checkable
class Estimating(Protocol):
    def estimate(self, cases: Sequence[Case]) -> Estimate: ...


def estimate_of(judge: Judge, cases: Sequence[Case]) -> Estimate:
    """What `judge.rule(cases)` would send. A judge that cannot say runs locally, and sends nothing."""
    return judge.estimate(cases) if isinstance(judge, Estimating) else Estimate()
