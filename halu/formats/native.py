"""halu's own data set format: a header, then a line for each user, session, message, point and question."""

import hashlib
import io
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any, TextIO

from pydantic.json_schema import models_json_schema
from pydantic_core import from_json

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


def as_text(history: History) -> str:
    write([history], text := io.StringIO())
    return text.getvalue()


def digest(text: str) -> str:
    """Of `as_text`, so it changes with a user's content, and not with the format of the file it came from."""
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def read_back(path: Path) -> History:
    """One user as `write` wrote it. Nothing is checked or derived again, so a run's gold never shifts."""
    import jsonlines

    head = UserLine(id="?")
    sessions: list[tuple[SessionLine, dict[type[Gold], list[Any]]]] = []
    line = 1
    with path.open("rb") as file:
        try:
            for fields in jsonlines.Reader(file, loads=from_json):
                model = KINDS[fields.pop("kind")]
                if model in (Point, Question):
                    fields["session" if model is Point else "after"] = sessions[-1][0].id
                record = model.__pydantic_validator__.validate_python(fields)
                if model is UserLine:
                    head = record
                elif model is SessionLine:
                    sessions.append((record, {Message: [], Point: [], Question: []}))
                elif model is not Header:
                    sessions[-1][1][model].append(record)
                line += 1
        except (ValueError, LookupError, AttributeError, TypeError) as error:
            raise ValueError(f"line {line} is not as halu wrote it") from error
    built = (
        Session(
            s.id, s.time, tuple(own[Message]), tuple(own[Point]), tuple(own[Question]), s.scored, s.metadata
        )
        for s, own in sessions
    )
    return History(head.id, head.name, tuple(built), head.metadata)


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
