"""Verbatim turns, searched by keyword."""

from dataclasses import dataclass, field

from halu.adapters.baselines.per_user import PerUser
from halu.adapters.contract import Session
from halu.records.memory import Memory
from halu.text.keyword_index import KeywordIndex


@dataclass
class _Turns:
    rows: list[Memory] = field(default_factory=list)
    index: KeywordIndex = field(default_factory=KeywordIndex)


class Bm25:
    """Stores every turn as it was said, with its date, and ranks by BM25. It never updates anything.

    BM25 is the usual ranking by shared keywords, so this system needs no model.
    """

    def __init__(self) -> None:
        self._users = PerUser(_Turns)

    def add(self, user: str, session: Session) -> list[Memory]:
        turns = self._users[user]
        made = [
            Memory(text=message.content, id=message.id, time=message.time, sources=(message.id,))
            for message in session.messages
        ]
        turns.rows += made
        turns.index.add(*(memory.text for memory in made))
        return made

    def search(self, user: str, query: str, k: int) -> list[Memory]:
        turns = self._users[user]
        return [turns.rows[position] for position in turns.index.search(query, k)]

    def memories(self, user: str) -> list[Memory]:
        return list(self._users[user].rows)

    def forget(self, user: str) -> None:
        self._users.forget(user)
