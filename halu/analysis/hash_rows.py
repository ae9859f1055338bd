"""A hash of the gold behind each item, which is the same wherever in the history the item has moved to."""

from collections import Counter
from collections.abc import Iterator

from halu.analysis.columns import Rows
from halu.files import short_hash
from halu.memory_points.history import History, Point, Question
from halu.records.verdicts import item_id

_DIGITS = 10


def hash_rows(history: History) -> Rows:
    """Baselines store these, so a change here unpairs every run from them once its data grows."""
    seen = Counter[str]()
    for number, session in enumerate(history.sessions):
        said = short_hash([session.time, [(each.role, each.content) for each in session.messages]])
        for item, gold in _gold_of_items(history, number):
            own = short_hash([said, gold])[:_DIGITS]
            seen[own] += 1
            digest = own if seen[own] == 1 else f"{own}-{seen[own]}"
            yield "hashes", {"item": item, "user": history.id, "session": number, "hash": digest}


def _gold_of_items(history: History, number: int) -> Iterator[tuple[str, object]]:
    session = history.sessions[number]
    yield f"{history.id}/session/{number + 1}", None
    for position, point in enumerate(session.scored_points):
        kind = "update" if point.is_update else "point"
        yield item_id(history.id, kind, number, position), _of_point(point, history)
    for position, question in enumerate(session.questions):
        yield item_id(history.id, "question", number, position), _of_question(question, history)


def _of_point(point: Point, history: History) -> object:
    """Without `valid_until`, which a later session sets."""
    old = [[history.points[name].text for name in names] for names in (point.supersedes, point.refines)]
    return [point.text, point.distractor, point.values, point.valid_from, old]


def _of_question(question: Question, history: History) -> object:
    evidence = [history.text_of(name) for name in question.evidence]
    return [question.text, question.answer, question.unanswerable, question.time, question.as_of, evidence]
