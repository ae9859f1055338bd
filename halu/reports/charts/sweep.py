"""Metrics against k, the context budget or an option: a panel for each metric, and a line for each system.

There is a sweep chart if a run has a `--sweep`, or if some runs differ only in k, the context budget or one option.
Its file is named for what was varied, such as `sweep-k.png`. It has a panel for each metric and a line for each
system, and keeps data sets apart.

Without `--metric`, it shows a benchmark's headline score and the main metrics of the stages that the setting can
reach. Numbers that span a factor of ten get a log scale, and values that are words are not joined by a line. A
hollow point is an incomplete run. An axis need not start at zero.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from math import ceil, log10
from typing import Any

from matplotlib.axes import Axes
from matplotlib.ticker import NullLocator
from matplotlib.transforms import ScaledTranslation

from halu.analysis.summary import Report
from halu.benchmarks.registry import benchmark_named
from halu.records.metric import Metric
from halu.reports.charts.canvas import Canvas
from halu.reports.charts.charted_run import (
    STAGE_METRICS,
    ChartedRun,
    NothingMeasured,
    note_method,
    stage_metric,
)
from halu.reports.charts.curves import Curve, Value, Variable, curves_of, names_of
from halu.reports.charts.lettering import LEADING, SIZE, SMALL, font_for, width_of, wrapped
from halu.reports.charts.palette import LINE_COLOURS, MARKERS, PAPER, QUIET, RULE
from halu.reports.charts.scales import tick_label, ticks_around
from halu.reports.charts.sheets import POINTS_PER_INCH
from halu.reports.document import Table
from halu.reports.wording import NOT_MEASURED, interval, listed, number, shortened

_GAP, _ABOVE, _BELOW, _LOWEST, _HIGHEST = 14.0, 14.0, 24.0, 56.0, 130.0
_NARROWEST, _GUTTER, _WIDEST_WORD = 120.0, 34.0, 70.0  # of a panel, of its ticks, and of a value under it
_DODGE, _MOST_DODGE = 2.5, 10.0  # between the whiskers of two lines at one value, and of all of them
_LINE = SMALL * LEADING


@dataclass(frozen=True)
class _Line:
    name: str
    colour: str
    marker: str
    points: Mapping[Value, Report]

    def figures(self, metric: str) -> dict[Value, Metric]:
        found = ((value, self.points[value].metrics.get(metric)) for value in sorted(self.points))
        return {value: figure for value, figure in found if figure and figure.value is not None}


@dataclass(frozen=True)
class _Axis:
    """Numbers lie where their size puts them. With any word among the values, all are evenly spaced."""

    values: Sequence[Value]

    @property
    def numeric(self) -> bool:
        return not any(value.is_text for value in self.values)

    @property
    def logarithmic(self) -> bool:
        return self.numeric and self.values[-1].number >= 10 * self.values[0].number > 0

    def place(self, value: Value) -> float:
        return value.number if self.numeric else self.values.index(value)

    def labels(self, width: float) -> dict[float, list[str]]:
        """Every word, and as many numbers as have room, the ends first."""
        if not self.numeric:
            room = width / len(self.values) - 4
            return {self.place(each): wrapped(each.text, room, size=SMALL, most=3) for each in self.values}
        along = {each: log10(each.number) if self.logarithmic else each.number for each in self.values}
        unit = width / (1 + 2 * self.margin) / (max(along.values()) - min(along.values()))
        kept: list[Value] = []
        for value in dict.fromkeys([self.values[0], self.values[-1], *self.values]):
            if all(
                abs(along[value] - along[other]) * unit > width_of(f"{value.text}  {other.text}", SMALL) / 2
                for other in kept
            ):
                kept.append(value)
        return {value.number: [value.text] for value in sorted(kept)}

    @property
    def margin(self) -> float:
        """At each end, as a share of the values' range."""
        return 0.12 if self.numeric else 0.5 / (len(self.values) - 1)


