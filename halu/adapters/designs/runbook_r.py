"""AgentRunbook-R, from LongMemEval-V2: slices, events and notes under a query controller."""

from collections.abc import Sequence
from datetime import datetime
from itertools import pairwise
from typing import Any

from pydantic import BaseModel

from halu.adapters.baselines.per_user import PerUser
from halu.adapters.contract import Session
from halu.adapters.designs.controller import Controller, Request
from halu.adapters.designs.rag_slices import LONGEST_STATE, Archive, assemble, take_notes
from halu.adapters.designs.retrieval import Embedder
from halu.adapters.designs.trajectory import Trajectory
from halu.adapters.designs.transcript import clipped, when
from halu.records.memory import Memory
from halu.records.usage import Usage

_SLICES, _EVENTS = 6, 6
_MOST_QUERIES, _FEWEST_A_QUERY = 5, 2
_TITLES_SHOWN = 10


class Event(BaseModel):
    overview: str
    state_transition: str


class Queries(BaseModel):
    raw_state_queries: list[str]
    event_query: str
    note_query: str


class RunbookR:
    """Keeps slices, an account of each step and notes on each run; a model writes a query for each pool.

    It follows LongMemEval-V2's AgentRunbook-R, and needs `model`. To the slices and notes of `rag-slices` it
    adds an *event* for each pair of neighbouring states, which costs a call for each state. For each question
    the model writes up to five queries for slices, one for events and one for notes. Unlike the original, it is
    not told the question's type. The context is notes, then events, then slices.

    As fallbacks, the later state's URL, action and thought are the event, and the question is every query.
    """

    def __init__(self, model: str | None = None, base_url: str | None = None) -> None:
        self._model = Controller("runbook-r", model, base_url, ["notes", "event", "queries"])
        self._embed = embed = Embedder()
        self._users = PerUser(lambda: Archive.new(embed))

    def describe(self) -> dict[str, Any]:
        return {"version": "1"} | self._model.describe() | self._embed.describe()

    def usage(self) -> Usage:
        return self._model.usage()

    def add(self, user: str, session: Session) -> list[Memory]:
        archive, run = self._users[user], Trajectory.of(session)
        notes, events = take_notes(self._model, run), self._events(run)
        archive.events.extend(events, [event.text for event in events])
        return events + archive.file(run, notes)

    def search(
        self,
        user: str,
        query: str,
        k: int,
        time: datetime | None = None,
        images: Sequence[str] = (),
        context_chars: int | None = None,
    ) -> list[Memory]:
        archive = self._users[user]
        if not archive.slices.items:
            return []
        titles = [note.text.partition("\n")[0] for note in archive.procedures.search(query, _TITLES_SHOWN)]
        store = {
            "states": len(archive.slices.items),
            "events": len(archive.events.items),
            "nearest_notes": titles,
        }
        document = {"question": query, "now": when(time), "store": store}
        asked = self._model.ask(Request("queries", document, images), Queries)
        if not asked or not "".join([*asked.raw_state_queries, asked.event_query, asked.note_query]).strip():
            asked = Queries(raw_state_queries=[query], event_query=query, note_query=query)
        queries = list(dict.fromkeys(filter(str.strip, asked.raw_state_queries)))[:_MOST_QUERIES]
        slices = archive.find_slices(queries, max(_FEWEST_A_QUERY, _SLICES // max(len(queries), 1)))
        written = [*archive.find_notes(asked.note_query), archive.events.search(asked.event_query, _EVENTS)]
        return assemble(written, slices, k, context_chars)

    def memories(self, user: str) -> list[Memory]:
        return self._users[user].memories()

    def forget(self, user: str) -> None:
        self._users.forget(user)

    def _events(self, run: Trajectory) -> list[Memory]:
        """One for each pair of neighbouring states. Without a usable reply, the later state's outline stands in."""
        steps = list(pairwise(run.states))
        about = run.about | {"actions": run.actions}
        requests = [
            Request(
                "event",
                about
                | {
                    "before": clipped(before.text, LONGEST_STATE),
                    "after": clipped(after.text, LONGEST_STATE),
                },
                before.images + after.images,
            )
            for before, after in steps
        ]
        events = []
        for (before, after), reply in zip(steps, self._model.ask_all(requests, Event), strict=True):
            text = f"{reply.overview}\n{reply.state_transition}".strip() if reply else ""
            events.append(
                Memory(
                    text=text or after.outline,
                    id=f"event {after.id}",
                    time=run.time,
                    sources=(before.id, after.id),
                    images=before.images + after.images,
                )
            )
        return events
