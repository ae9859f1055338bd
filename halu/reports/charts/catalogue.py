"""Every chart, in the order in which to read them.

- `errors-by-stage` shows lost questions by cause, and each stage's error rate on its own items.
- `question-flow` follows the questions from asked to correct, with the loss at each stage.
- `qa-by-type` splits up to 20 question types into correct, hallucination and omission, the worst first.
- `hallucination-kinds` counts the kinds of hallucination in answers, extracted memories, the assistant's false
  claims and updates.
- `update-outcomes` shows what each probe found, split into what `update.accuracy` counts as right and as wrong.
- `history-length` draws each stage's main metric against the tokens said so far, in up to five bands.
- `latency` shows p50, p95 and p99 of `add` and `search`.
- `accuracy-latency` draws `qa.correct` against search latency, and `update.accuracy` against add latency.
- `validity` shows when each of one user's facts was true, and what the system held at the time.
- `quality` has a bar for each run and each `--metric`. Rates share one scale, and any other metric has its own.
- `sweep` draws metrics against k, the context budget or an option.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import polars as pl

from halu.reports.charts import flow, latency, length, outcomes, stages, sweep, validity
from halu.reports.charts.canvas import Canvas, Chart, Filters
from halu.reports.charts.charted_run import ChartedRun, NothingMeasured
from halu.reports.charts.curves import varied_in
from halu.reports.charts.lettering import own_settings, wrapped
from halu.reports.charts.sheets import SIZES, Size
from halu.reports.links import Link, to_failures
from halu.reports.naming import system_name
from halu.reports.wording import counted, shortened

Fill = Callable[[Canvas, Sequence[ChartedRun]], None]
Plans = Mapping[str, tuple[str, Fill]]  # by file name, with the title

_ROOM_FOR_A_NAME = 100  # about the least that a chart gives

CHARTS: Plans = {
    "errors-by-stage": ("Errors by stage", stages.errors_by_stage),
    "question-flow": ("From asked to correct", flow.question_flow),
    "qa-by-type": ("Question types, the worst first", outcomes.qa_by_type),
    "hallucination-kinds": ("Kinds of hallucination", outcomes.hallucination_kinds),
    "update-outcomes": ("What became of updates", outcomes.update_outcomes),
    "history-length": ("Quality against history length", length.history_length),
    "latency": ("Add and search latency", latency.latency),
    "accuracy-latency": ("Accuracy against latency", latency.accuracy_and_latency),
    "validity": ("What was true, and what the system held", validity.validity),
}


@dataclass(frozen=True)
class Skipped:
    name: str
    title: str
    reason: str


def comparison_charts(metrics: Sequence[str]) -> Plans:
    """Those that can be drawn from reports alone."""
    rest = ("accuracy-latency", "errors-by-stage", "qa-by-type", "update-outcomes", "latency")
    return {**quality_chart(metrics), **{name: CHARTS[name] for name in rest}}


def quality_chart(metrics: Sequence[str]) -> Plans:
    return {"quality": ("Quality", partial(stages.quality, metrics=metrics))}


def sweep_charts(runs: Sequence[ChartedRun], metrics: Sequence[str] = ()) -> Plans:
    """One for each setting or option that is all that some of the runs differ in."""
    plans: dict[str, tuple[str, Fill]] = {}
    for varied in varied_in(runs):
        name = "sweep-" + re.sub(r"[^\w.]+", "-", varied.label)
        while name.casefold() in map(str.casefold, plans):  # it names a file
            name += "_"
        plans[name] = f"Quality against {varied.label}", partial(sweep.sweep, varied=varied, metrics=metrics)
    return plans


def draw(
    runs: Sequence[ChartedRun],
    plans: Plans = CHARTS,
    size: Size = SIZES["page"],
    *,
    titled: bool = True,
    side_by_side: bool = True,
) -> Iterator[Chart | Skipped]:
    """Charts that are not `side_by_side` name their own lines, and keep unlike runs apart."""
    runs, notes = _told_apart(runs) if side_by_side else (runs, [])
    unlike = _unlike(runs) if side_by_side else None
    notes += [unlike] if unlike and not titled else []
    notes += [f"{run.name} is incomplete: {why}." for run in runs if (why := run.report.incomplete_because)]

    def chart(name: str, size: Size) -> Chart:
        (title, fill), canvas = plans[name], Canvas(size)
        with own_settings():
            canvas.notes += notes
            if titled:
                canvas.title(title, ". ".join(filter(None, (_provenance(runs), unlike))))
            fill(canvas, runs)
            sheets = canvas.sheets()
        characters, links = frozenset(canvas.characters), _leading_somewhere(runs, canvas.links)
        return Chart(name, title, size, sheets, characters, canvas.tables, links, partial(chart, name))

    for name, (title, _) in plans.items():
        try:
            yield chart(name, size)
        except NothingMeasured as reason:
            yield Skipped(name, title, str(reason))


def _leading_somewhere(runs: Sequence[ChartedRun], links: Mapping[str, Filters]) -> list[Link]:
    """Only one run's page lists failures."""
    if len(runs) > 1 or not runs[0].data:
        return []

    def finds_any(filters: Filters) -> bool:
        tests = [
            pl.col(key).is_in([each] if isinstance(each, str) else each) for key, each in filters.items()
        ]
        return bool(len(runs[0].frames["failures"].filter(tests)))

    return [to_failures(name, **filters) for name, filters in links.items() if finds_any(filters)]


def _told_apart(runs: Sequence[ChartedRun]) -> tuple[Sequence[ChartedRun], list[str]]:
    """Names that would be cut short to the same thing get numbers, and a key."""
    with own_settings():
        short = {wrapped(run.name, _ROOM_FOR_A_NAME, most=1)[0] for run in runs}
    if len(short) == len(runs):
        return runs, []
    numbered = [replace(run, name=f"{n}: {run.name}") for n, run in enumerate(runs, 1)]
    return numbered, [run.name for run in numbered]


def _values(runs: Sequence[ChartedRun], key: str) -> list[str]:
    return list(dict.fromkeys(shortened(run.report.settings.get(key) or "none", 60) for run in runs))


def _provenance(runs: Sequence[ChartedRun]) -> str:
    """A picture travels without its report, so it says what it is of."""
    what = (
        shortened(system_name(runs[0].report.settings), 90) if len(runs) == 1 else counted(len(runs), "run")
    )
    users = sorted({run.report.settings["users_finished"] for run in runs})
    size = counted(users[0], "user") if len(users) == 1 else f"{users[0]:,} to {users[-1]:,} users"
    text = f"{what} on {' / '.join(_values(runs, 'dataset'))}, {size}"
    return text + "".join(f", {key} {' / '.join(_values(runs, key))}" for key in ("reader", "judge"))


def _unlike(runs: Sequence[ChartedRun]) -> str | None:
    """Why the runs are not comparable."""
    keys = {
        "dataset_sha256": "data",
        "reader": "reader",
        "judge": "judge",
        "k": "k",
        "context_chars": "context size",
    }
    differing = [name for key, name in keys.items() if len(_values(runs, key)) > 1]
    return f"The runs differ in {', '.join(differing)}, so not only in the system." if differing else None
