"""A table with a bar in each row. Figures have columns of their own, so that no bar can crowd them.

Where the chart is narrow, each bar has a line to itself, under its name and figures.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Literal

from halu.records.metric import Metric
from halu.reports.charts.canvas import Canvas
from halu.reports.charts.charted_run import hits
from halu.reports.charts.lettering import LEADING, SIZE, SMALL, width_of, wrapped
from halu.reports.charts.palette import INK, PALE, QUIET, RULE, Paint
from halu.reports.charts.scales import Scale
from halu.reports.charts.sheets import Band, shared_out
from halu.reports.document import Table
from halu.reports.wording import NOT_MEASURED, inert, interval, number

Reach = Literal["own", "shared", "to 100%"]  # of each section's scale

_GAP, _NARROW_GAP, _THIN = 12.0, 8.0, 8.0
# A row's height, and the space between labels. A slide takes the widest that costs it no more sheets.
_SPACING, _SLIDE_SPACINGS = (17.0, 7.0), ((22.0, 12.0), (19.0, 8.0), (16.0, 6.0), (14.0, 4.0), (13.0, 2.0))
_HEAD = 37.0  # of a section on a slide
_WIDEST_LABEL = 0.23  # of the chart
_WIDEST_RUN = 105.0
_LINE = SMALL * LEADING


@dataclass(frozen=True)
class Bar:
    label: str
    run: str
    metric: Metric  # gives the whisker and the last two columns
    parts: Sequence[tuple[float, Paint]]
    counts: Sequence[str]
    whisker: bool = True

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

    @property
    def header(self) -> list[str]:
        return [*self.columns, "95% interval"]

    @property
    def by_label(self) -> list[list[Bar]]:
        return [list(bars) for _, bars in groupby(self.bars, lambda bar: bar.label)]


def draw_bars(canvas: Canvas, sections: Sequence[BarGroup], *, name_runs: bool, reach: Reach = "own") -> None:
    """The sections share their columns. One with nothing measured is left out."""
    sections = [s for s in sections if any(bar.metric.value is not None for bar in s.bars)]
    layout = _NarrowTable if canvas.size.narrow else _WideTable
    table = layout(canvas, sections, name_runs)
    for section in sections:
        scaled = table.bars if reach == "shared" else section.bars
        unit = section.bars[0].metric.unit
        ends = [end for bar in scaled for end in (bar.metric.low, bar.metric.value, bar.metric.high) if end]
        longest = 1.0 if (reach, unit) == ("to 100%", "rate") else max([0, *ends])
        scale = Scale.from_zero(*table.span, longest, unit, lowest=min([0, *ends]))
        canvas.section(section.title)
        table.head(section.header, scale)
        for bars in section.by_label:
            canvas.row()
            table.row(bars, scale)
        rows = [[bar.label, *[bar.run] * name_runs, *bar.cells] for bar in section.bars]
        canvas.tables.append(
            Table([section.title, *["run"] * name_runs, *section.header], rows, 1 + name_runs)
        )


class _Table:
    """The columns of figures, and what both layouts draw alike."""

    def __init__(self, canvas: Canvas, sections: Sequence[BarGroup], name_runs: bool) -> None:
        self.canvas, self.name_runs = canvas, name_runs
        self.bars = [bar for section in sections for bar in section.bars]
        self.main = len(sections[0].columns) - 1
        with_intervals = any(bar.metric.low is not None for bar in self.bars)
        self.edges, self.free_to = list[float](), canvas.right
        for column in reversed(range(self.main + 1 + with_intervals)):
            self.edges.insert(0, self.free_to)
            texts = [*(s.header[column] for s in sections), *(bar.cells[column] for bar in self.bars)]
            self.free_to -= max(width_of(text, SMALL, column == self.main) for text in texts)
            self.free_to -= _NARROW_GAP if canvas.size.narrow else _GAP

    def header(self, header: Sequence[str]) -> None:
        for edge, name in zip(self.edges, header, strict=False):
            self.canvas.label(edge, self.canvas.y + 6, name, "right")
        self.canvas.y += 13

    def figures(self, bar: Bar, middle: float) -> None:
        for column, (edge, cell) in enumerate(zip(self.edges, bar.cells, strict=False)):
            main = column == self.main
            colour = INK if main else QUIET
            self.canvas.write(edge, middle, cell, size=SMALL, colour=colour, bold=main, align="right")

    def grid(self, scale: Scale, top: float, height: float) -> None:
        for tick in scale.ticks:
            self.canvas.box(scale(tick) - 0.3, top, 0.6, height, Paint(RULE))

    def bar(self, bar: Bar, scale: Scale, middle: float, thickness: float) -> None:
        start, metric = 0.0, bar.metric
        for length, paint in bar.parts:
            width = scale(start + length) - scale(start)
            self.canvas.box(scale(start), middle - thickness / 2, width, thickness, paint)
            start += length
        if bar.whisker and metric.low is not None and metric.high is not None:
            self.canvas.line([scale(metric.low), scale(metric.high)], [middle] * 2, INK, "|")


class _WideTable(_Table):
    def __init__(self, canvas: Canvas, sections: Sequence[BarGroup], name_runs: bool) -> None:
        super().__init__(canvas, sections, name_runs)
        labels, names = (width_of(b.label) for b in self.bars), (width_of(b.run, SMALL) for b in self.bars)
        self.label_width = min(_WIDEST_LABEL * canvas.width, max(labels) + 1)
        self.run_width = min(_WIDEST_RUN, max(names) + 1)
        self.span = canvas.left + self.label_width + _GAP + (self.run_width + _GAP) * name_runs, self.free_to

        def sheets(spacing: tuple[float, float]) -> int:
            heights = [[_HEAD, *(self._heights(bars, spacing)[0] for bars in s.by_label)] for s in sections]
            return len(shared_out([[Band(height=each) for each in own] for own in heights], canvas.room))

        self.spacing = min(_SLIDE_SPACINGS, key=sheets) if canvas.size.fixed_height else _SPACING

    def _label(self, bar: Bar) -> list[str]:
        return wrapped(bar.label, self.label_width, most=3)

    def _name(self, bar: Bar) -> list[str]:
        return wrapped(bar.run, self.run_width, size=SMALL) if self.name_runs else []

    def _heights(self, bars: Sequence[Bar], spacing: tuple[float, float]) -> tuple[float, list[float]]:
        """Of a label's row, and of each run's part of it."""
        own = [max(spacing[0], len(self._name(bar)) * _LINE + 2) for bar in bars]
        return max(sum(own), len(self._label(bars[0])) * SIZE * LEADING) + spacing[1], own

    def head(self, header: Sequence[str], scale: Scale) -> None:
        for x, text in scale.labels:
            self.canvas.label(x, self.canvas.y + 6, text, "center")
        self.header(header)

    def row(self, bars: Sequence[Bar], scale: Scale) -> None:
        canvas = self.canvas
        canvas.y, heights = self._heights(bars, self.spacing)
        self.grid(scale, 0, canvas.y)
        canvas.write(canvas.left, canvas.y / 2, self._label(bars[0]))
        top = (canvas.y - sum(heights)) / 2
        for bar, height in zip(bars, heights, strict=True):
            middle, top = top + height / 2, top + height
            canvas.label(canvas.left + self.label_width + _GAP, middle, self._name(bar))
            self.figures(bar, middle)
            if bar.metric.value is None:
                canvas.label(scale.start + 4, middle, NOT_MEASURED)
            else:
                self.bar(bar, scale, middle, 0.72 * self.spacing[0])


class _NarrowTable(_Table):
    @property
    def span(self) -> tuple[float, float]:
        return self.canvas.left, self.canvas.right

    def head(self, header: Sequence[str], scale: Scale) -> None:
        """The scale is in words, since ticks would read as a row of the columns."""
        canvas, extent = self.canvas, f"bars: {scale.extent}"
        canvas.label(canvas.left, canvas.y + 6, extent)
        if canvas.left + width_of(extent, SMALL) > self._free_beside(header[0]):
            canvas.y += 12
        self.header(header)

    def _free_beside(self, first_cell: str) -> float:
        return self.edges[0] - width_of(first_cell, SMALL) - _NARROW_GAP

    def row(self, bars: Sequence[Bar], scale: Scale) -> None:
        canvas = self.canvas
        canvas.y += 2
        if self.name_runs:
            self._on_its_own_line(bars[0].label, SIZE, INK)
        for bar in bars:
            name, size, colour = (bar.run, SMALL, QUIET) if self.name_runs else (bar.label, SIZE, INK)
            lines = wrapped(name, max(self._free_beside(bar.cells[0]) - canvas.left, 3 * size), size=size)
            if " ".join(lines) != inert(name):
                self._on_its_own_line(name, size, colour)
                lines = [""]
            height = len(lines) * size * LEADING
            canvas.write(canvas.left, canvas.y + height / 2, lines, size=size, colour=colour)
            canvas.y += height
            self.figures(bar, middle := canvas.y - size * LEADING / 2)
            if bar.metric.value is None:
                canvas.label(canvas.right, middle, NOT_MEASURED, "right")
            else:
                canvas.box(canvas.left, canvas.y + 0.5, canvas.width, _THIN, Paint(PALE))
                self.grid(scale, canvas.y + 0.5, _THIN)
                self.bar(bar, scale, canvas.y + 0.5 + _THIN / 2, _THIN)
                canvas.y += _THIN + 4
        canvas.y += 2 * self.name_runs

    def _on_its_own_line(self, text: str, size: float, colour: str) -> None:
        canvas, lines = self.canvas, wrapped(text, self.canvas.width, size=size)
        height = len(lines) * size * LEADING
        canvas.write(canvas.left, canvas.y + height / 2, lines, size=size, colour=colour)
        canvas.y += height
