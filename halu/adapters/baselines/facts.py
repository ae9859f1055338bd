"""An extract-and-supersede memory that runs on the local models."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from halu.adapters.baselines.per_user import PerUser
from halu.adapters.baselines.statements import statements_of
from halu.adapters.contract import Session
from halu.encoders.encoder import Floats
from halu.encoders.local import LocalModels
from halu.records.memory import Memory
from halu.text.keyword_index import KeywordIndex
from halu.text.rank_fusion import fuse
from halu.text.words import keywords

_ANNOUNCES_CHANGE = re.compile(
    r"\b(now|no longer|any ?more|these days|instead|actually|moved|switched|changed|quit|stopped|gave up|left"
    r"|sold|retired|became|started|new|again)\b",
    re.IGNORECASE,
)
_PLAIN_FACT_TERMS = 6  # a short sentence is likely to be one attribute and its value
_SAME_TOPIC, _SAME_TOPIC_IF_ANNOUNCED = 0.55, 0.4
_CONTRADICTS = 0.9
_CANDIDATES = 2
_FUSION_DEPTH = 50


@dataclass
class _Store:
    rows: list[Memory] = field(default_factory=list)
    vectors: Floats | None = None
    index: KeywordIndex = field(default_factory=KeywordIndex)


class Facts:
    """Keeps what users say about themselves, a sentence a fact, and retires the facts that a later one contradicts.

    A retired fact is flagged `outdated`, and search leaves it out. Search goes by meaning and by keyword. It
    uses two of halu's local English models, which are downloaded once.
    """

    def __init__(self) -> None:
        self._models = LocalModels()
        self._models.fetch()
        self._models.embed(["Loading a model must not count as the first call's latency."])
        self._models.entail([("It rains.", "It is wet.")])
        self._users = PerUser(_Store)

    def describe(self) -> dict[str, Any]:
        return {"version": "1", "models": self._models.describe()}

    def add(self, user: str, session: Session) -> list[Memory]:
        store = self._users[user]
        said = statements_of(session)
        if not said:
            return []
        vectors = self._models.embed(list(said))
        self._retire(store, list(said), vectors)
        made = [
            Memory(text=fact, id=str(len(store.rows) + number), time=message.time, sources=(message.id,))
            for number, (fact, message) in enumerate(said.items())
        ]
        store.rows += made
        store.vectors = vectors if store.vectors is None else np.vstack([store.vectors, vectors])
        for memory in made:
            store.index.add(memory.text)
        return made

    def search(self, user: str, query: str, k: int) -> list[Memory]:
        store = self._users[user]
        if store.vectors is None:
            return []
        depth = max(k, _FUSION_DEPTH)
        by_meaning = np.argsort(-(store.vectors @ self._models.embed([query])[0]).round(4), kind="stable")
        rankings = (by_meaning[: depth * 2].tolist(), store.index.search(query, depth * 2))
        current = ([row for row in ranking if not store.rows[row].outdated] for ranking in rankings)
        return [store.rows[row] for row in fuse(current, later_wins=False)[:k]]

    def memories(self, user: str) -> list[Memory]:
        return list(self._users[user].rows)

    def forget(self, user: str) -> None:
        self._users.forget(user)

    def _retire(self, store: _Store, facts: Sequence[str], vectors: Floats) -> None:
        """Flag earlier facts that these repeat or contradict. Entailment is slow, so only likely pairs are tried."""
        if store.vectors is None:
            return
        current = np.array([not row.outdated for row in store.rows])
        retired, pairs = [], []
        for fact, closeness in zip(facts, (vectors @ store.vectors.T * current).round(4), strict=True):
            announced = bool(_ANNOUNCES_CHANGE.search(fact))
            for row in np.argsort(-closeness, kind="stable")[:_CANDIDATES].tolist():
                old = store.rows[row].text
                if old == fact:
                    retired.append(row)
                elif closeness[row] >= (_SAME_TOPIC_IF_ANNOUNCED if announced else _SAME_TOPIC) and (
                    announced or len(keywords(old)) <= _PLAIN_FACT_TERMS
                ):
                    pairs.append((row, fact))
        chances = self._models.entail([(fact, store.rows[row].text) for row, fact in pairs])
        retired += [row for (row, _), chance in zip(pairs, chances, strict=True) if chance[2] >= _CONTRADICTS]
        for row in retired:
            store.rows[row] = store.rows[row].model_copy(update={"outdated": True})
