"""The one screen with which `halu run` ends."""

from collections.abc import Iterator
from pathlib import Path

from halu.analysis.summary import Report
from halu.benchmarks.registry import benchmark_named
from halu.reports.diagnosis import headline
from halu.reports.document import Block, Heading, Paragraph, ShellCommand, Table
from halu.reports.overview import STAGE_TITLES, abstention, preamble
from halu.reports.wording import NOT_MEASURED, interval, number


def closing(report: Report, run: Path) -> Iterator[Block]:
    yield from preamble(report)
    if not report.settings["users_finished"]:
        return
    if report.diagnosis.findings or report.diagnosis.traced:
        yield Paragraph(headline(report), "strong")
    names = dict(_main_metrics(report))
    rows = [
        (title, name, NOT_MEASURED, "", "")
        if (figure := report[name]).value is None
        else (title, name, number(figure.value, figure.unit), interval(figure), f"{figure.n:,}")
        for name, title in names.items()
    ]
    yield Table(("stage", "metric", "value", "95% interval", "n"), rows, text_columns=2)
    if "qa.correct" in names and (sentence := abstention(report)):
        yield Paragraph(sentence)
    if (errors := report["system.errors"]).value:
        yield Paragraph(f"{errors.value:,.0f} of {errors.n:,} calls to the system failed.", "warning")
    yield Heading("Next")
    if item := _example(report):
        yield ShellCommand(("halu", "explain", str(run), item))
    yield ShellCommand(("halu", "report", str(run)))


def _example(report: Report) -> str | None:
    """An item that failed at the stage to fix first, in the commonest way."""
    found = report.diagnosis
    failures = (each for kind in sorted(found.kinds, key=lambda kind: -kind.count) for each in kind.examples)
    return next((each.item for each in failures if found.fix_first and each.fault == found.fix_first), None)


def _main_metrics(report: Report) -> Iterator[tuple[str, str]]:
    # The extractive reader's own errors are not the memory's.
    by_ceiling = report.settings["reader"] == "extractive" and report["qa.ceiling"].value is not None
    main = {
        "extraction": ("extraction.recall", "extraction.precision"),
        # Dates can keep the accuracy high while old values pile up, and then it alone would belie the diagnosis.
        "update": (
            "update.accuracy",
            *["update.stale_in_store"] * (report["update.stale_in_store"].value is not None),
        ),
        "retrieval": ("retrieval.recall",),
        "qa": ("qa.ceiling" if by_ceiling else "qa.correct",),
    }
    for stage in report.settings["stages"]:
        yield from ((name, STAGE_TITLES[stage].lower()) for name in main[stage])
    benchmark = benchmark_named(report.settings["benchmark"])
    own = [metric for metric in benchmark.metrics if metric.name == benchmark.headline] or benchmark.metrics[
        :1
    ]
    for name in (
        f"{metric.name}[{part}]" if part else metric.name for metric in own for part in metric.shown
    ):
        if name in report.metrics and report[name].value is not None:
            yield name, "benchmark"
