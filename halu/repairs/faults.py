"""The faults in one question's context, each with its stage and its repair."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from halu.diagnosis.causes import Cause, EvidencePath, where_lost
from halu.diagnosis.evidence_path import EvidenceTracer
from halu.judging.strangers import mark_of
from halu.records.memory import Memory
from halu.runs.items import EvidenceItem, QuestionItem


@dataclass(frozen=True)
class Fault:
    stage: Cause
    missing: Sequence[Memory] = ()
    misleading: Sequence[Memory] = ()


@dataclass(frozen=True)
class RunFacts:
    """What only the whole run tells about a fault."""

    misses_changes: Cause
    keeps_old_values: bool  # so extracting a missed change would not retire the old value
    foreign: Collection[tuple[str, str]]  # each user, with the mark of a memory that is not theirs


class FaultFinder:
    def __init__(self, tracer: EvidenceTracer, facts: RunFacts) -> None:
        self._tracer, self._judged, self._recorded, self._facts = (
            tracer,
            tracer.judged,
            tracer.recorded,
            facts,
        )

    def faults(self, item: QuestionItem, path: EvidencePath) -> Iterator[Fault]:
        user = self._recorded.history.id
        foreign = [
            memory for memory in item.search.memories if (user, mark_of(memory.text)) in self._facts.foreign
        ]
        if foreign:
            yield Fault("isolation", misleading=foreign)
        if path.repeats_false:
            yield Fault("extraction", misleading=[*self._tracer.false_rivals(item), *self._unsupported(item)])
        # A status beyond the evidence is that of the reference's own words, which every turn may bear on.
        statuses = [*zip(item.evidence, path.statuses, strict=False)]
        statuses += [
            (each, status) for status in path.statuses[len(item.evidence) :] for each in item.evidence
        ]
        for evidence, status in statuses:
            old = self._tracer.served_stale(item, evidence)
            if not status.delivered:
                found = where_lost(status, path)
                stage = self._facts.misses_changes if found.missed_change else found.cause
                if foreign and stage in ("retrieval", "undetermined"):
                    stage = "isolation"
                wrong = self._unsupported(item, evidence.session) if status.distorted else []
                if not status.stored and not self._facts.keeps_old_values:
                    wrong, old = [*wrong, *old], []  # it is there only because nothing replaced it
                yield Fault(stage, self._stating(item, evidence), wrong)
            for memory in old:
                retired = self._tracer.is_retired(memory, evidence, item)
                yield Fault("retrieval" if retired else "update", misleading=[memory])

    def repaired(self, item: QuestionItem, faults: Sequence[Fault]) -> list[Memory]:
        """What was missing comes first. What held evidence is the last to make room for it."""
        misleading = [memory for fault in faults for memory in fault.misleading]
        needed = [memory for evidence in item.evidence for memory in self._tracer.delivering(item, evidence)]
        kept = [memory for memory in item.search.memories if memory in needed or memory not in misleading]
        context = list(dict.fromkeys([*(memory for fault in faults for memory in fault.missing), *kept]))
        spare = [memory for memory in kept if memory not in needed]
        while spare and len(context) > (self._recorded.setup.k or len(context)):
            context = [memory for memory in context if memory != spare[-1]]
            spare.pop()
        return context

    def _stating(self, item: QuestionItem, evidence: EvidenceItem) -> list[Memory]:
        """The system's own words where it had them, and else the gold's."""
        if holders := self._judged.evidence_holders(evidence):
            return [memory.model_copy(update={"action": None, "outdated": False}) for memory in holders]
        history, context = self._recorded.history, item.search.memories
        turn = history.messages.get(evidence.gold)
        text = f"{turn.speaker}: {turn.content}" if turn and turn.speaker else history.text_of(evidence.gold)
        dated = not context or any(memory.shown_time for memory in context)
        return [Memory(text=text, time=history.sessions[evidence.session].time if dated else None)]

    def _unsupported(self, item: QuestionItem, session: int | None = None) -> list[Memory]:
        texts = {
            each.memory.text
            for each in self._recorded.memories
            if session in (None, each.session)
            and self._judged.label((each.id, "support", None)) in ("none", "partial")
        }
        return [memory for memory in item.search.memories if memory.text in texts]
