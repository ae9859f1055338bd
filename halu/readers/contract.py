"""The one interface of every shared reader."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Protocol

from halu.records.base import Record
from halu.records.memory import Memory
from halu.records.usage import Usage


@dataclass(frozen=True)
class Request:
    question: str
    context: Sequence[Memory]
    time: datetime | None = None  # when the question is asked
    user_name: str | None = None
    images: Sequence[str] = ()  # the question's own


class Reply(Record):
    """An answer, or else the `error` that leaves its question unscored."""

    text: str | None = None
    error: str | None = None
    seconds: float = 0.0  # without waits for rate limits and retries
    usage: Usage | None = None


class Reader(Protocol):
    @property
    def name(self) -> str:
        """As given to `--reader`."""

    def describe(self) -> dict[str, Any]:
        """All that answers depend on, for the manifest."""

    def read(self, requests: Sequence[Request]) -> Iterator[tuple[int, Reply]]:
        """Each request's position and reply, in any order. Raises `UnavailableError` if none can be had."""
