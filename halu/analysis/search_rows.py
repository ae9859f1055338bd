"""One user's searches as rows, with what it takes to find another user's memory in them."""

from halu.analysis.columns import Rows, item_row
from halu.judging.judged_user import JudgedUser
from halu.judging.strangers import Stranger, mark_of, strangers

_SURE = 0.9  # a leak outranks every other finding, so a doubtful verdict must not make one


def search_rows(judged: JudgedUser) -> Rows:
    recorded, user = judged.recorded, judged.recorded.history.id
    if judged.checklist < 2 or recorded.trace.imported:
        return
    doubtful = {each.text: (each.unwritten, _is_unsaid(judged, each)) for each in strangers(recorded)}
    searches = [(item, item.question.text, item.search) for item in recorded.questions]
    returned = set()
    for item, query, search in (
        *searches,
        *((item, item.point.text, item.probe) for item in recorded.updates),
    ):
        if not search.error:
            yield "searches", item_row(user, item) | {"foreign": False}
        for memory in search.memories:
            returned.add(memory.text)
            unwritten, unsaid = doubtful.get(memory.text, (False, False))
            if unwritten or unsaid:
                found = {"mark": mark_of(memory.text), "text": query, "got": memory.text}
                yield "strangers", item_row(user, item) | found | {"unwritten": unwritten, "unsaid": unsaid}
    written = {memory.text for memories in recorded.extracted.values() for memory in memories}
    for text in sorted(written | returned):
        if not any(doubtful.get(text, ())):
            yield "owned", {"user": user, "mark": mark_of(text), "written": text in written}


def _is_unsaid(judged: JudgedUser, stranger: Stranger) -> bool:
    verdict = judged.verdicts.get(stranger.key) if stranger.doubted else None
    return bool(verdict and verdict.label == "none" and (verdict.confidence or 1) >= _SURE)
