"""LongMemEval's own rules: what makes each type of answer correct, and how a ranking is scored."""

import re
from collections.abc import Sequence
from math import log2

from halu.benchmarks.scoring import QuestionResult, Scores
from halu.memory_points.history import Question
from halu.records.verdicts import Criterion

DEPTHS = (1, 3, 5, 10, 30, 50)
MEASURES = ("recall_any", "recall_all", "ndcg_any")
RANKINGS = [
    f"{level}.{name}@{depth}" for level in ("turn", "session") for name in MEASURES for depth in DEPTHS
]

_CRITERIA: dict[str, Criterion] = {
    "temporal-reasoning": "off_by_one",
    "knowledge-update": "latest_value",
    "single-session-preference": "rubric",
}
_NUMBERS = "zero one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905
_COUNT = re.compile(
    rf"(?<![\w.,-])(\d{{1,6}}|{'|'.join(_NUMBERS)})( (?:full |whole )?(day|week|month)s?)\b", re.IGNORECASE
)


def criterion_for(question: Question) -> Criterion:
    return "cannot_be_answered" if question.unanswerable else _CRITERIA.get(question.type, "contains_answer")


def forgiving_one_off(reference: str, response: str) -> str:
    """The reference with the response's own count of days, weeks or months, if that is off by just one.

    Any judge can then apply the rule, and still decides the rest.
    """
    wanted = _COUNT.search(reference)
    if not wanted:
        return reference
    given = {
        _number(count[1]) for count in _COUNT.finditer(response) if count[3].lower() == wanted[3].lower()
    }
    if len(given) != 1 or abs(min(given) - _number(wanted[1])) != 1:
        return reference
    return f"{reference[: wanted.start()]}{min(given)}{wanted[2]}{reference[wanted.end() :]}"


def _number(text: str) -> int:
    return int(text) if text.isdecimal() else _NUMBERS.index(text.casefold())


def rankings(result: QuestionResult) -> Scores:
    """The official scorer ranks only the user's turns, and the sessions that hold them."""
    gold = [each for each in result.cited if each.role == "user"]
    if not gold or not (result.search_failed or all(each.delivered is not None for each in gold)):
        return {"ranked": bool(gold)}
    by_session = [
        min(
            (each.session_rank for each in gold if each.session == session and each.session_rank),
            default=None,
        )
        for session in dict.fromkeys(each.session for each in gold)
    ]
    ranks = {"turn": [each.rank for each in gold], "session": by_session}
    return {"ranked": True} | {
        f"{level}.{name}": value for level in ranks for name, value in ranking_scores(ranks[level]).items()
    }


def ranking_scores(ranks: Sequence[int | None]) -> dict[str, float]:
    """From each gold item's rank, counted from 1, or None where it was not retrieved."""
    scores: dict[str, float] = {}
    for depth in DEPTHS:
        found = [rank for rank in ranks if rank is not None and rank <= depth]
        ideal = sum(map(_discount, range(1, min(depth, len(ranks)) + 1)))
        scores |= {
            f"recall_any@{depth}": float(bool(found)),
            f"recall_all@{depth}": float(len(found) == len(ranks)),
            # One memory can hold several gold turns, and so beat the ideal order.
            f"ndcg_any@{depth}": min(1.0, sum(map(_discount, found)) / ideal),
        }
    return scores


def _discount(rank: int) -> float:
    """The benchmark's own, under which the first two ranks count the same."""
    return 1 / log2(max(rank, 2))
