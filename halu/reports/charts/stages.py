"""Where things go wrong: errors by stage, the flow of questions, and the headline figures."""

from collections.abc import Sequence

import polars as pl

from halu.analysis.metrics import Metric
from halu.reports.charts.bars import Bar, Section, draw_bars
from halu.reports.charts.palette import CAUSE_PAINTS, GOOD, INK, NEUTRAL, PALE, QUIET, STAGE_PAINTS, Paint
from halu.reports.charts.sheet import LEFT, RIGHT, SMALL, Sheet
from halu.reports.charts.subject import (
    STAGE_METRICS,
    NothingMeasured,
    Subject,
    cause_share,
    complement,
    counted_share,
    measured,
    note_method,
    stage_metric,
)
from halu.reports.document import Table
from halu.reports.wording import interval, number
from halu.runs.causes import CAUSES, STAGES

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


def errors_by_stage(sheet: Sheet, subjects: Sequence[Subject]) -> None:
    names = {stage: stage_metric(stage, [s.report for s in subjects]) for stage in STAGE_METRICS}
    shown = measured(
        sheet, subjects, lambda s: s.why_not("qa.correct") if all(map(s.why_not, names.values())) else None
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
        Section("Wrong answers, by the stage that broke first", causes, ("answers", "share")),
        Section("Each stage's own errors, whether or not a question met them", own, ("items", "share")),
    ]
    draw_bars(sheet, sections, name_runs=len(subjects) > 1)
    if any(bar.metric.value is not None for bar in own):
        used = ", ".join(names[stage] for stage in _OWN_ERRORS)
        sheet.notes.append(f"A stage's own errors are what is missing from {used}.")
    _note_causes(sheet, shown)
    note_method(sheet, shown)


def _note_causes(sheet: Sheet, subjects: Sequence[Subject]) -> None:
    if any(subject.report.causes.get("undetermined") for subject in subjects):
        sheet.notes.append(
            "An undetermined answer belongs to some stage, but what was seen cannot tell which."
        )
    sheet.notes += [
        f"Reasoning errors are those of the {reader} reader, not of the memory."
        for subject in subjects
        if subject.report.causes.get("reasoning")
        and (reader := subject.report.settings["reader"]) not in ("system", "imported")
    ]


def _causes(subjects: Sequence[Subject]) -> list[str]:
    return [c for c in CAUSES if c in STAGES or any(s.report.causes.get(c) for s in subjects)]


def _blamed(subject: Subject, cause: str) -> Metric:
    """No answer laid on a stage is not a zero where that stage is among those that could not be told apart."""
    report = subject.report
    hidden = any(cause in stages.split(", ") for stages in report.diagnosis.still_possible)
    blind = any(map(subject.why_not, _TELLS_APART.get(cause, ())))
    unseen = hidden and blind and not report.causes.get(cause)
    return (
        cause_share(subject, cause) if report.causes and not unseen else Metric(unit="rate", better="lower")
    )


def _spoken(cause: str) -> str:
    return cause.replace("_", " ")


def question_flow(sheet: Sheet, subjects: Sequence[Subject]) -> None:
    shown = measured(sheet, subjects, lambda subject: subject.why_not("qa.correct"))
    for subject in shown:
        if len(subjects) > 1:
            sheet.heading(subject.name)
        _flow(sheet, subject, _causes(shown))
    sheet.notes.append("Shares are of the answers that have a verdict, with their 95% intervals.")
    _note_causes(sheet, shown)
    note_method(sheet, shown)


def _flow(sheet: Sheet, subject: Subject, causes: Sequence[str]) -> None:
    report, found = subject.report, subject.report.diagnosis
    right = found.answers - found.wrong
    asked = len(subject.frames["questions"]) if subject.observed else found.answers
    correct = counted_share(subject, "questions", "label", pl.col("label") == "correct", right, found.answers)
    steps: list[tuple[str, int, Metric | None, Paint]] = [("asked", asked, None, Paint("#4a5361"))]
    if asked > found.answers:
        steps.append(("unscored", asked - found.answers, None, Paint("#ccd1d9")))
    steps += [
        (
            _spoken(cause),
            report.causes.get(cause, 0),
            _blamed(subject, cause),
            CAUSE_PAINTS.get(cause, NEUTRAL),
        )
        for cause in causes
    ]
    steps.append(("correct", right, correct, GOOD))

    pitch, scale = (RIGHT - LEFT) / len(steps), _FLOW_HEIGHT / asked
    floor, left, rows = sheet.y + 22 + _FLOW_HEIGHT, asked, []
    for place, (name, count, metric, paint) in enumerate(steps):
        x, is_loss = LEFT + (place + 0.5) * pitch, 0 < place < len(steps) - 1
        top = floor - left * scale
        left -= count * is_loss
        if place < len(steps) - 1:  # those still on their way
            sheet.box(x - 0.3 * pitch, floor - left * scale, pitch, left * scale, Paint(PALE))
        sheet.box(x - 0.3 * pitch, top, 0.6 * pitch, count * scale, paint.plain)
        unknown = metric is not None and metric.value is None
        amount = "?" if unknown else f"{'−' * (is_loss and count > 0)}{count:,}"
        details = [number(metric.value, "rate"), interval(metric)] if metric else ["", ""]
        sheet.write(x, top - 9, amount, size=11, bold=True, align="center")
        sheet.write(x, floor + 11, name, size=SMALL, colour=INK, align="center")
        sheet.write(x, floor + 29, details, size=min(SMALL, pitch / 8.6), colour=QUIET, align="center")
        rows.append([name, amount, *details])
    sheet.y = floor + 42
    sheet.tables.append(Table((subject.name, "questions", "share", "95% interval"), rows))


def quality(sheet: Sheet, subjects: Sequence[Subject], metrics: Sequence[str]) -> None:
    """For a comparison: those of its metrics that are rates."""
    sections = []
    for better in ("higher", "lower"):
        bars = []
        for name in metrics:
            figures = [
                (s.name, s.report.metrics.get(name) or Metric(unit="rate", better=better)) for s in subjects
            ]
            if any(m.value is not None and (m.unit, m.better) == ("rate", better) for _, m in figures):
                paint = STAGE_PAINTS.get(name.partition(".")[0].replace("qa", "reasoning"), NEUTRAL)
                bars += [Bar(name, run, m, [(m.value or 0, paint.plain)], [f"{m.n:,}"]) for run, m in figures]
        sections += [Section(f"{better.capitalize()} is better", bars, ("n", "value"))] * bool(bars)
    if not sections:
        raise NothingMeasured("none of the metrics compared is a rate that was measured")
    draw_bars(sheet, sections, name_runs=True, scale="to 100%")
