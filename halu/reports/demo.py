"""What the demo prints."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from halu.analysis.gate import GateOutcome, GateResult
from halu.analysis.summary import Report
from halu.repairs.wins import WhatIf
from halu.reports.diagnosis import diagnosis, headline
from halu.reports.document import Block, Heading, Paragraph, ShellCommand, Table
from halu.reports.gate import gate_document
from halu.reports.repairs import whatif_document
from halu.reports.wording import figure

_SHOWN = ("extraction.recall", "update.accuracy", "update.stale", "retrieval.recall", "qa.ceiling")


@dataclass(frozen=True)
class DemoResult:
    """Of version 2."""

    gate: GateResult
    whatif: WhatIf

    @property
    def outcome(self) -> GateOutcome:
        return self.gate.outcome


def demo_document(before: Report, after: Report, run: Path, result: DemoResult) -> Iterator[Block]:
    yield Heading("Two versions of a small memory")
    yield Paragraph(
        f"Both heard the same {after.settings['users']} invented users, and took notes in their own words. "
        "Version 2 has a bug: each write dates all notes anew, so a change finds no older note to overwrite. "
        "halu is not told this."
    )
    yield Table(
        ("metric", "version 1", "version 2"),
        [(name, figure(before[name], count=False), figure(after[name], count=False)) for name in _SHOWN],
    )
    yield Heading("Diagnosis of version 1")
    yield Paragraph(headline(before), "strong")
    if before.settings["judge"] == "lexical":
        yield Paragraph("The lexical judge goes by words, and takes some sound notes for faults.", "quiet")
    yield from _without_asides(diagnosis(after, "Diagnosis of version 2"))
    yield from _without_asides(whatif_document(result.whatif))
    yield from gate_document(result.gate, most_items=2)
    yield Heading("Look closer")
    yield ShellCommand(("halu", "report", str(run)))
    if worse := next((check.change.regressions for check in result.gate.checks if check.change), None):
        yield ShellCommand(("halu", "explain", str(run), worse[0].item))
    yield ShellCommand(("halu", "compare", str(run.with_name("v1")), str(run)))
    yield ShellCommand(("halu", "whatif", str(run)))
    yield Heading("Try it on your own system")
    yield ShellCommand(("halu", "systems", "new", "mine.py"))
    yield ShellCommand(
        ("halu", "run", "--dataset", "synthetic:demo", "--system", "mine.py:MyMemory", "--out", "my-run")
    )


def _without_asides(blocks: Iterator[Block]) -> Iterator[Block]:
    """The commands at the end print those in full."""
    return (block for block in blocks if not (isinstance(block, Paragraph) and block.tone == "quiet"))
