"""Finds the rows of a file of answers, however its script has grouped and wrapped them."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from halu.errors import InputError
from halu.files import Located, read_json_values
from halu.files.field_names import field_name
from halu.formats.problems import refuse
from halu.inputs import tables
from halu.inputs.answers.fields import (
    ANSWER,
    ANY_ID,
    BARE_ANSWER,
    QUESTION,
    SURELY_A_QUESTION,
    USER,
    VERDICT,
    AnswerFields,
    Names,
    plain_path,
)
from halu.inputs.log_fields import value_at

_DEEPEST_FIELD = 3


class Row(NamedTuple):
    values: dict[str, Any]  # by path. An object is there whole, and so is each of its fields
    place: str
    group: str  # the user that the objects around it name, or else the key that it is listed under


def read_rows(path: Path, fields: AnswerFields, bare: str) -> list[Row]:
    """`bare` is the field that a value is, in a file that only maps ids to values."""
    named = {plain_path(name).partition(".")[0] for name in (fields.question, fields.id) if name}

    def names_its_question(record: dict[str, Any], key: str, usual: Names = SURELY_A_QUESTION) -> bool:
        return any(
            field_name(name) in named
            or (usual.rank(field_name(name)) is not None and isinstance(value, str | int))
            for name, value in record.items()
        )

    has_a_query = partial(names_its_question, usual=QUESTION)

    def has_a_result(record: dict[str, Any], key: str) -> bool:
        names = list(map(field_name, record))
        results = ANSWER.among(names) or VERDICT.among(names) or BARE_ANSWER in names
        return bool(results and (key or "id" in names))

    def is_header(titles: Sequence[str]) -> bool:
        record = dict.fromkeys(titles, "")
        return len(titles) > 1 and any(
            test(record, "") for test in (names_its_question, has_a_query, has_a_result)
        )

    if path.is_file() and tables.is_table(path):
        found = list(tables.read_tables(path, is_header, refuse))
        lines = [record for table in found for record in tables.records(table, refuse)]
        if found and not lines:
            raise found[0].header.error("no rows are below this header.")
        if not lines:
            raise InputError(
                f"{path}: this is neither JSON nor a sheet of answers with a column question or question_id. "
                "--question-field names another."
            )
    elif not (lines := list(read_json_values(path))):
        raise InputError(f"{path}: the file is empty.")
    if fields.rows:
        lines = [line._replace(value=value_at(line.value, fields.rows)) for line in lines]
        if not any(line.value for line in lines):
            raise InputError(f"{path}: --rows-field {fields.rows}: no such value is here.")
    for is_row in (names_its_question, has_a_query, has_a_result):
        if rows := [row for line in lines for row in _rows(line, line.value, is_row)]:
            return rows
    if len(lines) == 1 and (by_id := _largest_map(lines[0].value)):
        return [Row({"id": id, bare: value}, f"{path}, at {id}", "") for id, value in by_id.items()]
    raise lines[0].error(_no_rows(lines[0].value))


def _no_rows(value: Any) -> str:
    while isinstance(value, dict | list) and value:
        inner = next(iter(value.values() if isinstance(value, dict) else value))
        if not isinstance(inner, dict | list):
            break
        value = inner
    has = f"It has the fields {', '.join(value):.200}" if isinstance(value, dict) else f"It has {value!r:.60}"
    return (
        f"nothing here has a question's text or id, so this is no file of answers. {has}. "
        "--question-field or --id-field names the field."
    )


def _rows(
    line: Located,
    value: Any,
    is_row: Callable[[dict[str, Any], str], bool],
    route: str = "",
    key: str = "",
    group: str = "",
) -> Iterator[Row]:
    if isinstance(value, list):
        for number, each in enumerate(value):
            yield from _rows(line, each, is_row, f"{route}[{number}]", "", group or key)
    elif isinstance(value, dict) and is_row(value, key):
        values = dict(_flat(value))
        if key and not ANY_ID.among(map(field_name, value)):
            values["id"] = key
        yield Row(values, f"{line.place}, at {route}" if route else line.place, group)
    elif isinstance(value, dict):
        users = (each for name, each in value.items() if USER.rank(field_name(name)) is not None)
        group = next((str(user) for user in users if isinstance(user, str | int)), group)
        for name, each in value.items():
            yield from _rows(line, each, is_row, f"{route}.{name}".lstrip("."), name, group)


def _flat(record: dict[str, Any], outer: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in record.items():
        yield (path := outer + plain_path(name)), value
        if isinstance(value, dict) and path.count(".") < _DEEPEST_FIELD:
            yield from _flat(value, f"{path}.")


def _largest_map(value: Any) -> dict[str, Any]:
    """Such as `{"q1": true, "q2": false}`, perhaps beside a summary."""
    maps = [value, *value.values()] if isinstance(value, dict) else []
    plain = (
        each
        for each in maps
        if isinstance(each, dict) and not any(isinstance(inner, dict | list) for inner in each.values())
    )
    return max(plain, key=len, default={})
