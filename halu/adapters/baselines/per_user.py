"""Per-user state for the baselines, which live in memory."""

from collections.abc import Callable
from typing import Generic, TypeVar

T = TypeVar("T")


class PerUser(Generic[T]):
    """Holds the latest few users. A worker records one at a time, so a long run need not keep them all."""

    def __init__(self, new: Callable[[], T], keep: int = 8) -> None:
        self._new, self._keep = new, keep
        self._states: dict[str, T] = {}

    def __getitem__(self, user: str) -> T:
        state = self._states[user] = self._states.pop(user) if user in self._states else self._new()
        if len(self._states) > self._keep:
            del self._states[next(iter(self._states))]
        return state

    def forget(self, user: str) -> None:
        self._states.pop(user, None)
