"""Holds a run to a baseline: by its user's rules, or by the default ones.

- **Echoing the probe.** If a decoy comes back, the `update.*` metrics are not measured.
- **Returning fewer results.** An update is no gain if the baseline, cut to as few results, would not have served
  the old value either. It does count if the `memories` hook shows that the old value has left the store. The gate
  says so if `update.accuracy` rises and `update.stale_in_store` does not fall. If `retrieval.recall` clearly fell
  as well, `--min-gain` is inconclusive.
- **Making up times.** If the same rows come back with other times, with no `add` in between, that user's results
  count as undated.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import polars as pl

from halu.analysis.alignment import aligned
from halu.analysis.default_rules import GATED, WATCHED, default_margin, default_metrics, proof_among
from halu.analysis.differences import Difference
from halu.analysis.gate import Check, Regression, Rule, check_change, check_limit
from halu.analysis.margins import Plan
from halu.analysis.metrics import costs
from halu.analysis.pairing import OF_OLD_VALUES, Pair, other_data, other_setup, overlap_note, pair
from halu.analysis.run_data import ECHOES, RunData
from halu.analysis.side_effects import Fall, clear_falls, doubts_about_gains
from halu.config import Price
from halu.records.manifest import EXTRACTIVE_READER
from halu.records.metric import Metric


class Tested(NamedTuple):
    checks: Sequence[Check] = ()
    fell: Sequence[Fall] = ()
    notes: Sequence[str] = ()


class AgainstBaseline:
    def __init__(
        self, baseline: RunData, run: RunData, figures: Mapping[str, Metric], prices: Mapping[str, Price]
    ) -> None:
        """`figures` are the run's."""
        self.obstacle = (
            (baseline.incomplete_because and f"the baseline is incomplete: {baseline.incomplete_because}")
            or run.incomplete_because
            or other_data(baseline, run)
            or next(other_setup(baseline, run), None)
        )
        self._overlap = None if self.obstacle else overlap_note(baseline, run)
        self._baseline = baseline if self.obstacle else aligned(baseline, run)
        self._run, self._figures, self._prices = run, figures, prices
        self._pairs: dict[str, Pair] = {}

    def pair(self, metric: str) -> Pair:
        if metric not in self._pairs:
            is_cost = metric.startswith("cost.")
            self._pairs[metric] = self._costs(metric) if is_cost else pair(self._baseline, self._run, metric)
        return self._pairs[metric]

    def under(self, rules: Sequence[Rule], among: int | None = None) -> Tested:
        """`among` is the number of default rules that share one chance of a false alarm."""
        if self.obstacle:
            return Tested([check_limit(rule, self._figures[rule.metric], self.obstacle) for rule in rules])
        checks = [self._check(rule, among) for rule in rules]
        failed = [check.rule.metric for check in checks if check.outcome in ("fail", "invalid")]
        doubts = doubts_about_gains(
            {rule.metric: self.pair(rule.metric) for rule in rules}, self._baseline, self._run
        )
        fell = clear_falls(self._baseline, self._run, self._pairs, but=failed)
        notes = [*doubts, *filter(None, [self._overlap])]
        bought = [n for n, check in enumerate(checks) if self._may_be_bought(check, fell)]
        for n in bought:
            checks[n] = checks[n].model_copy(update={"outcome": "inconclusive"})
            notes.append(
                f"The gain in {checks[n].rule.metric} is not proven: search also finds less of the evidence, "
                "which hides old values too, and no listing of the store shows that they are gone."
            )
        return Tested(checks, fell, notes)

    def under_the_default_rules(self, plans: Mapping[str, Plan]) -> Tested:
        if self.obstacle:
            return self.under([Rule(kind="max_drop", metric=GATED[0], limit=0)])
        pairs = {name: self.pair(name) for name in GATED}
        measured = list(default_metrics(pairs))
        lacking = {name: why for name, each in pairs.items() if (why := _why_lacking(each))}
        # These must not pass for a metric that the data or the system simply does not have.
        suspect = [
            name
            for name in lacking
            if any(side.unscored or side.reason == ECHOES for side in (pairs[name].before, pairs[name].after))
        ]
        rules = [self._default_rule(name, plans) for name in measured]
        rules += [
            Rule(kind="max_drop", metric=name, limit=0) for name in suspect[:1] or GATED[: not measured]
        ]
        among = len(rules)
        # The extractive reader's answers say little about the memory.
        has_reader = self._run.settings["reader"] != EXTRACTIVE_READER
        watched = (
            name for name in WATCHED if (has_reader or name != "qa.correct") and self.pair(name).difference
        )
        rules += [
            rule
            for rule in (self._default_rule(name, plans) for name in watched)
            if self._check(rule, among).outcome == "fail"
        ]
        tested = self.under(rules, among)
        notes = [
            f"These are the default rules, with margins from {'the saved plan' if plans else 'the number of items'}. "
            "Testing many metrics at once invites false alarms, so a small drop fails only on strong evidence."
        ]
        # Where the baseline has a figure, the run may have hidden one.
        notes += [
            f"{name} is not gated: {why}."
            for name, why in lacking.items()
            if name not in suspect and (pairs[name].before.value, pairs[name].after.value) != (None, None)
        ]
        return tested._replace(notes=[*tested.notes, *notes])

    def _may_be_bought(self, check: Check, fell: Sequence[Fall]) -> bool:
        """A gain in updates, with a search that has got worse."""
        is_gain = check.rule.kind == "min_gain" and check.outcome == "pass"
        if not is_gain or check.rule.metric.partition("[")[0] not in OF_OLD_VALUES:
            return False
        store = self.pair("update.stale_in_store").difference
        is_fresher = store is not None and -store.value >= check.rule.limit / 2 and store.value < 0
        return not is_fresher and any(each.metric == "retrieval.recall" for each in fell)

    def _default_rule(self, metric: str, plans: Mapping[str, Plan]) -> Rule:
        margin = default_margin(metric, self.pair(metric).before.n, plans.get(metric))
        return Rule(kind="max_drop", metric=metric, limit=margin)

    def _check(self, rule: Rule, among: int | None) -> Check:
        paired = self.pair(rule.metric)
        worse = self._run.frames["failures"].filter(pl.col("item").is_in(paired.worse))
        failed = {row["item"]: row for row in worse.reverse().iter_rows(named=True)}
        regressions = [Regression.model_validate(failed.get(item, {"item": item})) for item in paired.worse]
        proof = (
            proof_among(among, paired.difference.value, paired.before.n)
            if among and paired.difference
            else 0.95
        )
        return check_change(rule, paired, regressions, proof)

    def _costs(self, metric: str) -> Pair:
        """A cost is a total, with no items to pair, so it compares only over the very same data."""
        before, after = dict(costs(self._baseline, self._prices))[metric], self._figures[metric]
        if before.value is None or after.value is None or self._overlap:
            return Pair(before, after)
        return Pair(before, after, Difference(after.value - before.value, 0.0, 1), len(self._baseline.gold))


def _why_lacking(paired: Pair) -> str | None:
    if paired.after.value is None:
        return paired.after.reason
    return f"in the baseline, {paired.before.reason}" if paired.before.value is None else None
