"""Follows a failed question's evidence through the trace, and says what kind of failure the answer is.

Whether a text states a fact is the judge's verdict, so a judge's error can move a cause. `halu explain` shows each
verdict with its confidence and the text that decided it.

With no `memories` hook, and in an imported run, the store cannot be seen. Evidence then counts as stored if it was
captured in the question's own session, or if a search from then on still found it. Otherwise `update` and
`retrieval` cannot be told apart.

Evidence that is a chat turn is cut to the sentences that bear on the question. The words of the reference answer
are followed too: a memory that has them holds the turn, and a reworded context that lacks them does not.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property

from halu.diagnosis.answer_reading import AnswerWords, read_answer
from halu.diagnosis.causes import EvidencePath, EvidenceStatus
from halu.diagnosis.kind import FailureKind
from halu.diagnosis.reference_overlap import ReferenceOverlap, StageTexts, is_stored
from halu.judging.follow_up import ROWS_FOR_COVERAGE
from halu.judging.judged_user import JudgedUser, new_is_dated_later
from halu.judging.rivals import Rivals, false_claim_key, is_about_another
from halu.memory_points.history import Point
from halu.records.memory import Memory
from halu.runs.items import EvidenceItem, QuestionItem, UpdateItem
from halu.text.english.values import find_values, is_negated
from halu.text.words import keywords

_SURE = 0.9  # the confidence needed to blame the gold
_DENIES_PREMISE = re.compile(
    r"\W*(no\b(?! \w)|no (he|she|they|it|the)\b)|.*\b(did|does|has|is|was) ?(not|n't)\b", re.IGNORECASE
)


class EvidenceTracer:
    def __init__(self, judged: JudgedUser) -> None:
        self.judged, self.recorded = judged, judged.recorded
        self._rivals = Rivals(judged)

    def path(self, item: QuestionItem) -> EvidencePath:
        """Of the answer that was given."""
        wrong = self.judged.label((item.id, "answer", None)) == "hallucination"
        answer = read_answer(self.judged, item)
        evidence = () if answer.declines else item.evidence
        stale = [(e, m) for e in evidence for m in self._repeated_stale(item, e, answer)]
        return self._path(item, stale, wrong and self._repeats_false(item, answer))

    def path_of_context(self, item: QuestionItem) -> EvidencePath:
        """As a perfect reader would fare: it is misled only by a rival that it cannot tell from the truth."""
        stale = [(e, m) for e in item.evidence for m in self._undated(item, e, self.served_stale(item, e))]
        path = self._path(item, stale, bool(self.false_rivals(item)))
        return replace(path, system_error=item.search.error)

    def _path(
        self, item: QuestionItem, served: Sequence[tuple[EvidenceItem, Memory]], false: bool
    ) -> EvidencePath:
        return EvidencePath(
            statuses=self._statuses(item),
            unanswerable=item.question.unanswerable,
            system_error=item.system_error,
            faulty_gold=item.question.faulty,
            repeats_stale=bool(served),
            stale_is_retired=all(self.is_retired(memory, evidence, item) for evidence, memory in served),
            repeats_false=false,
            updates_left_out="update" not in self.recorded.stages and not self.recorded.trace.imported,
            has_actions=self.recorded.trace.has_actions,
        )

    def served_stale(self, item: QuestionItem, evidence: EvidenceItem) -> list[Memory]:
        return self.judged.cited((evidence.id, "stale", "context"), item.current, "stale")

    def false_rivals(self, item: QuestionItem) -> list[Memory]:
        """The memories of the context that state a false claim on the question's topic, and not the truth."""
        keys = (false_claim_key(item, point) for point in self._rivals.false_claims(item))
        false = [memory for key in keys for memory in self.judged.cited(key, item.current, "full")]
        true = [memory for evidence in item.evidence for memory in self.delivering(item, evidence)]
        false = [memory for memory in false if memory not in true]
        return [] if new_is_dated_later(true, false) else false

    def delivering(self, item: QuestionItem, evidence: EvidenceItem) -> list[Memory]:
        return self.judged.cited((evidence.id, "coverage", "context"), item.search.memories, "full")

    def is_retired(self, served: Memory, evidence: EvidenceItem, item: QuestionItem) -> bool:
        """Whether the store no longer had this old value as current."""
        store, update = self.judged.store, self.judged.updates.get(evidence.gold)
        if store.seen(item.session) and store.ever_held(served.text):
            return not store.holds(served.text, item.session)
        return update is not None and self.judged.label((update.id, "stale", "store")) == "clear"

    def kind(self, item: QuestionItem, path: EvidencePath) -> FailureKind:
        answer = read_answer(self.judged, item)
        if item.system_error:
            return FailureKind.SYSTEM_ERROR
        if self.judged.label((item.id, "answer", None)) == "omission":
            return FailureKind.ABSTAINED if answer.declines else FailureKind.INCOMPLETE
        old = (point for evidence in item.evidence for point in self.judged.superseded_by(item, evidence))
        if path.repeats_stale or any(map(answer.repeats, old)):
            return FailureKind.STALE_VALUE
        if any(self._adopted(item, answer)):
            return FailureKind.DISTRACTOR_ADOPTED
        if (
            _DENIES_PREMISE.match(item.question.answer)
            and not item.question.unanswerable
            and not is_negated(answer.text)
        ):
            return FailureKind.FALSE_PREMISE_ACCEPTED
        if item.question.as_of and any(map(answer.repeats, self._rivals.at_other_times(item))):
            return FailureKind.WRONG_TIME
        if find_values(item.question.answer).dates and find_values(answer.text).dates:
            return FailureKind.WRONG_TIME
        return FailureKind.WRONG_PERSON if self._of_someone_else(item, answer) else FailureKind.FABRICATED

    def _statuses(self, item: QuestionItem) -> tuple[EvidenceStatus, ...]:
        statuses = [self.status(item, evidence) for evidence in item.evidence]
        if not statuses or any(evidence.point for evidence in item.evidence):
            return tuple(statuses)
        words, stages = ReferenceOverlap(item.question.text, item.question.answer), self._texts_by_stage(item)
        statuses = [
            words.amended(
                status, evidence.text, self.recorded.history.messages[evidence.gold].speaker, stages
            )
            for status, evidence in zip(statuses, item.evidence, strict=True)
        ]
        return (*statuses, *words.missing(statuses, (evidence.text for evidence in item.evidence), stages))

    def _texts_by_stage(self, item: QuestionItem) -> tuple[StageTexts, StageTexts, StageTexts]:
        """What was extracted from the evidence's sessions, the nearest rows of the store, and the context."""
        store, sessions = self.judged.store, {evidence.session for evidence in item.evidence}
        extracted = stored = None
        if sessions <= self.recorded.extracted.keys():
            extracted = [
                memory.dated_text for session in sessions for memory in self.recorded.extracted[session]
            ]
        if store.seen(item.session):
            query = f"{item.question.text} {item.question.answer}"
            stored = [row.text for row in store.nearest(query, item.session, ROWS_FOR_COVERAGE)]
        return extracted, stored, [memory.text for memory in item.search.memories]

    def status(self, item: QuestionItem, evidence: EvidenceItem) -> EvidenceStatus:
        captured, distorted = self._captured(evidence)
        in_store = self.judged.label((evidence.id, "coverage", "store"))
        update = self.judged.updates.get(evidence.gold)
        return EvidenceStatus(
            is_update=bool(evidence.point and evidence.point.is_update),
            said=self._said(evidence),
            captured=captured,
            distorted=distorted,
            misextracted=bool(update and self.judged.was_distorted(update)),
            unextracted=bool(update and self.judged.label((update.id, "update", "extracted")))
            and not captured,
            stored=is_stored(in_store, captured, turn=not evidence.point)
            if in_store
            else self._stored_unseen(item, evidence, captured),
            delivered=self.judged.delivered(item, evidence),
        )

    def _said(self, evidence: EvidenceItem) -> bool | None:
        support = self.judged.verdicts.get((evidence.id, "support", "gold"))
        if not support or not support.label:
            return None
        return support.label != "none" or (support.confidence or 1) < _SURE

    def _captured(self, evidence: EvidenceItem) -> tuple[bool | None, bool]:
        """Whether it was taken in, and if not, whether something like it was."""
        intake, key = self.judged.intakes.get(evidence.gold), self.judged.extraction_key(evidence.gold)
        extraction = key and self.judged.label(key)
        labels = {
            intake and intake.verdict.label,
            self.judged.label((evidence.id, "coverage", "extracted")),
            extraction,
        }
        if labels & {"full", "correct"}:
            return True, False
        if intake and isinstance(intake.item, UpdateItem):
            # An imported run has only its probe to go by, and the benchmark that made it reads a missed one so.
            known = (
                extraction
                or labels & {"partial", "none"}
                or self._found_instead(intake.item)
                or self.recorded.trace.imported
            )
            return False if known else None, "hallucination" in labels
        return False if labels - {None} else None, "partial" in labels

    def _found_instead(self, update: UpdateItem) -> bool:
        """A probe that misses could be search's fault, unless it finds the old or a wrong value instead."""
        labels = (self.judged.label((update.id, task, None)) for task in ("update", "stale"))
        return not {"hallucination", "stale"}.isdisjoint(labels)

    def _stored_unseen(
        self, item: QuestionItem, evidence: EvidenceItem, captured: bool | None
    ) -> bool | None:
        """With no listing: no write came in between, or a search from then on still found it."""
        intake = self.judged.intakes.get(evidence.gold)
        if self.judged.was_skipped(evidence.gold):
            return False
        if intake and isinstance(intake.item, UpdateItem) and intake.verdict.label != "correct":
            if any(memory.action for memory in self.judged.holders(evidence.gold)):
                return True  # the system says that it wrote it
            # Extracted or not, its own probe did not find it.
            return False if self._found_instead(intake.item) else None
        if captured and evidence.session == item.session:
            return True
        holders = self.judged.holders(evidence.gold)
        sightings = [min(self._last_found[m.text] for m in holders)] if holders else []
        return max([self._last_delivered[evidence.gold], *sightings]) >= item.session or None

    @cached_property
    def _last_found(self) -> dict[str, int]:
        last: dict[str, int] = defaultdict(lambda: -1)
        for search in self.recorded.trace.searched.values():
            last.update((memory.text, search.session) for memory in search.memories if not memory.outdated)
        return last

    @cached_property
    def _last_delivered(self) -> dict[str, int]:
        last: dict[str, int] = defaultdict(lambda: -1)
        for item in self.recorded.questions:
            last.update((e.gold, item.session) for e in item.evidence if self.judged.delivered(item, e))
        return last

    def _repeated_stale(
        self, item: QuestionItem, evidence: EvidenceItem, answer: AnswerWords
    ) -> list[Memory]:
        """The memories with an old value that the answer went by."""
        old = self.judged.superseded_by(item, evidence)
        if not (served := self.served_stale(item, evidence)):
            # A judge may think that both values can hold. That one was given, and was wrong, shows otherwise.
            held = {m.text for point in old if answer.repeats(point) for m in self.judged.holders(point.id)}
            served = [memory for memory in item.current if memory.text in held]
        repeated = any(map(answer.repeats, old)) or any(map(answer.quotes, served))
        return self._undated(item, evidence, served) if repeated else []

    def _undated(self, item: QuestionItem, evidence: EvidenceItem, old: list[Memory]) -> list[Memory]:
        """Those memories, unless their dates show a reader that they are the older."""
        return [] if new_is_dated_later(self.delivering(item, evidence), old) else old

    def _repeats_false(self, item: QuestionItem, answer: AnswerWords) -> bool:
        context = item.search.memories
        if any(
            _holds_most_of(memory, point, self.recorded.history.name)
            for point in self._adopted(item, answer)
            for memory in context
        ):
            return True
        sources = [memory for rank, memory in enumerate(context) if answer.is_from(rank, memory)]
        return bool(sources) and all(memory.text in self._rivals.unsupported for memory in sources)

    def _adopted(self, item: QuestionItem, answer: AnswerWords) -> Iterable[Point]:
        """The distractors so far whose false part the answer gives."""
        for session in self.recorded.history.sessions[: item.session + 1]:
            for point in session.points:
                if point.distractor and answer.is_about(point):
                    true = (
                        term for other in session.points if other.is_true for term in keywords(other.text)
                    )
                    if answer.repeats(point, ignoring=true):
                        yield point

    def _of_someone_else(self, item: QuestionItem, answer: AnswerWords) -> bool:
        return any(
            self.recorded.timeline.is_valid(point, item.session)
            and answer.is_about(point)
            and answer.repeats(point)
            and is_about_another(point, item)
            for point in answer.may_repeat(self._points_with)
        )

    @cached_property
    def _points_with(self) -> dict[str, list[Point]]:
        """The scored points, by each term that an answer could repeat of them."""
        points = defaultdict(list)
        for session in self.recorded.history.sessions:
            for point in session.scored_points:
                for term in {term for text in point.values or [point.text] for term in keywords(text)}:
                    points[term].append(point)
        return points


def _holds_most_of(memory: Memory, point: Point, user: str | None) -> bool:
    present = set(keywords(memory.text))
    wanted: Sequence[str] = [term for term in keywords(point.text) if term not in keywords(user or "")]
    has_value = not point.values or any(present.issuperset(keywords(value)) for value in point.values)
    return has_value and sum(term in present for term in wanted) >= (0.5 if point.values else 0.75) * len(
        wanted
    )
