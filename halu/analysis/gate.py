"""Holds a run's figures to limits. It never passes on nothing."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any, Literal

from pydantic import computed_field

from halu.analysis.metrics import Metric
from halu.errors import InputError, suggest
from halu.records.base import Record

Outcome = Literal["pass", "fail", "inconclusive"]
Kind = Literal["min", "max"]

MOST_DOUBTFUL = 0.02
EXIT_CODES: dict[Outcome, int] = {"pass": 0, "fail": 1, "inconclusive": 3}


class Rule(Record):
    kind: Kind
    metric: str
    limit: float


class Check(Record):
    rule: Rule
    outcome: Outcome
    figure: Metric
    reason: str | None = None  # why it is inconclusive


class GateResult(Record):
    version: int = 1
    checks: Sequence[Check]
    settings: dict[str, Any]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def outcome(self) -> Outcome:
        outcomes = {check.outcome for check in self.checks}
        return "fail" if "fail" in outcomes else "inconclusive" if "inconclusive" in outcomes else "pass"

    @property
    def exit_code(self) -> int:
        return EXIT_CODES[self.outcome]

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


def parse_rule(kind: Kind, name: str, limit: float | str, metrics: Mapping[str, Metric]) -> Rule:
    name = resolve(name, metrics)
    text, unit = str(limit).strip(), metrics[name].unit
    percent = text.endswith("%")
    try:
        value = float(text.removesuffix("%")) / (100 if percent else 1)
    except ValueError:
        value = math.nan
    if not math.isfinite(value) or value < 0:
        raise InputError(f"The limit on {name} must be a number of 0 or more, not {text!r}.")
    if percent and unit not in ("rate", "ratio"):
        raise InputError(f"{name} is in {unit}, so its limit cannot be a percentage.")
    if unit == "rate" and value > 1:
        meant = f" Write {value / 100:g} or {value:g}%." if not percent and value <= 100 else ""
        raise InputError(f"{name} is a rate between 0 and 1, and {text} is not.{meant}")
    return Rule(kind=kind, metric=name, limit=value)


def why_untrustworthy(figure: Metric) -> str | None:
    if figure.value is None:
        return f"not measured: {figure.reason}"
    items = figure.n + figure.unscored
    if figure.doubtful > MOST_DOUBTFUL * items:
        return (
            f"{figure.doubtful} of its {items} items are unscored ({figure.unscored}) "
            f"or system errors ({figure.errors}), and at most {MOST_DOUBTFUL:.0%} may be"
        )
    return None


def check_limit(rule: Rule, figure: Metric, obstacle: str | None) -> Check:
    if reason := obstacle or why_untrustworthy(figure):
        return Check(rule=rule, outcome="inconclusive", figure=figure, reason=reason)
    assert figure.value is not None
    room = figure.value - rule.limit if rule.kind == "min" else rule.limit - figure.value
    return Check(rule=rule, outcome="pass" if room >= -1e-12 else "fail", figure=figure)
