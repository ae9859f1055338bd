"""A model as the reviewer.

`halu review --by JUDGE` has any judge but the run's own fill in the empty labels, with the settings of `[judge]`.
Those rows are marked as model-labelled in the column `reviewer`, so put your name there if you change one. The
corrected rate is then what that model would find on every item, its own errors included. If the model fails
part-way, halu keeps its labels and exits 3, and the same command goes on.
"""

from collections.abc import Sequence
from dataclasses import replace

from halu.judges.cases import Case
from halu.records.verdicts import Verdict
from halu.reviews.evidence import memory_names, unpacked
from halu.reviews.sheet import MODEL_LABELLED, Row


def to_label(rows: Sequence[Row]) -> dict[int, Case]:
    """The cases of the rows that have no label, by position.

    A sample takes a case or two from each session, so they are grouped by user to share requests.
    """
    return {
        position: case.model_copy(update={"group": row.key[0].rsplit("/", 2)[0]})
        for position, row in enumerate(rows)
        if not row.label and (case := unpacked(row.cells.get("data", "")))
    }


def with_label_from(model: str, verdict: Verdict, row: Row) -> Row:
    """What the model could not decide stays empty."""
    if not verdict.label:
        return row
    reviewer = f"{model} ({MODEL_LABELLED})"
    cells = {
        **row.cells,
        "label": verdict.label,
        "memories": memory_names(verdict.sources),
        "reviewer": reviewer,
    }
    return replace(row, label=verdict.label, sources=verdict.sources, reviewer=reviewer, cells=cells)
