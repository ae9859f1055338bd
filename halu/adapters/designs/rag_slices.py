"""LongMemEval-V2's retrieval baseline: slices of recorded runs, and notes on each run."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any, Self

from pydantic import BaseModel

from halu.adapters.baselines.per_user import PerUser
from halu.adapters.contract import Session
from halu.adapters.designs import options
from halu.adapters.designs.controller import Controller, Request
from halu.adapters.designs.retrieval import Embedder, Pool
from halu.adapters.designs.trajectory import Trajectory
from halu.adapters.designs.transcript import clipped
from halu.records.memory import Memory
from halu.records.usage import Usage

LONGEST_STATE = 40_000
NOTES_OF_A_KIND = 3
_OUTLINES = 60_000  # characters of a run that the note-taker reads
_SCREENSHOTS = 8
_ELEMENT_ID = re.compile(r"^\s*\[\w+\]")


class Note(BaseModel):
    title: str
    description: str
    content: str


class Notes(BaseModel):
    procedure_note: Note
    hint_note: Note


@dataclass(frozen=True)
class Slice:
    """A state with one neighbour on each side."""

    run: Trajectory
    centre: int

    @property
    def ids(self) -> tuple[str, ...]:
        return tuple(state.id for state in self.run.states[max(0, self.centre - 1) : self.centre + 2])

    def memory(self, room: int) -> Memory:
        first, last = max(0, self.centre - 1), min(self.centre + 1, len(self.run.states) - 1)
        state = self.run.states[self.centre]
        text = self.run.span(first, last, min(room, 3 * LONGEST_STATE))
        return Memory(
            text=text, id=f"slice {state.id}", time=self.run.time, sources=self.ids, images=state.images
        )


@dataclass
class Archive:
    """One user's pools."""

    slices: Pool[Slice]
    procedures: Pool[Memory]
    hints: Pool[Memory]
    events: Pool[Memory]
    states: list[Memory]

    @classmethod
    def new(cls, embed: Embedder) -> Self:
        return cls(Pool(embed), Pool(embed), Pool(embed), Pool(embed), [])

    def file(self, run: Trajectory, notes: Sequence[Memory]) -> list[Memory]:
        """Index the run and its notes, if any. Gives what is now stored of it."""
        slices = [Slice(run, centre) for centre in range(len(run.states))]
        self.slices.extend(slices, [_distinct_lines(state.text) for state in run.states])
        for pool, note in zip((self.procedures, self.hints), notes, strict=False):
            pool.extend([note], [note.text])
        states = run.memories()
        self.states += states
        return [*notes, *states]

    def find_slices(self, queries: Sequence[str], each: int) -> list[Slice]:
        """For each query its best slices whose centre is not yet shown, with all queries' best first."""
        shown: set[str] = set()
        found: list[list[Slice]] = []
        for query in queries:
            found.append([])
            for hit in self.slices.search(query, 3 * each * len(queries)):
                if len(found[-1]) < each and hit.run.states[hit.centre].id not in shown:
                    found[-1].append(hit)
                    shown.update(hit.ids)
        return [hit for rank in zip_longest(*found) for hit in rank if hit]

    def find_notes(self, query: str) -> list[list[Memory]]:
        return [pool.search(query, NOTES_OF_A_KIND) for pool in (self.procedures, self.hints)]

    def memories(self) -> list[Memory]:
        return self.procedures.items + self.hints.items + self.events.items + self.states


