"""Chat logs: OpenAI's messages format, and a team's own export, with a conversation or a message a record."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from halu.files import Located
from halu.files.field_names import keyword
from halu.formats.problems import OnProblem, Problem
from halu.inputs.drafts import UserDraft
from halu.inputs.log_fields import ROLES, SKIP, LogFields, value_at
from halu.inputs.sheets import text_in, time_in
from halu.memory_points.history import History, Message, Session
from halu.text.stamps import parse_time

_ONLY_USER = "user"


@dataclass
class _Conversation:
    line: Located
    id: str
    time: datetime | None
    messages: list[Message] = field(default_factory=list)


class Logs:
    """Gathers records from any number of files, since a log's users take turns."""

    def __init__(self, fields: LogFields, report: OnProblem) -> None:
        self._fields, self._report = fields, report
        self._users: defaultdict[str, dict[object, _Conversation]] = defaultdict(dict)
        self._spellings: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self._names: dict[str, str] = {}
        self._said: set[str] = set()

    def add(self, line: Located, around: Sequence[Any] = ()) -> None:
        """`around` are the records that hold this one. It takes from them what it does not say."""
        record, fields = line.value, self._fields
        inner = fields.inner(record)
        if inner is None or (fields.is_message(record) and not any(map(fields.recognises, inner[:3]))):
            self._add_message(line, [record, *around])
        elif any(fields.inner(each) and not fields.is_message(each) for each in inner[:3]):
            for each in inner:
                self.add(line._replace(value=each), [record, *around])
        else:
            self._add_conversation(line, inner, [record, *around])

    def _add_conversation(self, line: Located, records: list[Any], around: list[Any]) -> None:
        messages = list(filter(None, (self._message(line, record) for record in records)))
        id = self._fields.get(around[0], "session")
        if id is None and not self._fields.session and isinstance(value_at(around[0], "id"), str | int):
            id = value_at(around[0], "id")
        if not messages:
            return
        conversation = self._conversation(line, [*around, *records], id, object())
        known = [(message.role, message.content) for message in conversation.messages]
        # A log of requests repeats the conversation so far in each record.
        repeats = [(message.role, message.content) for message in messages[: len(known)]] == known
        conversation.messages += messages[len(known) :] if repeats else messages

    def _add_message(self, line: Located, around: list[Any]) -> None:
        if message := self._message(line, around[0]):
            day = message.time.date() if message.time else line.path
            self._conversation(line, around, self._first(around, "session"), day).messages.append(message)

    def _conversation(self, line: Located, around: list[Any], id: Any, unnamed: object) -> _Conversation:
        spelt = _text(self._first(around, "user"))
        self._spellings[user := keyword(spelt)][spelt] += 1
        if name := self._first(around, "name"):
            self._names.setdefault(user, _text(name))
        time = self._time(line, self._first(around, "time"))
        for what, value in (("user", user), ("session", _text(id)), ("time", time)):
            if not value and (given := getattr(self._fields, what)) and not self._first(around, what):
                has = ", ".join(around[0]) if isinstance(around[0], dict) else "no fields"
                self._fault(
                    line, f"--{what}-field {given}: no such value is here. The record has {has:.200}."
                )
        key = _text(id) or unnamed
        conversation = self._users[user].setdefault(
            key, _Conversation(line._replace(value=None), _text(id), time)
        )
        conversation.time = min(filter(None, (conversation.time, time)), default=None)
        return conversation

    def _first(self, records: list[Any], what: str) -> Any:
        return next((value for each in records if (value := self._fields.get(each, what)) is not None), None)

    def _message(self, line: Located, record: Any) -> Message | None:
        if (theirs := self._fields.get(record, "role")) is None:
            if value_at(record, "type") not in ("function_call", "function_call_output", "reasoning"):
                self._fault(
                    line,
                    "this is neither a message with a role nor a conversation with messages. "
                    f"--role-field and --messages-field name those fields. It is {record!r:.80}",
                )
            return None
        if (role := self._fields.role_of(theirs)) is None:
            self._fault(
                line,
                f"the role {theirs!r:.40} is not known. Give --role {theirs!s:.40}=user, "
                f"or one of {', '.join(ROLES[1:])}.",
            )
        if role == SKIP:
            return None
        content = self._fields.get(record, "text")
        if content is None and not self._fields.has_text_field(record):
            has = ", ".join(record)
            self._fault(line, f"a message has no text. --text-field names its field, one of {has:.200}.")
        text, images = _parts(content)
        if not text.strip() and not images:
            return None  # a call of a tool
        id = value_at(record, "message_id") or value_at(record, "id")
        return Message(
            id=_text(id) if isinstance(id, str | int | float) else "",
            role=role or "user",
            speaker=name if isinstance(name := value_at(record, "name"), str) and name else None,
            content=text,
            time=self._time(line, self._fields.get(record, "time")),
            images=images,
        )

    def _time(self, line: Located, value: Any) -> datetime | None:
        try:
            return None if value is None else parse_time(time_in(value))
        except ValueError as error:
            self._fault(line, f"field {self._fields.time or 'time'}: {error}")
            return None

    def _fault(self, line: Located, message: str) -> None:
        if message not in self._said:  # a role that is not known is one problem, however often it speaks
            self._said.add(message)
            self._report(Problem.at(line, "invalid-field", message))

    def drafts(self) -> Iterator[UserDraft]:
        for user, by_key in self._users.items():
            conversations = _in_order(list(by_key.values()))
            line = conversations[0].line
            if not user and len(self._users) > 1:
                self._fault(line, "this record names no user, and others do. --user-field names the field.")
            elif not user:
                message = "no record names a user, so all are taken for one. --user-field names the field"
                self._report(Problem.at(line, "one-user", message, "warning"))
            if not all(conversation.time for conversation in conversations):
                untimed = next(conversation.line for conversation in conversations if not conversation.time)
                message = (
                    "a conversation has no time, so this user's are kept in file order. --time-field names it"
                )
                self._report(Problem.at(untimed, "no-time", message, "warning"))
            spellings = self._spellings[user]
            id = max(spellings, key=lambda spelt: (spellings[spelt], spelt == user))
            if len(spellings) > 1:
                message = f"the users {' and '.join(map(repr, spellings))} are taken for one, {id!r}"
                self._report(Problem.at(line, "one-user", message, "warning"))
            draft = UserDraft(line, History(id or _ONLY_USER, self._names.get(user)), self._report)
            ids = Counter(message.id for each in conversations for message in each.messages)
            taken = {conversation.id for conversation in conversations}
            for number, conversation in enumerate(conversations, 1):
                name = conversation.id or (
                    f"s{number}" if f"s{number}" not in taken else f"s{number}-unnamed"
                )
                draft.add(conversation.line, Session(name, conversation.time))
                for message in _in_order(conversation.messages):
                    # Ids that start again in each conversation cannot be cited.
                    draft.add(
                        conversation.line,
                        message if ids[message.id] == 1 else message.model_copy(update={"id": ""}),
                    )
            yield draft


def _in_order(parts: list[Any]) -> list[Any]:
    """Exports often put the newest first."""
    return sorted(parts, key=lambda part: part.time) if all(part.time for part in parts) else parts


def _text(value: Any) -> str:
    return "" if value is None else text_in(value).strip()


def _parts(content: Any) -> tuple[str, tuple[str, ...]]:
    """The text and the images of a message's content, which may be a list of typed parts."""
    if isinstance(content, dict):
        image = value_at(content, "image_url.url") or content.get("image_url")
        text, _ = _parts(
            content.get("text", content.get("parts", content.get("content", content.get("value"))))
        )
        return text, (image,) if isinstance(image, str) and image.strip() else ()
    if isinstance(content, list):
        parts = list(map(_parts, content))
        return "\n".join(text for text, _ in parts if text), tuple(url for _, urls in parts for url in urls)
    return "" if content is None else text_in(content), ()
