"""What a gate holds a run to when it is given a baseline and no rule.

Each rule applies only if both runs measure its metric. The gate says so if only one does, and gives no verdict if
that is because search echoes or items are unscored. Of `qa.ceiling` and `retrieval.recall` only one is used: the
ceiling, unless it is not measured or was under half of recall in the baseline.

A margin comes from the baseline's number of items, and never from the run under test. It is 1.26 / √items and at
most 20 points, which leaves room for a tenth of the verdicts to flip between two runs. Leaks, invented memories and
invented times are no such noise, so their margins are a tenth as wide.

The rules share a 4% chance of a false alarm, so each lower bound must hold at about 99.6%. A drop of over one and a
half times the usual default margin needs only 95%, since noise hardly ever goes that far.
"""

from collections.abc import Iterator, Mapping
from math import sqrt

from halu.analysis.margins import Plan
from halu.analysis.pairing import Pair

GATED = (
    "update.accuracy",
    "update.lasting",
    "update.stale_in_store",
    "update.retention",
    "extraction.recall",
    "extraction.precision",
    "qa.ceiling",
    "retrieval.recall",
    "retrieval.foreign",
)
# These never hold up a pass, and appear among the rules only where they fail.
WATCHED = ("retrieval.unsupported", "retrieval.misdated", "qa.correct")
_FALSE_ALARMS = 0.04  # how often an unchanged system may fail one of the rules, however noisy it is

# The share of verdicts that a margin allows to flip between two runs of one system. A leak is no such noise,
# and nor is an invented memory or time.
_FLIPS, _RARE_FLIPS = 0.1, 0.001
_RARE = ("retrieval.foreign", "retrieval.unsupported", "retrieval.misdated")
_STANDARD_ERRORS = 4
_WIDEST = 0.2
_FAR = 1.5  # margins


def default_metrics(pairs: Mapping[str, Pair]) -> Iterator[str]:
    """Those that both runs measure, with one for retrieval."""
    measured = [name for name in GATED if None not in (pairs[name].before.value, pairs[name].after.value)]
    # The ceiling asks more than recall, but where it is low to begin with, it has little room to fall.
    ceiling, recall = (pairs[name].before.value or 0 for name in ("qa.ceiling", "retrieval.recall"))
    spare = "retrieval.recall" if "qa.ceiling" in measured and ceiling >= recall / 2 else "qa.ceiling"
    return (name for name in measured if name != spare)


def default_margin(metric: str, items: int, plan: Plan | None = None) -> float:
    """`items` is the baseline's count, so that nothing about the run under test can widen it."""
    if plan:
        return round(min(plan.smallest_margin * sqrt(plan.items / items), 1.0), 3)
    return _margin(_RARE_FLIPS if metric in _RARE else _FLIPS, items)


def proof_among(rules: int, difference: float, items: int) -> float:
    """How sure a lower bound must be. Noise hardly ever moves a figure far, so that needs no more than usual."""
    is_far = abs(difference) > _FAR * _margin(_FLIPS, items)
    return 0.95 if is_far else 1 - _FALSE_ALARMS / (rules + len(WATCHED))


def _margin(flips: float, items: int) -> float:
    return round(min(_STANDARD_ERRORS * sqrt(flips / items), _WIDEST), 3)
