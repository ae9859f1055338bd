"""The floor: a system that remembers nothing."""

from halu.adapters.contract import Session


class NoMemory:
    """Remembers nothing. What it scores, a system gets for free.

    Its QA score is what saying "I don't know" earns.
    """

    def add(self, user: str, session: Session) -> list[str]:
        return []

    def search(self, user: str, query: str, k: int) -> list[str]:
        return []

    def memories(self, user: str) -> list[str]:
        return []
