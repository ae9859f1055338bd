"""halu's own data set format: a header, then a line for each user, session, message, point and question."""

import hashlib
import io
import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, TextIO

from pydantic import ValidationError
from pydantic.json_schema import models_json_schema

from halu.errors import suggest
from halu.files import Located
from halu.files.spelling import as_meant, field_name, keyword
from halu.formats.drafts import UserDraft
from halu.formats.problems import Problem, Report, refuse, report_fields
from halu.memory_points.history import Gold, History, Message, Point, Question, Session, Text, Time

VERSION = 1


class Header(Gold):
    """The first line of a file."""

    version: int
    """The format's version."""
    description: str = ""


class UserLine(Gold):
    """Starts a user. The lines up to the next user are theirs."""

    id: Text
    name: str | None = None
    """The name that points and questions use for this person."""
    metadata: dict[str, Any] = {}


class SessionLine(Gold):
    """Starts a session. Sessions are added in file order."""

    id: str = ""
    time: Time | None = None
    scored: bool = True
    """False for noise: the session is added, but what is extracted from it is not judged."""
    metadata: dict[str, Any] = {}
    """Passed to the memory system."""


KINDS: dict[str, type[Gold]] = {
    "halu": Header,
    "user": UserLine,
    "session": SessionLine,
    "message": Message,
    "point": Point,
    "question": Question,
}


def recognises(first: Any) -> bool:
    return isinstance(first, dict) and "kind" in map(field_name, first)


def read(lines: Iterable[Located]) -> Iterator[tuple[Located, History]]:
    return ((draft.line, draft.history) for draft in drafts(lines, refuse))


def drafts(lines: Iterable[Located], report: Report) -> Iterator[UserDraft]:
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


def _parse(line: Located, report: Report) -> Gold | None:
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


def parse_record(line: Located, kind: str, report: Report) -> Gold | None:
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


def write(histories: Iterable[History], file: TextIO, description: str = "") -> None:
    def put(kind: str, record: Gold, *implied: str) -> None:
        fields = record.model_dump(mode="json", exclude_defaults=True, exclude=set(implied))
        file.write(json.dumps({"kind": kind, **fields}, ensure_ascii=False) + "\n")

    put("halu", Header(version=VERSION, description=description))
    for history in histories:
        put("user", UserLine(id=history.id, name=history.name, metadata=history.metadata))
        for session in history.sessions:
            head = SessionLine(
                id=session.id, time=session.time, scored=session.scored, metadata=session.metadata
            )
            put("session", head)
            for message in session.messages:
                put("message", message)
            for point in session.points:
                put("point", point, "session")
            for question in session.questions:
                put("question", question, "after")


def read_back(path: Path) -> History:
    """One user as `write` wrote it. All was checked and spelt out then, so this is several times faster."""
    head = UserLine(id="?")
    sessions: list[tuple[SessionLine, dict[type[Gold], list[Any]]]] = []
    parts: dict[type[Gold], list[Any]] = {}
    with path.open(encoding="utf-8", newline="\n") as file:
        for line in file:
            fields = json.loads(line)
            model = KINDS[fields.pop("kind")]
            if model in (Point, Question):
                fields["session" if model is Point else "after"] = sessions[-1][0].id
            record = model.model_validate(fields)
            if isinstance(record, UserLine):
                head = record
            elif isinstance(record, SessionLine):
                parts = {Message: [], Point: [], Question: []}
                sessions.append((record, parts))
            elif not isinstance(record, Header):
                parts[model].append(record)
    built = (
        Session(
            s.id, s.time, tuple(own[Message]), tuple(own[Point]), tuple(own[Question]), s.scored, s.metadata
        )
        for s, own in sessions
    )
    return History(head.id, head.name, tuple(built), head.metadata)


def digest(history: History) -> str:
    """Changes with a user's content, and not with the format or encoding of the file it came from."""
    write([history], text := io.StringIO())
    return hashlib.sha256(text.getvalue().encode()).hexdigest()[:16]


def schema() -> dict[str, Any]:
    """The JSON Schema of one line."""
    _, document = models_json_schema([(model, "validation") for model in KINDS.values()])
    definitions = {kind: document["$defs"][model.__name__] for kind, model in KINDS.items()}
    for kind, definition in definitions.items():
        definition["title"] = kind
        definition["properties"] = {"kind": {"const": kind}, **definition["properties"]}
        definition["required"] = ["kind", *definition.get("required", [])]
        for described in definition["properties"].values():
            described.pop("title", None)
            for alternative in described.get("anyOf", ()):
                alternative.pop("format", None)  # a plain date is a time too
    definitions["halu"]["properties"]["version"]["const"] = VERSION
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": f"One line of a halu data set, version {VERSION}",
        "oneOf": [{"$ref": f"#/$defs/{kind}"} for kind in KINDS],
        "$defs": definitions,
    }
