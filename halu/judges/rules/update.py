"""Did a search return the whole new fact?"""

from collections.abc import Sequence

from halu.encoders.local import LocalModels
from halu.judges.cases import UpdateCase
from halu.judges.rules import matching
from halu.judges.rules.coverage import match_memories, verbatim
from halu.judges.rules.evidence import Features
from halu.judges.rules.idioms import FILLER
from halu.judges.rules.matching import Match, add_entailment, conflicts
from halu.judges.rules.statements import Statement, read_whole, user_of, weighted_terms
from halu.records.verdicts import Verdict
from halu.text.english.tense import without_replaced

SIGNS = matching.SIGNS | {"news_in_premise": 1, "only_old": -1}


def examine(cases: Sequence[UpdateCase], models: LocalModels | None) -> list[Features | Verdict]:
    findings = [verbatim(case.new, case, "correct") or _match(case, models) for case in cases]
    add_entailment([each for each in findings if isinstance(each, Match)], models)
    return [each.evidence() if isinstance(each, Match) else each for each in findings]


def label(case: UpdateCase, evidence: Features, correct: bool) -> str:
    """A memory that only repeats the old fact is an omission; one that gets the new one wrong is not."""
    if correct:
        return "correct"
    features = evidence.features
    wrong = conflicts(features) and features.get("words_in_best", 0) >= 0.4 and not features.get("only_old")
    return "hallucination" if wrong else "omission"


def _match(case: UpdateCase, models: LocalModels | None) -> Match:
    user = user_of(case.user, case.new, *case.old)
    # A store need not remember what the value was changed from.
    claim = Statement(without_replaced(read_whole(case.new, user).text).now, case.new)
    found = match_memories(claim, case.values, case, user, models)
    old = {term for text in case.old for term in read_whole(text, user).terms}
    news = found.claim.terms.keys() - old or set(found.claim.terms)
    arrived = found.claim.share_in(news & weighted_terms(found.premise).keys())
    best = found.chosen[0][1].terms.keys() - FILLER
    found.features["news_in_premise"] = arrived / found.claim.share_in(news) if news else 0.0
    found.features["only_old"] = float(bool(best & (old - claim.terms.keys())) and not best & news)
    return found
