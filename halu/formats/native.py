"""halu's own data set format: a header, then a line for each user, session, message, point and question.

A data set in halu's format is a JSON Lines file: a header, and then a line for each user, session, message, point
and question. A line belongs to the user and the session above it.

```json
{"kind": "halu", "version": 1}
{"kind": "user", "id": "ana", "name": "Ana"}
{"kind": "session", "time": "2025-01-10"}
{"kind": "message", "role": "user", "content": "I live in Lyon."}
{"kind": "point", "id": "lyon", "text": "Ana lives in Lyon."}
{"kind": "session", "time": "2025-03-02"}
{"kind": "message", "role": "user", "content": "I live in Porto now."}
{"kind": "point", "id": "porto", "text": "Ana lives in Porto.", "supersedes": "lyon"}
{"kind": "question", "text": "Where does Ana live?", "answer": "Porto", "evidence": ["porto"]}
```

An unknown field is an error, so that a typo cannot silently drop a link. Put fields of your own in `metadata`.
Files can be joined with `cat`, and `halu data schema` prints the JSON Schema of a line.
"""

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
    """The format's version, which is 1."""
    description: str = ""
    """A note on what the file holds."""


class UserLine(Gold):
    """Starts a user. The lines up to the next user are theirs."""

    id: Text
    """Unique in the file. A system never sees it, and it never becomes a path."""
    name: str | None = None
    """The name that points and questions use for this person."""
    metadata: dict[str, Any] = {}
    """Fields of your own."""


class SessionLine(Gold):
    """Starts a session. Sessions are added in file order."""

    id: str = ""
    """By default `s1`, `s2` and so on."""
    time: Time | None = None
    """By default that of its first message that has one."""
    scored: bool = True
    """False for noise: the session is added, but what is extracted from it is not judged."""
    metadata: dict[str, Any] = {}
    """Passed to the memory system, so keep the gold out of it."""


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
