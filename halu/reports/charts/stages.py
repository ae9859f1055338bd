"""Where things go wrong: errors by stage, the flow of questions, and the headline figures."""

from collections.abc import Sequence

import polars as pl

from halu.diagnosis.causes import CAUSE_STAGES, CAUSES
from halu.records.metric import Metric
from halu.reports.charts.bars import Bar, BarGroup, draw_bars
from halu.reports.charts.canvas import LEFT, RIGHT, SMALL, Canvas
from halu.reports.charts.charted_run import (
    STAGE_METRICS,
    ChartedRun,
    NothingMeasured,
    cause_share,
    complement,
    counted_share,
    measured,
    note_method,
    stage_metric,
)
from halu.reports.charts.palette import CAUSE_PAINTS, GOOD, INK, NEUTRAL, PALE, QUIET, STAGE_PAINTS, Paint
from halu.reports.document import Table
from halu.reports.wording import interval, number

_OWN_ERRORS = {
    "extraction": "facts not fully extracted",
    "update": "updates gone wrong",
    "retrieval": "evidence not retrieved",
}
# Without these (retention stands for a store that was seen), a wrong answer can seldom be laid on the stage.
_TELLS_APART = {
    "extraction": ("extraction.recall",),
    "update": ("update.correct",),
    "retrieval": ("retrieval.recall", "update.retention"),
    "reasoning": ("retrieval.recall",),
}
_FLOW_HEIGHT = 130.0


def errors_by_stage(canvas: Canvas, runs: Sequence[ChartedRun]) -> None:
    names = {stage: stage_metric(stage, [s.report for s in runs]) for stage in STAGE_METRICS}
    shown = measured(
        canvas, runs, lambda s: s.why_not("qa.correct") if all(map(s.why_not, names.values())) else None
    )
    causes = [
        Bar.of(_spoken(cause), s.name, _blamed(s, cause), CAUSE_PAINTS.get(cause, NEUTRAL))
        for cause in _causes(shown)
        for s in shown
    ]
    own = [
        Bar.of(label, s.name, complement(s.report[names[stage]]), STAGE_PAINTS[stage])
        for stage, label in _OWN_ERRORS.items()
        for s in shown
    ]
    sections = [
        BarGroup("Wrong answers, by the stage that broke first", causes, ("answers", "share")),
        BarGroup("Each stage's own errors, whether or not a question met them", own, ("items", "share")),
    ]
    draw_bars(canvas, sections, name_runs=len(runs) > 1)
    if any(bar.metric.value is not None for bar in own):
        used = ", ".join(names[stage] for stage in _OWN_ERRORS)
        canvas.notes.append(f"A stage's own errors are what is missing from {used}.")
    _note_causes(canvas, shown)
    note_method(canvas, shown)


def _note_causes(canvas: Canvas, runs: Sequence[ChartedRun]) -> None:
    if any(run.report.causes.get("undetermined") for run in runs):
        canvas.notes.append(
            "An undetermined answer belongs to some stage, but what was seen cannot tell which."
        )
    canvas.notes += [
        f"Reasoning errors are those of the {reader} reader, not of the memory."
        for run in runs
        if run.report.causes.get("reasoning")
        and (reader := run.report.settings["reader"]) not in ("system", "imported")
    ]


def _causes(runs: Sequence[ChartedRun]) -> list[str]:
    return [c for c in CAUSES if c in CAUSE_STAGES or any(s.report.causes.get(c) for s in runs)]


def _blamed(run: ChartedRun, cause: str) -> Metric:
    """No answer laid on a stage is not a zero where that stage is among those that could not be told apart."""
    report = run.report
    hidden = any(cause in stages.split(", ") for stages in report.diagnosis.still_possible)
    blind = any(map(run.why_not, _TELLS_APART.get(cause, ())))
    unseen = hidden and blind and not report.causes.get(cause)
    return cause_share(run, cause) if report.causes and not unseen else Metric(unit="rate", better="lower")


def _spoken(cause: str) -> str:
    return cause.replace("_", " ")


def question_flow(canvas: Canvas, runs: Sequence[ChartedRun]) -> None:
    shown = measured(canvas, runs, lambda run: run.why_not("qa.correct"))
    for run in shown:
        if len(runs) > 1:
            canvas.heading(run.name)
        _flow(canvas, run, _causes(shown))
    canvas.notes.append("Shares are of the answers that have a verdict, with their 95% intervals.")
    _note_causes(canvas, shown)
    note_method(canvas, shown)


def _flow(canvas: Canvas, run: ChartedRun, causes: Sequence[str]) -> None:
    report, found = run.report, run.report.diagnosis
    right = found.answers - found.wrong
    asked = len(run.frames["questions"]) if run.data else found.answers
    correct = counted_share(run, "questions", "label", pl.col("label") == "correct", right, found.answers)
    steps: list[tuple[str, int, Metric | None, Paint]] = [("asked", asked, None, Paint("#4a5361"))]
    if asked > found.answers:
        steps.append(("unscored", asked - found.answers, None, Paint("#ccd1d9")))
    steps += [
        (
            _spoken(cause),
            report.causes.get(cause, 0),
            _blamed(run, cause),
            CAUSE_PAINTS.get(cause, NEUTRAL),
        )
        for cause in causes
    ]
    steps.append(("correct", right, correct, GOOD))

    pitch, scale = (RIGHT - LEFT) / len(steps), _FLOW_HEIGHT / asked
    floor, left, rows = canvas.y + 22 + _FLOW_HEIGHT, asked, []
    for place, (name, count, metric, paint) in enumerate(steps):
        x, is_loss = LEFT + (place + 0.5) * pitch, 0 < place < len(steps) - 1
        top = floor - left * scale
        left -= count * is_loss
        if place < len(steps) - 1:  # those still on their way
            canvas.box(x - 0.3 * pitch, floor - left * scale, pitch, left * scale, Paint(PALE))
        canvas.box(x - 0.3 * pitch, top, 0.6 * pitch, count * scale, paint.plain)
        unknown = metric is not None and metric.value is None
        amount = "?" if unknown else f"{'−' * (is_loss and count > 0)}{count:,}"
        details = [number(metric.value, "rate"), interval(metric)] if metric else ["", ""]
        canvas.write(x, top - 9, amount, size=11, bold=True, align="center")
        canvas.write(x, floor + 11, name, size=SMALL, colour=INK, align="center")
        canvas.write(x, floor + 29, details, size=min(SMALL, pitch / 8.6), colour=QUIET, align="center")
        rows.append([name, amount, *details])
    canvas.y = floor + 42
    canvas.tables.append(Table((run.name, "questions", "share", "95% interval"), rows))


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
    draw_bars(canvas, sections, name_runs=True, scale="to 100%")
