"""A question's scores under its benchmark's own rules, and against corrected gold."""

from collections.abc import Hashable
from functools import cached_property

from halu.benchmarks.registry import BENCHMARKS, benchmark_scoring
from halu.benchmarks.scoring import EvidenceResult, QuestionResult, Scores
from halu.judging.first_round import corrected_answer_key
from halu.judging.judged_user import JudgedUser
from halu.records.memory import Memory
from halu.runs.items import EvidenceItem, QuestionItem


def _columns() -> dict[str, type]:
    columns: dict[str, type] = {"type": str, "answerable": bool, "benchmark": str, "search_error": bool}
    columns |= {"corrected": bool, "corrected_label": str}
    for benchmark in BENCHMARKS:
        for name, kind in benchmark.columns.items():
            if columns.setdefault(name, kind) is not kind:
                raise TypeError(
                    f"the column {name} of {benchmark.name} is already a {columns[name].__name__}"
                )
    return columns


COLUMNS = _columns()


class BenchmarkRows:
    def __init__(self, judged: JudgedUser) -> None:
        self.judged, self.recorded = judged, judged.recorded

    def fields(self, item: QuestionItem, label: str | None) -> Scores | None:
        """`label` is the verdict on the answer. None where there are neither such rules nor errata."""
        question, benchmark = item.question, benchmark_scoring(item.question)
        if not (benchmark.name or self._has_errata):
            return None
        scores = benchmark.score(self._result(item, label))
        if undeclared := scores.keys() - benchmark.columns.keys():
            raise TypeError(f"the score {min(undeclared)} is not among the `columns` of {benchmark.name}")
        corrected = question.corrected_answer and not item.system_error
        return {
            "type": question.type,
            "answerable": not question.unanswerable,
            "benchmark": benchmark.name or None,
            "search_error": bool(item.search.error),
            "corrected": self._has_errata,
            "corrected_label": self.judged.label(corrected_answer_key(item)) if corrected else label,
            **scores,
        }

    @cached_property
    def _has_errata(self) -> bool:
        history = self.recorded.history
        corrections = (q.corrected_answer for session in history.sessions for q in session.questions)
        return bool(history.metadata.get("errata")) or any(corrections)

    def _result(self, item: QuestionItem, label: str | None) -> QuestionResult:
        return QuestionResult(
            item.question,
            response="" if item.system_error else item.response,
            correct=None if label is None else label == "correct",
            search_failed=bool(item.search.error),
            search_seconds=item.search.seconds,
            cited=tuple(self._evidence(item, each) for each in item.cited),
            corrected=tuple(self._evidence(item, each) for each in item.evidence),
        )

    def _evidence(self, item: QuestionItem, evidence: EvidenceItem) -> EvidenceResult:
        turn = self.recorded.history.turn_of(evidence.gold)
        role, memories = turn.role if turn else None, item.search.memories
        verdict = self.judged.verdicts.get((evidence.id, "coverage", "context"))
        if not verdict or verdict.label != "full":
            return EvidenceResult(evidence.session, role, False if verdict and verdict.label else None)
        # A verdict that cites no memory says only that the evidence is somewhere in the context.
        rank = min(verdict.sources, default=len(memories) - 1) + 1
        return EvidenceResult(
            evidence.session, role, True, rank, len(set(map(self._origin, memories[:rank])))
        )

    def _origin(self, memory: Memory) -> Hashable:
        """The session that a memory came from. Where that can't be told, it stands for one of its own."""
        known = (self._origins[sign] for sign in (*memory.sources, memory.text) if sign in self._origins)
        return next(known, memory.text)

    @cached_property
    def _origins(self) -> dict[str, int]:
        origins: dict[str, int] = {}
        for number, session in reversed(list(enumerate(self.recorded.history.sessions))):
            origins.update((message.content, number) for message in session.messages)
            for memory in self.recorded.extracted.get(number, ()):
                origins.update(dict.fromkeys((*memory.sources, memory.text), number))
        return origins
