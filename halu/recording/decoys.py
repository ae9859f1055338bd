"""Probes for a value that was never said. A system that returns one is echoing, and would pass every real probe.

A system that only echoes its query would pass every probe. So halu also sends *decoys*, which have a probe's own
words with a value that was never said. If such a value ever comes back, the `update.*` metrics are not measured.
"""

import random
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from halu.memory_points.history import History, Point
from halu.records.memory import Memory
from halu.text.words import STOP_WORDS

PLANNED = 4  # updates of each user that get decoys, whatever the system does
MOST_SUSPECTED = 15  # and further ones, whose own probe came back in the gold's very words

_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]{1,2}|[^\W_]+")
_SYLLABLES = ("zor", "quen", "vex", "thra", "plim", "dwu", "yath", "osk")
_BORROWED = 3  # words, which is too many to stand together by chance
_TURNS_TO_BORROW_FROM = 40
_MOSTLY = 0.75


class Decoy(NamedTuple):
    query: str
    value: tuple[str, ...]  # its words, in lower case

    def is_echoed_in(self, memories: Iterable[Memory]) -> bool:
        """By a memory that has its value, or that has the value's words and little but the query's."""
        for memory in memories:
            text = memory.text.casefold()
            if all(word in text for word in self.value):
                own = _words(text)
                from_query = sum(map(set(_words(self.query)).__contains__, own))
                if " ".join(self.value) in text or from_query >= _MOSTLY * len(own):
                    return True
        return False


def planned_updates(history: History) -> set[str]:
    """Spread over the history."""
    ids = [point.id for session in history.sessions for point in session.scored_points if point.is_update]
    return {ids[n * (len(ids) - 1) // (PLANNED - 1)] for n in range(PLANNED)} if ids else set()


def decoys_for(update: Point, history: History, session: int) -> list[Decoy]:
    """Its probe with a new word for the value, and with known ones, for a system that drops what it doesn't know."""
    dice = random.Random(f"{history.id} {update.id}")
    old = " ".join(history.points[name].text for name in update.supersedes + update.refines)
    start, end = _value_span(update, old)
    said = [m.content for each in history.sessions[: session + 1] for m in each.messages if m.role == "user"]
    invented = ("".join(dice.sample(_SYLLABLES, 4)),)
    values = (invented, _borrowed(said[-_TURNS_TO_BORROW_FROM:], f"{update.text} {old}", dice))
    return [
        Decoy(f"{update.text[:start]}{' '.join(value).title()}{update.text[end:]}", value)
        for value in values
        if value
    ]


def repeats_the_query(memory: Memory, query: str) -> bool:
    wanted = set(_words(query))
    return len(wanted.intersection(_words(memory.text))) >= 0.9 * len(wanted)


def _value_span(update: Point, old: str) -> tuple[int, int]:
    """Where the gold doesn't give the value, it is taken to be the last word that the old fact lacks."""
    if update.value and (found := re.search(re.escape(update.value), update.text, re.IGNORECASE)):
        return found.span()
    known = set(_words(old))
    new = [word.span() for word in _WORD.finditer(update.text) if word[0].casefold() not in known]
    return new[-1] if new else (len(update.text.rstrip(".")),) * 2


def _borrowed(turns: Sequence[str], avoided: str, dice: random.Random) -> tuple[str, ...]:
    """The user's own words, of no one turn, and if possible with no bearing on the fact."""
    by_turn = [set(_words(turn)) for turn in turns]
    pool = sorted(word for word in set().union(*by_turn) - STOP_WORDS if word.isalpha() and len(word) > 1)
    dice.shuffle(pool)
    pool.sort(key=set(_words(avoided)).__contains__)
    choices = (tuple(pool[n : n + _BORROWED]) for n in range(len(pool) - _BORROWED + 1))
    return next((words for words in choices if not any(turn.issuperset(words) for turn in by_turn)), ())


def _words(text: str) -> list[str]:
    return _WORD.findall(text.casefold())
