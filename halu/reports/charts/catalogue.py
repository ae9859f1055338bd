"""Every chart, in the order in which to read them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from halu.reports.charts import latency, length, outcomes, stages, validity
from halu.reports.charts.canvas import Canvas, Chart, own_settings, wrapped
from halu.reports.charts.charted_run import ChartedRun, NothingMeasured
from halu.reports.charts.palette import INK
from halu.reports.wording import counted, shortened

Plans = Mapping[
    str, tuple[str, Callable[[Canvas, Sequence[ChartedRun]], None]]
]  # by file name, with the title

_ROOM_FOR_A_NAME = 100  # less than any chart gives

CHARTS: Plans = {
    "errors-by-stage": ("Errors by stage", stages.errors_by_stage),
    "question-flow": ("From asked to correct", stages.question_flow),
    "qa-by-type": ("Answers by question type", outcomes.qa_by_type),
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
    return {"quality": ("Quality", partial(stages.quality, metrics=metrics))} | {n: CHARTS[n] for n in rest}


def draw(runs: Sequence[ChartedRun], plans: Plans = CHARTS) -> Iterator[Chart | Skipped]:
    runs, key = _told_apart(runs)
    for name, (title, fill) in plans.items():
        try:
            with own_settings():
                canvas = Canvas()
                canvas.paragraph(title, size=14, colour=INK, bold=True)
                canvas.paragraph(_provenance(runs))
                fill(canvas, runs)
                canvas.notes += key
                canvas.notes += [
                    f"{run.name} is incomplete: {reason}."
                    for run in runs
                    if (reason := run.report.incomplete_because)
                ]
                chart = canvas.finish(name, title)
        except NothingMeasured as reason:
            yield Skipped(name, title, str(reason))
        else:
            yield chart


def _told_apart(runs: Sequence[ChartedRun]) -> tuple[Sequence[ChartedRun], list[str]]:
    """Names that would be cut short to the same thing get numbers, and a key."""
    with own_settings():
        short = {wrapped(run.name, _ROOM_FOR_A_NAME, most=1)[0] for run in runs}
    if len(short) == len(runs):
        return runs, []
    numbered = [replace(run, name=f"{n}: {run.name}") for n, run in enumerate(runs, 1)]
    return numbered, [run.name for run in numbered]


def _provenance(runs: Sequence[ChartedRun]) -> str:
    """A picture travels without its report, so it says what it is of, and whether its runs are comparable."""

    def values(key: str) -> list[str]:
        return list(dict.fromkeys(shortened(s.report.settings.get(key) or "none", 60) for s in runs))

    what = values("system")[0] if len(runs) == 1 else counted(len(runs), "run")
    users = sorted({run.report.settings["users_finished"] for run in runs})
    size = counted(users[0], "user") if len(users) == 1 else f"{users[0]:,} to {users[-1]:,} users"
    text = f"{what} on {' / '.join(values('dataset'))}, {size}"
    text += "".join(f", {key} {' / '.join(values(key))}" for key in ("reader", "judge"))
    keys = {
        "dataset_sha256": "data",
        "reader": "reader",
        "judge": "judge",
        "k": "k",
        "context_chars": "context size",
    }
    differing = [name for key, name in keys.items() if len(values(key)) > 1]
    return (
        f"{text}. The runs differ in {', '.join(differing)}, so not only in the system."
        if differing
        else text
    )
