"""Writes the repaired questions as a child run, which is then answered and judged like any other."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from halu.diagnosis.evidence_path import EvidenceTracer
from halu.diagnosis.question_checks import result_of
from halu.files.journal import Journal
from halu.formats import native
from halu.judging.judged_user import JudgedUser
from halu.records import events
from halu.records.memory import Memory
from halu.records.verdicts import item_id
from halu.repairs.faults import FaultFinder, RunFacts
from halu.runs.folder import Attempt, UserFolder
from halu.runs.items import QuestionItem

REPAIRABLE = ("extraction", "update", "retrieval", "isolation", "undetermined")


@dataclass(frozen=True)
class Retry:
    """A failed question with the faults of one stage repaired, or of all that it has."""

    item: QuestionItem
    stages: tuple[str, ...]
    context: tuple[Memory, ...]


def retries_of(judged: JudgedUser, facts: RunFacts, *, by_ceiling: bool) -> Iterator[Retry]:
    tracer = EvidenceTracer(judged)
    finder = FaultFinder(tracer, facts)
    for item in judged.recorded.questions:
        result = result_of(tracer, item)
        loss = result.of_context if by_ceiling else result.of_answer
        if not loss or item.system_error or item.question.faulty:
            continue
        faults = list(finder.faults(item, loss.path))
        stages = tuple(stage for stage in REPAIRABLE if any(fault.stage == stage for fault in faults))
        for chosen in dict.fromkeys([*((stage,) for stage in stages), stages]):
            context = tuple(finder.repaired(item, [fault for fault in faults if fault.stage in chosen]))
            if chosen and context != item.search.memories:
                yield Retry(item, chosen, context)


def placed(user: str, retries: Sequence[Retry]) -> Iterator[tuple[str, int, Retry]]:
    """Each with its id and its position in the child run's session."""
    counts: dict[int, int] = {}
    for retry in retries:
        position = counts[retry.item.session] = counts.get(retry.item.session, -1) + 1
        yield item_id(user, "question", retry.item.session, position), position, retry


def write_user(target: UserFolder, source: Attempt, judged: JudgedUser, retries: Sequence[Retry]) -> None:
    """An attempt that has these very questions already is kept, with its answers and verdicts."""
    history, end = judged.recorded.history, judged.recorded.trace.end
    assert end
    start = [event for event in [next(source.read_events())] if isinstance(event, events.Started)]
    searches = [
        events.Searched(
            session=retry.item.session, position=position, purpose="question", memories=retry.context
        )
        for _, position, retry in placed(history.id, retries)
    ]
    wanted: list[events.Event] = [*start, *searches, end]
    if (attempt := target.counted()) and list(attempt.read_events()) == wanted:
        return
    sessions = (
        replace(
            session, questions=tuple(each.item.question for each in retries if each.item.session == number)
        )
        for number, session in enumerate(history.sessions)
    )
    target.write_gold(native.as_text(replace(history, sessions=tuple(sessions))))
    with Journal(target.new_attempt().events) as journal:
        journal.write_all(wanted)
