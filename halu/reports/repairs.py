"""What each fix would win."""

from collections.abc import Iterator

from halu.repairs.wins import WhatIf
from halu.reports.document import Block, Heading, Paragraph, Table
from halu.reports.wording import counted

_REPAIRS = {
    "extraction": "perfect extraction",
    "update": "perfect updates",
    "retrieval": "perfect retrieval",
    "isolation": "no other user's memories",
    "undetermined": "the evidence whose loss cannot be placed",
}


def whatif_document(result: WhatIf) -> Iterator[Block]:
    yield Heading("What a fix would win")
    reader = "A perfect reader would lose" if result.measure == "qa.ceiling" else "The reader lost"
    yield Paragraph(
        f"{reader} {result.lost:,} of {counted(result.questions, 'question')} ({result.measure})."
    )
    best, wins = max(result.stages.items(), key=lambda pair: pair[1].won_back)
    if wins.won_back:
        gain = f"{wins.won_back / result.questions * 100:.1f} points"
        yield Paragraph(
            f"With {_REPAIRS[best]}, {wins.won_back:,} of those would be right: {gain} more.", "strong"
        )
    elif result.lost:
        yield Paragraph("No repair of one stage wins any of them back.", "strong")
    rows = [
        (_REPAIRS[stage], f"{each.tried:,}", f"{each.won_back:,}", f"{each.low:,.0f} to {each.high:,.0f}")
        for stage, each in result.stages.items()
    ]
    yield Table(("with", "tried", "won back", "95% interval"), rows)
    for stages, count in result.need_two.items():
        yield Paragraph(f"{counted(count, 'more question')} would be won only by fixing {stages} together.")
    if not result.complete:
        yield Paragraph("Incomplete: some answers are unscored. The same command tries them again.", "bad")
    yield Paragraph(
        "Each failed question was asked again, with its recorded context repaired from the gold. "
        "A repair assumes that the later stages then do their part.",
        "quiet",
    )
