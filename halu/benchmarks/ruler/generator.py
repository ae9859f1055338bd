"""Makes RULER's problems at a chosen length, from a seed and with no model."""

import math
import re
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import count, cycle, islice, repeat
from string import ascii_lowercase, ascii_uppercase

from halu.benchmarks.ruler import wording
from halu.benchmarks.ruler.sample import Sample
from halu.benchmarks.ruler.tasks import NEEDLES, Kind, Needles, tasks_named
from halu.errors import InputError
from halu.memory_points.history import History
from halu.synth.seeded_random import SeededRandom
from halu.text.tokens import CHARACTERS_PER_TOKEN

PROBLEMS_A_TASK = 10
_UNITS = {"": 1, "k": 1 << 10, "m": 1 << 20}
_SHORTEST, _LONGEST = _UNITS["k"], 4 * _UNITS["m"]
_HOPS = 4
_COMMON_WORDS = 10
_FREQUENT_WORDS = 3
_DOTS = "..."

Problem = tuple[str, str, list[str]]  # text, question and outputs


def generate(recipe: str, users: int | None, seed: int) -> Iterator[History]:
    """The tasks take turns. A problem depends only on its task, length, seed and number."""
    length, _, names = recipe.partition(":")
    tokens, tasks = _tokens(length), tasks_named(names)
    places = enumerate(cycle(tasks), 1)
    return (
        _sample(task, tokens, SeededRandom("ruler", task, tokens, seed, number)).history(
            f"{task}-{tokens}-{seed}-{number}"
        )
        for number, task in islice(places, users or PROBLEMS_A_TASK * len(tasks))
    )


def _tokens(length: str) -> int:
    match = re.fullmatch(r"([0-9]{1,9})([km]?)", length.strip().lower())
    if not match or not _SHORTEST <= (tokens := int(match[1]) * _UNITS[match[2]]) <= _LONGEST:
        raise InputError(
            f"RULER takes a length in tokens from 1k to 4m, as in ruler:32k, and not {length!r}."
        )
    return tokens


def _sample(task: str, tokens: int, rng: SeededRandom) -> Sample:
    room = tokens * CHARACTERS_PER_TOKEN
    if task in NEEDLES:
        return Sample(task, *_needles(NEEDLES[task], room, rng))
    make = {"vt": _variables, "cwe": _common_words, "fwe": _frequent_words}[task]
    return Sample(task, *make(room, rng))


def _needles(task: Needles, room: int, rng: SeededRandom) -> Problem:
    noun = "number" if task.value == "number" else "code"

    def needle(key: str, value: str) -> str:
        return f"They say that a secret {noun} for {key} is {value}." + (
            " " if task.haystack == "prose" else "\n"
        )

    keys = _distinct(task.keys, lambda: _drawn(task.key, rng))
    values = _distinct(task.keys * task.values, lambda: _drawn(task.value, rng))
    pairs = list(zip(keys * task.values, values, strict=True))
    others = ((_drawn(task.key, rng), _drawn(task.value, rng)) for _ in count())
    haystacks: dict[str, Iterable[str]] = {
        "noise": repeat(wording.NOISE),
        "prose": (wording.prose(rng) for _ in count()),
        "needles": (needle(key, value) for key, value in others if key not in keys and value not in values),
    }
    text = _hidden([needle(*pair) for pair in rng.shuffled(pairs)], haystacks[task.haystack], room, rng)
    asked = keys[: task.asked]
    outputs = [value for key, value in pairs if key in asked]
    listed = " and ".join(filter(None, (", ".join(asked[:-1]), asked[-1])))
    what = f"are all the secret {noun}s" if len(outputs) > 1 else f"is the secret {noun}"
    return text, f"What {what} for {listed}?", outputs


def _variables(room: int, rng: SeededRandom) -> Problem:
    """Only the first link shares a word with the question, so one search cannot find the rest."""
    names = _distinct(_HOPS + 1, lambda: _letters(ascii_uppercase, 5, rng))
    number = str(rng.between(10_000, 99_999))
    chain = [f"LET {name} = {source}\n" for name, source in zip(names, [number, *names], strict=False)]
    question = f"Which variables receive {number}, directly or through other variables? Name them all."
    return _hidden(chain, repeat(wording.NOISE), room, rng), question, names


def _common_words(room: int, rng: SeededRandom) -> Problem:
    often, seldom = (30, 3) if room >= 4096 * CHARACTERS_PER_TOKEN else (6, 1)
    entries = used = 0
    while (used := used + len(f"{entries + 1}) wording ")) <= room:
        entries += 1
    words = _distinct(
        _COMMON_WORDS + (entries - _COMMON_WORDS * often) // seldom, lambda: wording.made_up_word(rng)
    )
    common, rare = words[:_COMMON_WORDS], words[_COMMON_WORDS:]
    listed = rng.shuffled(common * often + rare * seldom)
    text = "".join(f"{number}) {word}\n" for number, word in enumerate(listed, 1))
    return text, f"Which {_COMMON_WORDS} words occur most often in the numbered list?", common


def _frequent_words(room: int, rng: SeededRandom) -> Problem:
    """The word of rank r has a share of 1/r². The first rank is taken by dots, which do not count."""
    shares = [1 / rank**2 for rank in range(1, room // (50 * CHARACTERS_PER_TOKEN) + 1)]
    words = [_DOTS, *_distinct(len(shares) - 1, lambda: _letters(ascii_lowercase, 6, rng))]
    scale = room / math.fsum(share * (len(word) + 1) for word, share in zip(words, shares, strict=True))
    said = (word for word, share in zip(words, shares, strict=True) for _ in range(int(scale * share)))
    question = f"Leaving out the dots, which {_FREQUENT_WORDS} words occur most often in the coded text?"
    return " ".join(rng.shuffled(said)), question, words[1 : _FREQUENT_WORDS + 1]


def _hidden(needles: Sequence[str], haystack: Iterable[str], room: int, rng: SeededRandom) -> str:
    """As much of the haystack as there is room for, with the needles at random depths and in their order."""
    room -= sum(map(len, needles))
    parts = []
    for part in haystack:
        if (room := room - len(part)) < 0:
            break
        parts.append(part)
    depths = sorted(rng.sample(range(len(parts) + 1), len(needles)))
    for depth, needle in reversed(list(zip(depths, needles, strict=True))):
        parts.insert(depth, needle)
    return "".join(parts)


def _drawn(kind: Kind, rng: SeededRandom) -> str:
    if kind == "uuid":
        return str(uuid.UUID(bytes=bytes(rng.between(0, 255) for _ in range(16)), version=4))
    return str(rng.between(1_000_000, 9_999_999)) if kind == "number" else wording.key(rng)


def _letters(alphabet: str, size: int, rng: SeededRandom) -> str:
    return "".join(rng.pick(alphabet) for _ in range(size))


def _distinct(size: int, draw: Callable[[], str]) -> list[str]:
    drawn: dict[str, None] = {}
    while len(drawn) < size:
        drawn[draw()] = None
    return list(drawn)
