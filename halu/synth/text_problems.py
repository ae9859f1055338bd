"""Makes up and solves the chat's problems with text. Each function gives the slots of the scene of its name."""

import json
import re
from collections import Counter
from itertools import pairwise
from string import ascii_uppercase

from halu.synth.grammar import listed
from halu.synth.number_problems import Task
from halu.synth.seeded_random import SeededRandom
from halu.synth.words import Words, bullets, clock, numbered, table


def proofreading(rng: SeededRandom, words: Words) -> dict[str, str]:
    text = words.one("passage", place=words.one("town"))
    counts = Counter(re.findall(r"\w+", text))
    fit = [word for word, count in counts.items() if count == 1 and len(word) > 6 and word.islower()]
    wrong = rng.sample((word for word in fit if word[3] != word[4]), rng.between(3, 5))
    typos = {word: word[:3] + word[4] + word[3] + word[5:] for word in fit if word in wrong}
    return {
        "draft": re.sub(r"\w+", lambda word: typos.get(word[0], word[0]), text),
        "fixes": bullets(f'"{typo}" should be "{word}"' for word, typo in typos.items()),
        "clean": text,
        "length": str(len(text.split())),
    }


def reviews(rng: SeededRandom, words: Words) -> dict[str, str]:
    others = [rng.pick(("positive", "negative", "mixed")) for _ in range(rng.between(3, 6))]
    moods = rng.shuffled(["positive", "negative", *others])
    texts = [words.one(f"{mood}_review", item=words.one("product")) for mood in moods]
    return {
        "reviews": numbered(texts),
        "labels": numbered(moods),
        "tally": listed([f"{count} {mood}" for mood, count in Counter(moods).most_common()]),
        "worst": str(moods.index("negative") + 1),
    }


def minutes(rng: SeededRandom, words: Words) -> dict[str, str]:
    count = rng.between(4, 6)
    columns = (
        words.several("character", count),
        words.several("job", count),
        words.several("deadline", count),
    )
    actions = list(zip(*columns, strict=True))
    notes = (words.one("minute", who=who, what=what, when=when) for who, what, when in actions)
    return {
        "notes": " ".join(f"{words.one('aside')} {note}" for note in notes),
        "actions": table(("Who", "What", "When"), actions),
        **dict(zip(("who", "what", "when"), rng.pick(actions), strict=True)),
    }


def race(rng: SeededRandom, words: Words) -> dict[str, str]:
    order = words.several("character", rng.between(5, 7))
    clues = (words.one("clue", ahead=ahead, behind=behind) for ahead, behind in rng.shuffled(pairwise(order)))
    return {"clues": " ".join(clues), "order": numbered(order), "first": order[0], "last": order[-1]}


def cipher(rng: SeededRandom, words: Words) -> dict[str, str]:
    shift = rng.between(2, 24)
    key = str.maketrans(ascii_uppercase, ascii_uppercase[shift:] + ascii_uppercase[:shift])
    message, reply = words.several("secret", 2)
    return {
        "shift": str(shift),
        "letter": ascii_uppercase[shift],
        "coded": message.upper().translate(key),
        "message": message,
        "reply": reply,
        "coded_reply": reply.upper().translate(key),
    }


def records(rng: SeededRandom, words: Words) -> dict[str, str]:
    rows = [
        (item, words.one("town"), rng.between(0, 90)) for item in words.several("product", rng.between(5, 9))
    ]
    objects = (json.dumps({"item": item, "depot": depot, "stock": stock}) for item, depot, stock in rows)
    limit = sorted(stock for _, _, stock in rows)[2] + 1
    return {
        "csv": "\n".join(["item,depot,stock", *(",".join(map(str, row)) for row in rows)]),
        "json": "[\n  " + ",\n  ".join(objects) + "\n]",
        "limit": str(limit),
        "scarce": listed([f"{item} ({stock})" for item, _, stock in rows if stock < limit]),
    }


def log(rng: SeededRandom, words: Words) -> dict[str, str]:
    culprit, *others = words.several("service", 4)
    fault, failures = words.one("fault"), rng.between(3, 5)
    events = [f"ERROR {culprit}: {fault}"] * failures
    events += [f"INFO {rng.pick(others)}: {words.one('routine')}" for _ in range(rng.between(6, 12))]
    start = rng.between(0, 1300)
    lines = [f"{clock(start + n)}:{rng.between(0, 59):02} {e}" for n, e in enumerate(rng.shuffled(events))]
    return {
        "log": "\n".join(lines),
        "culprit": culprit,
        "fault": fault,
        "failures": str(failures),
        "since": next(line[:8] for line in lines if "ERROR" in line),
    }


def bibliography(rng: SeededRandom, words: Words) -> dict[str, str]:
    count = rng.between(6, 10)
    years = rng.sample(range(1921, 2015), count)
    books = list(zip(words.several("surname", count), words.several("title", count), years, strict=True))
    author, title, year = min(books, key=lambda book: book[2])
    return {
        "jumble": "\n".join(f"{title} by {author}, {year}" for author, title, year in books),
        "sorted": "\n".join(f"{author} ({year}). {title}." for author, title, year in sorted(books)),
        "oldest": f"{title} by {author}, from {year}",
    }


def quiz(rng: SeededRandom, words: Words) -> dict[str, str]:
    pairs = [entry.split(" = ") for entry in words.several("trivia", rng.between(4, 6))]
    return {"questions": numbered(q for q, _ in pairs), "answers": numbered(answer for _, answer in pairs)}


TASKS: dict[str, Task] = {
    task.__name__: task
    for task in (proofreading, reviews, minutes, race, cipher, records, log, bibliography, quiz)
}
