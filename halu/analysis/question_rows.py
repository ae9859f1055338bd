"""One user's questions as rows."""

from collections.abc import Sequence

from halu.analysis.benchmark_rows import BenchmarkRows
from halu.analysis.columns import Row, Rows, check_rows, failure_row, first_failed, item_row
from halu.diagnosis.answer_reading import declines
from halu.diagnosis.evidence_path import EvidenceTracer
from halu.diagnosis.kind import FailureKind
from halu.diagnosis.question_checks import Loss, QuestionResult, outcomes_of, result_of, traced_by_ceiling
from halu.diagnosis.traits import Traits
from halu.judging.judged_user import JudgedUser
from halu.records.memory import Memory
from halu.runs.items import QuestionItem


class QuestionRows:
    def __init__(self, judged: JudgedUser, traits: Traits) -> None:
        self._judged, self._traits, self._user = judged, traits, judged.recorded.history.id
        self._tracer, self._benchmark = EvidenceTracer(judged), BenchmarkRows(judged)

    def __iter__(self) -> Rows:
        by_ceiling = traced_by_ceiling(self._judged)
        for item in self._judged.recorded.questions:
            result = result_of(self._tracer, item)
            loss, basis = (
                (result.of_context, result.ceiling) if by_ceiling else (result.of_answer, result.label)
            )
            row = self._labels(item, result) | {
                "traced": basis is not None,
                "cause": loss and loss.attribution.cause,
            }
            yield "questions", row
            outcomes = list(outcomes_of(self._tracer, self._traits, item, result))
            yield from check_rows(self._user, item, outcomes)
            if loss or result.of_answer or row["unearned"] or first_failed(outcomes):
                yield (
                    "failures",
                    self._failure(item, result, loss, bool(row["unearned"]))
                    | {"check": first_failed(outcomes)},
                )
            if fields := self._benchmark.fields(item, result.label):
                yield "benchmark", item_row(self._user, item, item.system_error) | dict(fields)

    def _labels(self, item: QuestionItem, result: QuestionResult) -> Row:
        verdicts = self._judged.verdicts
        cited = (verdicts.get((evidence.id, "coverage", "context")) for evidence in item.cited)
        scores = [verdict and verdict.score for verdict in cited]
        delivered = None if None in scores else all(score == 1 for score in scores)
        answer = verdicts.get((item.id, "answer", None))
        return item_row(self._user, item, item.system_error) | {
            "type": item.question.type,
            "answerable": not item.question.unanswerable,
            "label": result.label,
            "ceiling": result.ceiling,
            "abstained": None if item.response is None else declines(item.response, answer),
            "search_error": bool(item.search.error),
            "has_evidence": bool(item.cited),
            "delivered": False if item.search.error else delivered,
            "context_chars": None if item.search.error else characters(item.search.memories),
            "unearned": result.label == "correct" and bool(scores) and all(score == 0 for score in scores),
        }

    def _failure(self, item: QuestionItem, result: QuestionResult, loss: Loss | None, unearned: bool) -> Row:
        question = item.question
        if result.of_answer:
            kind = self._tracer.kind(item, result.of_answer.path)
        elif (context := result.of_context) and (context.path.repeats_stale or context.path.repeats_false):
            kind = FailureKind.RIVAL_SERVED
        elif loss or not unearned:
            kind = FailureKind.EVIDENCE_MISSING
        else:
            kind = FailureKind.RIGHT_WITHOUT_EVIDENCE
        shown = {
            "type": question.type,
            "text": question.text,
            "expected": question.answer,
            "got": item.response,
        }
        row = failure_row(self._user, item, "qa", kind, verdict=result.label, **shown)
        if not loss:
            return row | {
                "why": result.of_answer and "the extractive reader's own error, and not the memory's"
            }
        found, statuses = loss.attribution, zip(item.evidence, loss.path.statuses, strict=False)
        missing = (evidence.point for evidence, status in statuses if not status.delivered)
        return row | {
            "cause": found.cause,
            "why": found.why,
            "possible": ", ".join(found.possible) or None,
            "missed_change": found.missed_change,
            "evidence_type": next((point.type for point in missing if point), None),
        }


def characters(memories: Sequence[Memory]) -> int:
    return sum(len(memory.text) for memory in memories)
