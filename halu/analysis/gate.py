"""Holds a run's figures to limits, and to a baseline. It never passes on nothing.

A rule names a metric or a slice, and a limit in that metric's unit. A rate's limit is written `0.8` or `80%`. Each
metric knows which direction is worse.

- `--min M=X` and `--max M=X` pass if the estimate meets the limit. They need no baseline.
- `--max-drop M=X` passes if the run is shown to be at most X worse than the baseline, and X is called the *margin*.
  That takes a one-sided 95% upper bound on the drop that is within the margin, as it is when no item changed. The
  rule fails if the estimated drop is beyond the margin and its lower bound is above zero.
- `--min-gain M=X` passes if the gain's lower bound is above zero and reaches X. It fails if the gain's upper bound
  is under X, or is not above zero.

The gate's outcome is the first of these that any rule has:

1. `fail` exits 1. The gate lists the items that went from right to wrong.
2. `invalid`, which is shown as "no verdict", exits 3, and no flag changes that. The metric is not measured, a run
   is unfinished, over 2% of the metric's items are unscored or system errors, or the baseline has other data or
   another judge, reader, k or context budget.
3. `inconclusive` exits 3, or 0 with `--allow-inconclusive`. The rule neither passes nor fails, because the data is
   too noisy to tell.
4. `pass` exits 0.
"""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Literal

from pydantic import computed_field

from halu.analysis.collapses import Collapse, collapses, is_total_loss
from halu.analysis.differences import Difference
from halu.analysis.margins import Plan, plan
from halu.analysis.metrics import TOO_FEW
from halu.analysis.pairing import Pair
from halu.analysis.run_summary import RunSummary
from halu.analysis.side_effects import Fall
from halu.errors import InputError, suggest
from halu.records.base import Record
from halu.records.metric import Better, Metric, Unit
from halu.records.shown import Shown

# Inconclusive: the figures are sound, and too noisy to tell. Invalid: there is nothing sound to test.
GateOutcome = Literal["pass", "fail", "inconclusive", "invalid"]
RuleKind = Literal["min", "max", "max_drop", "min_gain"]

MOST_DOUBTFUL = 0.02
_ROUNDING = 1e-12


class Rule(Record):
    kind: RuleKind
    metric: str
    limit: float


class Regression(Record):
    item: str
    text: str | None = None
    kind: str | None = None  # of failure


class Worsening(Record):
    """How much worse the run is than the baseline, with one-sided 95% bounds. An improvement is negative."""

    worsening: float
    low: float
    high: float
    baseline: Metric
    regressions: tuple[Regression, ...] = ()  # the items that went from right to wrong
    improvements: int = 0
    cut_off: int = 0  # improvements that are not counted, since they came from returning fewer results
    collapses: tuple[Collapse, ...] = ()  # of a rule that fails, unless every user is one


class Check(Record):
    rule: Rule
    """The rule's `kind`, `metric` and `limit`."""
    outcome: GateOutcome
    """`pass`, `fail`, `inconclusive` or `invalid`."""
    figure: Metric
    """The run's figure."""
    reason: str | None = None
    """Why the outcome is `invalid`."""
    change: Worsening | None = None
    """Against a baseline: the `worsening`, which is negative for a gain, with its bounds `low` and `high`. It also
    has the `baseline` figure, the `regressions` from right to wrong, and the users' `collapses`."""
    plan: Plan | None = None
    """If the outcome is `inconclusive`: the `smallest_margin` that this data can hold, and what tighter ones need."""


class WayOn(Record):
    """Commands that would let the gate give a verdict."""

    purpose: str
    commands: Sequence[Sequence[str]]


class GateResult(Shown):
    """What `halu gate --format json` prints. It is true only if the exit code would be 0."""

    version: int = 1
    checks: Sequence[Check]
    """The result of each rule."""
    fell: Sequence[Fall] = ()
    """The metrics that clearly fell though no rule fails for it, each with `before` and `after`."""
    notes: Sequence[str] = ()
    ways_on: Sequence[WayOn] = ()
    """The `commands` that would let the gate give a verdict, with their `purpose`."""
    allow_inconclusive: bool = False
    settings: RunSummary

    @computed_field  # type: ignore[prop-decorator]
    @property
    def outcome(self) -> GateOutcome:
        """The worst outcome among the checks."""
        worst_first: tuple[GateOutcome, ...] = ("fail", "invalid", "inconclusive", "pass")
        return min((check.outcome for check in self.checks), key=worst_first.index)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def exit_code(self) -> int:
        """The command's exit code."""
        return {"pass": 0, "fail": 1, "inconclusive": 0 if self.allow_inconclusive else 3, "invalid": 3}[
            self.outcome
        ]

    def __bool__(self) -> bool:
        """So that `assert halu.gate(...)` cannot pass by being an object."""
        return self.exit_code == 0


def resolve(name: str, metrics: Mapping[str, Metric]) -> str:
    """The metric's name as the report spells it. Letter case and spaces around a slice's parts are free."""

    def plain(text: str) -> str:
        return re.sub(r"\s*([\[\]=])\s*", r"\1", text.strip()).casefold()

    if name in metrics:
        return name
    known = {plain(key): key for key in metrics}
    if plain(name) in known:
        return known[plain(name)]
    whole = plain(name).partition("[")[0]
    if whole in metrics and metrics[whole].value is None:
        return whole  # an unmeasured metric has no slices, and that is what to say
    near = [key for key in metrics if ("[" in key) == ("[" in name)]
    raise InputError(
        f"There is no metric {name!r}.{suggest(name, near)} `halu report --format json` lists them."
    )


