"""What a memory system is given, and how what it returns is read. It need not import any of this."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import partial
from operator import is_
from typing import Any, Protocol, get_args

from pydantic import ValidationError

from halu.adapters.isolated.worker import ContractError as ContractError
from halu.errors import first_problem
from halu.files import well_formed
from halu.records.memory import TEXT, Action, Memory, Row
from halu.records.usage import Usage
from halu.text.stamps import parse_time, stamp_in_front

REQUIRED_HOOKS = ("add", "search")
OPTIONAL_HOOKS = ("memories", "answer", "wait", "usage", "describe", "forget", "close")
_ACTIONS = get_args(Action)


@dataclass(frozen=True)
class Message:
    id: str
    """The message's id, which a memory may give among its `sources`."""
    role: str
    """Such as `user` or `assistant`. Two people talking are both `user`, and each state of an agent is `tool`."""
    content: str
    """What was said."""
    speaker: str | None = None
    """The name of who said it."""
    time: datetime | None = None
    """When it was said."""
    images: Sequence[str] = ()
    """The paths or addresses of its images."""


@dataclass(frozen=True)
class Session:
    """One conversation, or one run of an agent, as `add` is given it.

    `user` is a UUID string, which is new for every attempt to record that user. Ids are opaque, and every time
    has a zone or is `None`. The system never sees the data set's true facts or answers, except that halu tests
    an update by searching for the text of the new fact.
    """

    id: str
    """The session's id, which a memory may give among its `sources`."""
    messages: Sequence[Message]
    """Its messages, in order."""
    time: datetime | None = None
    """When it took place."""
    user_name: str | None = None
    """The name that "I" stands for."""
    metadata: Mapping[str, Any] = field(default_factory=dict)
    """Further facts about the session, such as an agent's `goal`."""


@dataclass(frozen=True)
class Question:
    text: str
    """What is asked. `str(question)` gives it too."""
    time: datetime | None = None
    """When it is asked."""
    images: Sequence[str] = ()
    """The paths or addresses of its images."""

    def __str__(self) -> str:
        return self.text


class MemorySystem(Protocol):
    """The two hooks that every system has, and those that it may have.

    A *hook* is a method that halu calls. These two are required:

    - `add(user, session)` stores one session of a conversation. It returns the memories made from it, or `None`
      if it cannot tell.
    - `search(user, query, k)` returns at most `k` memories, the best first.

    The others are optional. One that is absent or `None` is not called, and what it would show is "not
    measured".

    - `memories(user)` returns the whole store, outdated rows included. With it halu measures retention, and
      tells a failed update from a failed search. If `add` gave `None`, the session's memories are the rows that
      are new or rewritten.
    - `answer(user, question, context)` returns the answer as text, and becomes the default reader. `context` is
      a list of `halu.Memory`, cut to `--k` and `--context-chars`.
    - `wait(user)` returns once the user's writes are searchable, which gives `latency.ready`. A system that
      stores in the background needs it, or is asked too early. It may return the session's memories in place of
      `add`.
    - `usage()` returns running totals of what the system has spent.
    - `describe()` returns the system's version and settings.
    - `forget(user)` deletes one user. `halu systems clean` and the health check call it, and a run never does.
    - `close()` frees resources at the end.

    Any hook may be `async`. A lazy result, such as an iterator or a future, is timed until it has been
    consumed. `search` is also given the keywords `time` (the question's), `images` and `context_chars` if its
    signature names them. In the same way the constructor is given `workdir`, a folder inside the run for this
    instance alone.
    """

    def add(self, user: str, session: Session, /) -> Any:
        """Remember a session. Return the memories made from it, or None if that cannot be told."""

    def search(self, user: str, query: str, k: int, /) -> Any:
        """Return the best memories first. It is also given `time`, `images` or `context_chars` if it names them."""


def hooks_of(system: object) -> tuple[str, ...]:
    """The hooks that a class or an instance has. One that is set to None is absent."""
    return tuple(hook for hook in REQUIRED_HOOKS + OPTIONAL_HOOKS if callable(getattr(system, hook, None)))


def as_memories(returned: Any) -> tuple[Memory, ...]:
    """What a hook returned, as memories.

    A memory is a string, or a mapping or an object with the fields below. One with blank text is dropped. A
    mapping with no `text` is an error. Half of a Unicode surrogate pair in any text becomes U+FFFD, with no
    warning.
    """
    return tuple(map(Memory.of, as_rows(returned)))


def as_rows(returned: Any) -> list[Row]:
    return [row for row in map(_as_row, _listed(returned)) if row[TEXT] and not row[TEXT].isspace()]


def _listed(returned: Any) -> Iterable[Any]:
    if isinstance(returned, str) or _field(returned, "text") is not None:
        return [returned]
    if isinstance(returned, Mapping | bytes) or not isinstance(returned, Iterable):
        raise ContractError(f"returned {_sketch(returned)}, and a list of memories is needed")
    return returned


