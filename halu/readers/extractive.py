"""A reader that needs no model: it quotes the sentence of the context that best fits the question."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from time import perf_counter
from typing import Any

from halu.readers.contract import Reader, ReaderReply, ReaderRequest
from halu.records.manifest import EXTRACTIVE_READER
from halu.text.english.abstention import NO_ANSWER
from halu.text.english.dates import Period, find_dates
from halu.text.english.person import RELATIONS
from halu.text.english.vocabulary import meaning
from halu.text.stamps import split_stamp, without_dates
from halu.text.words import STOP_WORDS, is_unspaced, keywords, sentences, words

_ENOUGH = 0.4  # the share of the question, by weight, that a sentence must cover
_AS_GOOD = 0.7  # among sentences this close to the best, the latest wins
_STRAY_PIECE = 0.2  # the weight of characters that no sentence has: most ask, or straddle two words
_OTHER_PERSON = 0.3  # what is left of the fit of a sentence about someone else


def _meanings(text: str) -> frozenset[str]:
    if is_unspaced(text):
        return frozenset(keywords(text))
    return frozenset(meaning(word) for word in words(text) if word not in STOP_WORDS)


_ASKING = _meanings("""
    user current currently now still days moment nowadays kind type sort many much often long tell remind
    right correct true heard think back things stand
""")
_RELATIONS = _meanings(" ".join(RELATIONS))
_ABOUT_THE_PAST = re.compile(
    r"\b(before|previous(ly)?|used to|former(ly)?|originally|at first)\b", re.IGNORECASE
)
_CHECKS = re.compile(r"^(is|are|was|were|do|does|did|has|have|am)\b|\b(right|correct|so)\?$", re.IGNORECASE)
_CATEGORY = re.compile(r"\b(?:which|what) (\w+) (?:do|does|did|is|was|has|should)\b", re.IGNORECASE)
_PRONOUN = re.compile(r"\b(he|she|his|her)\b", re.IGNORECASE)
_FUTURE = re.compile(r"\b(will|going to)\b|['’]ll\b")


@dataclass(frozen=True)
class _Sentence:
    text: str
    meanings: frozenset[str]
    people: frozenset[str]  # the relatives and friends that it is about
    said: date | None
    rank: int


class ExtractiveReader(Reader):
    """It cannot reason, so its QA figures are a floor. They compare memories fairly, not readers."""

    name = EXTRACTIVE_READER
    in_processes = True

    def describe(self) -> dict[str, Any]:
        return {"version": 1}

    def read(self, requests: Sequence[ReaderRequest]) -> Iterator[tuple[int, ReaderReply]]:
        for position, request in enumerate(requests):
            start = perf_counter()
            text = _Question(request).best_sentence() or NO_ANSWER
            yield position, ReaderReply(text=text, seconds=perf_counter() - start)


class _Question:
    def __init__(self, request: ReaderRequest) -> None:
        self.request = request
        plain = without_dates(request.question)
        asked = _meanings(plain) - _meanings(request.user_name or "") - _ASKING
        # A relative and the name after it say whom the question is about, and not what it asks.
        named = re.findall(rf"\b(?:{'|'.join(RELATIONS)}) ([A-Z]\w+)", plain)
        self.people = (asked & _RELATIONS) | _meanings(" ".join(named))
        self.topic = asked - self.people or asked
        self.day: Period | None = next((day for day in find_dates(request.question) if day.has_year), None)
        self.then = self.day.last if self.day else request.time.date() if request.time else None
        self.wants_past = bool(_ABOUT_THE_PAST.search(request.question))
        self.checks = bool(_CHECKS.search(request.question.strip()))
        # A right sentence may well lack the false part of a claim to be checked, or the "car" of "which car".
        self.optional = self.topic if self.checks else _meanings(" ".join(_CATEGORY.findall(plain)))

    def best_sentence(self) -> str | None:
        candidates = [sentence for sentence in self._sentences() if self._adds_something(sentence)]
        if not self.topic or not candidates:
            return None
        # A word that few sentences have says most about which one is meant. One that none has counts for
        # more, so that asking for a "middle name" is not answered with a name.
        having = Counter(term for each in candidates for term in each.meanings & self.topic)
        weight = {term: 1 + math.log(len(candidates) / (having[term] or 1)) / 4 for term in self.topic}
        weight |= {
            term: _STRAY_PIECE if is_unspaced(term) else 0.5 if term in self.optional else 1.7 * weight[term]
            for term in self.topic
            if not having[term]
        }
        whole = math.fsum(weight.values())
        fits = [
            (math.fsum(weight[term] for term in each.meanings & self.topic) / whole * self._suits(each), each)
            for each in candidates
        ]
        best = max(fit for fit, _ in fits)
        if best < _ENOUGH:
            return None
        close = [
            (self._recency(each), fit, -each.rank, each.text) for fit, each in fits if fit >= best * _AS_GOOD
        ]
        return max(close)[-1]

    def _sentences(self) -> Iterator[_Sentence]:
        for rank, memory in enumerate(self.request.context):
            if memory.outdated and not (self.wants_past or self.day):
                continue
            people: frozenset[str] = frozenset()
            for text in sentences(split_stamp(memory.text)[1]):
                meanings = _meanings(text)
                own = meanings & (_RELATIONS | self.people)
                people = own or (people if _PRONOUN.search(text) else own)
                if not text.endswith(("?", "？")):
                    yield _Sentence(
                        text, meanings, people, memory.shown_time and memory.shown_time.date(), rank
                    )

    def _adds_something(self, sentence: _Sentence) -> bool:
        """It says more than the question does, and is not about a time still to come."""
        dates = find_dates(sentence.text) if _FUTURE.search(sentence.text) else []
        if self.then and any(day.has_year and day.first > self.then for day in dates):
            return False
        return self.checks or bool(sentence.meanings - self.topic - self.people)

    def _suits(self, sentence: _Sentence) -> float:
        same_people = not self.people.isdisjoint(sentence.people) if self.people else not sentence.people
        same_day = self.day and any(not day.gap(self.day) for day in find_dates(sentence.text))
        return (1 if same_people else _OTHER_PERSON if self.people else 0.65) * (2 if same_day else 1)

    def _recency(self, sentence: _Sentence) -> tuple[int, int]:
        """The latest by the day asked about; after it, the earliest. Whole days, so that a session's turns tie."""
        if not sentence.said:
            return -1, 0
        day = sentence.said.toordinal()
        too_late = self.day is not None and sentence.said > self.day.last
        return (0, -day) if too_late else (1, -day if self.wants_past else day)
