"""Joins new cases with the sheets that exist, so that no label is lost or asked for twice.

If `--out` is a sheet that has been filled in, halu adds to it, and keeps your labels, notes and columns. Sheets
given with `--reviews` are copied in too, so `--sample 0` only joins sheets. A file that is no review sheet is never
written over.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from halu.judges.cases import Case
from halu.records.manifest import JudgeInfo
from halu.records.verdicts import Verdict
from halu.reviews.labels import Labels
from halu.reviews.page_ids import PAGE_PREFIX
from halu.reviews.reviewed_run import users_of
from halu.reviews.sheet import TO_FILL, Row, new_row
from halu.runs.folder import RunFolder


def merged(known: Sequence[Row], new: Sequence[Row]) -> list[Row]:
    """The rows that exist, then the new ones. A sample's rows stay together, in its order."""
    redrawn, asked = {row.sample for row in new if row.sample}, set(map(_slot, new))
    known = list({(_slot(row), *row.filled_in): row for row in known}.values())  # a sheet and its copy
    filled = {_slot(row) for row in known if row.filled_in}
    known = [row for row in known if row.filled_in or _slot(row) not in filled]
    kept = [row for row in known if _slot(row) not in asked and (row.filled_in or row.sample not in redrawn)]
    by_slot: dict[object, list[Row]] = {}
    for row in known:
        by_slot.setdefault(_slot(row), []).append(row)
    # A label that was picked on purpose never enters a sample, since its reviewer saw the verdict.
    blind = {
        row.case: row for row in sorted(known, key=lambda row: not row.by_model) if row.sample and row.label
    }
    for row in new:
        if _slot(row) in filled:
            kept += by_slot[_slot(row)]
        else:
            kept.append(_with_label_of(blind[row.case], row) if row.sample and row.case in blind else row)
    return kept


def with_whole_cases(known: Sequence[Row], folder: RunFolder, judge: JudgeInfo) -> list[Row]:
    """Each row from an HTML report becomes one of the usual kind, if this run has its case."""
    marked = [row for row in known if row.case.startswith(PAGE_PREFIX)]
    cases = dict(_cases_of(marked, folder, judge)) if marked else {}
    return [
        replace(row, case=whole.case, cells={**row.cells, **whole.cells})
        if (case := cases.get(_slot(row))) and (whole := new_row(row.key, case))
        else row
        for row in known
    ]


def _cases_of(rows: Sequence[Row], folder: RunFolder, judge: JudgeInfo) -> Iterator[tuple[object, Case]]:
    labels = Labels(rows, folder.manifest.data.users)
    for cases in users_of(folder, judge):
        for key, fitting in labels.found_in(cases).items():
            if not isinstance(case := cases.made(key), Verdict):
                yield from ((_slot(row), case) for row in fitting)


def _slot(row: Row) -> object:
    return row.case, row.key, row.sample


def _with_label_of(source: Row, row: Row) -> Row:
    cells = {**row.cells, **{name: source.cells.get(name, "") for name in TO_FILL}}
    return replace(row, label=source.label, sources=source.sources, reviewer=source.reviewer, cells=cells)
