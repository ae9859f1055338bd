"""What a reviewer's labels did to a run's figures, and what `halu review` wrote."""

from collections.abc import Iterator, Sequence

from halu.analysis.summary import Report, ReviewSummary
from halu.reports.document import Block, Heading, Paragraph, ShellCommand, Table
from halu.reports.wording import counted, number, shortened
from halu.reviews.sheet import ReviewSheet


def reviews(report: Report, summary: ReviewSummary) -> Iterator[Block]:
    yield Heading("Reviewed labels")
    if not summary.labels:
        yield Paragraph("No row has a label yet, so the figures are the judge's own.", "warning")
        return
    text = f"{counted(summary.labels, 'label')} changed {counted(summary.changed, 'verdict')}."
    if summary.unused:
        text += f" This run does not have the case of {summary.unused:,} of them."
    yield Paragraph(text)
    yield from _agreement(summary)
    yield from _corrected(report)
    yield from (Paragraph(note, "warning") for note in summary.notes)


def _agreement(summary: ReviewSummary) -> Iterator[Block]:
    rows = [
        (
            shortened(each.reviewer or "(not named)", 60),
            f"{each.task}, {'random' if each.random else 'picked'}",
            f"{each.agreed:,} of {each.n:,} ({each.agreed / each.n:.0%})",
        )
        for each in summary.agreement
    ]
    if rows:
        yield Table(("reviewer", "cases", "the judge agreed on"), rows, text_columns=2)
    if not all(each.random for each in summary.agreement):
        yield Paragraph("Picked cases say nothing of the others, so they correct no estimate.", "quiet")


def _corrected(report: Report) -> Iterator[Block]:
    every = {name: figure.corrected for name, figure in report.metrics.items() if figure.corrected}
    # A slice is shown only where the whole has no figure, which means that the sample was drawn for it.
    shown = {
        name: own for name, own in every.items() if "[" not in name or name.partition("[")[0] not in every
    }
    if not shown:
        return
    rows = [
        (
            name,
            number(report[name].value, "rate"),
            number(own.value, "rate"),
            f"{own.low * 100:.1f} to {own.high:.1%}",
            f"{own.reviewed:,}",
        )
        for name, own in shown.items()
    ]
    yield Table(("metric", "value", "corrected", "95% interval", "reviewed"), rows)
    text = "A corrected figure is what the reviewer would find on every item, going by the random sample."
    if any(own.model_labelled for own in shown.values()):
        text += " Its labels are model-labelled, and the interval does not include that model's errors."
    if report.settings["repeats"] > 1:
        text += " It is that of the first repeat."
    yield Paragraph(text, "quiet")


def sheet_document(sheet: ReviewSheet, apply: Sequence[str]) -> Iterator[Block]:
    about = f" for {', '.join(sheet.metrics)}" if sheet.metrics else ""
    yield Paragraph(
        f"Chose {counted(sheet.chosen, 'case')}{about}. {sheet.path} has {counted(sheet.rows, 'row')}."
    )
    if sheet.model_labelled:
        tokens = sum(each.total for each in sheet.usage.tokens.values())
        spent = f", for {tokens:,} tokens" if tokens else ""
        yield Paragraph(f"{sheet.model_labelled:,} are now model-labelled{spent}.")
    if sheet.unlabelled:
        yield Paragraph(
            f"Fill in the column `label` of {counted(sheet.unlabelled, 'row')}, from the top down. Then:"
        )
    if sheet.rows:
        yield ShellCommand(apply)
