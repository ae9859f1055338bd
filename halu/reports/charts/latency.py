"""How long calls take, and what quality that time buys."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import NamedTuple

from halu.analysis.definitions import PERCENTILES
from halu.diagnosis.kind import FailureKind
from halu.reports.charts.bars import Bar, BarGroup, draw_bars
from halu.reports.charts.canvas import Canvas
from halu.reports.charts.charted_run import ChartedRun, measured, note_method, stage_metric
from halu.reports.charts.lettering import LEADING, SMALL, wrapped
from halu.reports.charts.palette import INK, PAPER, QUIET, RULE, STAGE_PAINTS, Paint
from halu.reports.charts.scales import Scale
from halu.reports.document import Table
from halu.reports.wording import figure, interval, number

_HOOKS = {"add": "extraction", "search": "retrieval"}  # with the stage whose colour each takes
_FEWEST_CALLS_FOR_P99 = 100
_MARKERS = "os^DvP*X<>ph"
_HEIGHT, _AROUND, _GUTTER = 170.0, 62.0, 34.0  # of a plot, of the text above and below it, and on its left
_LINE = SMALL * LEADING
_SPREAD_FOR_LOG = 30
_NO_TIMINGS = "the run has no timings"


def latency(canvas: Canvas, runs: Sequence[ChartedRun]) -> None:
    def why_not(run: ChartedRun) -> str | None:
        if not all(run.why_not(f"latency.{hook}.p50") for hook in _HOOKS):
            return None
        return _NO_TIMINGS if run.report.settings["users_finished"] else run.why_not("latency.add.p50")

    shown = measured(canvas, runs, why_not)
    sections = []
    for hook, stage in _HOOKS.items():
        bars = [
            Bar.of(name, run.name, run.report[f"latency.{hook}.{name}"], STAGE_PAINTS[stage])
            for name in PERCENTILES
            for run in shown
        ]
        sections.append(BarGroup(hook, bars, ("calls", "time")))
        if any(0 < bar.metric.n < _FEWEST_CALLS_FOR_P99 for bar in bars):
            canvas.notes.append(f"With under {_FEWEST_CALLS_FOR_P99} calls, p99 is just the slowest call.")
    _note_jobs(canvas, shown)
    draw_bars(canvas, sections, name_runs=len(runs) > 1)
    canvas.links["failed calls"] = {"kind": FailureKind.SYSTEM_ERROR}


def _note_jobs(canvas: Canvas, runs: Sequence[ChartedRun]) -> None:
    if crowded := [run.name for run in runs if run.report.settings.get("jobs", 1) > 1]:
        canvas.notes.append(
            f"Users were recorded side by side, which may inflate latency: {', '.join(crowded)}."
        )


class _Panel(NamedTuple):
    stage: str
    quality: str
    time: str

    def has(self, run: ChartedRun) -> bool:
        return not (run.why_not(self.quality) or run.why_not(self.time))


def accuracy_and_latency(canvas: Canvas, runs: Sequence[ChartedRun]) -> None:
    panels = [
        _Panel(stage, stage_metric(stage, [run.report for run in runs]), f"latency.{hook}.p50")
        for stage, hook in (("reasoning", "search"), ("update", "add"))
    ]

    def why_not(run: ChartedRun) -> str | None:
        return None if any(p.has(run) for p in panels) else run.why_not(panels[0].quality) or _NO_TIMINGS

    shown = measured(canvas, runs, why_not)
    canvas.notes.append("Up and to the left is better. Whiskers and brackets are 95% intervals.")
    note_method(canvas, shown)
    _note_jobs(canvas, shown)
    panels, marked = [p for p in panels if any(map(p.has, shown))], list(zip(shown, cycle(_MARKERS)))
    for abreast in [[panel] for panel in panels] if canvas.size.narrow else [panels]:
        canvas.section()
        key = len(marked) * (3 * _LINE + 5)
        height = max(_HEIGHT / 2.5, min(_HEIGHT, canvas.width / 2.5, canvas.room - _AROUND - key))
        pitch = (canvas.width + 20) / len(abreast)
        places = {panel: canvas.left + place * pitch for place, panel in enumerate(abreast)}
        for panel, left in places.items():
            _scatter(canvas, panel, marked, (left + _GUTTER, left + pitch - 25), height)
        canvas.y = height + _AROUND
        for run, marker in marked:
            canvas.row()
            _key(canvas, run, marker, places, pitch - 20)
    rows = [
        [name, run.name, number(metric.value, metric.unit), interval(metric)]
        for panel in panels
        for name in panel[1:]
        for run in shown
        for metric in [run.report[name]]
    ]
    canvas.tables.append(Table(("metric", "run", "value", "95% interval"), rows, 2))
    canvas.links |= {"questions": {"stage": "qa"}, "updates": {"stage": "update"}}


def _scatter(
    canvas: Canvas,
    panel: _Panel,
    marked: Sequence[tuple[ChartedRun, str]],
    span: tuple[float, float],
    height: float,
) -> None:
    points = [(run.report[panel.time], run.report[panel.quality], m) for run, m in marked if panel.has(run)]
    # The low end, the value and the high end of each.
    times = [[max(end or x.value or 0, 1e-6) for end in (x.low, x.value, x.high)] for x, _, _ in points]
    middles, ends = [own[1] for own in times], [end for own in times for end in own]
    if max(middles) > _SPREAD_FOR_LOG * min(middles):
        across = Scale.of_powers(*span, ends, "seconds")
    else:
        across = Scale.from_zero(*span, max(ends), "seconds")
    up = Scale(26 + height, 26, [0, 0.25, 0.5, 0.75, 1])
    canvas.write(span[0], 13, panel.quality, bold=True)
    for tick in up.ticks:
        canvas.box(span[0], up(tick) - 0.3, span[1] - span[0], 0.6, Paint(RULE))
        canvas.label(span[0] - 6, up(tick), f"{tick:.0%}", "right")
    for tick, (x, text) in zip(across.ticks, across.labels, strict=True):
        canvas.box(across(tick) - 0.3, up.end, 0.6, height, Paint(RULE))
        canvas.label(x, up.start + 11, text, "center")
    canvas.label(sum(span) / 2, up.start + 23, panel.time, "center")
    for (_, quality, marker), (low, time, high) in zip(points, times, strict=True):
        x, y = across(time), up(quality.value or 0)
        canvas.line([across(low), across(high)], [y, y], QUIET)
        if quality.low is not None and quality.high is not None:
            canvas.line([x, x], [up(quality.low), up(quality.high)], QUIET)
        canvas.line([x], [y], STAGE_PAINTS[panel.stage].colour, marker, 8, mec=INK, zorder=3)


def _key(canvas: Canvas, run: ChartedRun, marker: str, places: Mapping[_Panel, float], width: float) -> None:
    """Names stand here and not beside their points, which may lie on top of each other."""
    for panel, left in places.items():
        canvas.line([left + _GUTTER - 11], [_LINE / 2], PAPER, marker, 8, mec=INK)
        canvas.write(
            left + _GUTTER, _LINE / 2, wrapped(run.name, width - _GUTTER, size=SMALL, most=1), size=SMALL
        )
        canvas.label(left + _GUTTER, 2 * _LINE, [figure(run.report[name]) for name in panel[1:]])
    canvas.y = 3 * _LINE + 5
