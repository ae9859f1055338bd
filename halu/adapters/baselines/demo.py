"""The two versions of the small memory that `halu demo` diagnoses.

They stand in for a product with an LLM, so they write notes in their own words. The LLM's replies
are recorded in a table, which is why they need no key. Neither uses a model or the gold.
"""

import tomllib
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cache, lru_cache
from math import sqrt
from pathlib import Path

from halu.adapters.contract import Message, Session
from halu.records.memory import Action, Memory
from halu.text.words import keywords

DEMO_DATA = Path(__file__).with_name("demo_data")


@dataclass(frozen=True)
class Note:
    slot: str  # whom it is about, and what: `sister.home`
    text: str
    time: datetime


class NotebookV1:
    """Sound: a note overwrites an older one in its slot, and search returns the nearest notes."""

    def __init__(self) -> None:
        self.notes: defaultdict[str, list[Note]] = defaultdict(list)

    def add(self, user: str, session: Session) -> list[Memory]:
        return [
            Memory(text=note.text, time=note.time, action=self.write(user, note))
            for note in self.extract(session)
        ]

    def search(self, user: str, query: str, k: int) -> list[Memory]:
        return [memory for _, memory in self.ranked(user, query)[:k]]

    def memories(self, user: str) -> list[Memory]:
        return [Memory(id=str(n), text=note.text, time=note.time) for n, note in enumerate(self.notes[user])]

    def transcript(self, session: Session) -> list[Message]:
        """What the extractor is shown."""
        return [message for message in session.messages if message.role == "user"]

    def extract(self, session: Session) -> list[Note]:
        time, turns = session.time or datetime.now(UTC), self.transcript(session)
        if not _replies_to(session.messages):  # it is not from the demo's data
            return [Note(turn.content, turn.content, time) for turn in turns]
        return [Note(slot, text, time) for slot, text in _replies_to(turns)]

    def write(self, user: str, note: Note) -> Action:
        notes = self.notes[user]
        for position, old in enumerate(notes):
            if old.slot == note.slot and old.time < note.time:
                notes[position] = note
                return "updated"
        notes.append(note)
        return "added"

    def ranked(self, user: str, query: str) -> list[tuple[float, Memory]]:
        """Every memory with its score, the nearest first."""
        scores = (similarity(query, f"{note.slot} {note.text}") for note in self.notes[user])
        return sorted(zip(scores, self.memories(user), strict=True), key=lambda pair: -pair[0])


class NotebookV2(NotebookV1):
    """The bug: each write dates all notes anew. So no note is older than a change, and none is overwritten."""

    def write(self, user: str, note: Note) -> Action:
        self.notes[user] = [replace(old, time=note.time) for old in self.notes[user]]
        return super().write(user, note)


@cache
def recorded_replies() -> dict[str, tuple[str, str]]:
    """The slot and the note that the extractor gives for a turn with this phrase."""
    table = tomllib.loads((DEMO_DATA / "replies.toml").read_text(encoding="utf-8"))
    return {phrase: (slot, text) for phrase, (slot, text) in table.items()}


def _replies_to(turns: Iterable[Message]) -> list[tuple[str, str]]:
    return [reply for turn in turns for phrase, reply in recorded_replies().items() if phrase in turn.content]


def similarity(one: str, other: str) -> float:
    """From 0 to 1, by shared runs of three letters. It stands in for the cosine of two embeddings."""
    ours, theirs = _trigrams(one), _trigrams(other)
    return len(ours & theirs) / (sqrt(len(ours) * len(theirs)) or 1)


@lru_cache(maxsize=4_000)
def _trigrams(text: str) -> frozenset[str]:
    padded = (f" {word} " for word in keywords(text))
    return frozenset(word[n : n + 3] for word in padded for n in range(len(word) - 2))
