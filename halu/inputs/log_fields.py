"""Where a chat log keeps its users, times, roles and texts.

A plain log is JSON or a sheet. Each record is a single message, or a whole conversation in OpenAI's messages
format. A message's text may be a list of parts.

```json
{"user": "noor", "time": "2025-01-14T18:05:00Z", "messages": [{"role": "user", "content": "I play the cello."}]}
```

halu looks for each thing under the names below, in order, and a flag names any other field. `a.b` means the field
`b` of the object `a`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import lru_cache
from typing import Any

from halu.errors import InputError
from halu.files.field_names import field_name, keyword

SKIP = "skip"
ROLES = ("user", "assistant", "system", "tool", SKIP)
_USUAL_ROLES = {
    **{role: role for role in ROLES if role != SKIP},
    "human": "user",
    "ai": "assistant",
    "bot": "assistant",
    "gpt": "assistant",
    "model": "assistant",
    "developer": "system",
    "function": "tool",
}
_USUAL_FIELDS = {
    "user": ("user_id", "user.id", "user", "metadata.user_id", "metadata.user"),
    "name": ("user_name", "user.name", "metadata.user_name"),
    "session": ("session_id", "conversation_id", "thread_id", "chat_id", "session", "conversation"),
    "time": (
        "time",
        "timestamp",
        "created_at",
        "created",
        "create_time",
        "start_time",
        "date",
        "metadata.time",
    ),
    "messages": ("messages", "conversation", "conversations", "turns", "dialogue"),
    "role": ("role", "author.role", "sender", "from", "author", "speaker"),
    "text": ("content", "text", "message", "body", "value"),
}
_WRAPPERS = ("conversations", "sessions", "data")


@dataclass(frozen=True)
class LogFields:
    """Where a log keeps things, if not under a usual name. `a.b` is the field `b` of the object `a`."""

    user: str | None = None
    session: str | None = None
    time: str | None = None
    messages: str | None = None
    role: str | None = None
    text: str | None = None
    roles: Mapping[str, str] = field(default_factory=dict)  # the log's name of a role, to ours

    @property
    def is_own_format(self) -> bool:
        """Whoever names a log's messages, roles or texts has no export or trace in a known format."""
        return bool(self.messages or self.role or self.text)

    def get(self, record: Any, what: str) -> Any:
        """The first value that fits. Letter case and `_` in field names don't matter."""
        given = getattr(self, what, None)
        for path in (given,) if given else _USUAL_FIELDS[what]:
            value = value_at(record, path)
            wanted = (
                list if what == "messages" else object if what == "text" else str | int | float | datetime
            )
            if isinstance(value, wanted) and value not in (None, ""):
                return value
        return None

    def has_text_field(self, record: dict[str, Any]) -> bool:
        """Even an empty one. A call of a tool needs none."""
        paths = (*((self.text,) if self.text else _USUAL_FIELDS["text"]), "tool_calls", "function_call")
        return any(_route(tuple(record), path)[0] for path in paths)

    def role_of(self, theirs: object) -> str | None:
        given = {keyword(name): role for name, role in self.roles.items()}
        return (_USUAL_ROLES | given).get(keyword(theirs))

    def is_header(self, titles: Sequence[str]) -> bool:
        return self.is_message({title: title for title in titles})

    def is_message(self, record: Any) -> bool:
        return self.get(record, "role") is not None and self.get(record, "text") is not None

    def recognises(self, record: Any) -> bool:
        if self.get(record, "role") is not None:
            return True
        return any(map(self.recognises, (self.inner(record) or [])[:3]))

    def inner(self, record: Any) -> list[Any] | None:
        """A conversation's messages, or an export's conversations."""
        lists = [record, self.get(record, "messages"), *(value_at(record, name) for name in _WRAPPERS)]
        return next((value for value in lists if isinstance(value, list)), None)


def role_map(pairs: Mapping[str, str]) -> dict[str, str]:
    """`--role customer=user`. The other way round can mean only the same."""
    roles: dict[str, str] = {}
    for theirs, ours in pairs.items():
        if keyword(ours) not in ROLES and keyword(theirs) not in ROLES:
            raise InputError(f"--role {theirs}={ours}: after the = comes one of {', '.join(ROLES)}.")
        roles |= {theirs: keyword(ours)} if keyword(ours) in ROLES else {ours: keyword(theirs)}
    return roles


def value_at(record: Any, path: str) -> Any:
    if not isinstance(record, dict) or path in record:
        return record[path] if isinstance(record, dict) else None
    key, rest = _route(tuple(record), path)
    return value_at(record.get(key), rest) if rest else record.get(key)


@lru_cache(maxsize=4096)
def _route(keys: tuple[str, ...], path: str) -> tuple[str | None, str]:
    """The key that a path starts with, and the rest of the path."""
    named = {field_name(key): key for key in keys}
    outer, _, rest = (path, "", "") if field_name(path) in named else path.partition(".")
    return named.get(field_name(outer)), rest
