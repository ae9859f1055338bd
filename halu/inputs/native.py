"""Reads a file in halu's format as people write it, and checks every line."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from pydantic import ValidationError

from halu.errors import suggest
from halu.files import Located
from halu.files.field_names import as_meant, field_name, keyword
from halu.formats.native import KINDS, VERSION, Header, SessionLine, UserLine
from halu.formats.problems import OnProblem, Problem, report_fields
from halu.inputs.drafts import UserDraft
from halu.memory_points.history import Gold, History, Message, Point, Question, Session


def is_header(first: Mapping[str, Any]) -> bool:
    return keyword(first.get(_key_for("kind", first))) == "halu"


def has_kind(first: Mapping[str, Any]) -> bool:
    return _key_for("kind", first) in first


def drafts(lines: Iterable[Located], report: OnProblem) -> Iterator[UserDraft]:
    user: UserDraft | None = None
    for position, line in enumerate(lines):
        record = _parse(line, report)
        line = line._replace(value=None)  # the place is kept for long, and the text need not be
        if record is None or isinstance(record, Header):
            continue  # a header is also in mid-file, so that files can be joined with `cat`
        if position == 0:
            header = f'{{"kind": "halu", "version": {VERSION}}}'
            report(Problem.at(line, "invalid-line", f"the first line must be {header}"))
        if isinstance(record, UserLine):
            if user:
                yield user
            user = UserDraft(line, History(record.id, record.name, (), record.metadata), report)
            continue
        if user is None:
            message = 'a line such as {"kind": "user", "id": "u1"} must come before this one'
            report(Problem.at(line, "invalid-line", message))
            user = UserDraft(line, History("?"), report)
        if isinstance(record, SessionLine):
            user.add(line, Session(record.id, record.time, scored=record.scored, metadata=record.metadata))
        elif isinstance(record, Message | Point | Question):
            user.add(line, record)
    if user:
        yield user


def _parse(line: Located, report: OnProblem) -> Gold | None:
    if not isinstance(line.value, dict):
        report(Problem.at(line, "invalid-line", f"expected a JSON object, not {line.value!r:.40}"))
        return None
    fields = dict(line.value)
    given = fields.pop("kind" if "kind" in fields else _key_for("kind", fields), None)
    if (kind := keyword(given)) not in KINDS:
        fault = "is missing" if given is None else f"{kind!r:.40} is not one of {', '.join(KINDS)}"
        report(Problem.at(line, "invalid-line", f"field kind: {fault}"))
        return None
    version = fields.get(_key_for("version", fields)) if kind == "halu" else None
    if version is not None and keyword(version).removesuffix(".0") != str(VERSION):
        raise line.error(
            f"field version: this halu reads version {VERSION}, not {version!s:.40}. Upgrade halu."
        )
    return parse_record(line._replace(value=fields), kind, report)


def _key_for(name: str, fields: Iterable[str]) -> str:
    return next((key for key in fields if field_name(key) == name), name)


def parse_record(line: Located, kind: str, report: OnProblem) -> Gold | None:
    """A line less the fields at fault, so that one mistake does not break each line that cites this one."""
    model = KINDS[kind]
    fields = {name: value for name, value in as_meant(line.value, model).items() if value is not None}
    try:
        return model.model_validate(fields)
    except ValidationError:
        pass
    for name in [name for name in fields if name not in model.model_fields]:
        message = (
            f"field {name:.60}: a {kind} line has no such field.{suggest(name[:60], model.model_fields)}"
        )
        report(Problem.at(line, "invalid-field", message))
        del fields[name]
    try:
        return model.model_validate(fields)
    except ValidationError as error:
        report_fields(line, error, report)
        faulty = {str(detail["loc"][0]) for detail in error.errors()}
    stand_ins = {name: "?" for name in faulty if model.model_fields[name].is_required() or name == "answer"}
    sound = {name: value for name, value in fields.items() if name not in faulty}
    return None if model is Header else model.model_validate(sound | stand_ins)
