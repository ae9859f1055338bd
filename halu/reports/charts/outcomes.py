"""What became of questions and updates, and the kinds of hallucination."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import polars as pl

from halu.diagnosis.causes import CAUSES
from halu.diagnosis.kind import FailureKind
from halu.records.metric import Metric
from halu.reports.charts.bars import Bar, BarGroup, draw_bars
from halu.reports.charts.canvas import Canvas, Filters
from halu.reports.charts.causes import spoken
from halu.reports.charts.charted_run import (
    UNMEASURED,
    ChartedRun,
    counted_share,
    hits,
    measured,
    note_method,
    share,
    stage_metric,
)
from halu.reports.charts.palette import CAUSE_PAINTS, GOOD, GREY, LIGHT, PALE_GOOD, STAGE_PAINTS, Paint

_ANSWERS = {"correct": GOOD, "hallucination": Paint(GREY.colour, "////"), "omission": LIGHT}
_READERS_OWN = "the extractive reader's own"  # such an error has no cause
_MOST_TYPES = 20
_DATED, _STALE = "old value kept, but told apart by date", "old value kept, and stale"


class _Hallucinations(NamedTuple):
    title: str
    items: str  # what a link calls them
    stage: str
    verdict: str  # the column that a verdict fills
    mark: pl.Expr


_HALLUCINATIONS = {  # by table
    "questions": _Hallucinations(
        "In answers, by the stage that caused them",
        "answers",
        "qa",
        "label",
        pl.col("label") == "hallucination",
    ),
    "memories": _Hallucinations(
        "In extracted memories", "memories", "extraction", "score", pl.col("score") < 1
    ),
    "points": _Hallucinations(
        "Of the assistant's false claims", "claims", "extraction", "score", pl.col("score") > 0
    ),
    "updates": _Hallucinations(
        "In updates", "updates", "update", "label", pl.col("label") == "hallucination"
    ),
}


def qa_by_type(canvas: Canvas, runs: Sequence[ChartedRun]) -> None:
    metric = stage_metric("reasoning", [run.report for run in runs])
    shown = measured(canvas, runs, lambda run: run.why_not(metric))
    types = _worst_first(shown, metric)
    rows = [(name, f"[type={name}]") for name in types[:_MOST_TYPES]] + [("all questions", "")] * (
        len(types) > 1
    )
    if metric == "qa.ceiling":
        canvas.legend({"a perfect reader gets it right": GOOD, "lost": LIGHT})
        canvas.notes.append("Of the answerable questions, going by what search delivered (qa.ceiling).")
        bar, columns = _ceiling_bar, ("questions", "ceiling")
    else:
        canvas.legend({f"{name} ({name[0].upper()})": paint for name, paint in _ANSWERS.items()})
        bar, columns = _answers_bar, ("C / H / O", "correct")
    if len(types) > _MOST_TYPES:
        canvas.notes.append(f"These are the {_MOST_TYPES} worst of {len(types):,} types.")
    note_method(canvas, shown)
    bars = [bar(label, run, slice) for label, slice in rows for run in shown]
    draw_bars(canvas, [BarGroup("", bars, columns)], name_runs=len(runs) > 1, reach="to 100%")
    lost: Filters = {"cause": CAUSES} if metric == "qa.ceiling" else {"verdict": list(_ANSWERS)[1:]}
    canvas.links |= {name: {"stage": "qa", "type": name, **lost} for name in types[:_MOST_TYPES]}


def _worst_first(runs: Sequence[ChartedRun], metric: str) -> list[str]:
    """By their rate of loss in all the runs together."""
    sizes, lost, prefix = Counter[str](), dict[str, float](), f"{metric}[type="
    for name, figure in (each for run in runs for each in run.report.metrics.items()):
        if name.startswith(prefix) and figure.value is not None:
            sizes[type := name[len(prefix) : -1]] += figure.n
            lost[type] = lost.get(type, 0) + (1 - figure.value) * figure.n
    return sorted(sizes, key=lambda type: (-round(lost[type] / sizes[type], 9), -sizes[type], type))


def _ceiling_bar(label: str, run: ChartedRun, slice: str) -> Bar:
    bar = Bar.of(label, run.name, metric := run.report.metrics.get(f"qa.ceiling{slice}", UNMEASURED), GOOD)
    return replace(bar, parts=[*bar.parts, (1 - (metric.value or 0), LIGHT)])


def _answers_bar(label: str, run: ChartedRun, slice: str) -> Bar:
    figures = [run.report.metrics.get(f"qa.{name}{slice}", UNMEASURED) for name in _ANSWERS]
    parts = [(m.value or 0, paint) for m, paint in zip(figures, _ANSWERS.values(), strict=True)]
    return Bar(label, run.name, figures[0], parts, [" / ".join(map(hits, figures))])


def hallucination_kinds(canvas: Canvas, runs: Sequence[ChartedRun]) -> None:
    def why_not(run: ChartedRun) -> str | None:
        if not run.data:
            return "only the report is at hand"
        judged = any(len(_judged(run, table)) for table in _HALLUCINATIONS)
        return None if judged else run.why_not("qa.hallucination")

    shown = measured(canvas, runs, why_not)
    sections, paints = [], CAUSE_PAINTS | {_READERS_OWN: LIGHT}
    for table, about in _HALLUCINATIONS.items():
        judged = {run.name: _judged(run, table) for run in shown}
        kinds = Counter(kind for items in judged.values() for kind in items["kind"].drop_nulls())
        bars = []
        for kind, _ in kinds.most_common() or [("none found", 0)]:
            only = {"verdict": "hallucination"} if about.verdict == "label" else {}
            canvas.links[f"{about.items}: {kind}"] = {"stage": about.stage, "kind": kind} | only
            for name, items in judged.items():
                paint = STAGE_PAINTS.get(about.stage, LIGHT)
                bar = Bar.of(kind, name, share(items, pl.col("kind") == kind), paint)
                if table == "questions":
                    blamed = Counter(items.filter(kind=kind)["cause"].fill_null(_READERS_OWN))
                    bar = replace(
                        bar, parts=[(blamed[c] / len(items), paints[c]) for c in paints if blamed[c]]
                    )
                bars.append(bar)
        sections.append(BarGroup(about.title, bars))
    if used := {paint for bar in sections[0].bars for _, paint in bar.parts}:
        canvas.legend({spoken(cause): paint for cause, paint in paints.items() if paint in used})
    note_method(canvas, shown)
    draw_bars(canvas, sections, name_runs=len(runs) > 1, reach="shared")


def _judged(run: ChartedRun, table: str) -> pl.DataFrame:
    """The items that have a verdict, with `kind` filled in for the hallucinations."""
    *_, verdict, hallucinated = _HALLUCINATIONS[table]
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
    totals, bad = sum(map(_outcomes, shown), Counter[str]()), STAGE_PAINTS["update"]
    right: dict[str, Paint] = {FailureKind.REPLACED: GOOD} | ({_DATED: PALE_GOOD} if totals[_DATED] else {})
    wrong = sorted(totals.keys() - right, key=lambda name: (-totals[name], name))
    other = ["other"] * any(run.report["update.other"].value for run in shown)
    figures = [
        Bar.of(f"update.{name}", s.name, metric, GOOD if metric.better == "higher" else bad)
        for name in ("accuracy", "correct", "omission", "hallucination", *other, "stale")
        for s in shown
        for metric in [s.report[f"update.{name}"]]
    ]

    def outcomes(paints: Mapping[str, Paint]) -> list[Bar]:
        return [
            Bar.of(name, s.name, _outcome(s, name), paint) for name, paint in paints.items() for s in shown
        ]

    if totals[_STALE]:
        canvas.notes.append(
            "Stale: the old value comes back, and no date tells it from the new one. update.correct overlooks that."
        )
    note_method(canvas, shown)
    sections = [
        BarGroup("Right, by update.accuracy", outcomes(right)),
        BarGroup("Wrong, by update.accuracy", outcomes(dict.fromkeys(wrong, bad))),
        BarGroup("The update metrics", figures),
    ]
    draw_bars(canvas, sections, name_runs=len(runs) > 1, reach="to 100%")
    canvas.links |= {kind: {"stage": "update", "kind": kind} for kind in FailureKind}


def _outcomes(run: ChartedRun) -> Counter[str]:
    """What a search for each new fact found. Verdicts that say nothing of old values give most no outcome."""
    found = run.report.diagnosis
    counts = Counter({} if run.why_not("update.accuracy") else found.updates)
    if kept := counts.pop(FailureKind.OLD_VALUE_KEPT, 0):
        counts.update({_DATED: found.old_but_dated, _STALE: kept - found.old_but_dated})
    return counts


def _outcome(run: ChartedRun, name: str) -> Metric:
    if not (counts := _outcomes(run)):
        return UNMEASURED
    kind, kept = pl.col("kind"), pl.col("kind") == FailureKind.OLD_VALUE_KEPT
    chosen = {_DATED: kept & ~pl.col("stale"), _STALE: kept & pl.col("stale")}.get(name, kind == name)
    return counted_share(run, "updates", kind.is_not_null(), chosen, counts[name], counts.total())