class RagSlices:
    """Finds the states nearest to the question, each with its neighbours; with a model, notes on each run too.

    It follows LongMemEval-V2's retrieval baseline, and is made for an agent's runs, in which a *state* is what
    the agent saw at one step. On chat, a session is a run and a turn is a state. Screenshots come back with the
    memories, and the result is trimmed so that `--k` and `--context-chars` leave room for every kind of memory.

    It gives the best `slices` states, each with one neighbour on either side, under the run's goal and actions.
    A state that is already shown centres no further slice. The embedder reads only about 1,000 characters, so a
    state is ranked by four pieces spread over it, and by BM25 over all of it.

    With `model`, unless `notes=false`, each run also gets a note on its procedure and one with hints, written
    from its outline and up to eight screenshots. The best three of each kind come first. The fallback is the
    run's goal and actions.
    """

    def __init__(
        self,
        model: str | None = None,
        base_url: str | None = None,
        notes: bool | None = None,
        slices: int = 6,
    ) -> None:
        takes_notes = model is not None if notes is None else options.switch("notes", notes)
        self._model = Controller("rag-slices with notes", model, base_url, ["notes"]) if takes_notes else None
        self._slices = options.count("slices", slices)
        self._embed = embed = Embedder()
        self._users = PerUser(lambda: Archive.new(embed))

    def describe(self) -> dict[str, Any]:
        settings = {"version": "1", "slices": self._slices, "notes": self._model is not None}
        return settings | (self._model.describe() if self._model else {}) | self._embed.describe()

    def usage(self) -> Usage:
        return self._model.usage() if self._model else Usage()

    def add(self, user: str, session: Session) -> list[Memory]:
        run = Trajectory.of(session)
        return self._users[user].file(run, take_notes(self._model, run) if self._model else [])

    def search(self, user: str, query: str, k: int, context_chars: int | None = None) -> list[Memory]:
        archive = self._users[user]
        return assemble(
            archive.find_notes(query), archive.find_slices([query], self._slices), k, context_chars
        )

    def memories(self, user: str) -> list[Memory]:
        return self._users[user].memories()

    def forget(self, user: str) -> None:
        self._users.forget(user)


def take_notes(model: Controller, run: Trajectory) -> list[Memory]:
    """The procedure note and the hint note. Without a usable reply, the run's goal and actions stand in."""
    if not run.states:
        return []
    outlines = [clipped(state.outline, _OUTLINES // len(run.states)) for state in run.states]
    screenshots = [image for state in run.states for image in state.images]
    spread = screenshots[:: -max(1, -(-len(screenshots) // _SCREENSHOTS))][::-1]  # always with the last one
    reply = model.ask(Request("notes", run.about | {"states": dict(enumerate(outlines))}, spread), Notes)
    texts = [run.header] if run.header else []
    if reply:
        notes = (reply.procedure_note, reply.hint_note)
        texts = [f"{note.title}\n{note.description}\n{note.content}".strip() for note in notes]
    return [
        Memory(text=text, id=f"{kind} {run.id}", time=run.time, sources=(run.id,))
        for kind, text in zip(("procedure", "hints"), texts, strict=False)
    ]


def assemble(
    written: Sequence[Sequence[Memory]], slices: Sequence[Slice], k: int | None, context_chars: int | None
) -> list[Memory]:
    """Each kind of written memory and then the slices, trimmed so that neither k nor the budget drops a kind."""
    kinds = [len(slices), *map(len, written)]
    in_turn = [kind for rank in range(max(kinds)) for kind, size in enumerate(kinds) if rank < size][:k]
    slices = slices[: in_turn.count(0)]
    room = context_chars or 3 * LONGEST_STATE * (len(in_turn) + 1)
    for_written = room // 2 if slices else room
    kept: list[list[Memory]] = [[] for _ in written]
    for kind in (kind - 1 for kind in in_turn if kind):
        memory = written[kind][len(kept[kind])]
        if len(memory.text) <= for_written:
            kept[kind].append(memory)
            for_written -= len(memory.text)
    found = [memory for kind in kept for memory in kind if memory.text]
    for done, each in enumerate(slices):
        found.append(each.memory((room - sum(len(memory.text) for memory in found)) // (len(slices) - done)))
    return found


def _distinct_lines(text: str) -> str:
    """What a page says, without its elements' ids and its repeats."""
    return "\n".join(dict.fromkeys(_ELEMENT_ID.sub("", line).strip() for line in text.splitlines()))
