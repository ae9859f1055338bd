"""Every chart, in the order in which to read them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from halu.reports.charts import latency, length, outcomes, stages, validity
from halu.reports.charts.palette import INK
from halu.reports.charts.sheet import Chart, Sheet, own_settings, wrapped
from halu.reports.charts.subject import NothingMeasured, Subject
from halu.reports.wording import counted, shortened

Plans = Mapping[str, tuple[str, Callable[[Sheet, Sequence[Subject]], None]]]  # by file name, with the title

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


def draw(subjects: Sequence[Subject], plans: Plans = CHARTS) -> Iterator[Chart | Skipped]:
    subjects, key = _told_apart(subjects)
    for name, (title, fill) in plans.items():
        try:
            with own_settings():
                sheet = Sheet()
                sheet.paragraph(title, size=14, colour=INK, bold=True)
                sheet.paragraph(_provenance(subjects))
                fill(sheet, subjects)
                sheet.notes += key
                sheet.notes += [
                    f"{subject.name} is incomplete: {reason}."
                    for subject in subjects
                    if (reason := subject.report.incomplete_because)
                ]
                chart = sheet.finish(name, title)
        except NothingMeasured as reason:
            yield Skipped(name, title, str(reason))
        else:
            yield chart


def _told_apart(subjects: Sequence[Subject]) -> tuple[Sequence[Subject], list[str]]:
    """Names that would be cut short to the same thing get numbers, and a key."""
    with own_settings():
        short = {wrapped(subject.name, _ROOM_FOR_A_NAME, most=1)[0] for subject in subjects}
    if len(short) == len(subjects):
        return subjects, []
    numbered = [replace(subject, name=f"{n}: {subject.name}") for n, subject in enumerate(subjects, 1)]
    return numbered, [subject.name for subject in numbered]


def _provenance(subjects: Sequence[Subject]) -> str:
    """A picture travels without its report, so it says what it is of, and whether its runs are comparable."""

    def values(key: str) -> list[str]:
        return list(dict.fromkeys(shortened(s.report.settings.get(key) or "none", 60) for s in subjects))

    what = values("system")[0] if len(subjects) == 1 else counted(len(subjects), "run")
    users = sorted({subject.report.settings["users_finished"] for subject in subjects})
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
