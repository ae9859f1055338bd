"""The causes of lost questions, as the charts that show them share it."""

from collections.abc import Sequence

import polars as pl

from halu.diagnosis.causes import CAUSE_STAGES, CAUSES
from halu.records.metric import Metric
from halu.reports.charts.canvas import Canvas
from halu.reports.charts.charted_run import UNMEASURED, ChartedRun, counted_share
from halu.reports.wording import listed, stage_name

# Without these (retention stands for a store that was seen), a lost question can seldom be laid on the stage.
_TELLS_APART = {
    "extraction": ("extraction.recall",),
    "update": ("update.correct",),
    "retrieval": ("retrieval.recall", "update.retention"),
    "reasoning": ("retrieval.recall",),
}


def spoken(cause: str) -> str:
    return stage_name(cause).replace("_", " ")


def why_untraced(run: ChartedRun) -> str | None:
    if run.report.diagnosis.traced:
        return None
    return run.why_not("qa.ceiling" if run.by_ceiling else "qa.correct") or "no question's cause is known"


def shown_causes(runs: Sequence[ChartedRun]) -> list[str]:
    """Every stage that could lose a question, and any other cause that did."""
    stages = CAUSE_STAGES[:-1] if all(run.by_ceiling for run in runs) else CAUSE_STAGES
    return [c for c in CAUSES if c in stages or any(run.report.causes.get(c) for run in runs)]


def blamed(run: ChartedRun, cause: str) -> Metric:
    """No question laid on a stage is not a zero where that stage could not be told apart, or was not looked at."""
    found, count = run.report.diagnosis, run.report.causes.get(cause, 0)
    hidden = any(cause in stages.split(", ") for stages in found.still_possible)
    blind = any(map(run.why_not, _TELLS_APART.get(cause, ())))
    unseen = (hidden and blind) or (run.by_ceiling and cause == "reasoning")
    if not found.traced or (unseen and not count):
        return UNMEASURED
    return counted_share(run, "questions", pl.col("traced"), pl.col("cause") == cause, count, found.traced)


def note_causes(canvas: Canvas, runs: Sequence[ChartedRun]) -> None:
    if readerless := [run.name for run in runs if run.by_ceiling and run.report.diagnosis.traced]:
        whose = f"In {listed(readerless)}, a" if len(readerless) < len(runs) else "A"
        canvas.notes.append(f"{whose} question is lost if even a perfect reader would miss it (qa.ceiling).")
    if any(run.report.causes.get("undetermined") for run in runs):
        canvas.notes.append("Undetermined: what was seen cannot tell which stage it was.")
    canvas.notes += [
        f"Errors of {spoken('reasoning')} are those of the {reader} reader, not of the memory."
        for run in runs
        if run.report.causes.get("reasoning")
        and (reader := run.report.settings["reader"]) not in ("system", "imported")
    ]


def link_causes(canvas: Canvas) -> None:
    canvas.links |= {f"questions lost to {spoken(cause)}": {"cause": cause} for cause in CAUSE_STAGES}
    canvas.links |= {spoken(cause): {"cause": cause} for cause in CAUSES if cause not in CAUSE_STAGES}
