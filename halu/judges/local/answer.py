"""The `answer` task: does a response say what the reference says?"""

import math
from collections.abc import Sequence

from halu.judges.cases import AnswerCase
from halu.judges.local import answer_stance as stance
from halu.judges.local.answer_features import features
from halu.judges.local.answer_reading import Reading, read
from halu.judges.local.evidence import Evidence
from halu.models.local import LocalModels
from halu.records.verdicts import Ruling
from halu.text.abstention import abstains
from halu.text.words import words

_CONFLICTS = (
    "other_verdict",
    "verdict_other_value",
    "date_different",
    "number_different",
    "name_different",
    "hedged",
    "out_of_order",
    "set_aside",
)


def examine(cases: Sequence[AnswerCase], models: LocalModels | None) -> list[Evidence | Ruling]:
    """A ruling where cheap evidence settles a case, and else what there is to weigh."""
    results: list[Evidence | Ruling] = []
    worded: list[tuple[Reading, dict[str, float]]] = []
    for case in cases:
        reading = read(case)
        if ruling := _settle(case, reading):
            results.append(ruling)
            continue
        found = features(reading)
        results.append(Evidence(found, quote=reading.answer))
        if "long_reference" in found:
            worded.append((reading, found))
    if models and worded:
        for (_, found), meaning in zip(worded, _meaning([r for r, _ in worded], models), strict=True):
            found.update(meaning)
    return results


def _meaning(readings, models):
    pairs = [(f"{r.question} {r.answer}", f"{r.question} {r.reference}") for r in readings]
    return [
        dict(contradicted=no, entailed=math.log((yes + 1e-3) / (1.001 - yes)) / 4)
        for yes, _, no in models.entail(pairs).tolist()
    ]


def label(case: AnswerCase, evidence: Evidence, correct: bool) -> str:
    if correct:
        return "correct"
    found = evidence.features
    conflict = any(found.get(name) for name in _CONFLICTS)
    return "hallucination" if conflict else "omission"


def _settle(case: AnswerCase, reading: Reading) -> Ruling | None:
    def ruling(label: str, confidence: float) -> Ruling:
        return Ruling(label=label, confidence=confidence, quote=reading.answer)

    if case.response.strip() == case.reference.strip() or words(case.response) == words(case.reference) != []:
        return ruling("correct", 1.0)
    declined = abstains(case.response)
    if (
        case.unanswerable or (case.reference.strip() and abstains(case.reference))
    ) and not stance.asks_yes_or_no(reading):
        if declined or stance.declines_in_effect(reading, case.response):
            return ruling("correct", 0.97)
        return ruling("hallucination", 0.9)
    if declined and stance.same_verdict(reading) is None and reading.found_in(stance.asserted(reading)) < 1:
        return ruling("omission", 0.97)
    return None
