"""Scores a history's turns for a query, as `hybrid` does.

A turn's score is the weighted sum of the signals below. Its *credit* in a ranking is 10 / (10 + the number of
turns ranked higher), and its *match* is the mean of its two credits. The weights were fitted, by a softmax
regression over each question's turns, on LoCoMo's first five conversations and on about half of LongMemEval's
questions. So its figures on those benchmarks include data that it was fitted on.
"""

import re
from collections.abc import Sequence
from datetime import date, datetime

import numpy as np
from numpy.typing import NDArray

from halu.adapters.contract import Message, Session
from halu.adapters.designs.entities import EntityIndex
from halu.adapters.designs.retrieval import Embedder, MeaningIndex, Ranking, passages
from halu.adapters.designs.transcript import spoken
from halu.records.memory import Memory
from halu.text.english.dates import Period, anchor_dates, find_dates
from halu.text.keyword_index import KeywordIndex

Scores = NDArray[np.float64]

# Log-odds that a turn is evidence, rounded from a fit on half of LoCoMo (Maharana et al.) and half of
# LongMemEval (Wu et al.).
_WORDS, _MEANING, _ENTITIES = 3.0, 2.0, 1.3
_AFTER_A_MATCH, _BEFORE_A_MATCH, _IN_ITS_SESSION = 2.4, 0.5, 3.7
_BY_THE_ASSISTANT, _BY_THE_PERSON_NAMED, _ON_THE_DATE_NAMED = -2.0, 2.4, 4.3

_HALVING_RANK, _HALVING_DAYS = 10, 3
_SHORT, _LONG = 100, 400  # characters. A shorter turn says little, and a longer one crowds out others.
_PASSAGE, _LONGEST_PASSAGE, _PASSAGES = 160, 400, 8


class TurnIndex:
    def __init__(self, embed: Embedder) -> None:
        self.turns: list[Memory] = []
        self.sessions: list[int] = []  # for each turn, the position of its session's first
        self._messages: list[Message] = []
        self._meaning, self._words, self._entities = MeaningIndex(embed), KeywordIndex(), EntityIndex()

    def add(self, session: Session) -> list[Memory]:
        messages = [message for message in session.messages if message.content.strip() or message.images]
        self._meaning.extend([_worth_embedding(message) for message in messages])
        for message in messages:
            self._words.add(message.content)
            self._entities.add(message.content)
        made = [
            Memory(
                text=spoken(m), id=m.id, time=m.time or session.time, sources=(m.id,), images=tuple(m.images)
            )
            for m in messages
        ]
        self.sessions += [len(self.turns)] * len(made)
        self.turns += made
        self._messages += messages
        return made

    def scores(self, query: str, rewrites: Sequence[str], now: datetime | None) -> Scores:
        speakers = {message.speaker for message in self._messages if message.speaker}
        named = {speaker for speaker in speakers if _name(speaker).search(query)}
        # A name says whose turns are meant. As a word, it would find those in which the other one says it.
        plain = [_without(named, each) for each in (query, *rewrites)]
        size = len(self.turns)
        words = self._credit([self._words.search(each, size) for each in plain])
        meaning = self._credit([self._meaning.search(each, size) for each in (query, *rewrites)])
        entities = np.zeros(size)
        for position, share in self._entities.shares(plain[0]).items():
            entities[position] = min(share, 1)
        lengths = np.array([len(turn.text) for turn in self.turns])
        scores: Scores = (
            _WORDS * words
            + _MEANING * meaning
            + _ENTITIES * entities
            + self._from_surroundings((words + meaning) / 2)
            + _BY_THE_ASSISTANT * np.array([message.role == "assistant" for message in self._messages])
            + _BY_THE_PERSON_NAMED * np.array([message.speaker in named for message in self._messages])
            + _ON_THE_DATE_NAMED * self._nearness_in_time(query, now)
            - np.abs(np.log(lengths / lengths.clip(_SHORT, _LONG)))
        )
        return scores

    def _credit(self, rankings: Sequence[Ranking]) -> Scores:
        """1 for a first place, and less further down. The question counts as much as its best wording."""
        credit = np.zeros((len(rankings), len(self.turns)))
        for row, ranking in zip(credit, rankings, strict=True):
            row[ranking] = _HALVING_RANK / (_HALVING_RANK + np.arange(len(ranking)))
        fused: Scores = (credit[0] + credit.max(axis=0)) / 2
        return fused

    def _from_surroundings(self, match: Scores) -> Scores:
        """An answer often shares no word with the question, while the turn that prompted it does."""
        sessions = np.array(self.sessions)
        best = np.zeros(len(match))
        np.maximum.at(best, sessions, match)
        gained: Scores = _IN_ITS_SESSION * best[sessions]
        together = sessions[1:] == sessions[:-1]
        gained[1:] += _AFTER_A_MATCH * match[:-1] * together
        gained[:-1] += _BEFORE_A_MATCH * match[1:] * together
        return gained

    def _nearness_in_time(self, query: str, now: datetime | None) -> Scores:
        """1 for a turn said on a date that the query names, and less with each day between them."""
        periods = find_dates(anchor_dates(query, now.date()) if now else query)
        days = [turn.time.date() if turn.time else None for turn in self.turns]
        nearness: dict[date | None, float] = {None: 0.0}
        for day in filter(None, set(days)):
            gaps = (Period(day, day).gap(period) for period in periods)
            nearness[day] = max((_HALVING_DAYS / (_HALVING_DAYS + gap) for gap in gaps), default=0.0)
        return np.array([nearness[day] for day in days])


def _worth_embedding(message: Message) -> list[str]:
    """Short passages, so that an aside is found. An assistant's turns are most of the text, and are left to words."""
    if message.role == "assistant":
        return []
    label = f"{message.speaker}: " if message.speaker else ""
    return [label + each[:_LONGEST_PASSAGE] for each in passages(message.content, _PASSAGE)[:_PASSAGES]]


def _name(speaker: str) -> re.Pattern[str]:
    """The whole name or its first part, in its own case: "Will" is a person, and "will" is not."""
    forms = "|".join(map(re.escape, [speaker, *speaker.split()[:1]]))
    return re.compile(rf"(?<!\w)(?:{forms})(?:['’]s)?(?!\w)")


def _without(speakers: set[str], query: str) -> str:
    for speaker in sorted(speakers):
        query = _name(speaker).sub("", query)
    return query
