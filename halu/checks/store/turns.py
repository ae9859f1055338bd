"""Finds the turns of the logs that bear on a row, in time that does not grow with the logs."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from functools import cached_property
from typing import NamedTuple

from halu.checks.store.findings import LoggedTurn
from halu.checks.store.nearness import Embed
from halu.memory_points.history import History
from halu.text.english.vocabulary import meaning
from halu.text.keyword_index import KeywordIndex
from halu.text.words import keywords, sentences

SLACK = timedelta(days=1)  # between a turn and its row, since either may have only a day, or another zone
_LONGEST_SENTENCE = 400
_COMMON = 500  # a word that more sentences have than this tells nothing, and is slow to rank by
_BY_WORDS = 10
_BY_TIME = 80
_SAME_DAY = 0.15  # the lead that this gives a sentence: most rows are written straight after their chat


class Sentence(NamedTuple):
    text: str
    turn: LoggedTurn
    place: int  # of the turn, among the user's


def turns_of(history: History) -> list[LoggedTurn]:
    return [
        LoggedTurn(history.id, n, each.id, each.role, each.content, each.speaker, each.time or session.time)
        for n, session in enumerate(history.sessions)
        for each in session.messages
    ]


def sentences_of(turns: Sequence[LoggedTurn], *roles: str) -> list[Sentence]:
    return [
        Sentence(text[start : start + _LONGEST_SENTENCE], turn, place)
        for place, turn in enumerate(turns)
        if turn.role in roles
        for text in sentences(turn.content)
        for start in range(0, len(text), _LONGEST_SENTENCE)
    ]


def words_of(text: str) -> set[str]:
    return set(keywords(text)) - {"user"}


class SentenceIndex:
    def __init__(self, found: Iterable[Sentence]) -> None:
        self._sentences = list(found)
        self._index = KeywordIndex(each.text for each in self._sentences)
        self._counts = Counter(word for each in self._sentences for word in words_of(each.text))

    def has(self, word: str) -> bool:
        return word in self._counts

    def has_meaning(self, word: str) -> bool:
        return meaning(word) in self._meanings

    @cached_property
    def _meanings(self) -> set[str]:
        return set(map(meaning, self._counts))

    def by_words(self, text: str, most: int = _BY_WORDS) -> list[Sentence]:
        """The best first. It adds up each word's rank, since a query would stem the stems again."""
        ranks = Counter[int]()
        for word in sorted(words_of(text)):
            if 0 < self._counts[word] <= _COMMON:
                ranks.update({position: -rank for position, rank in self._index.ranks(word)})
        return [self._sentences[position] for position, _ in ranks.most_common(most)]

    def by_meaning(
        self, text: str, time: datetime | None, embed: Embed, most: int = _BY_WORDS, recent: int = _BY_TIME
    ) -> list[tuple[Sentence, float]]:
        """The `most` that share words with it, and the `recent` last ones before its time. The nearest first."""
        end = bisect_right(self._times, (time + SLACK).timestamp()) if time else len(self._times)
        found = list(dict.fromkeys([*self.by_words(text, most), *self._in_time[max(0, end - recent) : end]]))
        vectors = embed([text.replace("User", "").strip(), *(each.text for each in found)])
        wanted = words_of(text)
        scores = {
            each: round(float(nearness), 4) + len(wanted & words_of(each.text)) / (2 * len(wanted) or 1)
            for each, nearness in zip(found, vectors[1:] @ vectors[0], strict=True)
        }
        same_day = {each for each in found if time and each.turn.time and abs(time - each.turn.time) <= SLACK}
        return sorted(scores.items(), key=lambda pair: -pair[1] - _SAME_DAY * (pair[0] in same_day))

    @cached_property
    def _in_time(self) -> list[Sentence]:
        return sorted(self._sentences, key=_seconds)

    @cached_property
    def _times(self) -> list[float]:
        return list(map(_seconds, self._in_time))


def _seconds(sentence: Sentence) -> float:
    return sentence.turn.time.timestamp() if sentence.turn.time else 0.0
