"""Do the memories, taken together, state this point?"""

import re
from collections.abc import Sequence

from halu.encoders.local import LocalModels
from halu.judges.cases import CoverageCase, MemoriesCase
from halu.judges.rules import matching
from halu.judges.rules.evidence import Features
from halu.judges.rules.matching import Match, add_entailment, match, partly_stated
from halu.judges.rules.statements import (
    Statement,
    denies,
    memory_texts,
    read,
    read_whole,
    same_words,
    user_of,
    weighted_terms,
)
from halu.records.verdicts import Verdict

SIGNS = matching.SIGNS

_LONGEST_VALUE = 4  # words; a longer "value" is a description, which can be reworded


def examine(cases: Sequence[CoverageCase], models: LocalModels | None) -> list[Features | Verdict]:
    findings = [verbatim(case.point, case, "full") or _match(case, models) for case in cases]
    add_entailment([each for each in findings if isinstance(each, Match)], models)
    return [each.evidence() if isinstance(each, Match) else each for each in findings]


def label(case: CoverageCase, evidence: Features, correct: bool) -> str:
    return "full" if correct else "partial" if partly_stated(evidence.features) else "none"


def verbatim(point: str, case: MemoriesCase, label: str) -> Verdict | None:
    """The verdict where a memory is the point itself."""
    sources = tuple(position for position, memory, _ in memory_texts(case) if same_words(point, memory))
    return (
        Verdict(label=label, confidence=1.0, quote=case.dated_text(sources[0]), sources=sources)
        if sources
        else None
    )


def match_memories(
    claim: Statement,
    values: Sequence[str],
    case: MemoriesCase,
    user: str | None,
    models: LocalModels | None,
) -> Match:
    """`values` are the claim's structured value and its aliases, any of which will do."""
    values = [value for value in values if len(weighted_terms(value)) <= _LONGEST_VALUE and not denies(value)]
    statements = [
        (source, each)
        for source, memory, dated in memory_texts(case)
        for each in read(memory, user, None, dated)
    ]
    holding = [(source, each) for source, each in statements if any(holds(each.text, v) for v in values)]
    found = match(_in_their_words(claim, values, holding), statements, models, date_of=case.date_of)
    if values and not any(holds(found.premise, value) for value in values):
        found.features["absent_value"] = 1.0
        found.discount_frame()
    elif any(holds(found.chosen[0][1].text, value) for value in values):
        found.features |= {"rival": 0.0, "point_missing": 0.0}  # what differs is wording: the value is there
    return found


def holds(text: str, value: str) -> bool:
    wanted = weighted_terms(value)
    return wanted.keys() <= weighted_terms(text).keys() if wanted else value.casefold() in text.casefold()


def _match(case: CoverageCase, models: LocalModels | None) -> Match:
    user = user_of(case.user, case.point)
    return match_memories(read_whole(case.point, user), case.values, case, user, models)


def _in_their_words(
    claim: Statement, values: Sequence[str], holding: list[tuple[int, Statement]]
) -> Statement:
    """The claim with its value spelt as the memory nearest to it spells it."""
    ours = max((value for value in values if value.casefold() in claim.text.casefold()), key=len, default="")
    if not ours or not holding:
        return claim
    nearest = max((each for _, each in holding), key=lambda each: claim.share_in(each.terms))
    theirs = next(value for value in (ours, *values) if holds(nearest.text, value))
    text = re.sub(rf"(?<!\w){re.escape(ours)}(?!\w)", lambda _: theirs, claim.text, flags=re.IGNORECASE)
    return claim if theirs == ours else Statement(text, claim.quote)
