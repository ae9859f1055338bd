"""Quality against how much had been said."""

from collections.abc import Sequence

import polars as pl
from matplotlib.ticker import MaxNLocator

from halu.analysis.definitions import DEFINITIONS
from halu.analysis.metrics import estimate
from halu.records.metric import Metric
from halu.reports.charts.canvas import Canvas
from halu.reports.charts.charted_run import (
    STAGE_METRICS,
    ChartedRun,
    NothingMeasured,
    measured,
    note_method,
    stage_metric,
)
from halu.reports.charts.lettering import SMALL, width_of
from halu.reports.charts.palette import RULE, STAGE_PAINTS, Paint
from halu.reports.charts.scales import Scale
from halu.reports.document import Table
from halu.reports.wording import NOT_MEASURED, interval, number, stage_name
from halu.text.tokens import CHARACTERS_PER_TOKEN

_BANDS, _GUTTER, _GAP = 5, 34.0, 10.0
_LOWEST, _ABOVE, _BELOW = 50.0, 24.0, 42.0  # of a plot, and of the text around it


def history_length(canvas: Canvas, runs: Sequence[ChartedRun]) -> None:
    names = {stage: stage_metric(stage, [s.report for s in runs]) for stage in STAGE_METRICS}

    def why_not(run: ChartedRun) -> str | None:
        if all(map(run.why_not, names.values())):
            return run.why_not(names["reasoning"])
        if not run.data:
            return "only the report is at hand"
        return None if run.frames["sessions"]["said_chars"].sum() else "the run has no conversations"

    shown = measured(canvas, runs, why_not)
    said = {run.name: _tokens_so_far(run) for run in shown}
    longest = max(max(frame["tokens"]) for frame in said.values())
    locator = MaxNLocator(_BANDS, steps=[1, 1.5, 2, 2.5, 3, 4, 5, 6, 8, 10], integer=True)
    ends = [float(end) for end in locator.tick_values(0, max(longest, _BANDS))[1:]]
    curves = {
        s.name: {stage: _curve(s, name, said[s.name], ends) for stage, name in names.items()} for s in shown
    }
    if not any(len(curve) > 1 for by_stage in curves.values() for curve in by_stage.values()):
        raise NothingMeasured("every item comes after about the same length of history")
    canvas.notes.append(
        f"Items are grouped by the tokens (characters / {CHARACTERS_PER_TOKEN}) said up to their session, and "
        "each group is labelled with its upper end. Whiskers are 95% intervals. Later items may also be harder."
    )
    note_method(canvas, shown)
    counts = [m.n for by_stage in curves.values() for curve in by_stage.values() for m in curve.values()]
    least = len(ends) * (max(width_of(_brief(each), SMALL) for each in (100, *ends, *counts)) + 2)
    abreast = next((n for n in (4, 2) if n * (least + _GAP) <= canvas.width - _GUTTER + _GAP), 1)
    for title, by_stage in curves.items():
        canvas.section(title * (len(runs) > 1))
        height = max(_LOWEST, min(canvas.width / 4.5, canvas.room - canvas.y - _ABOVE - _BELOW))
        for place, (stage, curve) in enumerate(by_stage.items()):
            if place % abreast == 0:
                canvas.row()
                up = _gutter(canvas, height)
            pitch = (canvas.width - _GUTTER + _GAP) / abreast
            left = canvas.left + _GUTTER + place % abreast * pitch
            canvas.write(left, _ABOVE - 13, names[stage])
            _panel(canvas, Scale(left, left + pitch - _GAP, [-0.5, len(ends) - 0.5]), up, curve, ends, stage)
        rows = [
            [names[stage], f"{ends[band]:,.0f}", f"{m.n:,}", number(m.value, m.unit), interval(m)]
            for stage, curve in by_stage.items()
            for band, m in curve.items()
        ]
        canvas.tables.append(Table((title, "up to tokens", "items", "value", "95% interval"), rows))
    canvas.links |= {stage_name(stage): {"fault": stage} for stage in names}


def _tokens_so_far(run: ChartedRun) -> pl.DataFrame:
    tokens = pl.col("said_chars").cum_sum().over("user") / CHARACTERS_PER_TOKEN
    return run.frames["sessions"].sort("user", "session").select("user", "session", tokens=tokens)


def _curve(run: ChartedRun, name: str, said: pl.DataFrame, ends: Sequence[float]) -> dict[int, Metric]:
    """The metric in each band of length that has items."""
    if run.why_not(name) or not run.data:
        return {}
    band = ((pl.col("tokens") / ends[0]).ceil() - 1).clip(0, len(ends) - 1).cast(pl.Int64)
    items = run.data.items(name).join(said, ["user", "session"]).with_columns(band=band)
    figures = {n: estimate(DEFINITIONS[name], items.filter(band=n)) for n in range(len(ends))}
    return {n: metric for n, metric in figures.items() if metric.value is not None}


def _gutter(canvas: Canvas, height: float) -> Scale:
    up = Scale(_ABOVE + height, _ABOVE, [0, 0.5, 1])
    for tick in up.ticks:
        canvas.label(canvas.left + _GUTTER - 5, up(tick), f"{tick:.0%}", "right")
    canvas.label(canvas.left + _GUTTER - 5, up.start + 23, ["%", "tokens", "items"], "right")
    canvas.y = up.start + _BELOW
    return up


def _panel(
    canvas: Canvas, across: Scale, up: Scale, curve: dict[int, Metric], ends: Sequence[float], stage: str
) -> None:
    colour = STAGE_PAINTS[stage].colour
    for tick in up.ticks:
        canvas.box(across.start, up(tick) - 0.3, across.end - across.start, 0.6, Paint(RULE))
    if not curve:
        canvas.label((across.start + across.end) / 2, up(0.75), NOT_MEASURED, "center")
        return
    canvas.line(list(map(across, curve)), [up(m.value or 0) for m in curve.values()], colour, "o")
    for band, end in enumerate(ends):
        x, metric = across(band), curve.get(band)
        canvas.label(x, up.start + 23, ["", _brief(end), _brief(metric.n if metric else 0)], "center")
        if metric:
            canvas.write(x, up.start + 12, f"{(metric.value or 0) * 100:.0f}", size=SMALL, align="center")
        if metric and metric.low is not None and metric.high is not None:
            canvas.line([x, x], [up(metric.low), up(metric.high)], colour, "_")


def _brief(count: float) -> str:
    if count < 1000:
        return f"{count:.0f}"
    return f"{count / 1e3:.{2 if count < 10_000 else 3}g}k" if count < 999_500 else f"{count / 1e6:.3g}M"
