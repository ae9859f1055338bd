"""A table with a bar in each row. Figures have columns of their own, so that no bar can crowd them."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Literal

from matplotlib.ticker import MaxNLocator

from halu.records.metric import Metric, Unit
from halu.reports.charts.canvas import LEADING, LEFT, RIGHT, SIZE, SMALL, Canvas, width_of, wrapped
from halu.reports.charts.charted_run import hits
from halu.reports.charts.palette import INK, QUIET, Paint
from halu.reports.document import Table
from halu.reports.wording import NOT_MEASURED, interval, number

Scale = Literal["own", "shared", "to 100%"]  # of each section

_GAP, _ROW, _THICKNESS, _BETWEEN_GROUPS = 12.0, 17.0, 12.0, 7.0
_WIDEST_LABEL, _WIDEST_RUN = 135.0, 105.0


@dataclass(frozen=True)
class Bar:
    label: str
    run: str
    metric: Metric  # gives the whisker and the last two columns
    parts: Sequence[tuple[float, Paint]]
    counts: Sequence[str]

    @classmethod
    def of(cls, label: str, run: str, metric: Metric, paint: Paint) -> "Bar":
        count = f"{hits(metric)} of {metric.n:,}" if metric.unit == "rate" else f"{metric.n:,}"
        return cls(label, run, metric, [(metric.value or 0, paint.plain)], [count])

    @property
    def cells(self) -> list[str]:
        if self.metric.value is None:
            return [""] * (len(self.counts) + 2)
        return [*self.counts, number(self.metric.value, self.metric.unit), interval(self.metric)]


@dataclass(frozen=True)
class BarGroup:
    title: str
    bars: Sequence[Bar]
    columns: Sequence[str] = ("count", "share")  # of the counts, and then of the value


def draw_bars(canvas: Canvas, sections: Sequence[BarGroup], *, name_runs: bool, scale: Scale = "own") -> None:
    """The sections share their columns. One with nothing measured is left out."""
    sections = [s for s in sections if any(bar.metric.value is not None for bar in s.bars)]
    bars = [bar for section in sections for bar in section.bars]
    with_intervals = any(bar.metric.low is not None for bar in bars)
    headers = [[*section.columns, "95% interval"] for section in sections]
    edges, right = list[float](), RIGHT
    for column in reversed(range(len(headers[0]) - (not with_intervals))):
        edges.insert(0, right)
        texts = [*(header[column] for header in headers), *(bar.cells[column] for bar in bars)]
        right -= max(width_of(text, SMALL, column == len(headers[0]) - 2) for text in texts) + _GAP
    run_left = LEFT + min(_WIDEST_LABEL, max(width_of(bar.label) for bar in bars) + 1) + _GAP
    left = run_left
    if name_runs:
        left += min(_WIDEST_RUN, max(width_of(bar.run, SMALL) for bar in bars) + 1) + _GAP
    for section, header in zip(sections, headers, strict=True):
        if section.title:
            canvas.heading(section.title)
        for edge, name in zip(edges, header, strict=False):
            canvas.write(edge, canvas.y + 5, name, size=SMALL, colour=QUIET, align="right")
        canvas.y += 12
        middles, bottom = _rows(canvas, section.bars, run_left, left if name_runs else None, edges)
        scaled = bars if scale == "shared" else section.bars
        longest = 1.0 if scale == "to 100%" else max(b.metric.high or b.metric.value or 0 for b in scaled)
        _plot(canvas, section.bars, middles, (left, right - _GAP / 2), bottom, longest)
        canvas.y = bottom + 16
        rows = [[bar.label, *[bar.run] * name_runs, *bar.cells] for bar in section.bars]
        canvas.tables.append(Table([section.title, *["run"] * name_runs, *header], rows, 1 + name_runs))


def _rows(
    canvas: Canvas, bars: Sequence[Bar], run_left: float, run_right: float | None, edges: Sequence[float]
) -> tuple[list[float], float]:
    """Writes the text. Gives each bar's place, and where the last one ends."""
    y, middles = canvas.y, []
    for label, grouped in groupby(bars, lambda bar: bar.label):
        group = list(grouped)
        lines = wrapped(label, run_left - LEFT - _GAP, most=3)
        names = [
            wrapped(bar.run, run_right - run_left - _GAP, size=SMALL) if run_right else [] for bar in group
        ]
        heights = [max(_ROW, len(name) * SMALL * LEADING + 3) for name in names]
        height = max(sum(heights), len(lines) * SIZE * LEADING) + _BETWEEN_GROUPS
        canvas.write(LEFT, y + height / 2, lines)
        top = y + (height - sum(heights)) / 2
        for bar, name, own in zip(group, names, heights, strict=True):
            middles.append(middle := top + own / 2)
            canvas.write(run_left, middle, name, size=SMALL, colour=QUIET)
            for column, (edge, cell) in enumerate(zip(edges, bar.cells, strict=False)):
                main = column == len(bar.counts)
                canvas.write(
                    edge, middle, cell, size=SMALL, colour=INK if main else QUIET, bold=main, align="right"
                )
            top += own
        y += height
    return middles, y


def _plot(
    canvas: Canvas,
    bars: Sequence[Bar],
    middles: Sequence[float],
    span: tuple[float, float],
    bottom: float,
    longest: float,
) -> None:
    axes, unit = canvas.axes(*span, bottom - canvas.y), bars[0].metric.unit
    ticks = round_ticks(longest, unit, most=int((span[1] - span[0]) / 55))
    axes.set(xlim=(0, ticks[-1]), ylim=(bottom, canvas.y))
    axes.set_xticks(ticks, [tick_label(tick, unit) for tick in ticks])
    axes.grid(axis="x", clip_on=False)
    for bar, middle in zip(bars, middles, strict=True):
        if bar.metric.value is None:
            canvas.write(span[0] + 4, middle, NOT_MEASURED, size=SMALL, colour=QUIET)
            continue
        start = 0.0
        for length, paint in bar.parts:
            axes.barh(middle, length, _THICKNESS, start, **paint.style)
            start += length
        if bar.metric.low is not None and bar.metric.high is not None:
            ends = [bar.metric.low, bar.metric.high]
            axes.plot(ends, [middle] * 2, "|-", color=INK, linewidth=1, markersize=5, clip_on=False)


def round_ticks(longest: float, unit: Unit, most: int) -> list[float]:
    """From zero to `longest` or just beyond."""
    longest = max(longest, 0.05 if unit == "rate" else 1e-5)
    if unit == "rate" and longest > 0.75:
        return [0, 0.25, 0.5, 0.75, 1] if most >= 3 else [0, 0.5, 1]
    return [float(tick) for tick in MaxNLocator(max(2, most), steps=[1, 2, 5, 10]).tick_values(0, longest)]


def tick_label(value: float, unit: Unit) -> str:
    if unit == "rate":
        return f"{value:.0%}"
    return "0" if not value else f"{value:,g} s" if value >= 1 else f"{value * 1000:g} ms"
