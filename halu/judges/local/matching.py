"""Do these statements state this claim? The question behind coverage, support and update."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher

import numpy as np

from halu.judges.local.evidence import Evidence
from halu.judges.local.statements import Statement, denies, weighted_terms
from halu.judges.local.vocabulary import ENDINGS, FILLER, HEDGES
from halu.models.local import LocalModels
from halu.text.person import USER
from halu.text.values import compare, find_values

_EMBEDDED = 20  # statements, the best by words; with no more than this, all are
_IN_PREMISE = 3
_WORTH_ADDING = 0.1  # of the claim's words, for a further statement to join the premise
_SURE = 6.0  # log odds beyond which the entailment model's differences mean nothing


@dataclass
class Match:
    """A claim, and the statements that come nearest to stating it."""

    claim: Statement
    chosen: list[tuple[int, Statement]]  # with the position of each one's source, the best first
    premise: str  # the same, in the order written
    features: dict[str, float] = field(default_factory=dict)

    def evidence(self) -> Evidence:
        quote = " … ".join(dict.fromkeys(statement.quote for _, statement in self.chosen))
        return Evidence(self.features, quote, tuple(dict.fromkeys(source for source, _ in self.chosen)))


def match(
    claim: Statement,
    statements: Sequence[tuple[int, Statement]],
    models: LocalModels | None,
    embedded: int = _EMBEDDED,
) -> Match:
    """Everything but entailment, which `add_entailment` asks for many matches at once."""
    shares = [claim.share_in(statement.terms) for _, statement in statements]
    # Of two that hold as much of the claim, the one that holds less else is more likely about it.
    fits = [
        share + 0.2 * statement.share_in(claim.terms) - 0.15 * max(_doubts(claim, statement).values())
        if share
        else 0.0
        for share, (_, statement) in zip(shares, statements, strict=True)
    ]
    nearest = sorted(range(len(statements)), key=lambda index: -fits[index])[:embedded]
    likeness = dict.fromkeys(nearest, 0.0)
    if models and nearest:
        likeness = dict(
            zip(nearest, similarities(claim, [statements[i][1] for i in nearest], models), strict=True)
        )

    picked: list[int] = []
    covered: set[str] = set()
    while len(picked) < _IN_PREMISE and (rest := [index for index in nearest if index not in picked]):
        gain = {
            i: claim.share_in(statements[i][1].terms.keys() - covered) if picked else fits[i] for i in rest
        }
        best = max(rest, key=lambda index: gain[index] + likeness[index] * (0.5 if picked else 1))
        if picked and gain[best] < _WORTH_ADDING and (claim.share_in(covered) > 0.8 or likeness[best] < 0.5):
            break
        picked.append(best)
        covered |= statements[best][1].terms.keys()

    premise = " ".join(_closed(statements[index][1].text) for index in sorted(picked))
    found = Match(claim, [statements[index] for index in picked], premise)
    if picked:
        found.features = _by_words(found) | _by_values(found) | _doubts(claim, found.chosen[0][1])
        found.features["words_anywhere"] = claim.share_in({t for _, each in statements for t in each.terms})
        if models:
            found.features["similarity"] = max(likeness[index] for index in picked)
            found.features["similar_words"] = _similar_words(claim, premise, models)
    return found


def add_entailment(matches: Sequence[Match], models: LocalModels | None) -> None:
    """One pass for each match that cheap evidence leaves open."""
    if models is None:
        return
    open_matches = []
    for each in matches:
        if _unrelated(each.features):
            each.features |= {"entailment": -1.0, "entailed": 0.0}
        elif _restated(each.features):
            each.features |= {"entailment": 0.8, "entailed": 1.0}
        else:
            open_matches.append(each)
    chances = models.entail([(each.premise, _closed(each.claim.text)) for each in open_matches])
    for each, (entailed, _, contradicted) in zip(open_matches, chances.tolist(), strict=True):
        each.features |= {
            "entailment": log_odds(entailed),
            "entailed": entailed,
            "contradicted": contradicted,
        }


def conflicts(features: dict[str, float]) -> bool:
    """Whether the nearest statement is a variant of the claim with a detail that differs."""
    return bool(
        features.get("swapped")
        or features.get("different_value")
        or (features.get("negated") and features["words_in_best"] > 0.5)
        or features.get("contradicted", 0) > 0.7
    )


def similarities(claim: Statement, statements: Sequence[Statement], models: LocalModels) -> list[float]:
    # Every sentence has the same subject, which would make them all look alike.
    texts = [each.text.removeprefix(f"{USER}'s ").removeprefix(f"{USER} ") for each in (claim, *statements)]
    vectors = models.embed(texts).astype(float)
    return [round(float(vector @ vectors[0]), 5) for vector in vectors[1:]]


def log_odds(chance: float) -> float:
    """Scaled to lie between -1 and 1."""
    return float(np.clip(math.log(max(chance, 1e-9) / max(1 - chance, 1e-9)) / _SURE, -1, 1))


def _unrelated(features: dict[str, float]) -> bool:
    return features.get("similarity", 0) < 0.25 and features.get("words_in_premise", 0) < 0.25


_DOUBTS = ("negated", "past", "hedged", "someone_else", "swapped", "different_value", "absent_value")


def _restated(features: dict[str, float]) -> bool:
    return (
        features["words_in_best"] >= 0.9
        and features["in_order"] >= 0.7
        and not any(map(features.get, _DOUBTS))
    )


def _by_words(found: Match) -> dict[str, float]:
    claim, best = found.claim, found.chosen[0][1]
    present = weighted_terms(found.premise)
    missing = sum(weight for term, weight in claim.terms.items() if term not in present)
    ours, theirs = ([term for term in each.terms if term not in FILLER] for each in (claim, best))
    alignment = SequenceMatcher(None, ours, theirs, autojunk=False)
    in_order = sum(block.size for block in alignment.get_matching_blocks())
    # The same frame with other words in one slot: "coffee with oat milk" against "coffee with soy milk".
    swapped = in_order >= 0.5 * max(len(ours), len(theirs)) and any(
        change == "replace" and set(ours[a:b]) - best.terms.keys() and set(theirs[c:d]) - claim.terms.keys()
        for change, a, b, c, d in alignment.get_opcodes()
    )
    return {
        "words_in_best": claim.share_in(best.terms),
        "words_in_premise": claim.share_in(present),
        "words_missing": math.log1p(missing) / 2,
        "best_in_claim": best.share_in(claim.terms),
        "in_order": in_order / max(len(ours), 1),
        "swapped": float(swapped),
    }


def _by_values(found: Match) -> dict[str, float]:
    said = compare(found.claim.text, found.premise)
    # A time stamp says when a memory was made: it can supply a date, but it contradicts none.
    stamps = " ".join(f"{each.stamp:%Y-%m-%d}." for _, each in found.chosen if each.stamp)
    dated = compare(found.claim.text, f"{found.premise} {stamps}").dates if stamps else said.dates
    lacking = dated.wanted - dated.same
    return {
        "different_value": float(bool(said.quantities.different or (said.dates.different and lacking))),
        "absent_value": float(bool(said.quantities.absent)),
        "absent_date": float(bool(lacking)),
        "absent_name": min((said.names.different + said.names.absent) / 2, 1.0),
    }


def _doubts(claim: Statement, statement: Statement) -> dict[str, float]:
    """Ways in which a statement can hold a claim's words and still not state it."""
    ours, theirs = claim.clause_about(statement), statement.clause_about(claim)
    extra = weighted_terms(theirs).keys() - claim.terms.keys()
    shared = claim.terms.keys() & statement.terms.keys() & weighted_terms(claim.now).keys()
    past = shared - weighted_terms(statement.now).keys()
    return {
        "negated": float(denies(ours) != denies(theirs) and denies(claim.text) != denies(statement.text)),
        "past": float(
            len(past) > len(shared) / 2 or bool(extra & ENDINGS and not claim.terms.keys() & ENDINGS)
        ),
        "hedged": float(not claim.terms.keys() & HEDGES and bool(statement.asks or extra & HEDGES)),
        "someone_else": float(
            bool(statement.people - claim.terms.keys() or claim.people - statement.terms.keys())
        ),
    }


def _similar_words(claim: Statement, premise: str, models: LocalModels) -> float:
    """How near the premise's words come to the claim's, each to each."""
    from halu.text.words import STOP_WORDS, words
    from halu.judges.local.vocabulary import meaning

    present = weighted_terms(premise)
    missing = {
        w: claim.terms[meaning(w)]
        for w in words(find_values(claim.text).rest)
        if w not in STOP_WORDS and meaning(w) in claim.terms and meaning(w) not in present
    }
    offered = [w for w in dict.fromkeys(words(premise)) if w not in STOP_WORDS and w != "user"]
    if not missing or not offered:
        return claim.share_in(present)
    near = (models.embed(list(missing)) @ models.embed(offered).T).max(axis=1)
    return claim.share_in(present) + float(np.clip((near - 0.35) / 0.4, 0, 1) @ list(missing.values())) / sum(
        claim.terms.values()
    )


def _closed(sentence: str) -> str:
    return sentence if sentence.endswith((".", "!", "?")) else f"{sentence}."
