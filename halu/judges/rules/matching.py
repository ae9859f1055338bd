"""Do these statements state this claim? The question behind coverage, support and update."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, timedelta

from halu.encoders.local import LocalModels
from halu.judges.rules.evidence import Features, log_odds
from halu.judges.rules.mismatches import aligned, doubts_about
from halu.judges.rules.missing_parts import gaps, ruled_out
from halu.judges.rules.statements import Statement, weighted_terms
from halu.judges.rules.value_comparison import compare
from halu.text.english.dates import Period
from halu.text.english.person import USER
from halu.text.english.tense import without_replaced
from halu.text.english.values import find_values
from halu.text.words import word_set

# The features that are weighed, and whether each speaks for the best label or against it.
SIGNS = {
    **dict.fromkeys(("long_and_anywhere", "long_and_in_best", "short_and_entailed"), 1),
    **dict.fromkeys(("words_in_best", "words_anywhere", "best_in_claim", "similarity", "entailment"), 1),
    **dict.fromkeys(
        ("words_missing", "contradiction", "variant", "negated", "past", "hedged", "someone_else"), -1
    ),
    **dict.fromkeys(("different_value", "absent_value", "absent_date", "absent_name"), -1),
    **dict.fromkeys(("all_said", "short_and_all_said"), 1),
    **dict.fromkeys(
        ("short_and_missing", "length", "short_and_doubted", "point_missing", "only_part", "other_slot"), -1
    ),
}

_EMBEDDED = 10  # statements, the best by words; with no more than this, all are
_WORD_SHARES = ("words_in_best", "words_anywhere", "best_in_claim", "long_and_in_best", "long_and_anywhere")
_IN_PREMISE = 3
_LONG_CLAIM = 10  # words that carry meaning
_WORTH_ADDING = 0.1  # of the claim's words, for a further statement to join the premise
_DOUBTS = word_set("negated past hedged someone_else different_value absent_value absent_name only_assistant")
_ASKS_THE_USER = re.compile(rf"(?:Do|Did|Are|Were|Have) {USER} .*\?$")
_RESTATED = {"words_anywhere": 0.9, "words_in_premise": 0.8, "words_in_best": 0.6, "in_order": 0.6}

Sourced = tuple[int, Statement]  # with the position of the memory that it came from


@dataclass
class Match:
    """A claim, and the statements that come nearest to stating it."""

    claim: Statement
    chosen: list[Sourced]  # the best first
    premise: str  # the same, in the order written
    features: dict[str, float] = field(default_factory=dict)

    def discount_frame(self) -> None:
        """The one thing that matters is missing, so the words around it prove nothing."""
        self.features |= {name: min(self.features[name], 0.0) for name in _WORD_SHARES} | {
            "only_the_frame": 1.0
        }

    def evidence(self) -> Features:
        quote = " … ".join(dict.fromkeys(statement.quote for _, statement in self.chosen))
        sources = tuple(dict.fromkeys(source for source, _ in self.chosen))
        return Features(self.features, quote, sources, ruled_out=ruled_out(self.features))


def match(
    claim: Statement,
    statements: Sequence[Sourced],
    models: LocalModels | None,
    embedded: int = _EMBEDDED,
    date_of: Callable[[int], date | None] = lambda source: None,
) -> Match:
    """Everything but entailment, which `add_entailment` asks for many matches at once."""
    statements = [(source, each) for source, each in statements if not _ASKS_THE_USER.match(each.text)]
    if not statements:
        statements, date_of = [(0, Statement(""))], lambda source: None
    by_words = sorted(range(len(statements)), key=lambda index: -_overlap(claim, statements[index][1]))
    nearest = [
        (source, _dated(each, date_of(source), claim))
        for source, each in map(statements.__getitem__, sorted(by_words[:embedded]))
    ]
    candidates = [statement for _, statement in nearest]
    likeness = similarities(claim, candidates, models)
    picked = _pick(claim, candidates, likeness)
    premise = " ".join(closed(_as_premise(candidates[index], claim)) for index in sorted(picked))
    found = Match(claim, [nearest[index] for index in picked], premise)
    anywhere = claim.share_in(
        {term for _, each in statements for term in each.terms.keys() & claim.terms.keys()}
    )
    features = _by_words(found) | _by_values(found) | doubts_about(claim, candidates[picked[0]])
    # Shared words say more of a long claim than of a short one, and entailment says less.
    length = min(len(claim.terms) / _LONG_CLAIM, 1)
    found.features = features | {
        "length": length,
        "words_anywhere": anywhere,
        "long_and_anywhere": length * (anywhere - 0.6),
        "long_and_in_best": length * (features["words_in_best"] - 0.5),
        "similarity": max(likeness[index] for index in picked),
    }
    found.features |= gaps(claim, premise, found.features)
    return found


def add_entailment(matches: Sequence[Match], models: LocalModels | None) -> None:
    """One pass for each match that cheap evidence leaves open. The rest get what it typically says of them."""
    if models is None:
        return
    open_matches = []
    for each in matches:
        if _absent(each.features) or (each.features["someone_else"] and each.features["words_in_best"] > 0.6):
            _note_entailment(each.features, 0.002, 0.003)
        elif each.features["different_value"] and each.features["swapped"]:
            _note_entailment(each.features, 0.001, 0.95)
        elif _restated(each.features):
            _note_entailment(each.features, 0.99, 0.001)
        else:
            open_matches.append(each)
    chances = models.entail([(each.premise, closed(each.claim.text)) for each in open_matches])
    for each, (entailed, _, contradicted) in zip(open_matches, chances.tolist(), strict=True):
        _note_entailment(each.features, entailed, contradicted)


def conflicts(features: dict[str, float]) -> bool:
    """Whether the nearest statement is a variant of the claim, with a detail that differs."""
    return bool(
        features.get("variant", 0) >= 0.35
        or features.get("different_value")
        or (features.get("negated") and features["words_in_best"] > 0.5)
        or features.get("contradiction", 0) > 0
    )


def partly_stated(features: dict[str, float]) -> bool:
    """Whether a claim that is not stated in full is stated in part. A false variant of it is not."""
    if conflicts(features) or any(map(features.get, ("past", "someone_else", "only_the_frame"))):
        return False
    one_whole_part = features["best_in_claim"] >= 0.5 and features["words_in_best"] >= 0.2
    return one_whole_part or features["words_in_premise"] >= 0.35 or features.get("similarity", 0) >= 0.6


def similarities(
    claim: Statement, statements: Sequence[Statement], models: LocalModels | None
) -> list[float]:
    """Cosines, or zeros with no models."""
    if not models or not statements:
        return [0.0] * len(statements)
    # Every sentence has the same subject, which would make them all look alike.
    texts = [each.text.removeprefix(f"{USER}'s ").removeprefix(f"{USER} ") for each in (claim, *statements)]
    vectors = models.embed(texts).astype(float)
    return [float(vector @ vectors[0]) for vector in vectors[1:]]


def closed(sentence: str) -> str:
    return sentence if sentence.endswith((".", "!", "?")) else f"{sentence}."


def _overlap(claim: Statement, statement: Statement) -> float:
    # Of two that hold as much of the claim, the one that holds less else is more likely about it.
    return claim.share_in(statement.terms) + 0.2 * statement.share_in(claim.terms)


def _pick(claim: Statement, candidates: list[Statement], likeness: list[float]) -> list[int]:
    """The best statement, and then those that add most of what is still missing."""
    doubts = [doubts_about(claim, each) for each in candidates]
    fits = [
        _overlap(claim, each) + alike - 0.15 * max(doubt.values()) - 0.5 * doubt["someone_else"]
        for each, alike, doubt in zip(candidates, likeness, doubts, strict=True)
    ]
    picked = [fits.index(max(fits))]
    covered = set(candidates[picked[0]].terms)
    rest = [index for index, doubt in enumerate(doubts) if index != picked[0] and not doubt["someone_else"]]
    while rest and len(picked) < _IN_PREMISE:
        gain = {index: claim.share_in(candidates[index].terms.keys() - covered) for index in rest}
        best = max(rest, key=lambda index: gain[index] + likeness[index] / 2)
        if gain[best] < _WORTH_ADDING and (
            claim.share_in(covered) > 0.7 or not gain[best] or likeness[best] < 0.5
        ):
            break
        picked.append(best)
        rest.remove(best)
        covered |= candidates[best].terms.keys()
    return picked


def _as_premise(statement: Statement, claim: Statement) -> str:
    """The entailment model takes "moved from Rome to Oslo" to support either city."""
    about_now = claim.now == claim.text and " from " not in claim.text
    return without_replaced(statement.text).now if about_now else statement.text


def _absent(found: dict[str, float]) -> bool:
    """Nothing is near the claim, or so many of its words are missing that no paraphrase could hide them."""
    if found["similarity"] < 0.25 and found["words_in_premise"] < 0.25:
        return True
    return (
        found["words_missing"] >= _scaled(4.5)
        and found["words_in_premise"] < 0.5
        and found["similarity"] < 0.7
    )


def _restated(found: dict[str, float]) -> bool:
    """Nearly all of the claim's words are there, mostly in one sentence, and nothing speaks against."""
    if any(map(found.get, _DOUBTS)) or found["swapped"] or found["reordered"]:
        return False
    return all(found[name] >= least for name, least in _RESTATED.items())


