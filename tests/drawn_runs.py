"""Runs for the tests of charts and pages, each recorded once."""

import json
import tempfile
from collections import defaultdict
from functools import cache
from pathlib import Path

from support import EXAMPLE, Notes

import halu
from halu.config import Config

MARKUP = '</script><script>window.ran = 1</script><img src=x onerror="window.ran = 1"><!-- \u2028 $x^$'
TYPES = [
    r"$5 or $\frac{6",
    "Вопросы о том, что изменилось за последние несколько лет",
    "时间推理与多跳问题" * 5,
    "W" * 90,
    "<b>bold</b> & co",
    *(f"A long name for a type of question, number {n}" for n in range(7)),
]
_FOLDER = tempfile.TemporaryDirectory(prefix="halu-drawn-")


class Listed(Notes):
    """Keeps everything, and shows its store."""

    def memories(self, user):
        return self.notes[user]


class Forgetful(Listed):
    """Each session's notes push out all the earlier ones."""

    def add(self, user, session):
        self.notes[user] = []
        return super().add(user, session)


class Flagging(Listed):
    """Flags every earlier note as outdated."""

    def add(self, user, session):
        made = self.made_from(session)
        old = [note | {"outdated": True} for note in self.notes[user]]
        self.notes[user] = old + [{"text": text} for text in made]
        return made


class Opaque:
    """Shows neither what it extracts nor its store."""

    def __init__(self):
        self.notes = defaultdict(list)

    def add(self, user, session):
        self.notes[user] += [message.content for message in session.messages if message.role == "user"]

    def search(self, user, query, k):
        return self.notes[user][:1]


@cache
def recorded(system=Listed, dataset=EXAMPLE, **settings):
    out = Path(tempfile.mkdtemp(dir=_FOLDER.name)) / "run"
    return halu.run(dataset, system, out=out, config=Config(), **{"judge": "lexical", **settings})


@cache
def awkward_data():
    """Twelve types of question with awkward names, and markup wherever a data set can hold text."""
    rows = [{"kind": "halu", "version": 1}, {"kind": "user", "id": "o'neil <i>", "name": "Quillon"}]
    for number, town in enumerate(["Zanzibar", "Yokohama", "Xanthi"]):
        old = {"supersedes": f"home-{number - 1}"} if number else {}
        rows += [
            {"kind": "session", "time": f"2025-0{number + 1}-01"},
            {"kind": "message", "content": f"I live in {town}. My motto is {MARKUP}"},
            {"kind": "point", "id": f"home-{number}", "text": f"Quillon lives in {town}.", **old},
            {"kind": "point", "id": f"pet-{number}", "text": f"Quillon has {number + 2} axolotls {MARKUP}"},
        ]
        rows += [
            {
                "kind": "question",
                "text": f"How many axolotls? {MARKUP}",
                "answer": "Seventeen",
                "type": type,
                "evidence": [f"pet-{number}"],
            }
            for type in TYPES
        ]
    path = Path(_FOLDER.name) / "awkward.jsonl"
    path.write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
    return path
