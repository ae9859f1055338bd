"""The `answer` task: does a response say what the reference says?"""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

from halu.judges.cases import AnswerCase
from halu.judges.local.answer_features import features
from halu.judges.local.answer_reading import Reading, denies_premise, read, references, yes_or_no
from halu.judges.local.evidence import Evidence
from halu.records.verdicts import Ruling
from halu.text.abstention import abstains, clauses, declines, guesses
from halu.text.words import words

if TYPE_CHECKING:
    from halu.models.local import LocalModels


def examine(cases: Sequence[AnswerCase], models: "LocalModels | None") -> list[Evidence | Ruling]:
    """A ruling where cheap evidence settles a case, and else what there is to weigh."""
    results: list[Evidence | Ruling] = []
    unsettled: list[tuple[Reading, dict[str, float]]] = []
    for case in cases:
        readings = [read(case, reference) for reference in references(case.reference)]
        if ruling := _settle(case, readings[0]):
            results.append(ruling)
            continue
        reading, found = max(
            ((r, features(r)) for r in readings), key=lambda pair: pair[1].get("number_same", 0)
        )
        results.append(Evidence(found, quote=reading.answer))
        if "recall" in found:
            unsettled.append((reading, found))
    if models and unsettled:
        pairs = [(f"{r.question} {r.answer}", f"{r.question} {r.reference}") for r, _ in unsettled]
        for (_, found), (yes, _, no) in zip(unsettled, models.entail(pairs).tolist(), strict=True):
            found.update(
                entailed=yes, contradicted=no, entailed_odds=math.log((yes + 1e-3) / (1.001 - yes)) / 4
            )
    return results


def label(case: AnswerCase, evidence: Evidence, correct: bool) -> str:
    if correct:
        return "correct"
    found = evidence.features
    conflict = any(
        found.get(name) for name in ("date_different", "number_different", "other_verdict", "replaced")
    )
    return "hallucination" if conflict else "omission"


def _settle(case: AnswerCase, reading: Reading) -> Ruling | None:
    quote = reading.answer
    if (
        case.response.strip() == case.reference.strip() != ""
        or words(case.response) == words(case.reference) != []
    ):
        return Ruling(label="correct", confidence=1.0, quote=quote)
    if case.unanswerable and not reading.asks_yes_or_no:
        if abstains(case.response):
            return Ruling(label="correct", confidence=0.97, quote=quote)
        if denies_premise(reading) or (
            any(map(declines, clauses(case.response))) and not guesses(case.response)
        ):
            return Ruling(label="correct", confidence=0.9, quote=quote)
        return Ruling(label="hallucination", confidence=0.9, quote=quote)
    if abstains(case.response) and yes_or_no(reading.answer) is None:
        return Ruling(label="omission", confidence=0.97, quote=quote)
    return None
