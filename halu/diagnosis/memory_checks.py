"""Puts facts and changes through the checks. A fault counts against one stage, and not against those it then spoils."""

from collections.abc import Iterator

from halu.diagnosis.checks import Check, Outcome
from halu.diagnosis.traits import Traits, Way
from halu.judging.judged_user import Intake, JudgedUser, as_written_key, new_is_dated_later
from halu.records.events import PROBE_K
from halu.runs.items import PointItem, UpdateItem


class MemoryChecks:
    def __init__(self, judged: JudgedUser, traits: Traits) -> None:
        self._judged, self._traits = judged, traits

    def of_point(self, item: PointItem) -> Iterator[Outcome]:
        judged, point = self._judged, item.point
        if not (label := judged.label((item.id, "coverage", "extracted"))):
            return
        if point.distractor:
            yield Outcome(Check.FALSE_CLAIM_STORED, label == "full" and not judged.was_skipped(point.id))
            return
        traits = self._traits.of_point(point)
        if label != "full":
            how = (Way.IN_PART,) if label == "partial" else () if item.extracted else (Way.EMPTY_SESSION,)
            yield Outcome(Check.FACT_MISSED, True, (*traits, *how))
            return
        yield Outcome(Check.FACT_MISSED, False, traits)
        if judged.recorded.trace.has_actions:
            # To skip what the store has already is no fault.
            lost = judged.was_skipped(point.id) and judged.label(as_written_key(item)) != "full"
            yield Outcome(Check.FACT_SKIPPED, lost, traits)

    def of_retained(self, intake: Intake) -> Iterator[Outcome]:
        judged, point = self._judged, intake.item.point
        if label := judged.label((intake.item.id, "coverage", "store")):
            how = () if label == "full" else self._traits.how_lost(intake.holders)
            read = not judged.store.holds_all(intake.holders, judged.last_session)
            yield Outcome(Check.FACT_LOST, label != "full", (*self._traits.of_point(point), *how), read)

    def of_update(self, item: UpdateItem) -> Iterator[Outcome]:
        judged, traits = self._judged, self._traits.of_point(item.point)
        if not (probed := judged.intakes.get(item.point.id)):
            return
        found = probed.verdict.score == 1
        written = found or self._was_written(item)
        extraction = judged.label((item.id, "update", "extracted"))
        if not written and extraction != "correct":
            if judged.was_distorted(item):
                yield Outcome(Check.FACT_MISSED, True, (*traits, Way.IN_PART))
            else:
                yield Outcome(Check.CHANGE_MISSED, True, traits)
            return
        yield Outcome(Check.CHANGE_MISSED, False, traits)
        if written is not None:
            how = [Way.SKIPPED] if judged.was_skipped(item.point.id) else []
            read = not written or not judged.store.holds_all(judged.holders(item.point.id), item.session)
            yield Outcome(Check.CHANGE_NOT_WRITTEN, not written, (*traits, *how), read)
        if written:
            yield from self._of_written(item, probed, traits)

    def _was_written(self, item: UpdateItem) -> bool | None:
        """Of a change that its probe missed."""
        judged = self._judged
        if label := judged.label((item.id, "update", "store")):
            return label == "correct"
        if any(memory.action for memory in judged.holders(item.point.id)):
            return not judged.was_skipped(item.point.id)
        # A probe that misses could be search's fault, unless it finds the old value instead.
        return False if judged.label((item.id, "stale", None)) == "stale" else None

    def _of_written(self, item: UpdateItem, probed: Intake, traits: tuple[str, ...]) -> Iterator[Outcome]:
        judged, found = self._judged, probed.verdict.score == 1
        served = judged.cited((item.id, "stale", None), item.current, "stale")
        in_store = judged.label((item.id, "stale", "store"))
        # With no listing, an old value that comes back without the new one that was written shows a stale index.
        kept = in_store == "stale" if in_store else bool(served) and found
        if item.ended and judged.label((item.id, "stale", None)):
            how = Way.DATED if new_is_dated_later(probed.holders, served) else Way.UNDATED
            yield Outcome(Check.OLD_VALUE_KEPT, kept, (*traits, how) if kept and served else traits)
        if served and not kept:
            yield Outcome(Check.SEARCH_OUT_OF_STEP, True, (*traits, Way.RETIRED_ROW))
        elif not found:
            missing = self._traits.how_missing(item.probe.memories, PROBE_K)
            yield Outcome(Check.SEARCH_OUT_OF_STEP, True, (*traits, *missing))
        else:
            yield Outcome(Check.SEARCH_OUT_OF_STEP, False, traits)
