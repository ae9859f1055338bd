"""Where things go wrong: errors by stage, and the headline figures."""

from collections.abc import Sequence

from halu.records.metric import Metric
from halu.reports.charts.bars import Bar, BarGroup, draw_bars
from halu.reports.charts.canvas import Canvas
from halu.reports.charts.causes import blamed, link_causes, note_causes, shown_causes, spoken, why_untraced
from halu.reports.charts.charted_run import (
    ChartedRun,
    NothingMeasured,
    complement,
    measured,
    note_method,
    stage_metric,
)
from halu.reports.charts.palette import CAUSE_PAINTS, NEUTRAL, STAGE_PAINTS

_OWN_ERRORS = {
    "extraction": "facts not fully extracted",
    "update": "updates gone wrong",
    "retrieval": "evidence not retrieved",
}
_FOREIGN = "retrieval.foreign"


def errors_by_stage(canvas: Canvas, runs: Sequence[ChartedRun]) -> None:
    names = {stage: stage_metric(stage, [s.report for s in runs]) for stage in _OWN_ERRORS}
    shown = measured(canvas, runs, lambda s: why_untraced(s) if all(map(s.why_not, names.values())) else None)
    causes = [
        Bar.of(spoken(cause), s.name, blamed(s, cause), CAUSE_PAINTS[cause])
        for cause in shown_causes(shown)
        for s in shown
    ]
    own = [
        Bar.of(label, s.name, complement(s.report[names[stage]]), STAGE_PAINTS[stage])
        for stage, label in _OWN_ERRORS.items()
        for s in shown
    ]
    note_causes(canvas, shown)
    if any(bar.metric.value is not None for bar in own):
        canvas.notes.append(f"A stage's own errors are what is missing from {', '.join(names.values())}.")
    if any(s.report[_FOREIGN].value for s in shown):
        label = "another user's memory"
        own += [Bar.of(label, s.name, s.report[_FOREIGN], CAUSE_PAINTS["isolation"]) for s in shown]
    note_method(canvas, shown)
    sections = [
        BarGroup("Questions lost, by the stage that broke first", causes, ("questions", "share")),
        BarGroup("Each stage's own errors, whether or not a question met them", own, ("items", "share")),
    ]
    draw_bars(canvas, sections, name_runs=len(runs) > 1)
    link_causes(canvas)
    canvas.links |= {f"all faults of {stage}": {"fault": stage} for stage in (*_OWN_ERRORS, "isolation")}


def quality(canvas: Canvas, runs: Sequence[ChartedRun], metrics: Sequence[str]) -> None:
    """For a comparison: those of its metrics that are rates."""
    sections = []
    for better in ("higher", "lower"):
        bars = []
        for name in metrics:
            figures = [
                (s.name, s.report.metrics.get(name) or Metric(unit="rate", better=better)) for s in runs
            ]
            if any(m.value is not None and (m.unit, m.better) == ("rate", better) for _, m in figures):
                paint = STAGE_PAINTS.get(name.partition(".")[0].replace("qa", "reasoning"), NEUTRAL)
                bars += [Bar(name, run, m, [(m.value or 0, paint.plain)], [f"{m.n:,}"]) for run, m in figures]
        sections += [BarGroup(f"{better.capitalize()} is better", bars, ("n", "value"))] * bool(bars)
    if not sections:
        raise NothingMeasured("none of the metrics compared is a rate that was measured")
    draw_bars(canvas, sections, name_runs=True, reach="to 100%")
