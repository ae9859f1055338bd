"""Whether a response declines, and what it repeats: by the judge's verdicts, or where it gave none, by words."""

import re
from collections.abc import Iterable, Mapping

from halu.judging.judged_user import JudgedUser
from halu.judging.rivals import rival_key
from halu.memory_points.history import Point
from halu.records.memory import Memory
from halu.records.verdicts import Verdict
from halu.runs.items import QuestionItem
from halu.text.english.abstention import abstains, says_unknown
from halu.text.english.conclusions import conclusion
from halu.text.words import keywords

_YES = re.compile(r"\W*(yes|yeah|yep|correct|true|indeed)\b", re.IGNORECASE)


def declines(response: str, verdict: Verdict | None) -> bool:
    if verdict and verdict.declines is not None:
        return verdict.declines
    return abstains(response) or says_unknown(response)


def read_answer(judged: JudgedUser, item: QuestionItem) -> "AnswerWords":
    verdict = judged.verdicts.get((item.id, "answer", None))
    if verdict and verdict.declines is not None:
        return JudgedAnswer(judged, item, verdict.declines)
    return AnswerWords(item, judged.recorded.history.name)


class AnswerWords:
    """The reading of `lexical`. Figures of stored runs rest on it, so it stays as it is."""

    def __init__(self, item: QuestionItem, user: str | None) -> None:
        self.text = " ".join(conclusion(item.response or ""))
        self.declines = abstains(item.response or "")
        self._name = set(keywords(user or "")) | {"user"}
        self._asked = set(keywords(item.question.text)) - self._name
        self._topic = (
            self._asked
            | {term for evidence in item.evidence for term in keywords(evidence.text)} - self._name
        )
        self._right = self._name.union(*(keywords(evidence.text) for evidence in item.evidence))
        # A bare "yes" asserts what the question says.
        self._said = set(keywords(self.text)) | (self._asked if _YES.match(self.text) else set())
        self.own = set(keywords(self.text)) - self._asked - self._name - {"yes"}
        self.beyond_right = self._said - self._right  # whatever it repeats has one of these terms

    def repeats(self, point: Point, ignoring: Iterable[str] = ()) -> bool:
        """Whether it gives what sets this point apart from the right answer."""
        if point.values:
            spellings = (set(keywords(value)) for value in point.values)
            return any(value <= self._said and not value <= self._right for value in spellings)
        return self.repeats_text(point.text, ignoring)

    def repeats_text(self, text: str, ignoring: Iterable[str] = ()) -> bool:
        apart = set(keywords(text)) - self._right - set(ignoring)
        apart = apart - self._asked or apart
        shared = len(apart & self._said)
        return shared > 0 and 2 * shared >= min(len(apart), len(self.own - self._right) or len(apart))

    def quotes(self, memory: Memory) -> bool:
        said = self.own or self._said - self._name
        return 3 * len(said.intersection(keywords(memory.text))) >= 2 * len(said) > 0

    def is_from(self, rank: int, memory: Memory) -> bool:
        """Whether this memory of its context is where it went wrong."""
        return self.repeats_text(memory.text) and self.quotes(memory)

    def may_repeat(self, points_with: Mapping[str, list[Point]]) -> Iterable[Point]:
        """Of these points by their terms, those worth asking about."""
        return (
            (point for term in self.beyond_right for point in points_with.get(term, ())) if self.own else ()
        )

    def is_about(self, point: Point) -> bool:
        """Whether the point is on the question's topic, or the answer gives most of it anyway."""
        own = set(keywords(point.text)) - self._name
        return not self._topic.isdisjoint(own) or 2 * len(own & self._said) > len(own)


class JudgedAnswer(AnswerWords):
    def __init__(self, judged: JudgedUser, item: QuestionItem, declines: bool) -> None:
        super().__init__(item, judged.recorded.history.name)
        self._judged, self._item, self.declines = judged, item, declines

    def repeats(self, point: Point, ignoring: Iterable[str] = ()) -> bool:
        return self._judged.label(rival_key(self._item, point.id)) == "correct"

    def quotes(self, memory: Memory) -> bool:
        return False  # the judge was asked about the old value itself

    def is_from(self, rank: int, memory: Memory) -> bool:
        return self._judged.label(rival_key(self._item, rank)) == "correct"

    def may_repeat(self, points_with: Mapping[str, list[Point]]) -> Iterable[Point]:
        return (
            point for session in self._judged.recorded.history.sessions for point in session.scored_points
        )

    def is_about(self, point: Point) -> bool:
        return True  # or the judge would not have found it repeated
