"""Memory points and questions in a spreadsheet: a row each, under the field names of halu's format.

A sheet is a CSV, TSV or XLSX file with a point or a question in each row. Its columns are the fields of halu's
format, and `user`. One with a column `question`, `answer` or `evidence` holds questions. The rows are added to the
points and questions of any data set among the inputs.

| Column | Holds |
|---|---|
| `user` | The user's id or name. It may be left out if there is only one user |
| `session` | The session's id, its number from 1, or its day |
| `supersedes`, `refines`, `turns`, `evidence` | Ids, separated by `;` or `,` |
| `aliases` | Texts, separated by `;` |
| `kind` | `point` or `question`, to keep both in one table. A `rejected` row is not read |
| `note` | Anything. It is not read |

A point needs `session` or `turns`, and a question with no session is asked after the last one. An unknown column is
ignored with a warning, unless it looks like a typo of a known one, which is an error.
"""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from difflib import get_close_matches
from typing import Any, Literal

from halu.files import Located
from halu.files.field_names import field_name, keyword
from halu.formats.problems import OnProblem, Problem
from halu.inputs.tables import SheetTable, too_wide
from halu.memory_points.history import Point, Question

RowKind = Literal["point", "question"]
REJECTED = "rejected"  # a row that is shown to its reviewer, and not read
LABELLED_BY = "labelled_by"  # the column that marks a review sheet

_SYNONYMS = {
    "user": "user_id uuid",
    "session": "session_id conversation conversation_id after after_session",
    "id": "point_id memory_id",
    "text": "point memory memory_point memory_content fact question",
    "type": "memory_type question_type",
    "turns": "turn messages",
    "answer": "reference reference_answer expected_answer expected",
    "distractor": "is_distractor",
    "valid_until": "valid_to",
    "supersedes": "replaces",
    "time": "date asked_at",
    "note": "notes comment comments",
    LABELLED_BY: "labeled_by",
}
_RENAMED = {other: name for name, others in _SYNONYMS.items() for other in others.split()}
_METADATA = ("quote", LABELLED_BY, "difficulty")
_FIELDS: dict[RowKind, set[str]] = {
    "point": set(Point.model_fields) - {"metadata"},
    "question": set(Question.model_fields) - {"metadata", "after"} | {"session"},
}
_COLUMNS = {"kind", "user", "note", *_METADATA, *_FIELDS["point"], *_FIELDS["question"]}
_TIMES = ("valid_from", "valid_until", "time", "as_of")
_FORMULA_ERRORS = {"#REF!", "#N/A", "#VALUE!", "#DIV/0!", "#NAME?", "#NUM!", "#NULL!"}
LISTS = ("turns", "supersedes", "refines", "evidence", "traced", "aliases", "images")

REVIEW_COLUMNS = (
    *("kind", "user", "session", "id", "text", "answer", "quote", "note", "type", "importance"),
    *("valid_from", "valid_until", "supersedes", "refines", "turns", "evidence", "unanswerable", LABELLED_BY),
)


@dataclass(frozen=True)
class GoldRow:
    line: Located  # its value holds the cells that are filled, by field name
    kind: RowKind
    user: str


def _column(title: str) -> str:
    name = field_name(re.sub(r"\s*[(\[].*", "", title.strip()[:100]))  # "Importance (0-1)"
    return _RENAMED.get(name, name)


def is_header(titles: Sequence[str]) -> bool:
    known = _COLUMNS.intersection(map(_column, titles))
    return "text" in known and (len(known) > 1 or len(titles) == 1)


def holds_gold(titles: Sequence[str]) -> bool:
    """Whether these are the columns of points or questions, even if one could be a message's author."""
    names = {*map(field_name, titles), *map(_column, titles)}
    return not names.isdisjoint(
        ("point", "memory", "question", "answer", "importance", "supersedes", "valid_from")
    )


def is_review(table: SheetTable) -> bool:
    return LABELLED_BY in map(_column, table.header.value)


