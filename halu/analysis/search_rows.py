"""One user's searches as rows, with what is wrong in their results, and what it takes to find another user's memory."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from halu.analysis.columns import Rows, item_row
from halu.judging.judged_user import JudgedUser
from halu.judging.strangers import Stranger, mark_of
from halu.records.memory import Memory

_SURE = 0.9  # a leak outranks every other finding, so a doubtful verdict must not make one
_LONGEST_SESSION = timedelta(days=2)


def search_rows(judged: JudgedUser) -> Rows:
    recorded, user = judged.recorded, judged.recorded.history.id
    if judged.checklist < 2 or recorded.trace.imported:
        return
    doubtful = {each.text: (each.unwritten, _is_unsaid(judged, each)) for each in judged.strangers}
    support = {each.text: judged.label(each.key) for each in judged.strangers if each.unchecked}
    searches = [(item, item.question.text, item.search) for item in recorded.questions]
    returned = set()
    for item, query, search in (
        *searches,
        *((item, item.point.text, item.probe) for item in recorded.updates),
    ):
        if not search.error:
            labels = [support[memory.text] for memory in search.memories if memory.text in support]
            found = {
                "foreign": False,
                "unsupported": True if "none" in labels else None if None in labels else False,
                "misdated": _is_misdated(search.memories, recorded.timeline.now(item.session)),
            }
            yield "searches", item_row(user, item) | found
        for memory in search.memories:
            returned.add(memory.text)
            unwritten, unsaid = doubtful.get(memory.text, (False, False))
            if unwritten or unsaid:
                shown = {"mark": mark_of(memory.text), "text": query, "got": memory.text}
                yield "strangers", item_row(user, item) | shown | {"unwritten": unwritten, "unsaid": unsaid}
    written = {memory.text for memories in recorded.extracted.values() for memory in memories}
    for text in sorted(written | returned):
        if not any(doubtful.get(text, ())):
            yield "owned", {"user": user, "mark": mark_of(text), "written": text in written}


def _is_misdated(memories: Sequence[Memory], now: datetime | None) -> bool:
    times = filter(None, (memory.shown_time for memory in memories))
    return now is not None and max(times, default=now) - now > _LONGEST_SESSION


def _is_unsaid(judged: JudgedUser, stranger: Stranger) -> bool:
    verdict = judged.verdicts.get(stranger.key) if stranger.doubted else None
    return bool(verdict and verdict.label == "none" and (verdict.confidence or 1) >= _SURE)
