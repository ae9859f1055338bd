"""Round values along an axis, and where they fall."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import ceil, floor, log10

from matplotlib.ticker import MaxNLocator

from halu.records.metric import Metric, Unit
from halu.reports.charts.lettering import SMALL, width_of
from halu.reports.wording import number

_LEAST_RANGE = 0.1  # of a rate's axis, so that a tenth of a point does not look like a cliff


@dataclass(frozen=True)
class Scale:
    """From the first tick at `start` to the last at `end`."""

    start: float
    end: float
    ticks: Sequence[float]
    unit: Unit = "rate"
    logarithmic: bool = False

    @classmethod
    def from_zero(cls, start: float, end: float, longest: float, unit: Unit, lowest: float = 0) -> "Scale":
        most = max(1, int((end - start) / 55))
        scales = [
            cls(start, end, _round_ticks(lowest, longest, unit, steps), unit) for steps in range(most, 0, -1)
        ]
        return next(filter(Scale._is_legible, scales), scales[-1])

    @classmethod
    def of_powers(cls, start: float, end: float, values: Sequence[float], unit: Unit) -> "Scale":
        low, high = floor(log10(min(values))), ceil(log10(max(values)))
        step = ceil((high - low) / 3)
        return cls(
            start, end, [10.0**power for power in range(low, high + step, step)], unit, logarithmic=True
        )

    def __call__(self, value: float) -> float:
        low, value, high = map(log10 if self.logarithmic else float, (self.ticks[0], value, self.ticks[-1]))
        return self.start + (value - low) / (high - low) * (self.end - self.start)

    @property
    def extent(self) -> str:
        return f"{_spelt(self.ticks[0], self.unit) if self.ticks[0] else 0} to {_spelt(self.ticks[-1], self.unit)}"

    @property
    def labels(self) -> list[tuple[float, str]]:
        """Each with its middle, moved inwards at the ends so that none overhangs."""
        texts = [(self(tick), _spelt(tick, self.unit)) for tick in self.ticks]
        halves = [width_of(text, SMALL) / 2 for _, text in texts]
        return [
            (min(max(x, self.start + half), self.end - half), text)
            for (x, text), half in zip(texts, halves, strict=True)
        ]

    def _is_legible(self) -> bool:
        return all(
            right - left > (width_of(one, SMALL) + width_of(other, SMALL)) / 2 + 6
            for (left, one), (right, other) in pairwise(self.labels)
        )


def ticks_around(figures: Sequence[Metric]) -> list[float]:
    """They take in every interval. Those of a rate need not start at zero."""
    ends = [end for each in figures for end in (each.value, each.low, each.high) if end is not None]
    low, high, is_rate = min(ends), max(ends), figures[0].unit == "rate"
    if not is_rate:
        low, high = min(low, 0), max(high, 0) if high or low else 1
    elif high - low < _LEAST_RANGE:
        low = min(max(0, (low + high - _LEAST_RANGE) / 2), 1 - _LEAST_RANGE)
        high = low + _LEAST_RANGE
    whole = figures[0].unit in ("count", "tokens", "characters")
    return [float(tick) for tick in MaxNLocator(5, steps=[1, 2, 5, 10], integer=whole).tick_values(low, high)]


def tick_label(tick: float, unit: Unit) -> str:
    if unit == "rate":
        return f"{abs(tick):.0%}"
    if unit in ("count", "tokens", "characters") and tick >= 1e4:
        return f"{tick / 1e6:g}M" if tick >= 1e6 else f"{tick / 1e3:g}k"
    return number(tick, unit) if tick else "0"


def _round_ticks(lowest: float, longest: float, unit: Unit, most: int) -> list[float]:
    """From zero, or a `lowest` below it, to `longest` or just beyond."""
    longest = max(longest, 0.05 if unit == "rate" else 1e-5)
    if unit == "rate" and longest > 0.75:
        return [0, 0.25, 0.5, 0.75, 1] if most >= 3 else [0, 0.5, 1] if most == 2 else [0, 1]
    return [float(tick) for tick in MaxNLocator(most, steps=[1, 2, 5, 10]).tick_values(lowest, longest)]


def _spelt(value: float, unit: Unit) -> str:
    if unit == "rate":
        return f"{value:.0%}"
    if unit != "seconds":
        return tick_label(value, unit)
    return "0" if not value else f"{value:,g} s" if value >= 1 else f"{value * 1000:g} ms"
