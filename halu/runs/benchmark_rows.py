"""A question's scores under its benchmark's own rules, and against corrected gold."""

from collections.abc import Hashable, Sequence
from functools import cached_property
from statistics import fmean
from typing import Any

from halu.formats import locomo, longmemeval
from halu.formats.benchmarks import LONGMEMEVAL_V2
from halu.formats.scorer_specs import is_spec
from halu.judges.locomo import score as locomo_score
from halu.judges.longmemeval import DEPTHS, MEASURES, ranking_scores
from halu.judges.longmemeval_v2 import says_unknown
from halu.records.memory import Memory
from halu.runs.docket import corrected_answer_key
from halu.runs.inquiry import Inquiry
from halu.runs.items import Evidence, QuestionItem

RANKINGS = [
    f"{level}.{name}@{depth}" for level in ("turn", "session") for name in MEASURES for depth in DEPTHS
]
COLUMNS: dict[str, type] = (
    {"type": str, "answerable": bool, "benchmark": str, "search_error": bool, "score": float}
    | {"corrected": bool, "corrected_label": str, "corrected_score": float}
    | {"evidence_share": float, "corrected_evidence_share": float}  # LoCoMo
    | {"ranked": bool, **dict.fromkeys(RANKINGS, float)}  # LongMemEval
    | {"domain": str, "ability": str, "category": str, "tier": str, "unknown": bool, "seconds": float}  # V2
)


class BenchmarkRows:
    def __init__(self, inquiry: Inquiry) -> None:
        self.inquiry, self.items = inquiry, inquiry.items

    def fields(self, item: QuestionItem, label: str | None) -> dict[str, Any] | None:
        """`label` is the verdict on the answer. None where there are neither such rules nor errata."""
        question, corrected = item.question, self._has_errata
        score = None if label is None else float(label == "correct")
        if question.scorer == locomo.SCORER:
            own = self._locomo(item)
        elif question.scorer == longmemeval.SCORER:
            own = {"score": score, **self._rankings(item)}
        elif is_spec(question.scorer):
            own = {"score": score, **_trajectory_fields(item)}
        elif corrected:
            own = {"benchmark": None}
        else:
            return None
        if question.corrected_answer and not item.system_error:
            label = self.inquiry.label(corrected_answer_key(item))
        return {
            "type": question.type,
            "answerable": not question.unanswerable,
            "benchmark": question.scorer,
            "search_error": bool(item.search.error),
            "corrected": corrected,
            "corrected_label": label,
        } | own

    @cached_property
    def _has_errata(self) -> bool:
        history = self.items.history
        corrections = (q.corrected_answer for session in history.sessions for q in session.questions)
        return bool(history.metadata.get("errata")) or any(corrections)

    def _locomo(self, item: QuestionItem) -> dict[str, Any]:
        question, response = item.question, "" if item.system_error else item.response
        references = {
            "score": question.answer,
            "corrected_score": question.corrected_answer or question.answer,
        }
        return {
            name: None if response is None else locomo_score(question.type, response, reference)
            for name, reference in references.items()
        } | {
            "evidence_share": self._share(item, item.cited),
            "corrected_evidence_share": self._share(item, item.evidence),
        }

    def _share(self, item: QuestionItem, evidence: Sequence[Evidence]) -> float | None:
        if item.search.error:
            return 0.0
        labels = [self.inquiry.label((each.id, "coverage", "context")) for each in evidence]
        return None if None in labels else fmean(label == "full" for label in labels) if labels else 1.0

    def _rankings(self, item: QuestionItem) -> dict[str, Any]:
        turn_of = self.inquiry.docket.quotations.turn_of
        gold = [each for each in item.cited if (turn := turn_of(each.gold)) and turn.role == "user"]
        verdicts = [self.inquiry.verdicts.get((each.id, "coverage", "context")) for each in gold]
        if not gold or not (item.search.error or all(verdict and verdict.label for verdict in verdicts)):
            return {"ranked": bool(gold)}
        memories = item.search.memories
        # A verdict that cites no memory says only that the evidence is somewhere in the context.
        places = [
            min(verdict.sources, default=len(memories) - 1) if verdict and verdict.label == "full" else None
            for verdict in verdicts
        ]
        origins = [self._origin(memory) for memory in memories]
        by_session: dict[int, list[int]] = {each.session: [] for each in gold}
        for each, place in zip(gold, places, strict=True):
            if place is not None:
                by_session[each.session].append(len({*origins[: place + 1]}))
        ranks = {
            "turn": [None if place is None else place + 1 for place in places],
            "session": [min(found, default=None) for found in by_session.values()],
        }
        return {"ranked": True} | {
            f"{level}.{name}": value
            for level in ranks
            for name, value in ranking_scores(ranks[level]).items()
        }

    def _origin(self, memory: Memory) -> Hashable:
        """The session that a memory came from. Where that can't be told, it stands for one of its own."""
        known = (self._origins[sign] for sign in (*memory.sources, memory.text) if sign in self._origins)
        return next(known, memory.text)

    @cached_property
    def _origins(self) -> dict[str, int]:
        origins: dict[str, int] = {}
        for number, session in reversed(list(enumerate(self.items.history.sessions))):
            origins.update((message.content, number) for message in session.messages)
            for memory in self.items.extracted.get(number, ()):
                origins.update(dict.fromkeys((*memory.sources, memory.text), number))
        return origins


def _trajectory_fields(item: QuestionItem) -> dict[str, Any]:
    question, response = item.question, "" if item.system_error else item.response
    category = question.type.removesuffix("-abs").removesuffix("-environment").removeprefix("errors-")
    return {
        "benchmark": LONGMEMEVAL_V2.name,
        "domain": str(question.metadata.get("domain", "none")),
        "tier": str(question.metadata.get("tier")),
        "category": category,
        "ability": "premise" if question.unanswerable else category,
        "unknown": None if response is None else says_unknown(response),
        "seconds": item.search.seconds,
    }
