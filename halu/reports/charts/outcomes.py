"""What became of questions and updates, and the kinds of hallucination."""

from collections import Counter
from collections.abc import Sequence

import polars as pl

from halu.diagnosis.kind import FailureKind
from halu.records.metric import Metric
from halu.reports.charts.bars import Bar, BarGroup, draw_bars
from halu.reports.charts.canvas import Canvas
from halu.reports.charts.charted_run import ChartedRun, counted_share, hits, measured, note_method, share
from halu.reports.charts.palette import CAUSE_PAINTS, GOOD, STAGE_PAINTS, Paint

_ANSWERS = {"correct": GOOD, "hallucination": Paint("#7d8694", "////"), "omission": Paint("#d3d8df")}
_UNMEASURED = Metric(unit="rate", better="higher")
_MOST_TYPES = 20
# For each table of items: its title, the column that a verdict fills, and what marks a hallucination.
_HALLUCINATIONS = {
    "questions": ("In answers, by the stage that caused them", "label", pl.col("label") == "hallucination"),
    "memories": ("In extracted memories", "score", pl.col("score") < 1),
    "points": ("Of the assistant's false claims", "score", pl.col("score") > 0),
    "updates": ("In updates", "label", pl.col("label") == "hallucination"),
}


def qa_by_type(canvas: Canvas, runs: Sequence[ChartedRun]) -> None:
    shown = measured(canvas, runs, lambda run: run.why_not("qa.correct"))
    sizes, prefix = Counter[str](), "qa.correct[type="
    for run in shown:
        metrics = run.report.metrics
        sizes.update({name[len(prefix) : -1]: metrics[name].n for name in metrics if name.startswith(prefix)})
    rows = [(name, f"[type={name}]") for name, _ in sizes.most_common(_MOST_TYPES)]
    bars = []
    for label, slice in [*rows, *[("all questions", "")] * (len(sizes) > 1)]:
        for run in shown:
            figures = [run.report.metrics.get(f"qa.{name}{slice}", _UNMEASURED) for name in _ANSWERS]
            parts = [(m.value or 0, paint) for m, paint in zip(figures, _ANSWERS.values(), strict=True)]
            bars.append(Bar(label, run.name, figures[0], parts, [" / ".join(map(hits, figures))]))
    canvas.legend({f"{name} ({name[0].upper()})": paint for name, paint in _ANSWERS.items()})
    draw_bars(
        canvas, [BarGroup("", bars, ("C / H / O", "correct"))], name_runs=len(runs) > 1, scale="to 100%"
    )
    if len(sizes) > _MOST_TYPES:
        canvas.notes.append(f"These are the {_MOST_TYPES} commonest of {len(sizes):,} types.")
    note_method(canvas, shown)


def hallucination_kinds(canvas: Canvas, runs: Sequence[ChartedRun]) -> None:
    def why_not(run: ChartedRun) -> str | None:
        if not run.data:
            return "only the report is at hand"
        judged = any(len(_judged(run, table)) for table in _HALLUCINATIONS)
        return None if judged else run.why_not("qa.hallucination")

    shown = measured(canvas, runs, why_not)
    sections, causes = [], set[str]()
    for table, (title, _, _) in _HALLUCINATIONS.items():
        judged = {run.name: _judged(run, table) for run in shown}
        kinds = Counter(kind for items in judged.values() for kind in items["kind"].drop_nulls())
        bars = []
        for kind, _ in kinds.most_common() or [("none found", 0)]:
            for name, items in judged.items():
                paint = STAGE_PAINTS["update" if table == "updates" else "extraction"]
                bar = Bar.of(kind, name, share(items, pl.col("kind") == kind), paint)
                if table == "questions":
                    blamed = Counter(items.filter(kind=kind)["cause"])
                    causes.update(blamed)
                    parts = [
                        (blamed[c] / len(items), paint) for c, paint in CAUSE_PAINTS.items() if blamed[c]
                    ]
                    bar = Bar(kind, name, bar.metric, parts, bar.counts)
                bars.append(bar)
        sections.append(BarGroup(title, bars))
    if causes:
        canvas.legend({c.replace("_", " "): paint for c, paint in CAUSE_PAINTS.items() if c in causes})
    draw_bars(canvas, sections, name_runs=len(runs) > 1, scale="shared")
    note_method(canvas, shown)


def _judged(run: ChartedRun, table: str) -> pl.DataFrame:
    """The items that have a verdict, with `kind` filled in for the hallucinations."""
    _, verdict, hallucinated = _HALLUCINATIONS[table]
    frames = run.frames
    items = frames[table].drop_nulls(verdict)
    if table == "updates":
        return items.with_columns(kind=pl.when(hallucinated).then(pl.lit(FailureKind.CORRUPTED)))
    if table == "points":
        items = items.filter("distractor")
    kinds = frames["failures"].select("item", "kind").unique("item", keep="first")
    return items.join(kinds, "item", "left", maintain_order="left").with_columns(
        kind=pl.when(hallucinated).then("kind")
    )


def update_outcomes(canvas: Canvas, runs: Sequence[ChartedRun]) -> None:
    shown = measured(canvas, runs, lambda run: run.why_not("update.correct"))
    totals = sum((Counter(run.report.diagnosis.updates) for run in shown), Counter[str]())
    bad = STAGE_PAINTS["update"]

    def outcome(run: ChartedRun, kind: str) -> Metric:
        counts = run.report.diagnosis.updates
        # Verdicts that say nothing of old values leave most good updates without an outcome.
        if not counts or run.why_not("update.accuracy"):
            return _UNMEASURED
        chosen = pl.col("kind") == kind
        return counted_share(run, "updates", "kind", chosen, counts.get(kind, 0), sum(counts.values()))

    outcomes = [
        Bar.of(kind, run.name, outcome(run, kind), GOOD if kind == FailureKind.REPLACED else bad)
        for kind in sorted(
            {FailureKind.REPLACED, *totals},
            key=lambda kind: (kind != FailureKind.REPLACED, -totals[kind], kind),
        )
        for run in shown
    ]
    other = ["other"] * any(run.report["update.other"].value for run in shown)
    names = ("accuracy", "correct", "omission", "hallucination", *other, "stale")
    figures = [
        Bar.of(f"update.{name}", s.name, metric, GOOD if metric.better == "higher" else bad)
        for name in names
        for s in shown
        for metric in [s.report[f"update.{name}"]]
    ]
    sections = [
        BarGroup("What a search for the new fact found", outcomes),
        BarGroup("The update metrics", figures),
    ]
    draw_bars(canvas, sections, name_runs=len(runs) > 1, scale="to 100%")
    if totals[FailureKind.OLD_VALUE_KEPT]:
        canvas.notes.append("An old value kept is not stale where the new one comes back with a later time.")
    note_method(canvas, shown)
