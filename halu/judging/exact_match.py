"""Verdicts that need no judge, because the gold says which turns state a fact and a memory quotes such a turn.

A store of whole turns makes tens of thousands of items, and for these, comparing texts is exact.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property

from halu.memory_points.history import History, Message, Point
from halu.records.memory import Memory
from halu.records.verdicts import Verdict
from halu.text.stamps import without_dates
from halu.text.words import sentences

_SAID = {on_target: Verdict(label="full", confidence=1.0, on_target=on_target) for on_target in (True, False)}
_ONLY_THE_ASSISTANTS = Verdict(label="none", confidence=1.0, on_target=False)
_BLANK = Memory(text="")  # keeps the positions by which a verdict cites memories
_RUN = 4  # words in a row that count as copied
_MOSTLY = 0.75  # the share of copied words that makes a memory a quotation, labels and all
_FEWEST_TELLING_WORDS = 6


class ExactMatch:
    def __init__(self, history: History) -> None:
        self._history = history
        self._support: dict[int, dict[str, Verdict]] = {}
        self._spellings: dict[str, str] = {}
        self._quotes: dict[str, bool] = {}

    def holding(self, point: Point, memories: Sequence[Memory], label: str) -> Verdict | None:
        """`label`, if the memories have every turn that states this true point."""
        if not point.turns:
            return None
        sources: list[int] = []
        for turn in point.turns:
            said = self._history.messages[turn].content.strip()
            found = [position for position, memory in enumerate(memories) if memory.text.strip() == said]
            if not found:
                return None
            sources += found
        return Verdict(
            label=label,
            confidence=1.0,
            quote=memories[sources[0]].text,
            sources=tuple(dict.fromkeys(sources)),
        )

    def bearing_on(self, false: Point, memories: Sequence[Memory]) -> Sequence[Memory]:
        """With the session's other turns blanked, since only its own can state a distractor."""
        session = next(session for session in self._history.sessions if session.id == false.session)
        others = {m.content for m in session.messages} - {
            self._history.messages[id].content for id in false.turns
        }
        return (
            [_BLANK if memory.text in others else memory for memory in memories] if false.turns else memories
        )

    def support(self, session: int, memory: Memory) -> Verdict | None:
        if session not in self._support:
            self._support[session] = self._support_by_turn(session)
        return self._support[session].get(memory.text.strip())

    def _support_by_turn(self, number: int) -> dict[str, Verdict]:
        session = self._history.sessions[number]
        true = [point for point in session.points if point.is_true]
        if not true or not all(point.turns for point in true):
            return {}  # then nothing says which turns are on target
        cited = {turn for point in true for turn in point.turns}
        false = {turn for point in session.points if point.distractor for turn in point.turns}
        values = [value.casefold() for point in true for value in point.values]
        knows_values, telling = all(point.values for point in true), cited | false
        verdicts = {}
        # The user's last, since a text that both sides said is the user's.
        for message in sorted(session.messages, key=lambda message: message.role == "user"):
            text, folded = message.content.strip(), message.content.casefold()
            if message.role == "user":
                verdicts[text] = _SAID[message.id in cited]
            elif knows_values and message.id not in telling and not any(value in folded for value in values):
                verdicts[text] = _ONLY_THE_ASSISTANTS  # it is not saying a true fact back
        return verdicts

    def quoting(self, turn: Message, needed: str, memories: Sequence[Memory]) -> tuple[int, ...]:
        """The positions of the memories that have the turn, or all of its needed part, word for word."""
        whole = self._spelling(turn.content)
        parts = [self._spelling(part) for part in sentences(needed)]
        if sum(len(part.split()) for part in parts) < _FEWEST_TELLING_WORDS:
            parts = [whole]
        spelt = [self._spelling(memory.text) for memory in memories]
        if len(whole.split()) < _RUN:  # a bare "yes" is inside many other turns
            return tuple(n for n, text in enumerate(spelt) if text == whole)
        return tuple(n for n, text in enumerate(spelt) if whole in text) or tuple(
            n for n, text in enumerate(spelt) if all(part in text for part in parts)
        )

    def is_of_other_turns(self, memory: Memory, turn: Message) -> bool:
        """Whether it only copies what was said elsewhere, however like the evidence that may sound."""
        if memory.text not in self._quotes:
            self._quotes[memory.text] = self._is_quotation(memory.text)
        return self._quotes[memory.text] and not self._is_from(turn, self._spelling(memory.text))

    def _is_from(self, turn: Message, spelt: str) -> bool:
        """A piece of the turn, or a passage with one of its sentences. The judge weighs those."""
        parts = (self._spelling(part) for part in sentences(turn.content))
        telling = (part for part in parts if part.count(" ") > _FEWEST_TELLING_WORDS)
        return spelt in self._spelling(turn.content) or any(part in spelt for part in telling)

    def _is_quotation(self, text: str) -> bool:
        if text in self._turns:
            return True
        words = _words(without_dates(text))
        copied = {n + i for n, run in enumerate(_runs(words)) if run in self._said for i in range(_RUN)}
        return bool(words) and len(copied) >= _MOSTLY * len(words)

    @cached_property
    def _turns(self) -> set[str]:
        return {message.content for message in self._history.messages.values()}

    @cached_property
    def _said(self) -> set[tuple[str, ...]]:
        spoken = (f"{m.speaker or m.role} {m.content}" for m in self._history.messages.values())
        return {run for text in spoken for run in _runs(_words(text))}

    def _spelling(self, text: str) -> str:
        if text not in self._spellings:
            self._spellings[text] = f" {' '.join(_words(text))} "
        return self._spellings[text]


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text.casefold())


def _runs(words: Sequence[str]) -> Iterator[tuple[str, ...]]:
    return zip(*(words[n:] for n in range(_RUN)), strict=False)
