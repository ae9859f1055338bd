"""Does a new fact end an old one, or only add to it? Most real updates only add."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from halu.encoders.local import LocalModels
from halu.judges.rules.evidence import log_odds
from halu.judges.rules.idioms import ADDITIONS, CHANGES, DISLIKE, ENDINGS, FILLER, HEDGES, LIKE, STOP
from halu.judges.rules.matching import closed
from halu.judges.rules.mismatches import swaps_a_slot
from halu.judges.rules.statements import Statement, denies, weighted_terms
from halu.judges.rules.value_comparison import compare
from halu.text.english.person import USER, others
from halu.text.english.tense import split_tenses
from halu.text.words import NEGATIONS, word_set

# Log odds that the fact changed. Rounded from a logistic regression on the pairs of facts in the stale
# cases that are fitted on; case files have no label for this step alone, so it is not refitted.
_CUE_VOTES = {"ended": 2, "says_change": 2, "value_changed": 1.5, "taste_reversed": 1, "says_also": -2}
_MODEL_VOTES = {"contradicts": 2, "not_still_true": 3, "still_stands": -3.5}
_VOTES_NEEDED = 5

_MAIN_TERMS = 3
_SHORT_FACT = 4  # terms
_GERUND = re.compile(r"(?<!is )\b[a-z]+ing\b")
_TURNS = NEGATIONS | {STOP}
# A second object of these need not displace the first.
_MANY_AT_ONCE = word_set("""
    is was has does owns likes loves enjoys dislikes hates avoids plays speaks knows collects reads watches listens
    wants hopes plans aims needs values seeks believes thinks feels finds visits eats cooks writes makes
