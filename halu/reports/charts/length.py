"""Quality against how much had been said."""

from collections.abc import Sequence

import polars as pl
from matplotlib.ticker import MaxNLocator

from halu.analysis.definitions import DEFINITIONS
from halu.analysis.metrics import estimate
from halu.records.metric import Metric
from halu.reports.charts.canvas import LEFT, RIGHT, SMALL, Canvas
from halu.reports.charts.charted_run import (
    STAGE_METRICS,
    ChartedRun,
    NothingMeasured,
    measured,
    note_method,
    stage_metric,
)
from halu.reports.charts.palette import QUIET, STAGE_PAINTS
from halu.reports.document import Table
from halu.reports.wording import NOT_MEASURED, figure
from halu.text.tokens import CHARACTERS_PER_TOKEN

_BANDS, _HEIGHT, _GUTTER, _GAP = 5, 105.0, 40.0, 14.0
_TINY = 7.5


def history_length(canvas: Canvas, runs: Sequence[ChartedRun]) -> None:
    names = {stage: stage_metric(stage, [s.report for s in runs]) for stage in STAGE_METRICS}

    def why_not(run: ChartedRun) -> str | None:
        if all(map(run.why_not, names.values())):
            return run.why_not("qa.correct")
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
    pitch = (RIGHT - LEFT - _GUTTER + _GAP) / len(names)
    for title, by_stage in curves.items():
        if len(runs) > 1:
            canvas.heading(title)
        canvas.y += 26
        for place, (stage, curve) in enumerate(by_stage.items()):
            left = LEFT + _GUTTER + place * pitch
            canvas.write(left, canvas.y - 14, names[stage])
            _panel(canvas, (left, left + pitch - _GAP), curve, ends, stage, first=place == 0)
        canvas.y += _HEIGHT
        canvas.write(LEFT, canvas.y + 10, "tokens", size=_TINY, colour=QUIET)
        canvas.write(LEFT, canvas.y + 21, "items", size=_TINY, colour=QUIET)
        canvas.y += 28
        rows = [
            [f"up to {end:,.0f} tokens", *(figure(c[band]) if band in c else "-" for c in by_stage.values())]
            for band, end in enumerate(ends)
        ]
        canvas.tables.append(Table((title, *names.values()), rows))
    canvas.notes.append(
        f"Items are grouped by the tokens (characters / {CHARACTERS_PER_TOKEN}) said up to their session, and "
        "each group is labelled with its upper end. Whiskers are 95% intervals. Later items may also be harder."
    )
    note_method(canvas, shown)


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


def _panel(
    canvas: Canvas,
    span: tuple[float, float],
    curve: dict[int, Metric],
    ends: Sequence[float],
    stage: str,
    *,
    first: bool,
) -> None:
    axes, colour = canvas.axes(*span, _HEIGHT), STAGE_PAINTS[stage].colour
    axes.set(xlim=(-0.5, len(ends) - 0.5), ylim=(0, 1))
    axes.set_yticks([0, 0.5, 1], ["0%", "50%", "100%"] if first else [""] * 3)
    axes.grid(axis="y", clip_on=False)
    if not curve:
        canvas.write(
            sum(span) / 2, canvas.y + _HEIGHT / 4, NOT_MEASURED, size=SMALL, colour=QUIET, align="center"
        )
        return
    axes.plot(
        list(curve), [m.value or 0 for m in curve.values()], "o-", color=colour, markersize=5, clip_on=False
    )
    for band, end in enumerate(ends):
        x = span[0] + (band + 0.5) * (span[1] - span[0]) / len(ends)
        metric = curve.get(band)
        labels = [_brief(end), _brief(metric.n if metric else 0)]
        canvas.write(x, canvas.y + _HEIGHT + 15.5, labels, size=_TINY, colour=QUIET, align="center")
        if metric and metric.low is not None and metric.high is not None:
            axes.plot([band] * 2, [metric.low, metric.high], "_-", color=colour, linewidth=1, clip_on=False)


def _brief(count: float) -> str:
    if count < 1000:
        return f"{count:.0f}"
    return f"{count / 1e3:.{2 if count < 10_000 else 3}g}k" if count < 999_500 else f"{count / 1e6:.3g}M"
