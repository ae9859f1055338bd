"""What a response repeats. That is a matter of words, so words decide it, alike under every judge."""

import re
from collections.abc import Iterable

from halu.memory_points.history import Point
from halu.records.memory import Memory
from halu.runs.items import QuestionItem
from halu.text.english.abstention import abstains
from halu.text.english.conclusions import conclusion
from halu.text.words import terms

_YES = re.compile(r"\W*(yes|yeah|yep|correct|true|indeed)\b", re.IGNORECASE)


class AnswerOverlap:
    def __init__(self, item: QuestionItem, user: str | None) -> None:
        self.text = " ".join(conclusion(item.response or ""))
        self.declines = abstains(item.response or "")
        self._name = set(terms(user or "")) | {"user"}
        self._asked = set(terms(item.question.text)) - self._name
        self._topic = (
            self._asked | {term for evidence in item.evidence for term in terms(evidence.text)} - self._name
        )
        self._right = self._name.union(*(terms(evidence.text) for evidence in item.evidence))
        # A bare "yes" asserts what the question says.
        self._said = set(terms(self.text)) | (self._asked if _YES.match(self.text) else set())
        self.own = set(terms(self.text)) - self._asked - self._name - {"yes"}
        self.beyond_right = self._said - self._right  # whatever it repeats has one of these terms

    def repeats(self, point: Point, ignoring: Iterable[str] = ()) -> bool:
        """Whether it gives what sets this point apart from the right answer."""
        if point.values:
            spellings = (set(terms(value)) for value in point.values)
            return any(value <= self._said and not value <= self._right for value in spellings)
        return self.repeats_text(point.text, ignoring)

    def repeats_text(self, text: str, ignoring: Iterable[str] = ()) -> bool:
        apart = set(terms(text)) - self._right - set(ignoring)
        apart = apart - self._asked or apart
        shared = len(apart & self._said)
        return shared > 0 and 2 * shared >= min(len(apart), len(self.own - self._right) or len(apart))

    def quotes(self, memory: Memory) -> bool:
        said = self.own or self._said - self._name
        return 3 * len(said.intersection(terms(memory.text))) >= 2 * len(said) > 0

    def is_about(self, point: Point) -> bool:
        """Whether the point is on the question's topic, or the answer gives most of it anyway."""
        own = set(terms(point.text)) - self._name
        return not self._topic.isdisjoint(own) or 2 * len(own & self._said) > len(own)
