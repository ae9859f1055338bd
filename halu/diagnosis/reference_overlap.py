"""Follows the words of the reference answer, for evidence that is a chat turn and not an atomic point.

A turn says more than its question needs, and at times less. So a verdict on the turn alone can call a
memory incomplete that has the answer, or complete though the answer is nowhere in it.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import date

from halu.diagnosis.causes import EvidenceStatus
from halu.text.english.dates import anchor_dates
from halu.text.english.values import find_values
from halu.text.stamps import split_stamp
from halu.text.words import keywords

StageTexts = Sequence[str] | None  # None where a stage was not seen


def is_stored(label: str | None, captured: bool | None, *, turn: bool) -> bool:
    """A turn says several things, and a store that merges its memories seldom keeps them all."""
    return label == "full" or bool(turn and captured and label == "partial")


class ReferenceOverlap:
    def __init__(self, question: str, reference: str) -> None:
        self._asked = set(keywords(question))
        self._answer = set(keywords(reference)) - self._asked
        values = find_values(reference)
        self._dates = values.dates
        self._worked_out = bool(values.dates or values.quantities)  # so its words need not stand anywhere

    def amended(
        self,
        status: EvidenceStatus,
        turn: str,
        speaker: str | None,
        stages: tuple[StageTexts, StageTexts, StageTexts],
    ) -> EvidenceStatus:
        """A stage (extracted, stored, delivered) also holds the turn if one memory has its part of the answer."""
        said = set(keywords(turn)) - set(keywords(speaker or ""))
        answer, topic = self._answer & said, self._asked & said

        def holds(memory: str) -> bool:
            has = set(keywords(split_stamp(memory)[1]))
            return answer <= has and 2 * len(topic & has) >= len(topic) and len((answer | topic) & has) >= 2

        captured, stored, delivered = (
            True if known is False and answer and any(map(holds, texts or ())) else known
            for known, texts in zip((status.captured, status.stored, status.delivered), stages, strict=True)
        )
        return replace(status, captured=captured, stored=stored, delivered=delivered)

    def missing(
        self,
        statuses: Sequence[EvidenceStatus],
        turns: Iterable[str],
        stages: tuple[StageTexts, StageTexts, StageTexts],
    ) -> list[EvidenceStatus]:
        """A status for the answer itself, if the turns seem delivered, not word for word, and it is not there."""
        context = stages[-1] or ()
        verbatim = all(any(turn in memory for memory in context) for turn in turns)
        undated = self._dates and stages[0] and not any(map(self._tells_when, stages[0]))
        if undated and not verbatim:
            return [EvidenceStatus(captured=False, distorted=True, stored=False, delivered=False)]
        if (
            self._worked_out
            or verbatim
            or not all(status.delivered for status in statuses)
            or self._mostly_in(context)
        ):
            return []
        captured, stored = (None if texts is None else self._mostly_in(texts) for texts in stages[:2])
        return [EvidenceStatus(captured=captured, stored=stored, delivered=False)]

    def _tells_when(self, memory: str) -> bool:
        """By a date or its stamp, or by words such as "last week". One that drops those loses the answer."""
        relative = anchor_dates(memory, date(2000, 1, 1)) != memory
        return relative or any(
            not own.gap(found) for own in self._dates for found in find_values(memory).dates
        )

    def _mostly_in(self, memories: Sequence[str]) -> bool:
        found = self._answer.intersection(term for memory in memories for term in keywords(memory))
        return not self._answer or 3 * len(found) > len(self._answer)
