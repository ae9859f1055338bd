"""What the demo prints."""

from collections.abc import Iterator
from pathlib import Path

from halu.analysis.gate import GateResult
from halu.analysis.summary import Report
from halu.reports.diagnosis import diagnosis
from halu.reports.document import Block, Heading, Paragraph, ShellCommand, Table
from halu.reports.gate import gate_document
from halu.reports.wording import figure

_SHOWN = (
    "extraction.recall",
    "update.accuracy",
    "update.stale",
    "retrieval.recall",
    "qa.correct",
    "latency.search.p95",
)


def demo_document(before: Report, after: Report, run: Path, verdict: GateResult) -> Iterator[Block]:
    yield Heading("Two versions of a small memory")
    yield Paragraph(
        f"Both heard the same {after.settings['users']} invented users. Version 2 has a bug: saving a session "
        "gives every old note that session's date. halu is not told this."
    )
    yield Table(
        ("metric", "version 1", "version 2"),
        [(name, figure(before[name], count=False), figure(after[name], count=False)) for name in _SHOWN],
    )
    yield from diagnosis(after, "Diagnosis of version 2")
    yield from gate_document(verdict, most_items=3)
    yield Heading("Look closer")
    yield ShellCommand(("halu", "report", str(run)))
    if worse := next((check.change.regressions for check in verdict.checks if check.change), None):
        yield ShellCommand(("halu", "explain", str(run), worse[0].item))
    yield Heading("Try it on your own system")
    yield ShellCommand(("halu", "systems", "new", "mine.py"))
    yield ShellCommand(
        ("halu", "run", "--dataset", "synthetic:demo", "--system", "mine.py:MyMemory", "--out", "my-run")
    )