class ListingReader:
    """`as_rows` for one store. What comes back as the very objects of the last listing is not read again."""

    def __init__(self) -> None:
        self._listed: list[Memory | str] = []  # only what cannot have changed meanwhile
        self._rows: list[Row] = []

    def __call__(self, returned: Any) -> list[Row]:
        if type(returned) is not list:
            return as_rows(returned)
        if len(returned) < len(self._listed) or not all(map(is_, returned, self._listed)):
            self._listed, self._rows = [], []
        added = returned[len(self._listed) :]
        rows = self._rows + as_rows(added)
        if set(map(type, added)) <= {Memory, str}:
            self._listed, self._rows = list(returned), rows
        return rows


def as_memories_if_any(returned: Any) -> tuple[Memory, ...] | None:
    """What `add` or `wait` returned. An `action` of another value is the system's own affair."""
    if returned is None:
        return None
    listed = list(_listed(returned))
    return tuple(
        memory.model_copy(update={"action": action})
        if (action := _field(each, "action")) in _ACTIONS
        else memory
        for each, memory in zip(listed, map(_as_memory, listed), strict=True)
        if memory
    )


def _as_memory(returned: Any) -> Memory | None:
    """One that needs no mending is not built again."""
    for row in as_rows([returned]):
        is_sound = type(returned) is Memory and all(map(is_, returned.row, row))
        return returned if is_sound else Memory.of(row)
    return None


def as_answer(returned: Any) -> str:
    if isinstance(returned, bool) or not isinstance(returned, str | int | float):
        raise ContractError(f"returned {_sketch(returned)}, and text is needed")
    return well_formed(str(returned))


def as_usage(returned: Any) -> Usage:
    if isinstance(returned, Usage):
        return returned
    if not isinstance(returned, Mapping) or not returned.keys() <= Usage.model_fields.keys():
        keys = ", ".join(Usage.model_fields)
        raise ContractError(f"returned {_sketch(returned)}, and a mapping with any of {keys} is needed")
    try:
        return Usage.model_validate(returned)
    except ValidationError as error:
        raise ContractError(f"returned totals with a bad {first_problem(error)}") from None


def _as_row(returned: Any) -> Row:
    """A date that stands behind the text of a memory with no `time` becomes its time."""
    row = _as_given(returned)
    if row[2]:
        return row
    time, text = stamp_in_front(row[TEXT])
    return row if text is row[TEXT] else (text, row[1], time, *row[3:])


def _as_given(returned: Any) -> Row:
    """A listing repeats every row after every session, so the common cases come first."""
    if type(returned) is Memory and (returned.time is None or returned.time.tzinfo):
        if _is_storable(returned):
            return returned.row
        returned = dict(returned)
    if type(returned) is str:
        return well_formed(returned), None, None, False, (), ()
    field = returned.get if type(returned) is dict else partial(_field, returned)
    text = returned if isinstance(returned, str) else field("text")
    if not isinstance(text, str):
        raise ContractError(
            f"returned {_sketch(returned)} as a memory, which must be a string or have a `text`"
        )
    id, time, outdated = field("id"), field("time"), field("outdated") or False
    try:
        return (
            well_formed(text),
            None if id is None else well_formed(str(id)),
            time if type(time) is datetime and time.tzinfo is UTC else _as_time(time) if time else None,
            outdated if isinstance(outdated, bool) else Memory(text="", outdated=outdated).outdated,
            _strings(field("sources")),
            _strings(field("images")),
        )
    except ValidationError as error:
        raise ContractError(f"returned a memory with a bad {first_problem(error)}") from None
    except ValueError as error:
        raise ContractError(f"returned a memory with a bad field time: {error}") from None


def _is_storable(memory: Memory) -> bool:
    """A quick test, which a sound memory may fail."""
    texts = "".join((memory.text, memory.id or "", *memory.sources, *memory.images))
    return texts.isascii() and (memory.time is None or memory.time.tzinfo is UTC)


def _as_time(value: Any) -> datetime:
    """A run's files hold offsets in whole minutes, and the zones of old dates have seconds too."""
    time = value if type(value) is datetime and value.tzinfo else parse_time(value)
    offset = time.utcoffset()
    if offset is None:
        return time.replace(tzinfo=UTC)
    return time.astimezone(UTC) if offset % timedelta(minutes=1) else time


def _field(value: Any, name: str) -> Any:
    return value.get(name) if isinstance(value, Mapping) else getattr(value, name, None)


def _strings(value: Any) -> tuple[str, ...]:
    if value is None:
        return ()
    values = value if isinstance(value, Iterable) and not isinstance(value, str) else (value,)
    return tuple(well_formed(str(each)) for each in values)


def _sketch(value: Any) -> str:
    if isinstance(value, Mapping):
        return f"a mapping with the keys {', '.join(map(str, list(value)[:6])) or '(none)'}"
    return "None" if value is None else f"a value of type {type(value).__name__}"
