"""A review sheet as a file of labelled cases, for auditing and calibrating a judge.

A sheet also serves as a file of labelled cases for `halu audit` and `halu calibrate`. Audit on a random sample,
since a judge looks worse on picked cases than it is. After calibrating, draw a sample with another seed, because
the judge has seen the old one.
"""

import logging
from collections import defaultdict
from pathlib import Path

from halu.errors import InputError
from halu.files import open_text
from halu.formats.problems import refuse
from halu.inputs.tables import is_workbook, read_tables
from halu.judges.cases import Case
from halu.reviews.evidence import unpacked
from halu.reviews.labels import last_word
from halu.reviews.page_ids import PAGE_PREFIX
from halu.reviews.sheet import is_header, read_sheets

log = logging.getLogger("halu")


def is_sheet(path: Path) -> bool:
    if not path.is_file():  # a look into a pipe would use up its start
        return False
    if is_workbook(path):
        return True
    with open_text(path) as file:
        is_json = file.read(1000).lstrip().startswith(("{", "["))
    return not is_json and any(read_tables(path, is_header, refuse))


def labelled_cases(path: Path) -> list[tuple[str, Case, str | None]]:
    """An id, the case and its label, for each case that has one."""
    by_case, found, partial = defaultdict(list), [], 0
    for row in read_sheets([path]):
        if row.label:
            by_case[row.case, row.key].append(row)
    for (_, key), rows in by_case.items():
        row = last_word(key, rows) or rows[0]
        if row.case.startswith(PAGE_PREFIX):
            partial += 1
        elif case := unpacked(row.cells.get("data", "")):
            found.append((f"{key[0]} {row.case}", case, row.label))
        else:
            raise InputError(f"{row.place}, column data: the cell that holds the case is missing or damaged.")
    advice = (
        f"{path}: {partial:,} rows from an HTML report do not hold their whole case. "
        f"`halu review RUN --reviews {path} --sample 0 --out FILE` adds it, wherever a judge was asked."
    )
    if not found:
        raise InputError(advice if partial else f"{path}: no row has a label yet.")
    if partial:
        log.warning("%s They are left out.", advice)
    return found
