"""The `answer` task: does a response say what the reference says?

Rules settle a response that equals the reference or declines, and any response to an unanswerable question.
The rest is weighed. The entailment model is asked, once, only where some of the reference's words are missing
and no date or number is wrong, since only then can a paraphrase be hiding.
"""

import math
import re
from collections.abc import Sequence

from halu.encoders.local import LocalModels
from halu.judges.cases import AnswerCase
from halu.judges.rules import answer_stance as stance
from halu.judges.rules.answer_features import features
from halu.judges.rules.answer_reading import Reading, read
from halu.judges.rules.evidence import Features
from halu.records.verdicts import Verdict
from halu.text.english.abstention import abstains

_INVITES_SUGGESTION = re.compile(r"\b(?:might|could|would|should|suggest|recommend)\b", re.IGNORECASE)
_LONGEST = 600  # characters of a quote, and of each text in an entailment pass


def examine(cases: Sequence[AnswerCase], models: LocalModels | None) -> list[Features | Verdict]:
    """A verdict where cheap evidence settles a case, and else what there is to weigh."""
    readings = [read(case) for case in cases]
    findings = [
        _settle(case, reading) or Features(features(reading), quote=reading.answer[:_LONGEST])
        for case, reading in zip(cases, readings, strict=True)
    ]
    doubtful = [
        (reading, finding)
        for reading, finding in zip(readings, findings, strict=True)
        if isinstance(finding, Features) and _may_be_paraphrase(finding)
    ]
    if models and doubtful:
        chances = models.entail([_premise_and_hypothesis(reading) for reading, _ in doubtful]).tolist()
        for (_, evidence), (entailed, _, contradicted) in zip(doubtful, chances, strict=True):
            strength = math.log((entailed + 0.001) / (1.001 - entailed)) / 4  # log odds, of the order of 1
            evidence.features.update(entailed=strength, contradicted=contradicted)
            if "no_words" in evidence.features and strength > 0:
                evidence.features["synonym"] = strength
    return findings


def label(case: AnswerCase, evidence: Features, correct: bool) -> str:
    """A wrong answer is a hallucination if it puts something in the reference's place, else an omission."""
    if correct:
        return "correct"
    found = evidence.features
    if found.keys() & {"conflict", "value_different", "date_too_exact"}:
        return "hallucination"
    if found.keys() & {"vague", "date_vaguer", "value_absent"} or "extra_words" not in found:
        return "omission"
    is_part_of_list = "item_missing" in found and found.get("recall", 0) >= 0.3
    if is_part_of_list and found["extra_words"] <= math.log1p(2):
        return "omission"
    # Where a question invites a suggestion, another suggestion claims nothing false.
    may_differ = is_part_of_list or bool(_INVITES_SUGGESTION.search(case.question))
    return "omission" if may_differ and found.get("contradicted", 0) < 0.5 else "hallucination"


def _settle(case: AnswerCase, reading: Reading) -> Verdict | None:
    """Each confidence is about the share of such verdicts that the public labels agree with."""

    def verdict(label: str, confidence: float) -> Verdict:
        return Verdict(label=label, confidence=confidence, quote=reading.answer[:_LONGEST])

    if _bare(case.response) == _bare(case.reference):
        return verdict("correct", 1.0)
    declined = abstains(case.response)
    unanswerable = case.unanswerable or abstains(case.reference)
    if unanswerable and not stance.asks_yes_or_no(reading):
        if declined or stance.declines_in_effect(reading, case.response):
            return verdict("correct", 0.97)
        return verdict("hallucination", 0.9)
    # "I don't know what I'd do without Biscuit" still names the dog.
    if declined and stance.same_verdict(reading) is None and reading.found_in(stance.asserted(reading)) < 1:
        return verdict("correct" if case.unanswerable else "omission", 0.97)
    return None


def _bare(text: str) -> str:
    return " ".join(text.casefold().split()).strip(".\"' ")


def _may_be_paraphrase(evidence: Features) -> bool:
    found = evidence.features.keys()
    return bool(found & {"recall", "no_words"}) and not found & {"value_different", "no_news"}


def _premise_and_hypothesis(reading: Reading) -> tuple[str, str]:
    question, answer, reference = (
        reading.question[-_LONGEST:],
        reading.answer[:_LONGEST],
        reading.reference[:_LONGEST],
    )
    return f"{question} The answer is: {answer}", f"The answer is: {reference}"
