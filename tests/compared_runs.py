"""Small runs whose faults are known item by item, for the tests of comparing and of the pages."""

import tempfile
from collections import defaultdict
from functools import cache
from pathlib import Path

from support import write_lines

import halu
from halu.config import Config

USERS = [f"{n}a5e7c3d-0000-4000-8000-00000000000{n}" for n in range(1, 6)]
FIRST = {
    "town": "Zanzibar",
    "dog": "Biscuit",
    "car": "Skoda",
    "bank": "Monzo",
    "instrument": "oboe",
    "sport": "fencing",
    "employer": "Initech",
    "dentist": "Okafor",
}
LATER = {
    "town": "Yokohama",
    "dog": "Waffles",
    "car": "Volvo",
    "bank": "Revolut",
    "instrument": "cello",
    "sport": "rowing",
}
PRIVATE = "|".join(["Quillon", *FIRST.values(), *LATER.values()])
_FOLDER = tempfile.TemporaryDirectory(prefix="halu-compared-")


class Sound:
    """One undated note for each topic."""

    def __init__(self):
        self.notes = defaultdict(list)

    def extract(self, session):
        return [message.content for message in session.messages]

    def add(self, user, session):
        made = self.extract(session)
        for text in made:
            self.write(user, text)
        return made

    def write(self, user, text):
        self.notes[user] = [note for note in self.notes[user] if topic(note) != topic(text)] + [text]

    def search(self, user, query, k):
        return [note for note in self.notes[user] if topic(note) in query]

    def memories(self, user):
        return self.notes[user]


class Appends(Sound):
    def write(self, user, text):
        self.notes[user].append(text)


class MissesTheDentist(Sound):
    def extract(self, session):
        return [text for text in super().extract(session) if topic(text) != "dentist"]


class CannotFindTwo(Sound):
    def search(self, user, query, k):
        return [note for note in super().search(user, query, k) if topic(note) not in ("dentist", "employer")]


class AppendsAndMisses(Appends, MissesTheDentist):
    pass


class ReadsTheFirst(Appends):
    def answer(self, user, question, context):
        return context[0].text


class ReadsTheLast(Appends):
    def answer(self, user, question, context):
        return context[-1].text


def topic(note):
    return note.split()[1]


def questions_on(*topics):
    return {f"{user}/question/2.{list(FIRST).index(name) + 1}" for user in USERS for name in topics}


@cache
def data():
    rows = [{"kind": "halu", "version": 1}]
    for user in USERS:
        rows.append({"kind": "user", "id": user, "name": "Quillon"})
        for month, facts in enumerate((FIRST, LATER), 1):
            rows.append({"kind": "session", "time": f"2025-0{month}-01"})
            for name, value in facts.items():
                point = {"id": f"{name}-{month}", "text": f"Quillon's {name} is {value}."}
                old = {"supersedes": f"{name}-1"} if facts is LATER else {}
                rows += [
                    {"kind": "message", "content": f"My {name} is {value}."},
                    {"kind": "point", **point, **old},
                ]
        rows += [
            {
                "kind": "question",
                "text": f"What is Quillon's {name}?",
                "answer": value,
                "type": "changed & kept" if name in LATER else "plain",
                "evidence": [f"{name}-{1 + (name in LATER)}"],
            }
            for name, value in (FIRST | LATER).items()
        ]
    return write_lines(Path(_FOLDER.name) / "topics.jsonl", rows)


@cache
def run_of(system):
    """Its folder has the system's name."""
    return halu.run(
        data(), system, out=Path(_FOLDER.name) / system.__name__, config=Config(), judge="lexical"
    )
