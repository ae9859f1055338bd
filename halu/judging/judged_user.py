"""A recorded user together with one judge's verdicts, and what can be looked up in the two."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from halu.judging.first_round import current_update_key
from halu.judging.strangers import Stranger, strangers
from halu.memory_points.history import Point
from halu.records.manifest import CHECKLIST, JudgeInfo
from halu.records.memory import Memory
from halu.records.store import StoreHistory
from halu.records.verdicts import ItemVerdict, VerdictKey, Verdicts
from halu.runs.items import EvidenceItem, PointItem, QuestionItem, UpdateItem
from halu.runs.recorded_user import RecordedUser


@dataclass(frozen=True)
class Intake:
    """A first-round verdict on whether a point was taken in, and the memories that it was given on."""

    item: PointItem | UpdateItem
    verdict: ItemVerdict
    holders: list[Memory]  # those that state the point; empty unless it was captured in full


class JudgedUser:
    def __init__(self, recorded: RecordedUser, verdicts: Verdicts, judge: JudgeInfo | None) -> None:
        self.recorded, self.verdicts = recorded, verdicts
        self.checklist = judge.checklist if judge else CHECKLIST
        self.last_session = len(recorded.history.sessions) - 1

    @property
    def store(self) -> StoreHistory:
        return self.recorded.trace.store

    def label(self, key: VerdictKey) -> str | None:
        return self.verdicts[key].label if key in self.verdicts else None

    def answered_wrongly(self, item: QuestionItem) -> bool:
        return self.label((item.id, "answer", None)) not in (None, "correct")

    @cached_property
    def intakes(self) -> dict[str, Intake]:
        """By the point's id."""
        judged: list[tuple[PointItem | UpdateItem, VerdictKey, Sequence[Memory]]] = []
        judged += [
            (item, (item.id, "coverage", "extracted"), item.extracted or ()) for item in self.recorded.points
        ]
        judged += [(item, current_update_key(item), item.current) for item in self.recorded.updates]
        return {
            item.point.id: Intake(
                item, verdict, [memories[n] for n in verdict.sources] if verdict.score == 1 else []
            )
            for item, key, memories in judged
            if (verdict := self.verdicts.get(key)) and verdict.label
        }

    @cached_property
    def updates(self) -> dict[str, UpdateItem]:
        """By the point's id."""
        return {item.point.id: item for item in self.recorded.updates}

    @cached_property
    def strangers(self) -> list[Stranger]:
        return list(strangers(self.recorded))

    def cited(self, key: VerdictKey, memories: Sequence[Memory], label: str) -> list[Memory]:
        """Of the memories that a verdict was given on, those that it rests on, if it has this label."""
        return [memories[n] for n in self.verdicts[key].sources] if self.label(key) == label else []

    def holders(self, gold: str) -> list[Memory]:
        """The memories that were seen to state a point. A change that its probe missed may still have some."""
        found = self.intakes[gold].holders if gold in self.intakes else []
        if not found and (update := self.updates.get(gold)):
            return self.cited((update.id, "update", "extracted"), update.extracted or (), "correct")
        return found

    def evidence_holders(self, evidence: EvidenceItem) -> list[Memory]:
        extracted = self.recorded.extracted.get(evidence.session, ())
        return self.holders(evidence.gold) or self.cited(
            (evidence.id, "coverage", "extracted"), extracted, "full"
        )

    def extraction_key(self, gold: str) -> VerdictKey | None:
        """Of the verdict on whether a point was extracted."""
        if (update := self.updates.get(gold)) and (update.id, "update", "extracted") in self.verdicts:
            return update.id, "update", "extracted"
        intake = self.intakes.get(gold)
        return intake.verdict.key if intake and isinstance(intake.item, PointItem) else None

    def was_distorted(self, update: UpdateItem) -> bool:
        """Whether a change was extracted with a value that the user never gave."""
        wrong = self.cited((update.id, "update", "extracted"), update.extracted or (), "hallucination")
        return any(
            self.label((item.id, "support", None)) in ("none", "partial")
            for item in (self.recorded.memories if wrong else ())
            if item.session == update.session and item.memory == wrong[0]
        )

    def was_skipped(self, gold: str) -> bool:
        holders = self.holders(gold)
        return bool(holders) and all(memory.action == "skipped" for memory in holders)

    def to_be_retained(self) -> Iterator[Intake]:
        """The points that were once stored and are still valid at the end."""
        if self.store.seen(self.last_session) and {"extraction", "update"} <= set(self.recorded.stages):
            for gold, intake in self.intakes.items():
                valid = self.recorded.timeline.is_valid(intake.item.point, self.last_session)
                if intake.verdict.score == 1 and valid and not self.was_skipped(gold):
                    yield intake

    def superseded_by(self, item: QuestionItem, evidence: EvidenceItem) -> list[Point]:
        """The earlier values that this evidence has replaced, however many changes ago."""
        history, timeline = self.recorded.history, self.recorded.timeline
        found: dict[str, Point] = {}
        waiting = [evidence.point] if evidence.point and not item.question.as_of else []
        while waiting:
            point = waiting.pop()
            for name in point.supersedes + point.refines:
                if name not in found:
                    found[name] = history.points[name]
                    waiting.append(found[name])
        ended = (point for point in found.values() if not timeline.is_valid(point, item.session))
        return [point for point in ended if point.text != evidence.text]

    def delivered(self, item: QuestionItem, evidence: EvidenceItem) -> bool | None:
        """Whether it reached the reader, and if it is still true, not under an `outdated` flag."""
        verdict = self.verdicts.get((evidence.id, "coverage", "context"))
        usable = {
            m.text for m in item.search.memories if not m.outdated or not self.is_current(item, evidence)
        }
        if (holders := self.holders(evidence.gold)) and all(memory.text in usable for memory in holders):
            return True
        if not verdict or not verdict.label:
            return None
        found_in = [item.search.memories[source].text for source in verdict.sources]
        return verdict.label == "full" and (not found_in or not usable.isdisjoint(found_in))

    def is_current(self, item: QuestionItem, evidence: EvidenceItem) -> bool:
        return evidence.point is not None and self.recorded.timeline.is_valid(evidence.point, item.session)


def as_written_key(item: PointItem) -> VerdictKey:
    """Whether the store had a skipped fact anyway, after that session."""
    return f"{item.id}.skipped", "coverage", "store"


def new_is_dated_later(new: Sequence[Memory], old: Sequence[Memory]) -> bool:
    """Whether a reader could tell the new value from every copy of the old one by their times."""
    latest_new = max(filter(None, (memory.shown_time for memory in new if memory not in old)), default=None)
    old_times = [memory.shown_time for memory in old]
    return bool(latest_new and old and all(time and time < latest_new for time in old_times))
