"""What a shared reader is. One of your own needs only `read`, and need not inherit from this."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Protocol

from halu.records.base import Record
from halu.records.memory import Memory
from halu.records.usage import Usage


@dataclass(frozen=True)
class ReaderRequest:
    question: str
    context: Sequence[Memory]
    time: datetime | None = None  # when the question is asked
    user_name: str | None = None
    images: Sequence[str] = ()  # the question's own


class ReaderReply(Record):
    """An answer, or else the `error` that leaves its question unscored."""

    text: str | None = None
    error: str | None = None
    seconds: float | None = None  # without waits for rate limits and retries
    usage: Usage | None = None


class Reads(Protocol):
    def read(self, requests: Sequence[ReaderRequest], /) -> Iterable[tuple[int, Any]]: ...


ReaderLike = str | Reads | type[Reads]


class Reader:
    name = ""  # as given to `--reader`
    in_processes = False  # reading is plain work for one core, and the reader can be pickled

    def read(self, requests: Sequence[ReaderRequest]) -> Iterable[tuple[int, ReaderReply]]:
        """Each request's position and reply, in any order. Raises `IncompleteError` if none can be had."""
        raise NotImplementedError

    def describe(self) -> dict[str, Any]:
        """All that answers depend on, for the manifest."""
        return {}
