"""Where evidence is a turn and memories quote turns, matching the words decides better than any judge."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property

from halu.memory_points.history import History, Message
from halu.records.memory import Memory
from halu.text.stamps import without_dates
from halu.text.words import sentences

_RUN = 4  # words in a row that count as copied
_MOSTLY = 0.75  # the share of copied words that makes a memory a quotation, labels and all
_FEWEST_TELLING_WORDS = 6


class Quotations:
    def __init__(self, history: History) -> None:
        self._history = history
        self._spellings: dict[str, str] = {}
        self._quotes: dict[str, bool] = {}

    def turn_of(self, gold: str) -> Message | None:
        """The turn that this evidence is, or is an excerpt of."""
        point = self._history.points.get(gold)
        excerpt_of = point.turns[0] if point and point.turns and point.metadata.get("excerpt") else gold
        return self._history.messages.get(excerpt_of)

    def holders(self, turn: Message, needed: str, memories: Sequence[Memory]) -> tuple[int, ...]:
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
