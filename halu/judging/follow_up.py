"""The second round of verdicts: what is worth asking only once the first has shown what failed."""

from collections.abc import Iterator, Sequence
from functools import partial

from halu.judges.cases import Case
from halu.judging.case_maker import CaseMaker
from halu.judging.first_round import NeededVerdict
from halu.judging.judged_user import JudgedUser
from halu.judging.rivals import Rivals
from halu.records.memory import Memory
from halu.records.verdicts import Verdict
from halu.runs.items import EvidenceItem, PointItem, QuestionItem, UpdateItem

ROWS_FOR_COVERAGE = 12
_ROWS_FOR_STALE = 6


class FollowUp:
    def __init__(self, judged: JudgedUser, cases: CaseMaker) -> None:
        self._judged, self._cases, self._recorded, self._store = judged, cases, judged.recorded, judged.store
        self._rivals = Rivals(judged)

    def __iter__(self) -> Iterator[NeededVerdict]:
        for intake in self._judged.to_be_retained():
            point = intake.item.point
            case = partial(self._in_store, point.id, point.text, intake.holders, self._judged.last_session)
            yield NeededVerdict((intake.item.id, "coverage", "store"), case)
        for update in self._recorded.updates:
            if (
                update.ended
                and self._store.seen(update.session)
                and self._judged.label((update.id, "stale", None))
            ):
                yield NeededVerdict((update.id, "stale", "store"), partial(self._stale_in_store, update))
        for question in self._recorded.questions:
            if self._judged.answered_wrongly(question) and "retrieval" in self._recorded.stages:
                for evidence in question.evidence:
                    yield from self._follow(question, evidence)
            yield from self._repeated(question)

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
        if self._store.seen(item.session):
            in_store = partial(
                self._in_store,
                evidence.gold,
                evidence.text,
                self._judged.holders(evidence.gold),
                item.session,
                outdated_too=not self._judged.is_current(item, evidence),
            )
            yield NeededVerdict((evidence.id, "coverage", "store"), in_store)
        if intake and intake.verdict.score == 1:
            return
        extracted = self._recorded.extracted.get(evidence.session)
        if extracted is not None and not (intake and isinstance(intake.item, PointItem)):
            case = partial(self._cases.coverage, None, evidence.gold, evidence.text, extracted)
            yield NeededVerdict((evidence.id, "coverage", "extracted"), case)
        # Gold that cites its turns is taken at its word.
        if evidence.point and not evidence.point.turns:
            yield NeededVerdict(
                (evidence.id, "support", "gold"), partial(self._cases.gold_support, evidence.point)
            )

    def _in_store(
        self, gold: str, text: str, holders: Sequence[Memory], session: int, *, outdated_too: bool = False
    ) -> Case | Verdict:
        # Judging the same text twice could only add the judge's noise.
        if holders and all(self._store.holds(m.text, session, outdated_too=outdated_too) for m in holders):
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
