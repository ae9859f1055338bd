"""Whether a question was lost, to its reader or to any reader, and at which stage."""

from collections.abc import Iterator
from dataclasses import dataclass

from halu.diagnosis.causes import Attribution, EvidencePath, attribute
from halu.diagnosis.checks import Check, Outcome
from halu.diagnosis.evidence_path import EvidenceTracer
from halu.diagnosis.traits import Traits, Way
from halu.judging.judged_user import JudgedUser
from halu.runs.items import QuestionItem

_VERDICTS_DISAGREE = Attribution(
    "undetermined",
    "the judge found the evidence in a memory, and then not in a context which has that memory",
)


@dataclass(frozen=True)
class Loss:
    path: EvidencePath
    attribution: Attribution


@dataclass(frozen=True)
class QuestionResult:
    label: str | None  # of the answer
    ceiling: bool | None  # a perfect reader would get it right
    of_answer: Loss | None
    of_context: Loss | None


def traced_by_ceiling(judged: JudgedUser) -> bool:
    """With no reader worth tracing, causes are those of the questions that any reader would lose."""
    recorded = judged.recorded
    return judged.checklist > 1 and not recorded.setup.has_reader and "retrieval" in recorded.stages


def result_of(tracer: EvidenceTracer, item: QuestionItem) -> QuestionResult:
    label = "omission" if item.system_error else tracer.judged.label((item.id, "answer", None))
    of_answer = Loss(path := tracer.path(item), attribute(path)) if label and label != "correct" else None
    if not _has_ceiling(tracer, item):
        return QuestionResult(label, None, of_answer, None)
    path = tracer.path_of_context(item)
    if (
        item.search.error
        or path.repeats_stale
        or path.repeats_false
        or not all(s.delivered for s in path.statuses)
    ):
        return QuestionResult(label, False, of_answer, Loss(path, attribute(path)))
    # So that the ceiling is never above retrieval.recall on the same evidence.
    if any(e.point and tracer.judged.label((e.id, "coverage", "context")) != "full" for e in item.evidence):
        return QuestionResult(label, False, of_answer, Loss(path, _VERDICTS_DISAGREE))
    return QuestionResult(label, True, of_answer, None)


def _has_ceiling(tracer: EvidenceTracer, item: QuestionItem) -> bool:
    judged = tracer.judged
    if judged.checklist < 2 or not item.evidence or "retrieval" not in judged.recorded.stages:
        return False
    stale = (judged.verdicts.get((evidence.id, "stale", "context")) for evidence in item.evidence)
    return bool(item.search.error) or (
        all(judged.label((evidence.id, "coverage", "context")) for evidence in item.evidence)
        and all(verdict.label for verdict in stale if verdict)
    )


def outcomes_of(
    tracer: EvidenceTracer, traits: Traits, item: QuestionItem, result: QuestionResult
) -> Iterator[Outcome]:
    recorded, own = tracer.recorded, traits.of_question(item)
    if item.search.error or item.question.faulty:
        return
    if recorded.setup.has_own_reader and result.label and result.ceiling is not False:
        misread = bool(result.of_answer and result.of_answer.attribution.cause == "reasoning")
        yield Outcome(Check.MISREAD, misread, own)
    if item.question.unanswerable or (result.ceiling is None and not result.label):
        return
    loss = result.of_answer if result.ceiling is None else result.of_context
    cause = loss.attribution.cause if loss and loss.attribution != _VERDICTS_DISAGREE else None
    yield Outcome(Check.UNPLACED, cause == "undetermined", own)
    if not recorded.points:  # where there are, all facts were checked, and not only those that are asked for
        yield Outcome(Check.EVIDENCE_MISSED, cause == "extraction", own)
        if not recorded.updates:
            yield Outcome(Check.EVIDENCE_LOST, cause == "update", own)
    if loss and cause == "retrieval":
        setup = recorded.setup
        how = traits.how_missing(item.search.memories, setup.k, setup.context_chars)
        yield Outcome(
            Check.NOT_DELIVERED, True, (*own, *((Way.RETIRED_ROW,) if loss.path.repeats_stale else how))
        )
    elif cause in (None, "reasoning"):
        yield Outcome(Check.NOT_DELIVERED, False, own)
