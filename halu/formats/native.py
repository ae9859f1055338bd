"""halu's own data set format: a header, then a line for each user, session, message, point and question."""

import hashlib
import io
import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, TextIO

from pydantic.json_schema import models_json_schema

from halu.errors import suggest
from halu.files import Located
from halu.memory_points.history import Gold, History, Message, Point, Question, Session, Text, Time
from halu.memory_points.timeline import with_intervals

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
    return isinstance(first, dict) and "kind" in first


def read(lines: Iterable[Located]) -> Iterator[tuple[Located, History]]:
    user: _UserDraft | None = None
    for position, line in enumerate(lines):
        record = _parse(line)
        if isinstance(record, Header):
            continue  # also in mid-file, so that files can be joined with `cat`
        if position == 0:
            raise line.error(f'the first line must be {{"kind": "halu", "version": {VERSION}}}')
        if isinstance(record, UserLine):
            if user:
                yield user.line, user.finish()
            user = _UserDraft(line, record)
        elif user is None:
            raise line.error('a line such as {"kind": "user", "id": "u1"} must come before this one')
        else:
            user.add(line, record)
    if user:
        yield user.line, user.finish()


def _parse(line: Located) -> Gold:
    if not isinstance(line.value, dict):
        raise line.error(f"expected a JSON object, not {line.value!r:.40}")
    fields = {name: value for name, value in line.value.items() if value is not None}
    if "kind" not in fields:
        raise line.error("field kind: is missing")
    kind = str(fields.pop("kind")).strip().lower()
    if kind not in KINDS:
        raise line.error(f"field kind: {kind!r} is not one of {', '.join(KINDS)}")
    if kind == "halu" and str(fields.get("version", VERSION)) != str(VERSION):
        raise line.error(
            f"field version: this halu reads version {VERSION}, not {fields['version']}. Upgrade halu."
        )
    known = KINDS[kind].model_fields
    if unknown := next((name for name in fields if name not in known), None):
        raise line.error(f"field {unknown}: a {kind} line has no such field.{suggest(unknown, known)}")
    return line._replace(value=fields).parse(KINDS[kind])


@dataclass
class _SessionDraft:
    head: SessionLine
    messages: list[Message] = field(default_factory=list)
    points: list[tuple[Located, Point]] = field(default_factory=list)
    questions: list[tuple[Located, Question]] = field(default_factory=list)


class _UserDraft:
    """Collects a user's lines, then checks every reference while it still knows which line made it."""

    def __init__(self, line: Located, head: UserLine) -> None:
        self.line, self._head = line, head
        self._sessions: dict[str, _SessionDraft] = {}
        self._first_line: dict[str, int] = {}  # points and messages share ids, as evidence cites both

    def add(self, line: Located, record: Gold) -> None:
        if isinstance(record, SessionLine):
            name = record.id or f"s{len(self._sessions) + 1}"
            if name in self._sessions:
                raise line.error(f"field id: this user already has a session {name!r}")
            self._sessions[name] = _SessionDraft(record)
        elif isinstance(record, Message):
            name, session = self._session(line, "session", "")
            id = self._claim(line, record.id or f"{name}.m{len(session.messages) + 1}")
            session.messages.append(record.model_copy(update={"id": id}))
        elif isinstance(record, Point):
            name, session = self._session(line, "session", record.session)
            id = self._claim(line, record.id or f"{name}.p{len(session.points) + 1}")
            session.points.append((line, record.model_copy(update={"id": id, "session": name})))
        elif isinstance(record, Question):
            name, session = self._session(line, "after", record.after)
            if not record.answer.strip() and not record.unanswerable:
                raise line.error('field answer: is missing; give one, or set "unanswerable": true')
            session.questions.append((line, record.model_copy(update={"after": name})))

    def _session(self, line: Located, field: str, name: str) -> tuple[str, _SessionDraft]:
        if not self._sessions:
            raise line.error(
                'a line such as {"kind": "session", "time": "2025-03-04"} must come before this one'
            )
        name = name or next(reversed(self._sessions))
        if name not in self._sessions:
            raise line.error(f"field {field}: no session {name!r} is above.{suggest(name, self._sessions)}")
        return name, self._sessions[name]

    def _claim(self, line: Located, id: str) -> str:
        if id in self._first_line:
            raise line.error(f"field id: {id!r} is already used on line {self._first_line[id]}")
        self._first_line[id] = line.line
        return id

    def finish(self) -> History:
        messages: set[str] = set()
        points: set[str] = set()
        sessions = []
        for name, draft in self._sessions.items():
            time = draft.head.time or next((message.time for message in draft.messages if message.time), None)
            messages.update(message.id for message in draft.messages)
            for line, point in draft.points:
                _check_references(line, "turns", point.turns, "message so far", messages)
                _check_references(line, "supersedes", point.supersedes, "earlier point", points)
                _check_references(line, "refines", point.refines, "earlier point", points)
                if point.valid_from and point.valid_until and point.valid_until < point.valid_from:
                    raise line.error("field valid_until: is before valid_from")
                points.add(point.id)
            for line, question in draft.questions:
                _check_references(
                    line, "evidence", question.evidence, "point or message so far", points, messages
                )
            questions = (q if q.time else q.model_copy(update={"time": time}) for _, q in draft.questions)
            sessions.append(
                Session(
                    id=name,
                    time=time,
                    messages=tuple(draft.messages),
                    points=tuple(point for _, point in draft.points),
                    questions=tuple(questions),
                    scored=draft.head.scored,
                    metadata=draft.head.metadata,
                )
            )
        return with_intervals(History(self._head.id, self._head.name, tuple(sessions), self._head.metadata))


def _check_references(line: Located, field: str, ids: Iterable[str], what: str, *known: set[str]) -> None:
    for id in ids:
        if not any(id in group for group in known):
            raise line.error(f"field {field}: no {what} has the id {id!r}.{suggest(id, set().union(*known))}")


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
