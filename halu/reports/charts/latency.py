"""How long calls take, and what quality that time buys."""

from collections.abc import Sequence
from itertools import cycle
from math import ceil, floor, log10

from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from halu.analysis.definitions import PERCENTILES
from halu.reports.charts.bars import Bar, BarGroup, draw_bars, round_ticks, tick_label
from halu.reports.charts.canvas import LEADING, LEFT, RIGHT, SMALL, Canvas, wrapped
from halu.reports.charts.charted_run import ChartedRun, measured, note_method, stage_metric
from halu.reports.charts.palette import INK, QUIET, STAGE_PAINTS
from halu.reports.document import Table
from halu.reports.wording import figure

_HOOKS = {"add": "extraction", "search": "retrieval"}  # with the stage whose colour each takes
_FEWEST_CALLS_FOR_P99 = 100
_MARKERS = "os^DvP*X<>ph"
_HEIGHT, _GUTTER, _NAME = 170.0, 36.0, 190.0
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
    draw_bars(canvas, sections, name_runs=len(runs) > 1)
    _note_jobs(canvas, shown)


def _note_jobs(canvas: Canvas, runs: Sequence[ChartedRun]) -> None:
    if crowded := [run.name for run in runs if run.report.settings.get("jobs", 1) > 1]:
        canvas.notes.append(
            f"Users were recorded side by side, which may inflate latency: {', '.join(crowded)}."
        )


def accuracy_and_latency(canvas: Canvas, runs: Sequence[ChartedRun]) -> None:
    update = stage_metric("update", [run.report for run in runs])
    panels = [("reasoning", "qa.correct", "latency.search.p50"), ("update", update, "latency.add.p50")]

    def has(run: ChartedRun, quality: str, time: str) -> bool:
        return not (run.why_not(quality) or run.why_not(time))

    def why_not(run: ChartedRun) -> str | None:
        if any(has(run, *panel[1:]) for panel in panels):
            return None
        return run.why_not("qa.correct") or _NO_TIMINGS

    shown = measured(canvas, runs, why_not)
    panels = [panel for panel in panels if any(has(run, *panel[1:]) for run in shown)]
    marked = list(zip(shown, cycle(_MARKERS)))
    pitch = (RIGHT - LEFT) / len(panels)
    canvas.y += 30
    for place, (stage, quality, time) in enumerate(panels):
        left, right = LEFT + place * pitch + _GUTTER, LEFT + (place + 1) * pitch - 22
        canvas.write(left, canvas.y - 15, quality, bold=True)
        canvas.write((left + right) / 2, canvas.y + _HEIGHT + 25, time, colour=QUIET, align="center")
        points = [(run, marker) for run, marker in marked if has(run, quality, time)]
        _scatter(canvas.axes(left, right, _HEIGHT), points, quality, time, STAGE_PAINTS[stage].colour)
    canvas.y += _HEIGHT + 42
    _key(canvas, marked, [panel[1:] for panel in panels])
    canvas.notes.append("Up and to the left is better. Whiskers and brackets are 95% intervals.")
    note_method(canvas, shown)
    _note_jobs(canvas, shown)


def _scatter(
    axes: Axes, points: Sequence[tuple[ChartedRun, str]], quality: str, time: str, colour: str
) -> None:
    times = []
    for run, marker in points:
        x, y = run.report[time], run.report[quality]
        across = [max(end, 1e-6) for end in (x.low or x.value or 0, x.value or 0, x.high or x.value or 0)]
        up = [y.value or 0] * 2 if y.low is None or y.high is None else [y.low, y.high]
        axes.plot(across, [y.value or 0] * 3, [across[1]] * 2, up, color=QUIET, linewidth=0.9, clip_on=False)
        axes.plot(across[1], y.value or 0, marker, color=colour, mec=INK, ms=8, clip_on=False, zorder=3)
        times += across
    if max(times[1::3]) > _SPREAD_FOR_LOG * min(times[1::3]):
        axes.set_xscale("log")
        axes.minorticks_off()
        low, high = floor(log10(min(times))), ceil(log10(max(times)))
        step = ceil((high - low) / 4)
        ticks = [10.0**power for power in range(low, high + step, step)]
    else:
        ticks = round_ticks(max(times), "seconds", most=4)
    axes.set_xticks(ticks, [tick_label(tick, "seconds") for tick in ticks])
    axes.set_yticks([0, 0.25, 0.5, 0.75, 1], ["0%", "25%", "50%", "75%", "100%"])
    axes.set(xlim=(ticks[0], ticks[-1]), ylim=(0, 1))
    axes.tick_params(pad=7)
    axes.grid(clip_on=False)


def _key(canvas: Canvas, marked: Sequence[tuple[ChartedRun, str]], panels: Sequence[Sequence[str]]) -> None:
    """Names stand here and not beside their points, which may lie on top of each other."""
    pitch, rows = (RIGHT - LEFT - _NAME) / 2, []
    for place, (quality, _) in enumerate(panels):
        canvas.write(
            LEFT + _NAME + place * pitch, canvas.y + 5, f"{quality}, and latency", size=SMALL, colour=QUIET
        )
    canvas.y += 14
    for run, marker in marked:
        middle = canvas.y + SMALL * LEADING + 2
        canvas.figure.add_artist(
            Line2D(
                [LEFT + 5], [middle], marker=marker, mfc="white", mec=INK, ms=8, transform=canvas.transform
            )
        )
        canvas.write(LEFT + 18, middle, wrapped(run.name, _NAME - 30, size=SMALL), size=SMALL)
        cells = [[figure(run.report[name]) for name in panel] for panel in panels]
        for place, lines in enumerate(cells):
            canvas.write(LEFT + _NAME + place * pitch, middle, lines, size=SMALL)
        canvas.y += 2 * SMALL * LEADING + 6
        rows.append([run.name, *(line for lines in cells for line in lines)])
    canvas.tables.append(Table(("run", *(name for panel in panels for name in panel)), rows))
