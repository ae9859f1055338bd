"""The demo's sound memory in three styles, and bugs to plant in it, a class each.

Each bug has a `strength`, which it explains, and `STRENGTHS`: a weaker and a stronger one.
"""

import random
import re
from dataclasses import replace
from functools import cache

from support import read_lines

from halu.adapters.baselines.demo import NotebookV1, recorded_replies, similarity
from halu.api.demo import DATASET
from halu.records.memory import Memory


class Sound(NotebookV1):
    """With `action=False`, `add` returns only the text of what it wrote, as most products do."""

    def __init__(self, strength=0.0, action=True):
        super().__init__()
        self.strength, self.action = strength, action

    def add(self, user, session):
        made = super().add(user, session)
        return made if self.action else [memory.text for memory in made if memory.action != "skipped"]

    def strikes(self, text):
        """For `strength` of all texts, and the same ones in every run."""
        return random.Random(text).random() < self.strength


class Terse(Sound):
    """Leaves out the subject and the date, and `add` returns nothing."""

    def add(self, user, session):
        super().add(user, session)

    def memories(self, user):
        texts = (re.sub("^User('s)? ", "", note.text) for note in self.notes[user])
        return [Memory(id=str(n), text=text[0].upper() + text[1:]) for n, text in enumerate(texts)]


class KeepsHistory(Sound):
    """Calls the user by name, and keeps each old value under an `outdated` flag."""

    def extract(self, session):
        return [replace(n, text=n.text.replace("User", session.user_name)) for n in super().extract(session)]

    def write(self, user, note):
        self.notes[user].append(note)
        return "added"

    def memories(self, user):
        latest = {note.slot: note for note in self.notes[user]}
        return [
            memory.model_copy(update={"outdated": note != latest[note.slot]})
            for note, memory in zip(self.notes[user], super().memories(user), strict=True)
        ]


# Extraction


class Truncates(Sound):
    """Cuts this share off the end of the transcript."""

    STRENGTHS = (0.2, 0.55)

    def transcript(self, session):
        turns, kept = super().transcript(session), []
        room = round((1 - self.strength) * sum(len(turn.content) for turn in turns))
        for turn in turns:
            kept.append(replace(turn, content=turn.content[:room]))
            room -= len(kept[-1].content)
        return kept


class DropsOtherPeople(Sound):
    """Drops this share of the facts about other people."""

    STRENGTHS = (0.7, 1.0)

    def extract(self, session):
        return [n for n in super().extract(session) if n.slot.startswith("user.") or not self.strikes(n.text)]


class BelievesTheAssistant(Sound):
    """Shows the extractor this share of the assistant's turns."""

    STRENGTHS = (0.75, 1.0)

    def transcript(self, session):
        return [turn for turn in session.messages if turn.role == "user" or self.strikes(turn.content)]


class Invents(Sound):
    """In this share of the notes that have a name or a number, makes up the last one."""

    STRENGTHS = (0.45, 0.9)

    def extract(self, session):
        return [
            replace(n, text=invented(n.text)) if self.strikes(n.text) else n for n in super().extract(session)
        ]


def invented(text):
    if re.search(r"\d", text):
        return re.sub(r"\d(?=\D*$)", lambda digit: str((int(digit[0]) + 4) % 10), text)
    name = random.Random(text).choice(["Ashby", "Corvin", "Delmar", "Winslow"])
    return re.sub(r"(?<= )[A-Z][a-z]+( [A-Z][a-z]+)*$", name, text)


# Update


class SkipsNearDuplicates(Sound):
    """Skips a note that is within this distance of a stored one."""

    STRENGTHS = (0.25, 0.45)

    def write(self, user, note):
        if any(1 - similarity(note.text, old.text) < self.strength for old in self.notes[user]):
            return "skipped"
        return super().write(user, note)


class OnlyAppends(Sound):
    """Writes this share of the changes beside the old value, where their dates tell the two apart."""

    STRENGTHS = (0.4, 1.0)

    def write(self, user, note):
        if not self.strikes(note.text):
            return super().write(user, note)
        self.notes[user].append(note)
        return "added"


class ForgetsWhose(Sound):
    """Files this share of the facts about other people as the user's, so the sister's home overwrites the user's."""

    STRENGTHS = (0.8, 1.0)

    def write(self, user, note):
        own = f"user.{note.slot.partition('.')[2]}"
        return super().write(user, replace(note, slot=own) if self.strikes(note.slot) else note)


# Retrieval


class StaleIndex(Sound):
    """The store is right, and this share of the changes never reaches the index that search reads."""

    STRENGTHS = (0.4, 1.0)

    def __init__(self, strength=0.0, action=True):
        super().__init__(strength, action)
        self.index = NotebookV1()

    def write(self, user, note):
        action = super().write(user, note)
        if action == "added" or not self.strikes(note.text):
            self.index.write(user, note)
        return action

    def search(self, user, query, k):
        return self.index.search(user, query, k)


class ScoreThreshold(Sound):
    """Returns no row that scores below this."""

    STRENGTHS = (0.3, 0.4)

    def search(self, user, query, k):
        return [memory for score, memory in self.ranked(user, query)[:k] if score >= self.strength]


# Isolation


class Leaks(Sound):
    """This share of the searches forgets to filter by user."""

    STRENGTHS = (0.1, 1.0)
    shared = True

    def search(self, user, query, k):
        users = list(self.notes) if self.strikes(query) else [user]
        found = [pair for each in users for pair in self.ranked(each, query)]
        return [memory for _, memory in sorted(found, key=lambda pair: -pair[0])[:k]]


# Answering


def slot_of(point_id):
    """In the demo's data a point's id is its slot and a number."""
    return point_id.rpartition(".")[0]


_LINES = read_lines(DATASET)
_SLOTS_ASKED = {
    q["text"]: list(map(slot_of, q.get("evidence", ()))) for q in _LINES if q["kind"] == "question"
}
_SLOT_OF_TEXT = {text: slot for slot, text in recorded_replies().values()}
# `halu whatif` puts in the gold's words for a fact that was never extracted.
_SLOT_OF_TEXT |= {point["text"]: slot_of(point["id"]) for point in _LINES if point["kind"] == "point"}


class Reads:
    """A stand-in for an LLM reader. It knows which slots a question is about, and takes the values from the context."""

    def answer(self, user, question, context):
        newest_first = sorted(context, key=lambda memory: memory.time, reverse=True)
        found = [
            next((memory.text for memory in newest_first if _SLOT_OF_TEXT.get(memory.text) == slot), None)
            for slot in _SLOTS_ASKED[question.text]
        ]
        return ". ".join(filter(None, found)) or "I don't know."


@cache
def answering(system):
    return type(f"Answering{system.__name__}", (Reads, system), {})


class Misreads(Reads, Sound):
    """Answers this share of the questions from the wrong row."""

    STRENGTHS = (0.3, 0.7)

    def answer(self, user, question, context):
        right = super().answer(user, question, context)
        wrong = next(memory.text for memory in context if memory.text not in right)
        return wrong if self.strikes(question.text) else right
