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
    """The figure, with a rate as a fraction. It is null if the metric is not measured."""
    low: float | None = None
    """The lower end of the 95% interval."""
    high: float | None = None
    """Its upper end."""
    n: int = 0
    """The number of items behind the value."""
    unscored: int = 0
    """The items that are left out of `n` for want of a verdict."""
    errors: int = 0
    """The items on which the system failed."""
    doubtful: int = 0
    """The items that are either of those."""
    unit: Unit
    """What the value is counted in."""
    better: Better
    """The good direction, `higher` or `lower`."""
    reason: str | None = None
    """Why the metric is not measured."""
    repeats: tuple[Repeat, ...] = ()
    """Each repeat's own `value` and `n`, if there were several."""
    corrected: Corrected | None = Field(default=None, exclude_if=lambda value: value is None)
    """Only with a reviewed random sample: its `value`, `low`, `high`, `reviewed` and `model_labelled`."""
