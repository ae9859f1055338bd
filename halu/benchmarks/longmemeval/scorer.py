"""LongMemEval's own rules: what makes each type of answer correct, and how a ranking is scored.

The slices of `longmemeval.accuracy` by type include the abstention questions, which cannot be answered. The ranking
metrics skip those, and questions with no gold user turn. They use the official discount, under which ranks 1 and 2
count the same. The text report shows the ones that the authors report, and `--format json` has them all. In
`halu.toml`, put a name with `@` in quotes.

halu differs from the official scorer in these ways:

- Officially GPT-4o says yes or no, under a prompt for each type. In halu `--judge` decides, and
  `longmemeval.accuracy` equals `qa.correct`. An LLM judge is given each type's rule in halu's own words. `local`
  and `lexical` read all types alike, and are weakest on a preference's rubric.
- A count of days, weeks or months may officially be off by one, as far as the judge heeds that. halu shows every
  judge a reference that allows it, which is more lenient in practice.
- halu tells a hallucination from an omission. An imported "no" is an omission if the answer declines.
- Officially only user turns are indexed, and hits are matched by id. In halu the system gets every turn, every
  returned memory takes a rank, and hits are matched by the text that is delivered within `--k` and
  `--context-chars`.
- Officially a gold session's other turns count as a separate, wrong session. In halu a session counts once. A
  memory belongs to the session whose `add` returned it or its source, or whose turn it equals, and otherwise counts
  as a session of its own.
- The official reader gets the context in order of date. halu's readers get it best first, with dates.
"""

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
