"""The verdicts on each update's second probe, at the end of the history."""

from collections.abc import Iterator
from functools import partial

from halu.judges.cases import Case
from halu.judging.case_maker import CaseMaker
from halu.judging.first_round import NeededVerdict, current_update_key
from halu.judging.judged_user import JudgedUser
from halu.records.memory import Memory
from halu.records.verdicts import Verdict, VerdictKey
from halu.runs.items import UpdateItem

_BLANK = Memory(text="")  # keeps the positions by which a verdict cites memories


def lasting_keys(judged: JudgedUser, item: UpdateItem) -> tuple[VerdictKey, VerdictKey]:
    """On the new value, and on the old. Where nothing has changed since the first probe, they are its own."""
    first = judged.updates[item.point.id]
    if not first.probe.error and (first.current, first.ended) == (item.current, item.ended):
        return current_update_key(first), (item.id, "stale", None)
    return (item.id, "update", "lasting"), (item.id, "stale", "lasting")


def lasting_verdicts(judged: JudgedUser, cases: CaseMaker) -> Iterator[NeededVerdict]:
    for item in judged.recorded.lasting:
        new, old = lasting_keys(judged, item)
        if not item.probe.error and old[-1] == "lasting":
            yield NeededVerdict(new, partial(_new_value, judged, cases, item))
            if item.ended:
                yield NeededVerdict(old, partial(_old_value, judged, cases, item))


def _new_value(judged: JudgedUser, cases: CaseMaker, item: UpdateItem) -> Case | Verdict:
    """Judging the same texts twice could only add the judge's noise."""
    first = judged.updates[item.point.id]
    key = current_update_key(first)
    held = {memory.text for memory in judged.cited(key, first.current, "correct")}
    sources = tuple(n for n, memory in enumerate(item.current) if memory.text in held)
    if held and held == {item.current[n].text for n in sources}:
        before = judged.verdicts[key]
        return Verdict(label="correct", confidence=before.confidence, quote=before.quote, sources=sources)
    return cases.update(item, item.current)


def _old_value(judged: JudgedUser, cases: CaseMaker, item: UpdateItem) -> Case | Verdict:
    first, cleared = judged.updates[item.point.id], set()
    key: VerdictKey = (item.id, "stale", None)
    if judged.label(key) and first.ended == item.ended:
        stale = {memory.text for memory in judged.cited(key, first.current, "stale")}
        sources = tuple(n for n, memory in enumerate(item.current) if memory.text in stale)
        cleared = {memory.text for memory in first.current} - stale
        if sources and all(memory.text in stale | cleared for memory in item.current):
            before = judged.verdicts[key]
            return Verdict(label="stale", confidence=before.confidence, quote=before.quote, sources=sources)
    unread = [_BLANK if memory.text in cleared else memory for memory in item.current]
    return cases.stale(item.session, item.point, item.ended, unread)
