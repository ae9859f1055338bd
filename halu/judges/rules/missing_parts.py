"""What a premise leaves out of a claim, and which gaps no amount of shared words makes up for."""

from halu.judges.rules.evidence import log_odds
from halu.judges.rules.idioms import FILLER
from halu.judges.rules.statements import Statement, weighted_terms

_SHORT_CLAIM, _LONG_CLAIM = 5, 10  # words that carry meaning
_NEAR_COPY = 0.7  # of both sentences' words, in order
_NEAR_COPY_BY_WORDS = 0.55


def gaps(claim: Statement, premise: str, features: dict[str, float]) -> dict[str, float]:
    """A long claim survives the loss of a word or two. In a short one every word counts, the last most."""
    content = claim.content
    present = weighted_terms(premise)
    missing = [term for term in content if term not in present]
    lost = claim.predicate.intersection(missing)
    short = min(max((_LONG_CLAIM - len(content)) / (_LONG_CLAIM - _SHORT_CLAIM), 0), 1)
    doubted = max(features[name] for name in ("negated", "past", "hedged", "someone_else", "different_value"))
    all_said = float(not missing and not doubted and features["words_in_best"] >= 0.5)
    # The claim's opening is there and its end is not: a neighbour of the fact, about the same thing.
    point_missing = bool(missing) and missing[-1] == content[-1] and len(missing) <= len(content) / 2
    return {
        "all_said": all_said,
        "short_and_all_said": short * all_said,
        "short_and_missing": short * bool(missing),
        "short_and_doubted": short * doubted,
        "point_missing": short * point_missing,
        # With no words of its own, the premise cannot be saying the rest in another way.
        "only_part": short * (bool(lost) and present.keys() - FILLER <= claim.terms.keys()),
        "other_slot": short * features["swapped"] * bool(lost),
        "rival": features["variant"] * bool(lost),
    }


def ruled_out(found: dict[str, float]) -> bool:
    """Whether what the claim is there to say is missing, and the entailment model sees no paraphrase of it."""
    entailed = found.get("entailment", -1)
    if found.get("only_the_frame"):
        return entailed < log_odds(0.95)
    if found["other_name"] and found["variant"] >= _NEAR_COPY:
        return True
    if found["point_missing"] >= 0.8 and entailed < log_odds(0.1):
        return True
    # With no model to tell a synonym from a rival, a near copy that differs in one place is another fact.
    return "entailment" not in found and (
        found["rival"] > _NEAR_COPY_BY_WORDS
        or found["short_and_doubted"] == 1
        or (found["negated"] == 1 and found["best_in_claim"] >= 0.9)
    )
