"""Extract, then reconcile: the design of most memory products."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, Literal

from pydantic import BaseModel

from halu.adapters.baselines.per_user import PerUser
from halu.adapters.contract import Session
from halu.adapters.designs import options
from halu.adapters.designs.controller import Controller, Request
from halu.adapters.designs.retrieval import Embedder, Pool
from halu.adapters.designs.transcript import Page, pages, when
from halu.records.memory import Memory
from halu.records.usage import Usage

_PAGE = 12_000


class Fact(BaseModel):
    text: str
    turns: list[int]


class Facts(BaseModel):
    facts: list[Fact]


class Decision(BaseModel):
    fact: int
    action: Literal["add", "update", "delete", "skip"]
    memory: int | None
    text: str


class Decisions(BaseModel):
    decisions: list[Decision]


@dataclass
class _Store:
    """Rows are only appended. A rewrite is a new row under the old one's id."""

    pool: Pool[Memory]
    gone: set[int] = field(default_factory=set)

    def nearest(self, query: str, k: int) -> list[int]:
        ranked = self.pool.rank(query, len(self.pool.items))
        return list(islice((row for row in ranked if row not in self.gone), k))


class LlmFacts:
    """A model extracts facts from each session, then adds them, or updates or deletes the stored ones.

    This is the design of most memory products, and it needs `model`. One call for each 12,000 characters of a
    session extracts facts. A second call sees each beside its `neighbours` nearest stored memories, and adds,
    updates, deletes or skips it. An update rewrites the memory under its id. Search goes by meaning and by
    words.

    As fallbacks, a failed extraction gives no facts, and a fact with no valid decision is added.
    """

    def __init__(self, model: str | None = None, base_url: str | None = None, neighbours: int = 5) -> None:
        self._model = Controller("llm-facts", model, base_url, ["facts", "decisions"])
        self._neighbours = options.count("neighbours", neighbours)
        self._embed = embed = Embedder()
        self._users = PerUser(lambda: _Store(Pool(embed)))

    def describe(self) -> dict[str, Any]:
        settings = {"version": "1", "neighbours": self._neighbours}
        return settings | self._model.describe() | self._embed.describe()

    def usage(self) -> Usage:
        return self._model.usage()

    def add(self, user: str, session: Session) -> list[Memory]:
        store = self._users[user]
        first = len(store.pool.items)
        for page in pages(session, _PAGE):
            facts = self._extract(session, page)
            _apply(store, facts, self._decide(store, facts))
        return [memory for row, memory in enumerate(store.pool.items[first:], first) if row not in store.gone]

    def search(self, user: str, query: str, k: int) -> list[Memory]:
        store = self._users[user]
        return [store.pool.items[row] for row in store.nearest(query, k)]

    def memories(self, user: str) -> list[Memory]:
        store = self._users[user]
        return [memory for row, memory in enumerate(store.pool.items) if row not in store.gone]

    def forget(self, user: str) -> None:
        self._users.forget(user)

    def _extract(self, session: Session, page: Page) -> list[Memory]:
        document = {
            "user": session.user_name,
            "time": when(session.time),
            "goal": session.metadata.get("goal"),
            "turns": dict(enumerate(page.lines)),
        }
        reply = self._model.ask(Request("facts", document), Facts)
        stated = {
            fact.text.strip(): fact.turns for fact in (reply.facts if reply else []) if fact.text.strip()
        }
        found = []
        for text, turns in stated.items():
            sources = dict.fromkeys(page.sources[n] for n in turns if 0 <= n < len(page.sources))
            found.append(Memory(text=text, time=session.time, sources=tuple(sources) or (session.id,)))
        return found

    def _decide(self, store: _Store, facts: Sequence[Memory]) -> list[Decision]:
        """What becomes of each fact. One that gets no valid decision is added, so that none is lost."""
        near = sorted({row for fact in facts for row in store.nearest(fact.text, self._neighbours)})
        document = {
            "memories": {row: store.pool.items[row].dated_text for row in near},
            "facts": {number: fact.dated_text for number, fact in enumerate(facts)},
        }
        reply = self._model.ask(Request("decisions", document), Decisions) if near else None
        valid = [
            decision
            for decision in (reply.decisions if reply else [])
            if 0 <= decision.fact < len(facts)
            and (decision.action in ("add", "skip") or decision.memory in near)
        ]
        undecided = sorted(set(range(len(facts))) - {decision.fact for decision in valid})
        return valid + [Decision(fact=number, action="add", memory=None, text="") for number in undecided]


def _apply(store: _Store, facts: Sequence[Memory], decisions: Sequence[Decision]) -> None:
    made: dict[str, Memory] = {}
    for decision in decisions:
        fact = facts[decision.fact]
        text = decision.text.strip() or fact.text
        id, sources = str(len(store.pool.items) + len(made)), fact.sources
        row = decision.memory if decision.action in ("update", "delete") else None
        if row is not None and row not in store.gone:
            store.gone.add(row)
            old = store.pool.items[row]
            id, sources = old.id or id, tuple(dict.fromkeys(old.sources + sources))
        if decision.action in ("add", "update"):
            made.setdefault(text, Memory(text=text, id=id, time=fact.time, sources=sources))
    store.pool.extend(list(made.values()), list(made))