def sweep(canvas: Canvas, runs: Sequence[ChartedRun], varied: Variable, metrics: Sequence[str]) -> None:
    curves = curves_of(runs, varied)
    names = names_of(curves)
    styles = {
        name: (LINE_COLOURS[n % len(LINE_COLOURS)], MARKERS[n % len(MARKERS)])
        for n, name in enumerate(dict.fromkeys(names))
    }
    by_data: dict[tuple[object, ...], list[_Line]] = {}
    for curve, name in zip(curves, names, strict=True):
        by_data.setdefault(curve.data, []).append(_Line(name, *styles[name], curve.points))
    _key(canvas, styles)
    canvas.notes.append("Whiskers are 95% intervals. An axis need not start at zero.")
    _note_gaps(canvas, runs, curves, varied)
    note_method(canvas, runs)
    titles = {each.data: each.runs[0].dataset or each.runs[0].report.settings["dataset"] for each in curves}
    for key, lines in by_data.items():
        reports = [report for line in lines for report in line.points.values()]
        data = shortened(titles[key], 60) * (len(by_data) > 1)
        wanted = metrics or _usual(reports, varied)
        shown = [name for name in wanted if any(line.figures(name) for line in lines)]
        if missing := [name for name in metrics if name not in shown]:
            canvas.notes.append(f"Not measured{data and ' on '}{data}: {listed(missing)}.")
        if shown:
            canvas.section(data)
            _panels(canvas, lines, shown, varied, data)
    if not canvas.tables:
        raise NothingMeasured(f"none of the metrics was measured at any value of {varied.label}")


def _usual(reports: Sequence[Report], varied: Variable) -> list[str]:
    """k and the budget reach only the questions, and are paid for in context."""
    benchmark = benchmark_named(reports[0].settings["benchmark"])
    own = [metric.name for metric in benchmark.metrics if metric.name == benchmark.headline]
    # Where declining to answer scores, the less a system delivers the better its headline may look.
    own += [f"{name}[answerable=true]" for name in own if f"{name}[answerable=false]" in reports[0].metrics]
    stages = STAGE_METRICS if varied.is_option else ("retrieval", "reasoning")
    names = [*own, *(stage_metric(stage, reports) for stage in stages)]
    return list(dict.fromkeys(names + ["retrieval.context_chars"] * (not varied.is_option)))


def _note_gaps(canvas: Canvas, runs: Sequence[ChartedRun], curves: Sequence[Curve], varied: Variable) -> None:
    drawn = {run.name for curve in curves for run in curve.runs}
    # A study's other systems were never meant to be in its ablation.
    if left_out := [run.name for run in runs if run.name not in drawn and not run.family]:
        some = left_out if len(left_out) <= 4 else [*left_out[:3], f"{len(left_out) - 3} more"]
        canvas.notes.append(
            f"Not drawn, as no run differs from them in {varied.label} alone: {listed(some)}."
        )
    if not all(report.complete for curve in curves for report in curve.points.values()):
        canvas.notes.append("A hollow point is an incomplete run.")


def _key(canvas: Canvas, styles: Mapping[str, tuple[str, str]]) -> None:
    x, height = canvas.left, 0.0
    for name, (colour, marker) in styles.items():
        lines = wrapped(name, canvas.width - 22, size=SMALL, most=3)
        width = 22 + max(width_of(line, SMALL) for line in lines)
        if x + width > canvas.right:
            x, canvas.y, height = canvas.left, canvas.y + height, 0
        middle = canvas.y + 2 + len(lines) * _LINE / 2
        canvas.line([x, x + 8, x + 16], [middle] * 3, colour, marker, 4.5, markevery=[1])
        canvas.write(x + 22, middle, lines, size=SMALL)
        x, height = x + width + 14, max(height, len(lines) * _LINE + 2)
    canvas.y += height