def read(table: SheetTable, kind: RowKind | None, report: OnProblem) -> Iterator[GoldRow]:
    """`kind` is what rows are that don't say. By default the columns tell."""
    names = _names(table.header, report)
    asks = "question" in map(field_name, table.header.value) or not {"answer", "evidence"}.isdisjoint(names)
    for line in table.rows:
        if any(cell != "" for cell in line.value[len(names) :]):
            report(too_wide(line, table))
        cells = {name: cell for name, cell in zip(names, line.value, strict=False) if name and cell != ""}
        if not cells.keys() - {"note", LABELLED_BY}:
            continue
        if "text" not in cells and line in (table.rows[0], table.rows[-1]) and _is_margin(cells):
            report(
                Problem.at(
                    line, "skipped-row", "this row has no text, and is taken for units or totals", "warning"
                )
            )
            continue
        given = keyword(cells.pop("kind", kind or ("question" if asks else "point")))
        if given in ("point", "question"):
            yield _row(line, "point" if given == "point" else "question", cells, report)
        elif given != REJECTED:
            message = f"field kind: {given!r:.40} is not one of point, question, {REJECTED}"
            report(Problem.at(line, "invalid-field", message))


def _is_margin(cells: dict[str, Any]) -> bool:
    names = [keyword(cells[name]) for name in ("kind", "user", "session", "id", "answer") if name in cells]
    return all(name.startswith(("total", "sum")) for name in names)


def _names(header: Located, report: OnProblem) -> list[str | None]:
    names: list[str | None] = []
    for title in header.value:
        name = _column(title)
        if name in names:
            first = header.value[names.index(name)]
            message = f"the columns {first!r} and {title!r} both stand for {name}. Rename or delete one."
            report(Problem.at(header, "invalid-field", message))
        elif name in _COLUMNS:
            names.append(name)
            continue
        elif near := get_close_matches(name, _COLUMNS, n=1, cutoff=0.85):
            message = f"the column {title!r} is not known. Did you mean {near[0]}? If not, name it otherwise."
            report(Problem.at(header, "invalid-field", message))
        elif title:
            report(Problem.at(header, "unused-column", f"the column {title!r:.60} is not read", "warning"))
        names.append(None)
    return names


def _row(line: Located, kind: RowKind, cells: dict[str, Any], report: OnProblem) -> GoldRow:
    fields: dict[str, Any] = {}
    if kind == "point" and (day := cells.pop("time", None)):
        cells.setdefault("session", day)  # the day on which it was said
    for name, cell in cells.items():
        if name != "note" and cell in _FORMULA_ERRORS:
            report(Problem.at(line, "invalid-field", f"field {name}: the cell shows the error {cell}"))
        if name in _FIELDS[kind]:
            fields[name] = time_in(cell) if name in _TIMES else text_in(cell)
        elif name in _METADATA:
            fields.setdefault("metadata", {})[name] = text_in(cell)
        elif name not in ("user", "note", "id") and keyword(cell) not in ("false", "no", "0"):
            message = f"the column {name} is not read for a {kind}"
            report(Problem.at(line, "unused-column", message, "warning"))
    return GoldRow(line._replace(value=fields), kind, text_in(cells.get("user", "")))


def text_in(cell: Any) -> str:
    """A cell as it was typed, before the spreadsheet took it for a number or a date."""
    if isinstance(cell, datetime):
        return cell.isoformat().removesuffix("T00:00:00")
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)


def time_in(cell: Any) -> Any:
    """A date that lost its format shows as a count of days."""
    if re.fullmatch(r"[2-7]\d{4}([.,]\d+)?", str(cell)):
        seconds = round(float(str(cell).replace(",", ".")) * 86_400)
        return datetime(1899, 12, 30) + timedelta(seconds=seconds)
    return cell


def listed(cell: str, separators: str) -> list[Any]:
    if cell.startswith("["):
        with suppress(ValueError, RecursionError):
            return list(json.loads(cell))
    return [part.strip() for part in re.split(f"[{separators}\n]", cell) if part.strip()]


def review_row(kind: str, user: str, record: Point | Question, note: str = "") -> dict[str, Any]:
    """The cells that `read` makes this record from again."""
    fields = record.model_dump(mode="json", exclude_defaults=True)
    session = record.session if isinstance(record, Point) else record.after
    cells = {"kind": kind, "user": user, "session": session, "note": note, **fields, **record.metadata}
    cells |= {name: _joined(fields[name]) for name in LISTS if name in fields}
    return cells | ({"unanswerable": "yes"} if fields.get("unanswerable") else {})


def _joined(ids: Iterable[str]) -> str:
    return json.dumps(ids, ensure_ascii=False) if re.search(r"[;,|\n\[]", "".join(ids)) else "; ".join(ids)