""")
_ONLY_ONE = re.compile(r"(?i)\b(?:favou?rite|prefer\w*|most|best)\b")
_MUSING = re.compile(r"\b(?:thinking (?:about|of)|would (?:like|love)|toying with|looking into|may)\b")
_ASIDE = re.compile(
    r",? (?:because|due to|thanks to|reason:|which|after|since)\s|, (?=[a-z]+ing\b)|(?<=[a-z]{3})\. (?=[A-Z])"
)


@dataclass
class FactChange:
    """Two facts, each cut down to what it says of the present, and the signs that one ends the other."""

    old: Statement
    new: Statement
    signs: dict[str, float]
    replaced: frozenset[str] = frozenset()  # the terms that the new fact words as past

    @classmethod
    def between(cls, old: Statement, new: Statement, *, other_value: bool = False) -> "FactChange":
        """`other_value`: the gold gives both facts a structured value, and they differ."""
        before, after = (Statement(each.now or each.text, each.quote) for each in (old, new))
        before, after = _gist(before, after), _gist(after, before)
        signs = _signs(before, after, new)
        if other_value:
            signs |= {"same_attribute": 1.0, "repeats": 0.0}
        return cls(before, after, signs, frozenset(weighted_terms(split_tenses(new.text).past)))

    @cached_property
    def key(self) -> frozenset[str]:
        """The terms of the old value: its own names and numbers, or else what follows its verb."""
        core = Statement(_ASIDE.split(self.old.text)[0])
        content, complement = core.content, core.complement
        own = [term for term in content if term not in self.new.terms and term != LIKE]
        own = [term for term in own if term in self.replaced] or own
        exact = [term for term in own if core.terms[term] > 1 or term.startswith("@")]
        if self.signs["taste_reversed"] and (kept := set(complement) & self.new.terms.keys() - {LIKE}):
            return frozenset(kept - {DISLIKE})
        return frozenset(exact or [term for term in own if term in complement] or complement or content)

    @cached_property
    def over(self) -> frozenset[str]:
        """What the new fact says has ended: "smoke" in "quit smoking"."""
        shared = frozenset(self.old.content) & self.new.terms.keys()
        return shared if self.signs["ended"] else frozenset()

    @property
    def settled(self) -> bool:
        """Whether the wording alone decides it."""
        return any(
            self.signs[name] for name in ("named_as_replaced", "same_attribute", "one_slot", "repeats")
        )

    @property
    def chance(self) -> float:
        signs = self.signs
        if self.settled:
            return 1 - signs["repeats"]
        if "contradicts" in signs:
            votes = sum(vote * signs.get(name, 0) for name, vote in (_CUE_VOTES | _MODEL_VOTES).items())
            return 1 / (1 + math.exp(_VOTES_NEEDED - votes))
        return _chance_by_words(signs)


def _chance_by_words(signs: dict[str, float]) -> float:
    """A short fact that differs has probably changed, and a long one probably not."""
    if signs["ended"] or signs["taste_reversed"]:
        return 1.0
    if signs["says_also"] or signs["another_taste"] or signs["only_a_wish"]:
        return 0.0
    if signs["value_kept"] and not (signs["value_changed"] and signs["terse"] and signs["same_frame"]):
        return 0.9 * signs["reversed"] * max(signs["terse"], signs["old_all_kept"])
    cued = max(signs[name] for name in ("value_changed", "same_frame", "reversed", "says_change"))
    return 0.55 + 0.35 * cued if signs["terse"] else 0.6 * cued * signs["short_old"]


def add_entailment(changes: Sequence[FactChange], models: LocalModels) -> None:
    """Ask in three wordings, each only where the earlier ones leave a change possible.

    Asked plainly, the model finds almost any two facts about one person contradictory, even "owns a bike"
    and "bought a kayak". So the other two ask whether the old fact outlives the new.
    """
    open_changes = [change for change in changes if not change.settled]
    for name, hopeless in (("contradicts", 0.002), ("not_still_true", 0.005), ("still_stands", 0)):
        chances = models.entail([_question(name, change) for change in open_changes])
        for change, (_, _, contradicted) in zip(open_changes, chances.tolist(), strict=True):
            change.signs[name] = log_odds(contradicted)
        open_changes = [change for change in open_changes if change.chance > hopeless]


def _question(name: str, change: FactChange) -> tuple[str, str]:
    old, new = closed(change.old.text), closed(change.new.text)
    that_old = f"that {old if old.startswith(USER) else old[:1].lower() + old[1:]}"
    return {
        "contradicts": (old, new),
        "not_still_true": (f"Last year: {old} Today: {new}", f"It is still true today {that_old}"),
        "still_stands": (new, f"It is no longer true {that_old}"),
    }[name]


def _gist(fact: Statement, other: Statement) -> Statement:
    """The fact without its reasons and asides, which hide a contradiction from the entailment model."""
    gist = Statement(_ASIDE.split(fact.text)[0], fact.quote)
    shared = fact.terms.keys() & other.terms.keys() - FILLER
    keeps_topic = gist.terms.keys() & shared if shared else len(gist.terms) > 1
    return gist if keeps_topic and gist.terms.keys() - other.terms.keys() - FILLER else fact


def _signs(old: Statement, new: Statement, whole: Statement) -> dict[str, float]:
    gone = old.terms.keys() - new.terms.keys() - FILLER
    added = new.terms.keys() - old.terms.keys()
    topic = old.terms.keys() & new.terms.keys() - FILLER
    past = weighted_terms(split_tenses(whole.text).past).keys()
    musing = _MUSING.search(new.text) and not _MUSING.search(old.text)
    wish = musing or (added & HEDGES and " now " not in new.text)
    # Further on, an ending is that of something else: "told how she overcame a setback".
    told = Statement(_GERUND.sub("", new.text)).content
    ending = added & ENDINGS & {*told[:_MAIN_TERMS], *told[-1:]}
    (attribute, is_, _), (new_attribute, _, _) = old.text.partition(" is "), new.text.partition(" is ")
    one_attribute = is_ and attribute.casefold() == new_attribute.casefold() and _is_attribute(attribute)
    flipped = denies(old.clause_about(new)) != denies(new.clause_about(old))
    opening = old.text.casefold().rstrip(".")
    repeats = new.text.casefold().startswith((f"{opening} ", f"{opening},")) or old.terms == new.terms
    core = Statement(_ASIDE.split(old.text)[0])
    both_liked = all(LIKE in each.terms and not denies(each.text) for each in (core, new))
    signs = {
        "repeats": repeats and not gone and not flipped and not added & (ENDINGS | CHANGES),
        "old_all_kept": not gone,
        "terse": gone and max(len(gone), len(added - FILLER)) <= 4,  # long texts that differ mostly elaborate
        "named_as_replaced": gone & past or (added and not gone and topic & past),
        "same_attribute": one_attribute and gone and added and not ADDITIONS.search(whole.text),
        "value_changed": topic and compare(old.text, new.text).total.different and not wish,
        "reversed": topic and flipped,
        "taste_reversed": topic and flipped and gone & {LIKE, DISLIKE} and added & {LIKE, DISLIKE},
        "ended": ending and not wish and (len(gone) if topic else len(old.content)) <= _SHORT_FACT,
        "same_frame": swaps_a_slot(old.content, new.content) and old.content[0] != LIKE,
        "value_kept": core.content and new.terms.keys() >= set(core.complement[-2:] or core.content),
        "another_taste": both_liked
        and not _ONLY_ONE.search(core.text)
        and not whole.terms.keys() & CHANGES - FILLER,
        "one_slot": not wish and not ADDITIONS.search(whole.text) and _differ_in_one_slot(old, new, flipped),
        "short_old": len(old.content) <= _SHORT_FACT,
        "other_matter": not topic and not whole.terms.keys() & (CHANGES | ENDINGS),
        "says_change": whole.terms.keys() & CHANGES,
        "says_also": ADDITIONS.search(whole.text),
        "only_a_wish": wish,
    }
    return {name: float(bool(sign)) for name, sign in signs.items()}


def _differ_in_one_slot(old: Statement, new: Statement, flipped: bool) -> bool:
    """The same short sentence with another value at one place, or with only its sense turned."""
    ours, theirs = ([t for t in each.content if t not in _TURNS and t[0] != "@"] for each in (old, new))
    if ours == theirs:
        return flipped and bool(ours)
    opening = _shared_opening(ours, theirs)
    closing = _shared_opening(ours[opening:][::-1], theirs[opening:][::-1])
    verbs = {old.verb, new.verb} - {"will"}
    slots = [each[opening : len(each) - closing] for each in (ours, theirs)]
    return (
        opening + closing >= 2
        and len(ours) <= 2 * _SHORT_FACT
        and all(
            0 < len(slot) <= 3 and fact.predicate.issuperset(slot)
            for slot, fact in zip(slots, (old, new), strict=True)
        )
        and len(verbs) == 1
        and all(verb.endswith("s") and verb not in _MANY_AT_ONCE for verb in verbs)
        and not flipped
    )


def _shared_opening(ours: list[str], theirs: list[str]) -> int:
    shortest = min(len(ours), len(theirs))
    return next((place for place in range(shortest) if ours[place] != theirs[place]), shortest)


def _is_attribute(subject: str) -> bool:
    """ "User's job is ..." has one value at a time. "User is ..." and "User's sister is ..." have many."""
    return (
        subject.startswith(f"{USER}'s ") and not others(subject.split()[-1]) and subject.split()[-1].islower()
    )
