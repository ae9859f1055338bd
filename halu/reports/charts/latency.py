"""How long calls take, and what quality that time buys."""

from collections.abc import Sequence
from itertools import cycle
from math import ceil, floor, log10

from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from halu.analysis.definitions import PERCENTILES
from halu.reports.charts.bars import Bar, Section, draw_bars, round_ticks, tick_label
from halu.reports.charts.palette import INK, QUIET, STAGE_PAINTS
from halu.reports.charts.sheet import LEADING, LEFT, RIGHT, SMALL, Sheet, wrapped
from halu.reports.charts.subject import Subject, measured, note_method, stage_metric
from halu.reports.document import Table
from halu.reports.wording import figure

_HOOKS = {"add": "extraction", "search": "retrieval"}  # with the stage whose colour each takes
_FEWEST_CALLS_FOR_P99 = 100
_MARKERS = "os^DvP*X<>ph"
_HEIGHT, _GUTTER, _NAME = 170.0, 36.0, 190.0
_SPREAD_FOR_LOG = 30
_NO_TIMINGS = "the run has no timings"


def latency(sheet: Sheet, subjects: Sequence[Subject]) -> None:
    def why_not(subject: Subject) -> str | None:
        if not all(subject.why_not(f"latency.{hook}.p50") for hook in _HOOKS):
            return None
        return (
            _NO_TIMINGS if subject.report.settings["users_finished"] else subject.why_not("latency.add.p50")
        )

    shown = measured(sheet, subjects, why_not)
    sections = []
    for hook, stage in _HOOKS.items():
        bars = [
            Bar.of(name, subject.name, subject.report[f"latency.{hook}.{name}"], STAGE_PAINTS[stage])
            for name in PERCENTILES
            for subject in shown
        ]
        sections.append(Section(hook, bars, ("calls", "time")))
        if any(0 < bar.metric.n < _FEWEST_CALLS_FOR_P99 for bar in bars):
            sheet.notes.append(f"With under {_FEWEST_CALLS_FOR_P99} calls, p99 is just the slowest call.")
    draw_bars(sheet, sections, name_runs=len(subjects) > 1)
    _note_jobs(sheet, shown)


def _note_jobs(sheet: Sheet, subjects: Sequence[Subject]) -> None:
    if crowded := [subject.name for subject in subjects if subject.report.settings.get("jobs", 1) > 1]:
        sheet.notes.append(
            f"Users were recorded side by side, which may inflate latency: {', '.join(crowded)}."
        )


def accuracy_and_latency(sheet: Sheet, subjects: Sequence[Subject]) -> None:
    update = stage_metric("update", [subject.report for subject in subjects])
    panels = [("reasoning", "qa.correct", "latency.search.p50"), ("update", update, "latency.add.p50")]

    def has(subject: Subject, quality: str, time: str) -> bool:
        return not (subject.why_not(quality) or subject.why_not(time))

    def why_not(subject: Subject) -> str | None:
        if any(has(subject, *panel[1:]) for panel in panels):
            return None
        return subject.why_not("qa.correct") or _NO_TIMINGS

    shown = measured(sheet, subjects, why_not)
    panels = [panel for panel in panels if any(has(subject, *panel[1:]) for subject in shown)]
    marked = list(zip(shown, cycle(_MARKERS)))
    pitch = (RIGHT - LEFT) / len(panels)
    sheet.y += 30
    for place, (stage, quality, time) in enumerate(panels):
        left, right = LEFT + place * pitch + _GUTTER, LEFT + (place + 1) * pitch - 22
        sheet.write(left, sheet.y - 15, quality, bold=True)
        sheet.write((left + right) / 2, sheet.y + _HEIGHT + 25, time, colour=QUIET, align="center")
        points = [(subject, marker) for subject, marker in marked if has(subject, quality, time)]
        _scatter(sheet.axes(left, right, _HEIGHT), points, quality, time, STAGE_PAINTS[stage].colour)
    sheet.y += _HEIGHT + 42
    _key(sheet, marked, [panel[1:] for panel in panels])
    sheet.notes.append("Up and to the left is better. Whiskers and brackets are 95% intervals.")
    note_method(sheet, shown)
    _note_jobs(sheet, shown)


def _scatter(axes: Axes, points: Sequence[tuple[Subject, str]], quality: str, time: str, colour: str) -> None:
    times = []
    for subject, marker in points:
        x, y = subject.report[time], subject.report[quality]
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


def _key(sheet: Sheet, marked: Sequence[tuple[Subject, str]], panels: Sequence[Sequence[str]]) -> None:
    """Names stand here and not beside their points, which may lie on top of each other."""
    pitch, rows = (RIGHT - LEFT - _NAME) / 2, []
    for place, (quality, _) in enumerate(panels):
        sheet.write(
            LEFT + _NAME + place * pitch, sheet.y + 5, f"{quality}, and latency", size=SMALL, colour=QUIET
        )
    sheet.y += 14
    for subject, marker in marked:
        middle = sheet.y + SMALL * LEADING + 2
        sheet.figure.add_artist(
            Line2D([LEFT + 5], [middle], marker=marker, mfc="white", mec=INK, ms=8, transform=sheet.transform)
        )
        sheet.write(LEFT + 18, middle, wrapped(subject.name, _NAME - 30, size=SMALL), size=SMALL)
        cells = [[figure(subject.report[name]) for name in panel] for panel in panels]
        for place, lines in enumerate(cells):
            sheet.write(LEFT + _NAME + place * pitch, middle, lines, size=SMALL)
        sheet.y += 2 * SMALL * LEADING + 6
        rows.append([subject.name, *(line for lines in cells for line in lines)])
    sheet.tables.append(Table(("run", *(name for panel in panels for name in panel)), rows))