def _panels(
    canvas: Canvas, lines: Sequence[_Line], metrics: Sequence[str], varied: Variable, data: str
) -> None:
    axis = _Axis(sorted({value for line in lines for value in line.points}))
    word = min(_WIDEST_WORD, max(width_of(value.text, SMALL) for value in axis.values)) + 6
    least = max(_NARROWEST, _GUTTER + (3 if axis.numeric else len(axis.values)) * word)
    most = max(1, int((canvas.width + _GAP) // (least + _GAP)))
    abreast = ceil(len(metrics) / ceil(len(metrics) / most))
    width = (canvas.width + _GAP) / abreast - _GAP
    titles = {name: _title(name, width) for name in metrics}
    top = _ABOVE + max(map(len, titles.values())) * SIZE * LEADING
    below = _BELOW + _LINE * max(map(len, axis.labels(width - 2 * _GUTTER).values()))
    wanted = width if canvas.size.fixed_height else min(_HIGHEST, 0.62 * width)
    height = max(_LOWEST, min(wanted, canvas.room - canvas.y - top - below - 1))
    for place, name in enumerate(metrics):
        if place % abreast == 0:
            canvas.row()
            canvas.y = top + height + below
        left = canvas.left + place % abreast * (width + _GAP)
        canvas.write(left, top - 6 - len(titles[name]) * SIZE * LEADING / 2, titles[name])
        figures = [figure for line in lines for figure in line.figures(name).values()]
        up = {tick: [tick_label(tick, figures[0].unit)] for tick in ticks_around(figures)}
        gutter = max(_GUTTER, *(width_of(text, SMALL) + 6 for (text,) in up.values()))
        across = axis.labels(width - gutter)
        fill = partial(_fill, lines=lines, metric=name, axis=axis, ticks=(across, up), zoom=canvas.size.zoom)
        canvas.plot(left + gutter, top, width - gutter, height, fill)
        caption = wrapped(
            varied.label + " (log scale)" * axis.logarithmic, width - gutter, size=SMALL, most=1
        )
        canvas.label(left + (width + gutter) / 2, canvas.y - 10, caption, "center")
        canvas.characters.update(*(value.text for value in axis.values))
        if gaps := [line.name for line in lines if len(line.figures(name)) < len(line.points)]:
            canvas.notes.append(f"Where {listed(gaps)} has no point, {name} is {NOT_MEASURED}.")
        rows = [
            [line.name, value.text, f"{figure.n:,}", number(figure.value, figure.unit), interval(figure)]
            for line in lines
            for value, figure in line.figures(name).items()
        ]
        header = f"{name}{data and ' on '}{data}", varied.label, "n", "value", "95% interval"
        canvas.tables.append(Table(header, rows, text_columns=2))


def _title(metric: str, width: float) -> list[str]:
    """A slice that does not fit beside its metric's name goes under it."""
    parts = [metric] if width_of(metric) <= width else metric.replace("[", "\n[", 1).split("\n", 1)
    return [line for part in parts for line in wrapped(part, width)]


def _fill(
    axes: Axes,
    lines: Sequence[_Line],
    metric: str,
    axis: _Axis,
    ticks: Sequence[Mapping[float, Sequence[str]]],
    zoom: float,
) -> None:
    axes.set_label(metric)
    if axis.logarithmic:
        axes.set_xscale("log")
    for side, labels in zip((axes.xaxis, axes.yaxis), ticks, strict=True):
        texts = ["\n".join(label) for label in labels.values()]
        font = font_for("".join(texts).replace("\n", ""), SMALL * zoom, bold=False)
        side.set_ticks(list(labels), texts, font=font)
        side.set_minor_locator(NullLocator())
    axes.tick_params(length=0, pad=4 * zoom, labelcolor=QUIET)
    axes.grid(color=RULE, linewidth=0.6 * zoom)
    axes.set(frame_on=False, axisbelow=True, xmargin=axis.margin, ylim=(min(ticks[1]), max(ticks[1])))
    axes.update_datalim([(axis.place(value), 0) for value in axis.values], updatey=False)
    axes.autoscale_view(scaley=False)
    axes.set_autoscale_on(False)
    step = min(_DODGE, _MOST_DODGE / len(lines)) * zoom / POINTS_PER_INCH
    for place, line in enumerate(lines):
        aside = ScaledTranslation((place - (len(lines) - 1) / 2) * step, 0, axes.figure.dpi_scale_trans)
        style = {"color": line.colour, "transform": axes.transData + aside, "clip_on": False}
        _draw_line(axes, line, metric, axis, style | {"lw": zoom, "ms": 4.5 * zoom, "mew": 0.8 * zoom})


def _draw_line(axes: Axes, line: _Line, metric: str, axis: _Axis, style: dict[str, Any]) -> None:
    """Nothing lies between two words, so only numbers are joined."""
    figures = line.figures(metric)
    joined = {axis.place(value): each.value or 0 for value, each in figures.items() if not value.is_text}
    axes.plot(list(joined), list(joined.values()), label=line.name, **style)
    for value, figure in figures.items():
        x, face = axis.place(value), line.colour if line.points[value].complete else PAPER
        if figure.low is not None and figure.high is not None:
            axes.plot([x, x], [figure.low, figure.high], marker="_", alpha=0.55, **style)
        axes.plot([x], [figure.value or 0], marker=line.marker, mfc=face, zorder=3, **style)
