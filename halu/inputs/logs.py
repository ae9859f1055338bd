"""Chat logs of every kind, gathered by user and conversation. A record is a conversation, a message or a trace.

- A conversation with none of the usual fields for its id is known by its field `id`.
- A user's conversations are put in time order if all of them have a time. Those with no id become `s1`, `s2` and so
  on.
- Single messages with no conversation id make one session for each day.
- Records with the same conversation id are joined. A record that repeats the conversation so far, or its last
  turns, adds only what is new, even if its system prompt has changed.
- Calls of tools, and other messages with no content, are left out.
- A log that names no user is taken for one user, and so are ids that differ only in letter case. Both get a
  warning.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from halu.files import Located
from halu.files.field_names import keyword
from halu.formats.problems import OnProblem, Problem
from halu.inputs.chat_exports import as_conversation, is_exported_chat
from halu.inputs.content import text_and_images
from halu.inputs.drafts import UserDraft
from halu.inputs.log_fields import ROLES, SKIP, LogFields, value_at
from halu.inputs.own_words import own_words
from halu.inputs.sheets import text_in, time_in
from halu.inputs.traces.exchanges import Exchange, NewTurns, Traces
from halu.inputs.traces.finding import spans_in
from halu.memory_points.history import History, Message, Session
from halu.text.stamps import parse_time

_ONLY_USER = "user"


@dataclass
class _Conversation:
    line: Located
    id: str
    time: datetime | None
    messages: list[Message] = field(default_factory=list)
    is_in_order: bool = False  # then times that say otherwise are not heeded


class Logs:
    """Gathers records from any number of files, since a log's users take turns."""

    def __init__(self, fields: LogFields, report: OnProblem) -> None:
        self._fields, self._report = fields, report
        self._users: defaultdict[str, dict[object, _Conversation]] = defaultdict(dict)
        self._spellings: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self._names: dict[str, str] = {}
        self._said: set[str] = set()
        self._traces = Traces(fields)
        self._with_memories: list[Located] = []  # messages of the user's from which they were taken out

    def add(self, line: Located, around: Sequence[Any] = ()) -> None:
        """`around` are the records that hold this one. It takes from them what it does not say."""
        record, fields = line.value, self._fields
        if is_exported_chat(record) and not fields.is_own_format:
            record = as_conversation(record)
            self._add_conversation(line, record["messages"], [record, *around], exported=True)
            return
        if not around and (spans := list(spans_in(record, fields))):
            for span in spans:
                self._traces.add(line, span, self._time(line, span.time))
            return
        inner = fields.inner(record)
        if inner is None or (fields.is_message(record) and not any(map(fields.recognises, inner[:3]))):
            self._add_message(line, [record, *around])
        elif any(
            is_exported_chat(each) or (fields.inner(each) and not fields.is_message(each))
            for each in inner[:3]
        ):
            for each in inner:
                self.add(line._replace(value=each), [record, *around])
        else:
            self._add_conversation(line, inner, [record, *around])

    def _add_conversation(
        self, line: Located, records: list[Any], around: list[Any], exported: bool = False
    ) -> None:
        """An `exported` chat has what a person typed, in order. Any other may be a request to a model."""
        messages = list(filter(None, (self._message(line, record) for record in records)))
        if not exported:
            messages = list(filter(None, (self._without_memories(line, message) for message in messages)))
        id = self._fields.get(around[0], "session")
        if id is None and not self._fields.session and isinstance(value_at(around[0], "id"), str | int):
            id = value_at(around[0], "id")
        if not messages:
            return
        conversation = self._conversation(line, [*around, *records], id, object())
        conversation.messages += _not_yet_in(conversation.messages, messages)
        conversation.is_in_order = exported

    def _without_memories(self, line: Located, message: Message) -> Message | None:
        if message.role != "user" or (own := own_words(message.content, templated=False)) == message.content:
            return message
        self._with_memories.append(line._replace(value=None))
        return message.model_copy(update={"content": own}) if own or message.images else None

    def _add_traces(self) -> None:
        traces = list(self._traces.exchanges())
        exchanges = [exchange for _, said in traces for exchange in said]
        if silent := [line for line, said in traces if not said]:
            message = (
                f"{len(silent):,} of {len(traces):,} traces or pairs have no words of a user in their input, such as "
                "this one. Tracing records content only where that is turned on, and an export may leave it out"
            )
            self._report(Problem.at(silent[0], "no-content", message, "warning" if exchanges else "error"))
        new_turns: defaultdict[str, NewTurns] = defaultdict(NewTurns)
        for exchange in _in_order(exchanges):
            self._add_exchange(exchange, new_turns[keyword(_text(exchange.span.user))])

    def _add_exchange(self, exchange: Exchange, new_turns: NewTurns) -> None:
        line, span, time = exchange.line, exchange.span, exchange.time
        for what in ("user", "session", "time"):
            if (given := getattr(self._fields, what)) and getattr(span, what) is None:
                self._fault(line, f"--{what}-field {given}: no such value is in this trace or pair.")
        if turns := new_turns.of(exchange):
            day = time.date() if time else line.path
            conversation = self._of_user(line, span.user, span.user_name, span.session, day, time)
            conversation.is_in_order = True
            conversation.messages += [
                Message(role=turn.role, content=turn.text, time=time, images=turn.images) for turn in turns
            ]
            self._with_memories += [line for turn in turns if turn.was_cut]

    def _add_message(self, line: Located, around: list[Any]) -> None:
        if message := self._message(line, around[0]):
            day = message.time.date() if message.time else line.path
            self._conversation(line, around, self._first(around, "session"), day).messages.append(message)

    def _conversation(self, line: Located, around: list[Any], id: Any, unnamed: object) -> _Conversation:
        user, time = self._first(around, "user"), self._time(line, self._first(around, "time"))
        for what, value in (("user", _text(user)), ("session", _text(id)), ("time", time)):
            if not value and (given := getattr(self._fields, what)) and not self._first(around, what):
                has = ", ".join(around[0]) if isinstance(around[0], dict) else "no fields"
                self._fault(
                    line, f"--{what}-field {given}: no such value is here. The record has {has:.200}."
                )
        return self._of_user(line, user, self._first(around, "name"), id, unnamed, time)

    def _of_user(
        self, line: Located, given_user: Any, name: Any, id: Any, unnamed: object, time: datetime | None
    ) -> _Conversation:
        """The conversation with this id, or with none the one that `unnamed` stands for."""
        spelt = _text(given_user)
        self._spellings[user := keyword(spelt)][spelt] += 1
        if name:
            self._names.setdefault(user, _text(name))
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
        text, images = text_and_images(content)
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
        self._add_traces()
        if cut := self._with_memories:
            message = (
                f"memories or a prompt's template were taken out of {len(cut):,} of the users' messages, "
                "such as one here, since the users did not say them"
            )
            self._report(Problem.at(cut[0], "memories-in-prompt", message, "warning"))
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
                messages = conversation.messages
                for message in messages if conversation.is_in_order else _in_order(messages):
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


def _not_yet_in(known: list[Message], request: list[Message]) -> list[Message]:
    """A log of requests repeats the conversation so far, or its last turns, under a system prompt that changes."""
    old = [(message.role, message.content) for message in known if message.role != "system"]
    places = [place for place, message in enumerate(request) if message.role != "system"]
    new = [(request[place].role, request[place].content) for place in places]
    if len(new) > 1 and new == old[: len(new)]:  # an earlier request, in a log that has the newest first
        return []
    overlaps = (size for size in range(min(len(old), len(new)), 0, -1) if old[-size:] == new[:size])
    size = next((size for size in overlaps if size == len(old) or 1 < size < len(new)), 0)
    return request[places[size - 1] + 1 :] if size else request
