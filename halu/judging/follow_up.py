"""The second round of verdicts: what is worth asking only once the first has shown what failed.

For a verdict on the whole store, the judge is shown the rows that are nearest by keyword. It is not asked at all if
the very rows that held the fact are still there.
"""

from collections.abc import Iterator, Sequence
from functools import partial

from halu.judges.cases import Case
from halu.judging.case_maker import CaseMaker
from halu.judging.first_round import NeededVerdict
from halu.judging.judged_user import JudgedUser, as_written_key
from halu.judging.lasting import lasting_verdicts
from halu.judging.rivals import Rivals, false_claim_key
from halu.records.memory import Memory
from halu.records.verdicts import Verdict, VerdictKey
from halu.runs.items import EvidenceItem, QuestionItem, UpdateItem

ROWS_FOR_COVERAGE = 12
_ROWS_FOR_STALE = 6


class FollowUp:
    def __init__(self, judged: JudgedUser, cases: CaseMaker) -> None:
        self._judged, self._cases, self._recorded, self._store = judged, cases, judged.recorded, judged.store
        self._rivals = Rivals(judged)
        self._waiting: list[tuple[QuestionItem, EvidenceItem]] = []

    def missed_changes(self) -> Iterator[NeededVerdict]:
        """Whether a change that its probe missed was extracted. The rest of the round builds on these."""
        for update in self._recorded.updates if self._judged.checklist > 1 else ():
            intake = self._judged.intakes.get(update.point.id)
            if intake and intake.verdict.score != 1 and update.extracted is not None:
                case = partial(self._cases.update, update, update.extracted)
                yield NeededVerdict((update.id, "update", "extracted"), case)

    def __iter__(self) -> Iterator[NeededVerdict]:
        judged, thorough = self._judged, self._judged.checklist > 1
        for intake in judged.to_be_retained():
            point = intake.item.point
            case = partial(self._in_store, point.id, point.text, intake.holders, judged.last_session)
            yield NeededVerdict((intake.item.id, "coverage", "store"), case)
        for update in self._recorded.updates:
            if update.ended and self._store.seen(update.session) and judged.label((update.id, "stale", None)):
                yield NeededVerdict((update.id, "stale", "store"), partial(self._stale_in_store, update))
        yield from lasting_verdicts(judged, self._cases)
        if thorough:
            yield from self._writes()
            for stranger in judged.strangers:
                if stranger.unchecked:
                    said = partial(self._cases.support_so_far, stranger.text, stranger.session)
                    yield NeededVerdict(stranger.key, said)
        for question in self._recorded.questions:
            followed = judged.answered_wrongly(question) or (thorough and not question.search.error)
            if followed and "retrieval" in self._recorded.stages:
                for evidence in question.evidence:
                    yield from self._follow(question, evidence)
                yield from self._false_rivals(question) if thorough else ()
            yield from self._repeated(question)

    def put_off(self) -> Iterator[NeededVerdict]:
        """What had to wait for the other verdicts of this round."""
        for item, evidence in self._waiting:
            if self._judged.label((evidence.id, "coverage", "extracted")):
                yield self._evidence_in_store(item, evidence)

    def _writes(self) -> Iterator[NeededVerdict]:
        """Whether the store has what a probe missed, or what the system says that it skipped."""
        judged = self._judged
        for update in self._recorded.updates:
            intake = judged.intakes.get(update.point.id)
            if intake and intake.verdict.score != 1 and self._store.seen(update.session):
                yield NeededVerdict((update.id, "update", "store"), partial(self._change_in_store, update))
        for item in self._recorded.points:
            point = item.point
            if point.is_true and judged.was_skipped(point.id) and self._store.seen(item.session):
                case = partial(self._in_store, point.id, point.text, judged.holders(point.id), item.session)
                yield NeededVerdict(as_written_key(item), case)

    def _false_rivals(self, item: QuestionItem) -> Iterator[NeededVerdict]:
        if all(self._judged.delivered(item, evidence) for evidence in item.evidence):
            for point in self._rivals.false_claims(item):
                case = partial(self._cases.coverage, None, point.id, point.text, item.current)
                yield NeededVerdict(false_claim_key(item, point), case)

    def _repeated(self, item: QuestionItem) -> Iterator[NeededVerdict]:
        """Only of a judge that says whether an answer declines. For the others, word rules tell both."""
        verdict = self._judged.verdicts.get((item.id, "answer", None))
        if verdict and verdict.declines is False and self._judged.answered_wrongly(item):
            for key, rival in self._rivals.of(item).items():
                yield NeededVerdict(key, partial(self._cases.repeating, item, rival))

    def _follow(self, item: QuestionItem, evidence: EvidenceItem) -> Iterator[NeededVerdict]:
        if evidence.point and (old := self._judged.superseded_by(item, evidence)):
            yield NeededVerdict(
                (evidence.id, "stale", "context"),
                partial(self._cases.stale, None, evidence.point, old, item.current),
            )
        if self._judged.delivered(item, evidence) is not False:
            return
        intake = self._judged.intakes.get(evidence.gold)
        taken_in = intake is not None and intake.verdict.score == 1
        extracted = self._recorded.extracted.get(evidence.session)
        key: VerdictKey = (evidence.id, "coverage", "extracted")
        asks = extracted is not None and not taken_in and not self._judged.extraction_key(evidence.gold)
        if asks:
            yield NeededVerdict(
                key, partial(self._cases.coverage, None, evidence.gold, evidence.text, extracted or ())
            )
        if self._store.seen(item.session):
            if asks and key not in self._judged.verdicts:
                self._waiting.append((item, evidence))  # the memories that state it show where to look
            else:
                yield self._evidence_in_store(item, evidence)
        if taken_in:
            return
        # Gold that cites its turns is taken at its word.
        if evidence.point and not evidence.point.turns:
            yield NeededVerdict(
                (evidence.id, "support", "gold"), partial(self._cases.gold_support, evidence.point)
            )

    def _evidence_in_store(self, item: QuestionItem, evidence: EvidenceItem) -> NeededVerdict:
        holders, current = self._judged.evidence_holders(evidence), self._judged.is_current(item, evidence)
        case = partial(
            self._in_store, evidence.gold, evidence.text, holders, item.session, outdated_too=not current
        )
        return NeededVerdict((evidence.id, "coverage", "store"), case)

    def _change_in_store(self, item: UpdateItem) -> Case | Verdict:
        holders = self._judged.holders(item.point.id)
        if self._store.holds_all(holders, item.session):
            return Verdict(label="correct", confidence=1.0, quote=holders[0].text)
        # A row that states the change was written in its session. The probe's results were read already.
        read = {memory.text for memory in item.current}
        written = self._store.written(item.session)
        return self._cases.update(item, [row for row in written if not row.outdated and row.text not in read])

    def _in_store(
        self, gold: str, text: str, holders: Sequence[Memory], session: int, *, outdated_too: bool = False
    ) -> Case | Verdict:
        # Judging the same text twice could only add the judge's noise.
        if self._store.holds_all(holders, session, outdated_too=outdated_too):
            return Verdict(label="full", confidence=1.0, quote=holders[0].text)
        query = " ".join([text, *(memory.text for memory in holders)])
        rows = self._store.nearest(query, session, ROWS_FOR_COVERAGE, outdated_too=outdated_too)
        return self._cases.coverage(None, gold, text, rows)

    def _stale_in_store(self, item: UpdateItem) -> Case | Verdict:
        served = self._judged.verdicts[item.id, "stale", None]
        if any(self._store.holds(item.current[source].text, item.session) for source in served.sources):
            return Verdict(label="stale", confidence=served.confidence, quote=served.quote)
        cleared = {memory.text for memory in item.current} if served.label == "clear" else set()
        rows = self._store.nearest(
            " ".join(point.text for point in item.ended), item.session, _ROWS_FOR_STALE
        )
        return self._cases.stale(
            None, item.point, item.ended, [row for row in rows if row.text not in cleared]
        )
