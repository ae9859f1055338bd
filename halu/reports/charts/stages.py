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
    """The rates share a scale from 0 to 100%. Any other metric has one of its own."""
    groups: dict[str, list[Bar]] = {"Higher is better": [], "Lower is better": []}
    for name in metrics:
        found = [run.report.metrics.get(name) for run in runs]
        if not (kind := next((each for each in found if each and each.value is not None), None)):
            continue
        paint = STAGE_PAINTS.get(name.partition(".")[0].replace("qa", "reasoning"), NEUTRAL)
        title = (
            f"{kind.better.capitalize()} is better"
            if kind.unit == "rate"
            else f"{name}: {kind.better} is better"
        )
        for run, each in zip(runs, found, strict=True):
            figure = each or Metric(unit=kind.unit, better=kind.better)
            bar = Bar(name, run.name, figure, [(figure.value or 0, paint.plain)], [f"{figure.n:,}"])
            groups.setdefault(title, []).append(bar)
    if not any(groups.values()):
        raise NothingMeasured("none of the metrics was measured")
    reports = [run.report for run in runs]
    canvas.notes += [note for report in reports for note in report.settings["notes"]]
    sections = [BarGroup(title, bars, ("n", "value")) for title, bars in groups.items() if bars]
    draw_bars(canvas, sections, name_runs=True, reach="to 100%")
