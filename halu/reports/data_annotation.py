"""What `halu data annotate` would send, or has made."""

from collections.abc import Iterator

from halu.annotation.drafting import Annotation
from halu.llm.estimate import Estimate
from halu.reports.data_check import contents
from halu.reports.document import Block, Paragraph, ShellCommand
from halu.reports.wording import counted


def estimate_document(model: str, cost: Estimate) -> Iterator[Block]:
    yield Paragraph(
        f"{model} would be sent {counted(cost.requests, 'request')}, about {cost.prompt_characters:,} "
        f"prompt characters and {cost.prompt_tokens:,} prompt tokens."
    )


def annotation_document(done: Annotation) -> Iterator[Block]:
    tokens = sum(count.total for count in done.usage.tokens.values())
    yield Paragraph(f"{done.dataset}: {contents(done.statistics)}. All of it is model-labelled.", "strong")
    yield Paragraph(
        f"Drafts that failed a check and were left out: {done.rejected:,}. Tokens used: {tokens:,}."
    )
    for failure in done.failed_sessions:
        yield Paragraph(f"Not annotated, and so not scored: {failure}", "warning")
    if done.failed_sessions:
        yield Paragraph("The same command tries those sessions again.", "warning")
    yield Paragraph(f"Correct, add and delete rows in {done.review}, and then:")
    reviewed = done.dataset.with_name(f"{done.dataset.stem}.reviewed.jsonl")
    yield ShellCommand(
        ("halu", "data", "convert", str(done.dataset), str(done.review), "--out", str(reviewed))
    )
