"""Does a new fact end an old one, or only add to it? Most real updates only add."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

from halu.judges.local.matching import closed, log_odds
from halu.judges.local.statements import Statement, denies, weighted_terms
from halu.models.local import LocalModels
from halu.text.person import USER, others
from halu.text.tense import split_tenses
from halu.text.values import compare
from halu.text.vocabulary import ADDITIONS, CHANGES, DISLIKE, ENDINGS, FILLER, HEDGES, LIKE

# Log odds that the fact changed. Rounded from a logistic regression on the pairs of facts in the stale
# cases that are fitted on; case files have no label for this step alone, so it is not refitted.
_CUE_VOTES = {"ended": 2, "says_change": 2, "value_changed": 1.5, "taste_reversed": 1, "says_also": -2}
_MODEL_VOTES = {"contradicts": 2, "not_still_true": 3, "still_stands": -3.5}
_VOTES_NEEDED = 5

_ASIDE = re.compile(
    r",? (?:because|due to|thanks to|reason:|which|after|since)\s|, (?=[a-z]+ing\b)|(?<=[a-z]{3})\. (?=[A-Z])"
)


@dataclass
class Change:
    """Two facts, each cut down to what it says of the present, and the signs that one ends the other."""

    old: Statement
    new: Statement
    signs: dict[str, float]

    @classmethod
    def between(cls, old: Statement, new: Statement, *, other_value: bool = False) -> "Change":
        """`other_value`: the gold gives both facts a structured value, and they differ."""
        before, after = (Statement(each.now or each.text, each.quote) for each in (old, new))
        before, after = _gist(before, after), _gist(after, before)
        signs = _signs(before, after, new)
        return cls(before, after, signs | {"same_attribute": 1.0, "repeats": 0.0} if other_value else signs)

    @property
    def settled(self) -> bool:
        """Whether the wording alone decides it."""
        return any(self.signs[name] for name in ("named_as_replaced", "same_attribute", "repeats"))

    @property
    def chance(self) -> float:
        signs = self.signs
        if self.settled:
            return 1 - signs["repeats"]
        if "contradicts" in signs:
            votes = sum(vote * signs.get(name, 0) for name, vote in (_CUE_VOTES | _MODEL_VOTES).items())
            return 1 / (1 + math.exp(_VOTES_NEEDED - votes))
        # With words alone, a short fact that differs has probably changed, and a long one probably not.
        weak = max(signs["reversed"], signs["value_changed"], signs["says_change"])
        cued = max(signs["ended"], signs["taste_reversed"], signs["terse"] * (0.7 + 0.3 * weak), 0.4 * weak)
        return cued * (1 - signs["says_also"]) * (1 - signs["only_a_wish"] / 2)


def add_entailment(changes: Sequence[Change], models: LocalModels) -> None:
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


def _question(name: str, change: Change) -> tuple[str, str]:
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
    wish = added & HEDGES
    (attribute, is_, _), (new_attribute, _, _) = old.text.partition(" is "), new.text.partition(" is ")
    one_attribute = is_ and attribute.casefold() == new_attribute.casefold() and _is_attribute(attribute)
    flipped = denies(old.clause_about(new)) != denies(new.clause_about(old))
    repeats = new.text.casefold().startswith(old.text.casefold().rstrip(".") + " ") or old.terms == new.terms
    signs = {
        "repeats": repeats and not gone and not flipped and not added & (ENDINGS | CHANGES),
        "old_all_kept": not gone,
        "terse": gone and max(len(gone), len(added - FILLER)) <= 4,  # long texts that differ mostly elaborate
        "named_as_replaced": gone & past or (added and not gone and topic & past),
        "same_attribute": one_attribute and gone and added and not ADDITIONS.search(whole.text),
        "value_changed": topic and compare(old.text, new.text).total.different and not wish,
        "reversed": topic and flipped,
        "taste_reversed": topic and flipped and gone & {LIKE, DISLIKE} and added & {LIKE, DISLIKE},
        "ended": added & ENDINGS and not wish,
        "says_change": whole.terms.keys() & CHANGES,
        "says_also": ADDITIONS.search(whole.text),
        "only_a_wish": wish,
    }
    return {name: float(bool(sign)) for name, sign in signs.items()}


def _is_attribute(subject: str) -> bool:
    """ "User's job is ..." has one value at a time. "User is ..." and "User's sister is ..." have many."""
    return (
        subject.startswith(f"{USER}'s ") and not others(subject.split()[-1]) and subject.split()[-1].islower()
    )
