"""The review sheet: a row a case, as CSV, TSV or XLSX.

The sheet is CSV, or TSV or XLSX if its name ends so. It has a row for each case, and these columns:

- `item`, `task` and `scope` name the verdict that the row is for.
- `ask`, `claim` and `evidence` hold the question, and the texts that the judge was given.
- `judge` is the judge's label, unless the row is of a random sample.
- `choices` lists the labels of the task, and `label` is for yours.
- `memories` may name those that your label rests on, as in `m2 m5`. That matters if the system dates its memories,
  because `update.accuracy` asks whether the new value has the later time. If you overrule the judge and name none,
  halu takes the memory that shares most words with the fact.
- `note` and `reviewer` are optional. The report gives the judge's agreement with each reviewer.
- `sample`, `case` and `data` are halu's own: the metric and seed, a hash of the case, and the case itself,
  compressed.

You can sort the rows, add columns, and save the sheet with any separator or encoding. An unknown label is an error
that names its row. No cell is a formula, and a text of over 16,000 characters goes on in further columns.

The sheet quotes conversations, in `data` too. Before you commit it, you can delete `ask`, `claim`, `evidence`,
`judge`, `choices`, `note` and `data`, which `--reviews` does not need.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from pathlib import Path
from typing import cast, get_args

from halu.errors import InputError, suggest
from halu.files import Located
from halu.files.field_names import field_name, keyword
from halu.files.storing import replacing_bytes
from halu.formats.problems import OnProblem, refuse
from halu.inputs.tables import SheetTable, read_tables, write_tables
from halu.judges.cases import Case
from halu.records.base import Record
from halu.records.usage import Usage
from halu.records.verdicts import LABELS, Scope, Task, VerdictKey
from halu.reviews.cases import CASE_PREFIX, case_id
from halu.reviews.evidence import cells_of
from halu.reviews.page_ids import PAGE_PREFIX
from halu.reviews.samples import RandomSample, as_read

MODEL_LABELLED = "model-labelled"
TO_FILL = ("label", "memories", "note", "reviewer")
# What a reviewer reads and fills in comes first. reports/html/marks.js writes the same.
COLUMNS = (
    *("item", "task", "ask", "claim", "evidence", "judge", "choices"),
    *(*TO_FILL, "scope", "sample", "case", "data"),
)
_WRITTEN = set(COLUMNS).difference(TO_FILL)
_NEEDED = {"item", "task", "label", "case"}
_EVERY_LABEL = {label for labels in LABELS.values() for label in labels}
_ID = re.compile(rf"{CASE_PREFIX}[0-9a-f]{{16}}|{PAGE_PREFIX}[0-9a-f]{{12}}")
_LONGEST_CELL = 16_000  # Excel holds 32,767 characters, and counts an emoji as two
_CONTINUED = re.compile(r"(claim|evidence|data)_\d+")
_WIDTHS = {"ask": 24, "claim": 48, "evidence": 80, "label": 14, "note": 24, "data": 8}


@dataclass(frozen=True)
class Row:
    case: str  # the id of its content
    key: VerdictKey  # of the verdict that it was written for
    label: str | None = None
    sources: tuple[int, ...] = ()  # the memories that the label rests on, if the reviewer named any
    reviewer: str = ""
    sample: RandomSample | None = None  # None: it was picked on purpose
    place: str = ""
    cells: Mapping[str, str] = field(default_factory=dict)  # all of them, a user's own columns too

    @property
    def by_model(self) -> bool:
        return MODEL_LABELLED in self.reviewer.casefold()

    @property
    def filled_in(self) -> list[tuple[str, str]]:
        """The cells that halu did not write."""
        return [(name, text) for name, text in self.cells.items() if text and name not in _WRITTEN]


class ReviewSheet(Record):
    """What `halu review --format json` prints."""

    version: int = 1
    path: Path
    metrics: tuple[str, ...]
    chosen: int  # the cases that this call asked about
    rows: int
    unlabelled: int
    model_labelled: int  # by this call
    undecided: dict[str, int] = {}  # why the model gave no label, and how often
    usage: Usage = Usage()  # the model's

    def __fspath__(self) -> str:
        return str(self.path)


def new_row(key: VerdictKey, case: Case, sample: RandomSample | None = None, **cells: str) -> Row:
    item, task, scope = key
    cells |= cells_of(case) | {"item": item, "task": task, "scope": scope or "", "case": case_id(case)}
    cells["sample"] = str(sample or "")
    return Row(cells["case"], (as_read(item), task, scope), sample=sample, cells=cells)


def read_sheets(paths: Iterable[Path], report: OnProblem = refuse) -> list[Row]:
    rows = []
    for path in paths:
        if not (tables := list(read_tables(path, is_header, report))):
            raise InputError(
                f"{path} is not a review sheet, which has the columns {', '.join(sorted(_NEEDED))}. "
                "`halu review` writes one."
            )
        rows += [row for table in tables for row in _rows(table)]
    return rows


def is_header(names: Sequence[str]) -> bool:
    return _NEEDED.issubset(map(field_name, names))


def _rows(table: SheetTable) -> Iterator[Row]:
    names = [own if (own := field_name(name)) in COLUMNS else name for name in table.header.value]
    if twice := [name for name in COLUMNS if names.count(name) > 1]:
        raise table.header.error(f"there are two columns named {twice[0]}. Rename or delete one.")
    breaks = 0  # inside cells: a spreadsheet counts rows, and an editor lines
    for line in table.rows:
        values = list(map(str, line.value))
        cells: defaultdict[str, str] = defaultdict(str)
        for number, (title, value) in enumerate(zip_longest(names, values, fillvalue=""), 1):
            name = title or f"column {number}"
            cells[part[1] if (part := _CONTINUED.fullmatch(field_name(name))) else name] += value
        # Not a remark or a total under the table.
        if cells["case"] or cells["task"] in LABELS or keyword(cells["label"]) in _EVERY_LABEL:
            yield _row(cells, _place(line, breaks))
        breaks += sum(value.count("\n") for value in values)


def _place(line: Located, breaks: int) -> str:
    if line.tab is not None:
        return line.place
    return f"{line.path}, row {line.line - breaks}" + (f" (line {line.line})" if breaks else "")


def _row(cells: defaultdict[str, str], place: str) -> Row:
    def error(column: str, problem: str) -> InputError:
        return InputError(f"{place}, column {column}: {cells[column]!r:.60} {problem}")

    case, task, scope, label = (keyword(cells[name]) for name in ("case", "task", "scope", "label"))
    sample = RandomSample.read(cells["sample"])
    intact = {
        "case": _ID.fullmatch(case),
        "task": task in LABELS,
        "scope": not scope or scope in get_args(Scope),
        "sample": sample or not cells["sample"],
    }
    if damaged := [column for column, sound in intact.items() if not sound]:
        raise error(damaged[0], "is not what halu wrote there. Restore the cell, or delete the row.")
    key = cast(VerdictKey, (cells["item"], task, scope or None))
    if cells["label"] and label not in (known := LABELS[key[1]]):
        raise error(
            "label",
            f"is no label for the {task} case of {key[0]}.{suggest(label, known)} "
            f"Choose from {', '.join(known)}, or leave it empty.",
        )
    numbers = [int(number) for number in re.findall(r"\d{1,6}", cells["memories"])]
    if 0 in numbers or re.search(r"(?i)[^m\d\s,;.&+]", re.sub(r"\band\b", "", cells["memories"])):
        raise error("memories", "should name memories of the evidence, as in `m1 m3`, or be empty.")
    sources = tuple(dict.fromkeys(number - 1 for number in numbers))
    return Row(case, key, label or None, sources, cells["reviewer"], sample, place, dict(cells))


def write_sheet(path: Path, rows: Sequence[Row]) -> None:
    split = [dict.fromkeys(TO_FILL, "") | dict(_pieces(row.cells)) for row in rows]
    used = dict.fromkeys(name for cells in split for name, value in cells.items() if value)
    own = [name for name in COLUMNS if name in used or name in (*_NEEDED, *TO_FILL)]
    columns = [*own, *(name for name in used if name not in own)]
    write_tables(path, {"review": split}, columns)
    if path.suffix.lower() == ".xlsx":
        _lay_out(path, [row.key[1] for row in rows])


def _pieces(cells: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    """A text that no cell can hold goes on in further columns."""
    for name, text in cells.items():
        size = _LONGEST_CELL if _CONTINUED.fullmatch(f"{name}_2") else len(text) + 1
        for number, start in enumerate(range(0, len(text), size), 1):
            yield f"{name} {number}" if start else name, text[start : start + size]


def _lay_out(path: Path, tasks: Sequence[Task]) -> None:
    """Wraps the texts, and gives each label a menu."""
    import openpyxl
    from openpyxl.styles import Alignment, Font
    from openpyxl.worksheet.datavalidation import DataValidation

    book = openpyxl.load_workbook(path)
    tab = book.worksheets[0]
    menus = {task: DataValidation("list", f'"{",".join(LABELS[task])}"', allow_blank=True) for task in tasks}
    for title, *cells in tab.iter_cols():
        name = str(title.value)
        title.font, width = Font(bold=True), tab.column_dimensions[title.coordinate[:-1]]
        width.width = _WIDTHS.get(name, min(width.width, 24))
        for cell, task in zip(cells, tasks, strict=True):
            cell.alignment = Alignment(vertical="top", wrap_text=not name.startswith("data"))
            if name == "label":
                menus[task].add(cell.coordinate)
    for menu in menus.values():
        tab.add_data_validation(menu)
    with replacing_bytes(path) as file:
        book.save(file)
