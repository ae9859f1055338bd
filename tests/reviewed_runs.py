"""Runs whose judge errs in known ways, and a reviewer who fills in sheets as a person would."""

import csv
import re
import tempfile
from functools import cache
from pathlib import Path

from compared_runs import Sound, topic
from support import write_lines

import halu
from halu.config import Config

TOPICS = ("town", "dog", "car", "bank", "instrument", "sport", "employer", "dentist", "barber", "gym")
USERS = 6
_FOLDER = tempfile.TemporaryDirectory(prefix="halu-reviewed-")


def is_right(case):
    """The best label or not, by the values. Each is a word of its own, such as Townbnew."""
    if case.task == "answer":
        return case.reference in case.response
    if case.task == "support":
        return any(case.memory in turn.content for turn in case.dialogue)
    fact = case.point if case.task == "coverage" else case.old[0] if case.task == "stale" else case.new
    return bool(holders(fact, case.memories)) != (case.task == "stale")


def holders(fact, memories):
    return [n for n, memory in enumerate(memories) if fact.split()[-1] in memory]


class Careful:
    def verdict(self, case):
        labels = halu.LABELS[case.task]
        label = labels[0] if is_right(case) else "omission" if "omission" in labels else labels[-1]
        fact = case.old[0] if case.task == "stale" else getattr(case, "point", getattr(case, "new", ""))
        sources = holders(fact, case.memories) if fact else []
        return halu.Verdict(label=label, confidence=0.95, sources=sources)

    def decide(self, cases):
        return ((n, self.verdict(case)) for n, case in enumerate(cases))


class Careless(Careful):
    """Overlooks an old town, dog or car, takes any bank for stale, and fails every answer on a gym."""

    def verdict(self, case):
        if case.task == "stale" and topic(case.new) in ("town", "dog", "car"):
            return halu.Verdict(label="clear", confidence=0.6)
        if case.task == "stale" and topic(case.new) == "bank":
            return halu.Verdict(label="stale", confidence=0.7, sources=[0])
        if case.task == "answer" and "gym" in case.question:
            return halu.Verdict(label="hallucination", confidence=0.55)
        return super().verdict(case)


class KeepsSome(Sound):
    """Keeps the old value of these topics beside the new."""

    kept = ("town", "dog", "car", "sport")

    def write(self, user, text):
        if topic(text) in self.kept:
            self.notes[user].append(text)
        else:
            super().write(user, text)

    def answer(self, user, question, context):
        return context[0].text


class KeepsMore(KeepsSome):
    kept = (*KeepsSome.kept, "employer", "dentist", "barber")


class Dates(KeepsSome):
    """With times, by which a reader can tell the new value."""

    def search(self, user, query, k):
        found = super().search(user, query, k)
        return [{"text": text, "time": f"2025-0{1 + ('new' in text)}-01"} for text in found]


class Flags(KeepsSome):
    """Flags the old values that it keeps."""

    kept = TOPICS[:-1]

    def search(self, user, query, k):
        return [{"text": text, "outdated": "old" in text} for text in super().search(user, query, k)]


@cache
def data():
    rows = [{"kind": "halu", "version": 1}]
    for letter in "abcdef"[:USERS]:
        rows.append({"kind": "user", "id": f"user-{letter}", "name": "Quillon"})
        for month, age in enumerate(("old", "new"), 1):
            rows.append({"kind": "session", "time": f"2025-0{month}-01"})
            for name in TOPICS:
                value = f"{name.title()}{letter}{age}"
                point = {"id": f"{name}-{age}", "text": f"Quillon's {name} is {value}."}
                old = {"supersedes": f"{name}-old"} if age == "new" else {}
                rows += [
                    {"kind": "message", "content": point["text"]},
                    {"kind": "point", **point, **old},
                ]
        for name in TOPICS:
            answer = {"answer": f"{name.title()}{letter}new", "evidence": [f"{name}-new"]}
            rows.append({"kind": "question", "text": f"What is Quillon's {name}?", **answer})
    return write_lines(Path(_FOLDER.name) / "topics.jsonl", rows)


@cache
def run_of(system=KeepsSome, judge=Careless, name="", **settings):
    out = Path(_FOLDER.name) / f"{system.__name__}-{judge.__name__}{name}"
    return halu.run(data(), system, out=out, config=Config(), judge=judge, **settings)


def read(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def write(path, rows, encoding="utf-8", **dialect):
    with Path(path).open("w", encoding=encoding, newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), **dialect)
        writer.writeheader()
        writer.writerows(rows)
    return path


def true_label(row):
    """From what the sheet shows its reader, and nothing else."""
    lines = dict(line.split(": ", 1) for line in row["claim"].splitlines())
    fact = next(
        lines[name]
        for name in ("reference", "fact", "old fact" if row["task"] == "stale" else "new fact")
        if name in lines
    )
    shown = row["evidence"].splitlines()[: 1 if row["task"] == "answer" else None]
    found = bool(re.search(fact.split()[-1].rstrip("."), " ".join(shown)))
    labels = row["choices"].split(" / ")
    return (
        labels[0] if found != (row["task"] == "stale") else "omission" if "omission" in labels else labels[-1]
    )


def fill(path, chosen=lambda number, row: True):
    rows = read(path)
    for number, row in enumerate(rows):
        if not row["label"] and chosen(number, row):
            row["label"] = true_label(row)
    return write(path, rows)


def filled(run, out="sheet.csv", **settings):
    halu.review(run, out, **settings)
    return fill(out)
