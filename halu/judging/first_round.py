"""The verdicts that every item needs, whatever the others turn out to be."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from halu.judges.cases import Case
from halu.judging.case_maker import CaseMaker
from halu.records.verdicts import Verdict, VerdictKey
from halu.runs.items import QuestionItem, UpdateItem


class NeededVerdict(NamedTuple):
    key: VerdictKey
    case: Callable[[], Case | Verdict]  # made on demand: counting what is missing takes only the keys


def first_round(cases: CaseMaker) -> Iterator[NeededVerdict]:
    recorded = cases.recorded
    for item in recorded.points:
        if item.extracted is not None:
            case = partial(cases.coverage, item.session, item.point.id, item.point.text, item.extracted)
            yield NeededVerdict((item.id, "coverage", "extracted"), case)
    for memory in recorded.memories:
        yield NeededVerdict((memory.id, "support", None), partial(cases.support, memory))
    for update in recorded.updates:
        if not update.probe.error:
            yield from _on_update(cases, update)
    for question in recorded.questions:
        if not question.search.error:
            yield from _on_question(cases, question)


def _on_update(cases: CaseMaker, item: UpdateItem) -> Iterator[NeededVerdict]:
    yield NeededVerdict((item.id, "update", None), partial(cases.update, item, item.probe.memories))
    if item.has_flagged:
        yield NeededVerdict(current_update_key(item), partial(cases.update, item, item.current))
    if item.ended:
        stale = partial(cases.stale, item.session, item.point, item.ended, item.current)
        yield NeededVerdict((item.id, "stale", None), stale)


def _on_question(cases: CaseMaker, item: QuestionItem) -> Iterator[NeededVerdict]:
    # An imported row may not say what was retrieved, which is not the same as nothing.
    is_unknown = cases.recorded.trace.imported and not item.search.memories and item.search.context is None
    if "retrieval" in cases.recorded.stages and not is_unknown:
        for evidence in {each.id: each for each in item.cited + item.evidence}.values():
            case = partial(cases.coverage, item.session, evidence.gold, evidence.text, item.search.memories)
            yield NeededVerdict((evidence.id, "coverage", "context"), case)
    if item.response is not None:
        answer = partial(cases.answer, item, item.response)
        yield NeededVerdict((item.id, "answer", None), partial(answer, item.question.answer or "Unknown"))
        if corrected := item.question.corrected_answer:
            yield NeededVerdict(corrected_answer_key(item), partial(answer, corrected))


def corrected_answer_key(item: QuestionItem) -> VerdictKey:
    return f"{item.id}.corrected", "answer", None


def current_update_key(item: UpdateItem) -> VerdictKey:
    """The `update` verdict on the memories not flagged outdated. With no flags, that is the plain one."""
    return item.id, "update", "current" if item.has_flagged else None
