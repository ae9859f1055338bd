"""What the wording of two rows says about a conflict between them, as log odds.

Alone, a small judge misses too many changes and sees too many. The weights are those of two logistic models, which
`training/scan_weights.py` fits.
"""

import math
import re
from typing import NamedTuple

from halu.checks.store.claims import Claim

_NEAREST = 0.7  # rows that are nearer than this are as often repeats
_ONE_OF = re.compile(r"^\S+(?: \w+){1,2} an? ")


class Signs(NamedTuple):
    base: float
    nearness: float
    # How much nearer each row is to a third one, which it is then more likely about.
    older_elsewhere: float
    newer_elsewhere: float
    together: float  # one call wrote both
    same_attribute: float
    other_value: float
    other_names: float
    has_a_value: float  # the older row, which can then get another
    gives_it_up: float
    rules_it_out: float  # as "has never smoked" does
    unrelated: float
    open_ended: float
    each_names_one: float  # "owns a kayak" and "owns a canoe"
    one_is_an_aim: float
    an_attitude: float
    an_occasion: float
    other_subject: float
    length: float

    def odds(self, weights: "Signs") -> float:
        return sum(sign * weight for sign, weight in zip(self, weights, strict=True))


# Each sign's weight before the judge has read the pair, and beside the judge's own log odds.
_WEIGHTS = {
    "base": (-2.3, -1.8),
    "nearness": (5.1, 1.0),
    "older_elsewhere": (-5.0, -3.5),
    "newer_elsewhere": (-7.3, -4.7),
    "together": (-1.0, -1.1),
    "same_attribute": (1.6, 1.7),
    "other_value": (1.7, 2.5),
    "other_names": (1.0, 0.6),
    "has_a_value": (0.3, 0.4),
    "gives_it_up": (2.1, 1.8),
    "rules_it_out": (3.1, 2.7),
    "unrelated": (-0.9, 0.0),
    "open_ended": (-1.9, -1.0),
    "each_names_one": (-1.0, -0.5),
    "one_is_an_aim": (-0.4, 0.0),
    "an_attitude": (-1.5, -2.3),
    "an_occasion": (-1.1, -0.3),
    "other_subject": (-0.9, -0.1),
    "length": (-0.8, -0.4),
}
UNREAD, READ = (Signs(**{name: both[n] for name, both in _WEIGHTS.items()}) for n in (0, 1))


def signs_of(
    old: Claim, new: Claim, nearness: float, elsewhere: tuple[float, float], *, ordered: bool, together: bool
) -> Signs:
    attributes, shares_a_word = old.attributes & new.attributes, bool(old.terms & new.terms)
    one_is_an_aim = old.is_aim != new.is_aim
    other_value = old.has_another_value(new) and not one_is_an_aim
    reverses = old.denies != new.denies and bool(shares_a_word or attributes)
    changes = reverses or new.tells_of_change
    ours, theirs = set(old.values.names), set(new.values.names)
    return Signs(
        base=1,
        nearness=min(nearness, _NEAREST),
        older_elsewhere=elsewhere[0],
        newer_elsewhere=elsewhere[1],
        together=together,
        same_attribute=bool(attributes - {"job"}),  # many facts about one job hold at once
        other_value=other_value,
        other_names=bool(ours - theirs and theirs - ours),
        has_a_value=bool(ours or old.values.quantities or old.values.dates or old.days),
        gives_it_up=not old.terms.isdisjoint(new.given_up),
        rules_it_out=not ordered and old.rules_out != new.rules_out,
        unrelated=not (attributes or other_value or changes),
        open_ended=bool(old.open_ended or new.open_ended)
        and not changes
        and not (other_value and shares_a_word),
        each_names_one=not (attributes or changes) and all(_ONE_OF.search(each.text) for each in (old, new)),
        one_is_an_aim=one_is_an_aim,
        an_attitude=old.is_attitude,
        an_occasion=new.is_one_occasion,
        other_subject=not old.subject.may_be(new.subject),
        length=math.log1p(len(new.terms)),
    )
