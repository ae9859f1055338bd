"""The second round of verdicts: what is worth asking only once the first has shown what failed."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

from halu.judges.cases import Case
from halu.memory_points.history import Point
from halu.records.memory import Memory
from halu.records.verdicts import Ruling, Verdict, VerdictKey
from halu.runs.docket import Docket, Entry, Verdicts, current_update_key
from halu.runs.items import Evidence, PointItem, QuestionItem, UpdateItem

ROWS_FOR_COVERAGE = 12
_ROWS_FOR_STALE = 6


@dataclass(frozen=True)
class Capture:
    """A first-round verdict on whether a point was taken in, and the memories that it was given on."""

    item: PointItem | UpdateItem
    verdict: Verdict
    holders: list[Memory]  # those that state the point; empty unless it was captured in full


class Inquiry:
    def __init__(self, docket: Docket, verdicts: Verdicts) -> None:
        self.docket, self.items, self.verdicts = docket, docket.items, verdicts
        self.store = docket.items.trace.store
        self._last = len(self.items.history.sessions) - 1

    def entries(self) -> Iterator[Entry]:
        for capture in self.to_be_retained():
            point = capture.item.point
            case = partial(self._in_store, point.id, point.text, capture.holders, self._last)
            yield Entry((capture.item.id, "coverage", "store"), case)
        for update in self.items.updates:
            if update.ended and self.store.seen(update.session) and self.label((update.id, "stale", None)):
                yield Entry((update.id, "stale", "store"), partial(self._stale_in_store, update))
        for question in self.items.questions:
            if self.answered_wrongly(question) and "retrieval" in self.items.stages:
                for evidence in question.evidence:
                    yield from self._follow(question, evidence)

    def label(self, key: VerdictKey) -> str | None:
        return self.verdicts[key].label if key in self.verdicts else None

    def answered_wrongly(self, item: QuestionItem) -> bool:
        return self.label((item.id, "answer", None)) not in (None, "correct")

    @cached_property
    def captures(self) -> dict[str, Capture]:
        """By the point's id."""
        judged: list[tuple[PointItem | UpdateItem, VerdictKey, Sequence[Memory]]] = []
        judged += [
            (item, (item.id, "coverage", "extracted"), item.extracted or ()) for item in self.items.points
        ]
        judged += [(item, current_update_key(item), item.current) for item in self.items.updates]
        return {
            item.point.id: Capture(
                item, verdict, [memories[n] for n in verdict.sources] if verdict.score == 1 else []
            )
            for item, key, memories in judged
            if (verdict := self.verdicts.get(key)) and verdict.label
        }

    def holders(self, gold: str) -> list[Memory]:
        return self.captures[gold].holders if gold in self.captures else []

    def to_be_retained(self) -> Iterator[Capture]:
        """The points that were once stored and are still valid at the end."""
        if self.store.seen(self._last) and {"extraction", "update"} <= set(self.items.stages):
            for capture in self.captures.values():
                if capture.verdict.score == 1 and self.items.timeline.is_valid(
                    capture.item.point, self._last
                ):
                    yield capture

    def superseded_by(self, item: QuestionItem, evidence: Evidence) -> list[Point]:
        """The earlier values that this evidence has replaced, however many changes ago."""
        history, timeline = self.items.history, self.items.timeline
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

    def delivered(self, item: QuestionItem, evidence: Evidence) -> bool | None:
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

    def is_current(self, item: QuestionItem, evidence: Evidence) -> bool:
        return evidence.point is not None and self.items.timeline.is_valid(evidence.point, item.session)

    def _follow(self, item: QuestionItem, evidence: Evidence) -> Iterator[Entry]:
        docket = self.docket
        if evidence.point and (old := self.superseded_by(item, evidence)):
            yield Entry(
                (evidence.id, "stale", "context"),
                partial(docket.stale, None, evidence.point, old, item.current),
            )
        if self.delivered(item, evidence) is not False:
            return
        capture = self.captures.get(evidence.gold)
        if self.store.seen(item.session):
            in_store = partial(
                self._in_store,
                evidence.gold,
                evidence.text,
                self.holders(evidence.gold),
                item.session,
                outdated_too=not self.is_current(item, evidence),
            )
            yield Entry((evidence.id, "coverage", "store"), in_store)
        if capture and capture.verdict.score == 1:
            return
        extracted = self.items.extracted.get(evidence.session)
        if extracted is not None and not (capture and isinstance(capture.item, PointItem)):
            case = partial(docket.coverage, None, evidence.gold, evidence.text, extracted)
            yield Entry((evidence.id, "coverage", "extracted"), case)
        # Gold that cites its turns is taken at its word.
        if evidence.point and not evidence.point.turns:
            yield Entry((evidence.id, "support", "gold"), partial(docket.gold_support, evidence.point))

    def _in_store(
        self, gold: str, text: str, holders: Sequence[Memory], session: int, *, outdated_too: bool = False
    ) -> Case | Ruling:
        # Judging the same text twice could only add the judge's noise.
        if holders and all(self.store.holds(m.text, session, outdated_too=outdated_too) for m in holders):
            return Ruling(label="full", confidence=1.0, quote=holders[0].text)
        query = " ".join([text, *(memory.text for memory in holders)])
        rows = self.store.nearest(query, session, ROWS_FOR_COVERAGE, outdated_too=outdated_too)
        return self.docket.coverage(None, gold, text, rows)

    def _stale_in_store(self, item: UpdateItem) -> Case | Ruling:
        served = self.verdicts[item.id, "stale", None]
        if any(self.store.holds(item.current[source].text, item.session) for source in served.sources):
            return Ruling(label="stale", confidence=served.confidence, quote=served.quote)
        cleared = {memory.text for memory in item.current} if served.label == "clear" else set()
        rows = self.store.nearest(" ".join(point.text for point in item.ended), item.session, _ROWS_FOR_STALE)
        return self.docket.stale(
            None, item.point, item.ended, [row for row in rows if row.text not in cleared]
        )


def new_is_dated_later(new: Sequence[Memory], old: Sequence[Memory]) -> bool:
    """Whether a reader could tell the new value from every copy of the old one by their times."""
    latest_new = max(filter(None, (memory.shown_time for memory in new if memory not in old)), default=None)
    old_times = [memory.shown_time for memory in old]
    return bool(latest_new and old and all(time and time < latest_new for time in old_times))
