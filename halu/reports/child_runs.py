"""A run's control and sweep."""

from collections.abc import Iterator

from halu.analysis.child_runs import ABOUT_QUESTIONS, COMPARED
from halu.analysis.summary import Report
from halu.reports.document import Block, Heading, Paragraph, Table
from halu.reports.wording import amount, number


def children(report: Report) -> Iterator[Block]:
    yield from _sweep(report)
    yield from _control(report)


def _sweep(report: Report) -> Iterator[Block]:
    settings = [
        name for name in report.settings.get("sweep", ()) if f"latency.search.p50[{name}]" in report.metrics
    ]
    rows = [
        (name, *(number(figure.value, figure.unit) for figure in (report[f"{name}[{s}]"] for s in settings)))
        for name in (*ABOUT_QUESTIONS, "latency.search.p50")
        if settings and all(f"{name}[{setting}]" in report.metrics for setting in settings)
    ]
    if rows:
        yield Heading("The same questions at other settings")
        yield Table(("metric", *(setting.replace("context_chars", "chars") for setting in settings)), rows)
        yield Paragraph("Each is a run of its own under RUN/sweep, with intervals and causes.", "quiet")


def _control(report: Report) -> Iterator[Block]:
    rows = []
    for name in COMPARED:
        gain = report.metrics.get(f"gain.{name}")
        if gain and gain.value is not None and gain.low is not None and gain.high is not None:
            value, low, high = (
                amount(x, "rate", signed=True).removesuffix(" points")
                for x in (gain.value, gain.low, gain.high)
            )
            figures = (number(report[key].value, "rate") for key in (name, f"control.{name}"))
            rows.append((name, *figures, value, f"{low} to {high}"))
    if rows:
        yield Heading("Against a control with no memory")
        yield Table(("metric", "system", "control", "gain", "95% interval"), rows)
        note = "The control is given the end of the history, under the same budget. Gains are in percentage points."
        if report.settings["reader"] == "system":
            note += " It used the extractive reader, so the QA gain is not the memory's alone."
        yield Paragraph(note, "quiet")
