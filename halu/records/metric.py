"""One figure of a run."""

from typing import Literal

from pydantic import Field

from halu.records.base import Record

Unit = Literal["rate", "ratio", "characters", "count", "seconds", "tokens", "money", "number"]
Better = Literal["higher", "lower"]


class Repeat(Record):
    value: float | None
    n: int


class Corrected(Record):
    """A rate as the reviewer of a random sample would have it. Its interval includes the judge's error."""

    value: float
    low: float
    high: float
    reviewed: int  # items
    model_labelled: int = 0  # those of them that no person labelled


class Metric(Record):
    """One figure. `value` is None when it is not measured, and `reason` then says why."""

    value: float | None = None
    low: float | None = None  # the 95% interval
    high: float | None = None
    n: int = 0  # the items behind the value
    unscored: int = 0  # items left out of `n`, for want of a verdict
    errors: int = 0  # items on which the system failed
    doubtful: int = 0  # items that are either of those
    unit: Unit
    better: Better
    reason: str | None = None
    repeats: tuple[Repeat, ...] = ()  # each repeat's own figure, if there were several
    corrected: Corrected | None = Field(default=None, exclude_if=lambda value: value is None)
