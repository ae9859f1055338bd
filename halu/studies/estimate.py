"""What a study would send."""

from collections.abc import Iterator, Sequence

from halu.judges.registry import is_free
from halu.llm.estimate import Estimate
from halu.recording.estimate import Traffic
from halu.records.base import Record
from halu.reports.document import Block, Paragraph, Table
from halu.reports.wording import counted


class CellEstimate(Record):
    dataset: str
    system: str
    recorded: bool  # the study's folder has it already
    hooks: dict[str, Traffic] = {}
    judge: Estimate | None = None  # known once it is recorded


class StudyEstimate(Record):
    """What `halu study --estimate --format json` prints."""

    version: int = 1
    calls: int  # to the systems and the reader
    characters: int
    tokens: int  # roughly
    judge: str
    judge_is_free: bool
    cells: tuple[CellEstimate, ...]


def _amounts(*cells: CellEstimate) -> dict[str, int]:
    hooks = [traffic for cell in cells for traffic in cell.hooks.values()]
    return {amount: sum(getattr(traffic, amount) for traffic in hooks) for amount in Traffic.model_fields}


def study_estimate(cells: Sequence[CellEstimate], judge: str) -> StudyEstimate:
    return StudyEstimate(**_amounts(*cells), judge=judge, judge_is_free=is_free(judge), cells=tuple(cells))


def estimate_document(estimate: StudyEstimate) -> Iterator[Block]:
    def row(cell: CellEstimate) -> list[str]:
        figures = ("recorded", "", "") if cell.recorded else (f"{n:,}" for n in _amounts(cell).values())
        return [cell.dataset, cell.system, *figures]

    left = sum(not cell.recorded for cell in estimate.cells)
    yield Table(
        ("data set", "system", "calls", "characters", "about tokens"), list(map(row, estimate.cells)), 2
    )
    yield Paragraph(
        f"The study would record {left} of its {counted(len(estimate.cells), 'cell')}, and send {estimate.calls:,} "
        f"calls and {estimate.characters:,} characters, about {estimate.tokens:,} tokens. What a system sends on "
        "to its own LLM is not counted. A cell that is recorded in part is counted whole."
    )
    if any("answer" in cell.hooks for cell in estimate.cells):
        yield Paragraph("An answer's context is counted at its budget, which is the most it can be.")
    if estimate.judge_is_free:
        yield Paragraph(f"The judge {estimate.judge} runs on this machine, and costs only time.")
        return
    if left < len(estimate.cells):
        known = sum((cell.judge for cell in estimate.cells if cell.judge), Estimate())
        yield Paragraph(
            f"For the recorded cells, {estimate.judge} would be sent {known.requests:,} requests, "
            f"about {known.prompt_tokens:,} prompt tokens."
        )
    if left:
        yield Paragraph(
            f"What {estimate.judge} is sent depends on what the systems return. To know it before you pay, run the "
            "study with `--judge lexical`, and then estimate again: a changed judge only judges again."
        )
