"""Where a memory store's dump keeps its texts, users and times, and how it marks a row as retired.

A dump is one or more files of JSON, JSON Lines, CSV, TSV or XLSX. Save what your product lists, in one page or
many. Rows that the store has itself retired are counted, and are not scanned.

- **Mem0:** `results`, or the vector store's payloads. A row is retired by `replaced_by`, `lifecycle_state` or a
  past `expiration_date`.
- **Zep and Graphiti:** edges, dated by `valid_at`. An edge is retired by a past `invalid_at`, or else by
  `expired_at`.
- **LangMem:** store items. The namespace gives the user, and each field of a profile is a row.
- **Letta:** agents, blocks and passages. Each line of a block is a row with the block's id, and the block `persona`
  is left out. A row is retired by `is_deleted`.
- **Supermemory:** memories, also those inside documents. `isLatest` and `isForgotten` say which are retired.
- **Memobase:** profile slots, and each line of an event.

A row with no id is called `#1`, `#2` and so on. Rows are put in order by when the fact became true, or else by when
the row was last written. `--user` keeps only some users of a dump, or says whose a dump is that names nobody.
Without it, each of several such files is taken for a user who is named after the file.

A dump of any other shape is read by the names below, or by the field that a flag names. `a.b` means the field `b`
of the object `a`, and `namespace.1` the second item of a list.
"""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from halu.files.field_names import field_name, keyword
from halu.inputs.log_fields import value_at
from halu.inputs.sheets import text_in

# The likeliest name first. Each is also looked for inside the objects of `_NESTS`.
_USUAL = {
    "text": "memory fact text content memory_text gist_data.content event_data.event_tip value data summary",
    "id": "id uuid memory_id key",
    "user": "user_id user user.id user_uuid group_id container_tag container_tags namespace prefix",
    "name": "user_name user.name",
    "agent": "agent_id graph_uuid graph_id space_id archive_id",  # whose a row is, where it names no user
    "since": "temporal_context.document_date valid_at valid_from",
    "updated": "updated_at",
    "created": "created_at time timestamp date created",
    "ended": "invalid_at valid_until valid_to expiration_date forget_after",
    "retired": "outdated expired_at deleted_at replaced_by superseded_by is_deleted deleted is_forgotten",
    "current": "is_latest is_current is_active active",
    "state": "lifecycle_state state status",
}
_NESTS = ("", "metadata.", "system.", "payload.")
_RETIRED_STATES = ("superseded", "merged", "deleted", "archived", "expired", "outdated", "forgotten")
_NO = ("false", "no", "n", "0", "0.0", "null", "none", "nan", "falsch", "faux", "falso")
# The parts of a LangGraph namespace that say what is kept there, and not whose it is.
_NO_USER = re.compile(r"(user_?)?(memor(y|ies)|facts?|profiles?|preferences|triples|semantic)|users?|chat")


@dataclass(frozen=True)
class StoreFields:
    """Where a dump keeps things, if not under a usual name. `a.b` is the field `b` of the object `a`."""

    text: str | None = None
    id: str | None = None
    user: str | None = None
    time: str | None = None
    outdated: str | None = None

    def get(self, record: Any, what: str) -> Any:
        return next(self._values(record, what), None)

    def has_text_field(self, record: dict[str, Any]) -> bool:
        """Even an empty one."""
        names = set(map(field_name, record))
        return any(
            field_name(path) in names or field_name(path.partition(".")[0]) in names
            for path in ([self.text] if self.text else _USUAL["text"].split())
        )

    def is_header(self, titles: Sequence[str]) -> bool:
        return self.has_text_field(dict.fromkeys(titles))

    def user_of(self, record: Any, what: str = "user") -> str | None:
        for value in self._values(record, what):
            if value == value_at(record, "prefix"):  # a namespace, as LangGraph's SQL stores spell it
                value = str(value).split(".")
            if isinstance(value := unpacked(value), list):
                parts = list(map(text_in, value))
                return "/".join(part for part in parts if not _NO_USER.fullmatch(keyword(part))) or None
            if not isinstance(value, dict):
                return text_in(value).strip()
        return None

    def is_retired(self, record: Any) -> bool:
        marks = map(keyword, self._values(record, "retired"))
        return (
            any(mark not in (*_NO, "active", "current") for mark in marks)
            or keyword(self.get(record, "state")) in _RETIRED_STATES
            or any(keyword(value) in _NO for value in self._values(record, "current"))
        )

    def _values(self, record: Any, what: str) -> Iterator[Any]:
        return (
            value
            for path in self._paths(what)
            if (value := _at(record, path)) not in (None, "", [], {}) and value == value  # NaN is none
        )

    def _paths(self, what: str) -> list[str]:
        if self.time and what in ("since", "updated"):
            return []
        given = getattr(self, {"created": "time", "retired": "outdated"}.get(what, what), None)
        if given:
            return [given]
        nests = ("", "payload.") if what in ("text", "id", "state", "current") else _NESTS
        return [nest + name for nest in nests for name in _USUAL[what].split()]


def _at(record: Any, path: str) -> Any:
    """As `value_at`, and also into JSON that a cell holds, and into a list, as in `namespace.1`."""
    if (value := value_at(record, path)) is not None or "." not in path:
        return value
    outer, _, rest = path.partition(".")
    inner = unpacked(value_at(record, outer))
    if isinstance(inner, list):
        inner = {str(position): each for position, each in enumerate(inner)}
    return None if inner is None else _at(inner, rest)


def unpacked(value: Any) -> Any:
    """A sheet or an SQL export holds objects and lists as their JSON."""
    if isinstance(value, str) and value.startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            return json.loads(value)
    return value
