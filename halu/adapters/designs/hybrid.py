"""The design that VENETA describes for its memory layer: nothing is extracted, and the work is in the search."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

import numpy as np
from pydantic import BaseModel

from halu.adapters.baselines.per_user import PerUser
from halu.adapters.contract import Session
from halu.adapters.designs import options
from halu.adapters.designs.controller import Controller, Request
from halu.adapters.designs.retrieval import Embedder, Ranking, passages
from halu.adapters.designs.transcript import when
from halu.adapters.designs.turn_index import TurnIndex
from halu.records.memory import Memory
from halu.records.usage import Usage
from halu.text.words import keywords

_WITHOUT_A_BUDGET = 60_000
_EXCERPT_PASSAGE = 300
_GAP = " […] "


class Rewrites(BaseModel):
    queries: list[str]


class Hybrid:
    """Keeps dated turns verbatim, and fills the budget from fused meaning, word and entity rankings.

    It follows VENETA's public description of its memory layer. Unlike there, neighbouring turns compete for the
    budget, and speakers, dates and sessions count. It needs no LLM.

    - `model` and `rewrites`: with a model, each search also uses that many rewordings of the question. The
      fallback is the question alone.
    - `neighbours`: a turn next to a hit joins that hit's memory, which so holds up to three turns.
    - `budget`: the most characters to return. The smaller of this and `--context-chars` counts.

    Turns are taken by score while they fit the budget. Of a turn that is longer than the whole budget, the
    passages that match are given. Only the first eight short passages of a turn are embedded, and none of an
    assistant's. The rest is found by words, names and neighbours.
    """

    def __init__(
        self,
        model: str | None = None,
        base_url: str | None = None,
        rewrites: int = 6,
        neighbours: bool = True,
        budget: int | None = None,
    ) -> None:
        self._model = None if model is None else Controller("hybrid", model, base_url, ["rewrites"])
        self._rewrites = options.count("rewrites", rewrites)
        self._neighbours = options.switch("neighbours", neighbours)
        self._budget = None if budget is None else options.count("budget", budget)
        self._embed = embed = Embedder()
        self._users = PerUser(lambda: TurnIndex(embed))

    def describe(self) -> dict[str, Any]:
        settings = {"version": "1", "neighbours": self._neighbours, "budget": self._budget}
        rewriting = {"rewrites": self._rewrites} | self._model.describe() if self._model else {}
        return settings | rewriting | self._embed.describe()

    def usage(self) -> Usage:
        return self._model.usage() if self._model else Usage()

    def add(self, user: str, session: Session) -> list[Memory]:
        return self._users[user].add(session)

    def search(
        self, user: str, query: str, k: int, time: datetime | None = None, context_chars: int | None = None
    ) -> list[Memory]:
        index = self._users[user]
        if not index.turns:
            return []
        scores = index.scores(query, self._rewritten(query, time), time)
        ranking = np.argsort(scores.round(6), kind="stable")[::-1].tolist()  # ties go to the later turn
        budget = min(filter(None, (self._budget, context_chars)), default=_WITHOUT_A_BUDGET)
        return self._fill(index, ranking, query, k, budget)

    def memories(self, user: str) -> list[Memory]:
        return list(self._users[user].turns)

    def forget(self, user: str) -> None:
        self._users.forget(user)

    def _rewritten(self, query: str, time: datetime | None) -> list[str]:
        document = {"question": query, "now": when(time), "count": self._rewrites}
        reply = self._model.ask(Request("rewrites", document), Rewrites) if self._model else None
        return list(dict.fromkeys(filter(str.strip, reply.queries)))[: self._rewrites] if reply else []

    def _fill(self, index: TurnIndex, ranking: Ranking, query: str, k: int, budget: int) -> list[Memory]:
        """Turns are taken in order of score while they fit, so a neighbour never displaces a better turn.

        One that is next to a hit joins that hit's memory, and any other is a new hit while k allows.
        """
        hits: dict[int, dict[int, Memory]] = {}
        room = budget
        for position in ranking:
            beside = [
                other
                for other in (position - 1, position + 1)
                if self._neighbours and other in hits and index.sessions[other] == index.sessions[position]
            ]
            if not beside and len(hits) == k:
                continue
            turn = index.turns[position]
            if len(turn.text) > budget and room > budget // 4:
                turn = turn.model_copy(update={"text": _excerpt(turn.text, query, room // 2)})
            cost = len(turn.text) + bool(beside)
            if cost <= room:
                room -= cost
                hits.setdefault(beside[0] if beside else position, {})[position] = turn
        return [_together(turns[hit], [turns[n] for n in sorted(turns)]) for hit, turns in hits.items()]


def _together(hit: Memory, turns: Sequence[Memory]) -> Memory:
    return Memory(
        text="\n".join(turn.text for turn in turns),
        id=hit.id,
        time=hit.time,
        sources=tuple(source for turn in turns for source in turn.sources),
        images=tuple(image for turn in turns for image in turn.images),
    )


def _excerpt(text: str, query: str, size: int) -> str:
    """Of a turn that no context could hold, the passages that share most words with the query."""
    parts, wanted = passages(text, min(_EXCERPT_PASSAGE, size // 2)), set(keywords(query))
    best = sorted(range(len(parts)), key=lambda n: -len(wanted.intersection(keywords(parts[n]))))
    kept: list[int] = []
    room = size
    for n in best:
        room -= len(parts[n]) + len(_GAP)
        if room < 0 and kept:
            break
        kept.append(n)
    return _GAP.join(parts[n] for n in sorted(kept))[: max(size, 1)]
