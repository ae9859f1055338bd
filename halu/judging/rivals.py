"""The facts that a wrong answer may have come from. The judge is asked of each whether the answer gives it."""

import heapq
from collections.abc import Iterable, Iterator
from functools import cached_property

from halu.files import short_hash
from halu.judging.judged_user import JudgedUser
from halu.memory_points.history import Point
from halu.records.verdicts import VerdictKey
from halu.runs.items import QuestionItem
from halu.text.english.person import others
from halu.text.words import keywords

_OF_A_KIND = 2  # rivals of each kind, the likeliest by shared words


def rival_key(item: QuestionItem, rival: str | int) -> VerdictKey:
    """Of a point, by its id, or of a memory, by its rank in the context."""
    name = f"rank-{rival + 1}" if isinstance(rival, int) else short_hash(rival)  # an id may hold any sign
    return f"{item.id}.rival.{name}", "answer", None


def false_claim_key(item: QuestionItem, point: Point) -> VerdictKey:
    """Whether the question's context states this distractor."""
    return f"{item.id}.rival.{short_hash(point.id)}", "coverage", "context"


class Rivals:
    def __init__(self, judged: JudgedUser) -> None:
        self._judged, self._recorded = judged, judged.recorded

    def of(self, item: QuestionItem) -> dict[VerdictKey, str]:
        """Old values, values of other times, false claims, other people's facts, and false memories."""
        judged, timeline = self._judged, self._recorded.timeline
        right = " ".join([self._recorded.history.name or "", *(evidence.text for evidence in item.evidence)])
        said = set(keywords(item.response or "")).difference(keywords(right), ["user"])

        def shared(text: str) -> int:
            return len(said.intersection(keywords(text)))

        def likeliest(points: Iterable[Point]) -> list[Point]:
            return heapq.nlargest(_OF_A_KIND, points, key=lambda point: shared(point.text))

        points = likeliest(
            point for evidence in item.evidence for point in judged.superseded_by(item, evidence)
        )
        points += likeliest(self.at_other_times(item) if item.question.as_of else ())
        sessions = self._recorded.history.sessions[: item.session + 1]
        near = [point for session in sessions for point in session.points if shared(point.text)]
        points += likeliest(point for point in near if point.distractor)
        points += likeliest(
            point
            for point in near
            if point.is_true and timeline.is_valid(point, item.session) and is_about_another(point, item)
        )
        context = [memory.text for memory in item.search.memories]
        ranks = heapq.nlargest(_OF_A_KIND, range(len(context)), key=lambda rank: shared(context[rank]))
        if self.unsupported.isdisjoint(context[rank] for rank in ranks):
            ranks = []
        return {rival_key(item, point.id): point.text for point in points} | {
            rival_key(item, rank): context[rank] for rank in ranks if shared(context[rank])
        }

    def false_claims(self, item: QuestionItem) -> list[Point]:
        """The distractors so far that give another value for what the question's evidence is about."""
        points = [evidence.point for evidence in item.evidence if evidence.point]
        return [
            false
            for false in self._distractors
            if self._recorded.timeline.said_in(false) <= item.session
            and any(self._is_variant(false, point) for point in points)
        ]

    def _is_variant(self, false: Point, true: Point) -> bool:
        if false.attribute and true.attribute:
            return (false.subject, false.attribute) == (true.subject, true.attribute)
        name = keywords(self._recorded.history.name or "")
        ours, theirs = (set(keywords(point.text)).difference(name, ["user"]) for point in (true, false))
        return bool(theirs - ours) and 2 * len(ours & theirs) >= max(len(ours), len(theirs))

    @cached_property
    def _distractors(self) -> list[Point]:
        return [point for point in self._recorded.history.points.values() if point.distractor]

    @cached_property
    def unsupported(self) -> set[str]:
        return {
            m.memory.text
            for m in self._recorded.memories
            if self._judged.label((m.id, "support", None)) == "none"
        }

    def at_other_times(self, item: QuestionItem) -> Iterator[Point]:
        history, timeline = self._recorded.history, self._recorded.timeline
        waiting = [evidence.point for evidence in item.evidence if evidence.point]
        seen = {point.id for point in waiting}
        while waiting:
            point = waiting.pop()
            for other in [
                *timeline.successors(point, item.session),
                *(history.points[n] for n in point.supersedes),
            ]:
                if other.id not in seen:
                    seen.add(other.id)
                    waiting.append(other)
                    yield other


def is_about_another(point: Point, item: QuestionItem) -> bool:
    """Another person than the question is."""
    subjects = {e.point.subject for e in item.evidence if e.point and e.point.subject}
    if subjects and point.subject:
        return point.subject not in subjects
    return others(point.text) != others(" ".join([item.question.text, *(e.text for e in item.evidence)]))