def _scaled(words: float) -> float:
    return math.log1p(words) / 2


def _note_entailment(found: dict[str, float], entailed: float, contradicted: float) -> None:
    found["entailment"], found["contradiction"] = log_odds(entailed), log_odds(contradicted)
    found["short_and_entailed"] = (1 - found["length"]) * found["entailment"]


def _by_words(found: Match) -> dict[str, float]:
    claim, best = found.claim, found.chosen[0][1]
    present = weighted_terms(found.premise)
    missing = sum(weight for term, weight in claim.terms.items() if term not in present)
    ours, theirs = claim.content, best.content
    in_order, swapped = aligned(ours, theirs)
    other_subject = claim.text.startswith(f"{USER} ") != best.text.startswith(f"{USER} ")
    return {
        "words_in_best": claim.share_in(best.terms),
        "words_in_premise": claim.share_in(present),
        "words_missing": _scaled(missing),
        "best_in_claim": best.share_in(claim.terms),
        "in_order": in_order / max(len(ours), 1),
        # In a short claim, order is meaning: "prefers tea to coffee", "is Tom's manager".
        "reordered": float(len(ours) <= 5 and (in_order < len(set(ours) & set(theirs)) or other_subject)),
        "swapped": float(swapped),
        "variant": float(swapped) * in_order / max(len(ours), len(theirs), 1),
    }


def _by_values(found: Match) -> dict[str, float]:
    said = compare(found.claim.text, found.premise)
    return {
        "different_value": float(bool(said.quantities.different or said.dates.different)),
        "absent_value": float(bool(said.quantities.absent)),
        "absent_date": float(said.dates.same < said.dates.wanted),
        "other_name": float(bool(said.names.different)),
        "absent_name": (said.names.different + said.names.absent) / max(said.names.wanted, 1),
    }


def _dated(statement: Statement, made: date | None, claim: Statement) -> Statement:
    """A time stamp says when a memory was made. It can supply the claim's date, but it contradicts none."""
    wanted = find_values(claim.text).dates
    made = statement.stamp.date() if statement.stamp else made
    if not made or not wanted or find_values(statement.text).dates:
        return statement
    day = made - timedelta(days="yesterday" in statement.text.lower())
    if not any(Period(day, day).within(period) for period in wanted):
        return statement
    return replace(statement, text=f"{statement.text.rstrip('.!')} on {day.day} {day:%B %Y}.")
