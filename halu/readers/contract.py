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
    """What is asked."""
    context: Sequence[Memory]
    """The memories that search returned, as `halu.Memory`, the best first."""
    time: datetime | None = None
    """When the question is asked."""
    user_name: str | None = None
    """The name that "I" stands for."""
    images: Sequence[str] = ()
    """The question's own images."""


class ReaderReply(Record):
    """An answer, or else the `error` that leaves its question unscored."""

    text: str | None = None
    """The answer."""
    error: str | None = None
    """Why there is no answer."""
    seconds: float | None = None
    """How long answering took, without waits for rate limits and retries."""
    usage: Usage | None = None
    """What the answer cost, in the form of a memory system's `usage`."""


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
