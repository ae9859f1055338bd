"""Follows a failed question's evidence through the trace, and says what kind of failure the answer is."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property

from halu.memory_points.history import Point
from halu.records.memory import Memory
from halu.runs.answer_words import AnswerWords, Texts
from halu.runs.answers import Answer
from halu.runs.causes import Lead, Trail
from halu.runs.inquiry import ROWS_FOR_COVERAGE, Inquiry, new_is_dated_later
from halu.runs.items import Evidence, QuestionItem, UpdateItem
from halu.text.person import others
from halu.text.values import find_values, is_negated
from halu.text.words import terms

_SURE = 0.9  # the confidence needed to blame the gold
_DENIES_PREMISE = re.compile(
    r"\W*(no\b(?! \w)|no (he|she|they|it|the)\b)|.*\b(did|does|has|is|was) ?(not|n't)\b", re.IGNORECASE
)


class Tracker:
    def __init__(self, inquiry: Inquiry) -> None:
        self.inquiry, self.items = inquiry, inquiry.items

    def trail(self, item: QuestionItem) -> Trail:
        wrong = self.inquiry.label((item.id, "answer", None)) == "hallucination"
        answer = Answer(item, self.items.history.name)
        return Trail(
            leads=self._leads(item),
            unanswerable=item.question.unanswerable,
            system_error=item.system_error,
            faulty_gold=item.question.faulty,
            repeats_stale=not answer.declines
            and any(self._repeats_stale(item, e, answer) for e in item.evidence),
            repeats_false=wrong and self._repeats_false(item, answer),
        )

    def kind(self, item: QuestionItem, trail: Trail) -> str:
        answer = Answer(item, self.items.history.name)
        if item.system_error:
            return "system error"
        if self.inquiry.label((item.id, "answer", None)) == "omission":
            return "abstained" if answer.declines else "incomplete"
        old = (point for evidence in item.evidence for point in self.inquiry.superseded_by(item, evidence))
        if trail.repeats_stale or any(map(answer.repeats, old)):
            return "stale value"
        if any(self._adopted(item, answer)):
            return "distractor adopted"
        if (
            _DENIES_PREMISE.match(item.question.answer)
            and not item.question.unanswerable
            and not is_negated(answer.text)
        ):
            return "false premise accepted"
        if item.question.as_of and any(map(answer.repeats, self._at_other_times(item))):
            return "wrong time"
        if find_values(item.question.answer).dates and find_values(answer.text).dates:
            return "wrong time"
        return "wrong person" if self._of_someone_else(item, answer) else "fabricated"

    def _leads(self, item: QuestionItem) -> tuple[Lead, ...]:
        leads = [self.lead(item, evidence) for evidence in item.evidence]
        if not leads or any(evidence.point for evidence in item.evidence):
            return tuple(leads)
        words, stages = AnswerWords(item.question.text, item.question.answer), self._texts_by_stage(item)
        leads = [
            words.amended(lead, evidence.text, self.items.history.messages[evidence.gold].speaker, stages)
            for lead, evidence in zip(leads, item.evidence, strict=True)
        ]
        return (*leads, *words.missing(leads, (evidence.text for evidence in item.evidence), stages))

    def _texts_by_stage(self, item: QuestionItem) -> tuple[Texts, Texts, Texts]:
        """What was extracted from the evidence's sessions, the nearest rows of the store, and the context."""
        store, sessions = self.inquiry.store, {evidence.session for evidence in item.evidence}
        extracted = stored = None
        if sessions <= self.items.extracted.keys():
            extracted = [memory.text for session in sessions for memory in self.items.extracted[session]]
        if store.seen(item.session):
            query = f"{item.question.text} {item.question.answer}"
            stored = [row.text for row in store.nearest(query, item.session, ROWS_FOR_COVERAGE)]
        return extracted, stored, [memory.text for memory in item.search.memories]

    def lead(self, item: QuestionItem, evidence: Evidence) -> Lead:
        captured, distorted = self._captured(evidence)
        in_store = self.inquiry.label((evidence.id, "coverage", "store"))
        return Lead(
            is_update=bool(evidence.point and evidence.point.is_update),
            said=self._said(evidence),
            captured=captured,
            distorted=distorted,
            stored=in_store == "full" if in_store else self._stored_unseen(item, evidence, captured),
            delivered=self.inquiry.delivered(item, evidence),
        )

    def _said(self, evidence: Evidence) -> bool | None:
        support = self.inquiry.verdicts.get((evidence.id, "support", "gold"))
        if not support or not support.label:
            return None
        return support.label != "none" or (support.confidence or 1) < _SURE

    def _captured(self, evidence: Evidence) -> tuple[bool | None, bool]:
        """Whether it was taken in, and if not, whether something like it was."""
        capture = self.inquiry.captures.get(evidence.gold)
        labels = {
            capture and capture.verdict.label,
            self.inquiry.label((evidence.id, "coverage", "extracted")),
        }
        if labels & {"full", "correct"}:
            return True, False
        if capture and isinstance(capture.item, UpdateItem):
            # An imported run has only its probe to go by, and HaluMem itself reads a missed one so.
            known = (
                labels & {"partial", "none"} or self._found_instead(capture.item) or self.items.trace.imported
            )
            return False if known else None, "hallucination" in labels
        return False if labels - {None} else None, "partial" in labels

    def _found_instead(self, update: UpdateItem) -> bool:
        """A probe that misses could be search's fault, unless it finds the old or a wrong value instead."""
        labels = (self.inquiry.label((update.id, task, None)) for task in ("update", "stale"))
        return not {"hallucination", "stale"}.isdisjoint(labels)

    def _stored_unseen(self, item: QuestionItem, evidence: Evidence, captured: bool | None) -> bool | None:
        """With no listing: no write came in between, or a search from then on still found it."""
        capture = self.inquiry.captures.get(evidence.gold)
        if capture and isinstance(capture.item, UpdateItem) and capture.verdict.label != "correct":
            # Extracted or not, its own probe did not find it.
            return False if self._found_instead(capture.item) else None
        if captured and evidence.session == item.session:
            return True
        holders = self.inquiry.holders(evidence.gold)
        sightings = [min(self._last_found[m.text] for m in holders)] if holders else []
        return max([self._last_delivered[evidence.gold], *sightings]) >= item.session or None

    @cached_property
    def _last_found(self) -> dict[str, int]:
        last: dict[str, int] = defaultdict(lambda: -1)
        for search in self.items.trace.searched.values():
            last.update((memory.text, search.session) for memory in search.memories if not memory.outdated)
        return last

    @cached_property
    def _last_delivered(self) -> dict[str, int]:
        last: dict[str, int] = defaultdict(lambda: -1)
        for item in self.items.questions:
            last.update((e.gold, item.session) for e in item.evidence if self.inquiry.delivered(item, e))
        return last

    def _repeats_stale(self, item: QuestionItem, evidence: Evidence, answer: Answer) -> bool:
        old = self.inquiry.superseded_by(item, evidence)
        verdict = self.inquiry.verdicts.get((evidence.id, "stale", "context"))
        if verdict and verdict.label == "stale":
            served = [item.current[source] for source in verdict.sources]
        else:
            # A judge may think that both values can hold. That one was given, and was wrong, shows otherwise.
            held = {
                memory.text
                for point in old
                if answer.repeats(point)
                for memory in self.inquiry.holders(point.id)
            }
            if not (served := [memory for memory in item.current if memory.text in held]):
                return False
        new = self.inquiry.verdicts.get((evidence.id, "coverage", "context"))
        fresh = (
            [item.search.memories[source] for source in new.sources] if new and new.label == "full" else []
        )
        if new_is_dated_later(fresh, served):
            return False
        return any(map(answer.repeats, old)) or any(map(answer.quotes, served))

    def _repeats_false(self, item: QuestionItem, answer: Answer) -> bool:
        context = item.search.memories
        if any(
            _holds_most_of(memory, point, self.items.history.name)
            for point in self._adopted(item, answer)
            for memory in context
        ):
            return True
        sources = [memory for memory in context if answer.repeats_text(memory.text) and answer.quotes(memory)]
        return bool(sources) and all(memory.text in self._unsupported for memory in sources)

    @cached_property
    def _unsupported(self) -> set[str]:
        return {
            m.memory.text
            for m in self.items.memories
            if self.inquiry.label((m.id, "support", None)) == "none"
        }

    def _adopted(self, item: QuestionItem, answer: Answer) -> Iterable[Point]:
        """The distractors so far whose false part the answer gives."""
        for session in self.items.history.sessions[: item.session + 1]:
            for point in session.points:
                if point.distractor and answer.is_about(point):
                    true = (term for other in session.points if other.is_true for term in terms(other.text))
                    if answer.repeats(point, ignoring=true):
                        yield point

    def _at_other_times(self, item: QuestionItem) -> Iterable[Point]:
        history, timeline = self.items.history, self.items.timeline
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

    def _of_someone_else(self, item: QuestionItem, answer: Answer) -> bool:
        asked_about = others(" ".join([item.question.text, *(evidence.text for evidence in item.evidence)]))
        subjects = {e.point.subject for e in item.evidence if e.point and e.point.subject}
        for point in self.items.timeline.valid(item.session) if answer.own else ():
            elsewhere = (
                point.subject not in subjects
                if subjects and point.subject
                else others(point.text) != asked_about
            )
            if elsewhere and answer.is_about(point) and answer.repeats(point):
                return True
        return False


def _holds_most_of(memory: Memory, point: Point, user: str | None) -> bool:
    present = set(terms(memory.text))
    wanted: Sequence[str] = [term for term in terms(point.text) if term not in terms(user or "")]
    has_value = not point.values or any(present.issuperset(terms(value)) for value in point.values)
    return has_value and sum(term in present for term in wanted) >= (0.5 if point.values else 0.75) * len(
        wanted
    )