def parse_rule(kind: RuleKind, name: str, limit: float | str, metrics: Mapping[str, Metric]) -> Rule:
    name = resolve(name, metrics)
    text, unit = str(limit).strip(), metrics[name].unit
    percent = text.endswith("%")
    try:
        value = float(text.removesuffix("%")) / (100 if percent else 1)
    except ValueError:
        value = math.nan
    signed = unit == "number" and kind in ("min", "max")
    if not math.isfinite(value) or (value < 0 and not signed):
        raise InputError(f"The limit on {name} must be a number of 0 or more, not {text!r}.")
    if percent and unit not in ("rate", "ratio"):
        raise InputError(f"{name} is in {unit}, so its limit cannot be a percentage.")
    if unit == "rate" and value > 1:
        meant = f" Write {value / 100:g} or {value:g}%." if not percent and value <= 100 else ""
        raise InputError(f"{name} is a rate between 0 and 1, and {text} is not.{meant}")
    return Rule(kind=kind, metric=name, limit=value)


def why_untrustworthy(figure: Metric) -> str | None:
    if figure.value is None:
        return f"it is not measured ({figure.reason})"
    items = figure.n + figure.unscored
    if figure.doubtful > MOST_DOUBTFUL * items:
        what = " or ".join(
            name for name, n in (("unscored", figure.unscored), ("system errors", figure.errors)) if n
        )
        return f"{figure.doubtful} of its {items} items are {what}, and at most {MOST_DOUBTFUL:.0%} may be"
    return None


def check_limit(rule: Rule, figure: Metric, obstacle: str | None) -> Check:
    if reason := obstacle or why_untrustworthy(figure):
        return Check(rule=rule, outcome="invalid", figure=figure, reason=reason)
    assert figure.value is not None
    room = figure.value - rule.limit if rule.kind == "min" else rule.limit - figure.value
    return Check(rule=rule, outcome="pass" if room >= -_ROUNDING else "fail", figure=figure)


def check_change(
    rule: Rule, pair: Pair, regressions: Sequence[Regression] = (), proof: float = 0.95
) -> Check:
    """`proof` is how sure a lower bound must be, which is more where many rules could each raise a false alarm."""
    reason = why_untrustworthy(pair.after)
    # A run shares no items with a baseline that does not measure the metric, which is then the reason to give.
    unshared = pair.after.reason == TOO_FEW != pair.before.reason
    if (unshared or not reason) and (doubt := why_untrustworthy(pair.before)):
        reason = f"in the baseline, {doubt}"
    if reason or not pair.difference:
        return Check(
            rule=rule, outcome="invalid", figure=pair.after, reason=reason or "the two runs share too little"
        )
    outcome, change = weigh_change(rule, pair, proof)
    return Check(
        rule=rule,
        outcome=outcome,
        figure=pair.after,
        change=change.model_copy(update={"regressions": tuple(regressions)}),
        plan=plan(rule.metric, pair, rule.limit) if outcome == "inconclusive" else None,
    )


def weigh_change(rule: Rule, pair: Pair, proof: float) -> tuple[GateOutcome, Worsening]:
    assert pair.difference
    worsening, low, high = worsening_with_bounds(pair.difference, pair.after.better, pair.after.unit, proof)
    outcome, collapsed = decide(rule, worsening, low, high), list[Collapse]()
    if pair.items and pair.difference.error and pair.after.unit == "rate":
        margin = rule.limit if rule.kind == "max_drop" else 0.0
        collapsed = collapses(pair.items, margin)
        unproven = worsening > margin and low <= 0
        if unproven and (by_session := _lower_bound_by_session(pair, proof)) > margin:
            outcome, low, collapsed = "fail", by_session, collapses(pair.items, margin, or_beyond=worsening)
        elif any(each.proven for each in collapsed):
            outcome = "fail"
    if outcome == "inconclusive" and is_total_loss(worsening, len(pair.worse)):
        outcome = "fail"
    return outcome, Worsening(
        worsening=worsening,
        low=low,
        high=high,
        baseline=pair.before,
        improvements=len(pair.better),
        cut_off=pair.cut_off,
        collapses=tuple(collapsed) if outcome == "fail" and len(collapsed) < pair.users else (),
    )


def _lower_bound_by_session(pair: Pair, proof: float) -> float:
    """A collapse in some users widens the bounds by user, until they prove nothing."""
    found = pair.items and pair.items.difference(by_session=True)
    return worsening_with_bounds(found, pair.after.better, proof=proof)[1] if found else 0.0


def worsening_with_bounds(
    difference: Difference, better: Better, unit: Unit = "rate", proof: float = 0.95
) -> tuple[float, float, float]:
    usual, strict = difference.bounds(0.95, unit), difference.bounds(proof, unit)
    if better == "higher":
        return 0.0 - difference.value, 0.0 - strict[1], 0.0 - usual[0]
    return difference.value, strict[0], usual[1]


def decide(rule: Rule, worsening: float, low: float, high: float) -> GateOutcome:
    if rule.kind == "max_drop":
        passes = high <= rule.limit + _ROUNDING
        fails = worsening > rule.limit and low > 0
    else:
        passes = -high >= rule.limit - _ROUNDING and -high > _ROUNDING
        fails = -low < rule.limit or -low <= _ROUNDING
    return "pass" if passes else "fail" if fails else "inconclusive"
