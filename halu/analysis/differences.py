"""How sure a difference between two runs is.

Two runs are *paired*: each item is compared with the same item of the other run. Where the items differ between
runs, as a system's own memories and latency percentiles do, both runs are resampled by the same clusters. A cost is
a total, and is compared as it is.

No bound on a rate is narrower than an exact test allows. If two runs are alike, an item that changed is as likely
to have risen as to have fallen. Bounds are widened to Clopper and Pearson's on that share, and a p-value is never
under the sign test's.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from math import inf, isfinite, sqrt
from typing import NamedTuple

import numpy as np
import polars as pl

from halu.analysis import statistics
from halu.analysis.definitions import Definition
from halu.analysis.statistics import Sample
from halu.records.metric import Unit

col = pl.col


class ChangedItems(NamedTuple):
    """What an exact test has to go by: if the runs were alike, each would be as likely to rise as to fall."""

    moved: float
    rose: float  # of those
    weight: float  # how far the figure would have moved, had they all risen

    @classmethod
    def of(cls, changes: pl.DataFrame) -> "ChangedItems | None":
        """From each row's change as `value`, and its `weight`. A row may stand for several `items`."""
        change, weights = changes["value"].to_numpy(), changes["weight"].to_numpy()
        if not (total := float(np.abs(change) @ weights)):
            return None
        items = changes["items"].to_numpy() if "items" in changes.columns else 1
        count = float(np.ceil(np.abs(change) * items - 1e-9).sum())
        return cls(count, count * min(1.0, float(change.clip(0) @ weights) / total), total / weights.sum())

    def reach(self, chance: float) -> tuple[float, float]:
        """How far below and above the estimate its bounds lie."""
        share = self.rose / self.moved
        low, high = statistics.exact_bounds(self.rose, self.moved, chance)
        return 2 * self.weight * (share - low), 2 * self.weight * (high - share)


@dataclass(frozen=True)
class Difference:
    """The run's figure less the baseline's, on what they share."""

    value: float
    error: float  # standard error
    freedom: int  # of Student's t
    changed: ChangedItems | None = None  # of a rate

    def bounds(self, chance: float, unit: Unit) -> tuple[float, float]:
        """Each holds with this chance. Two rates cannot differ by more than 1."""
        reach = statistics.critical(self.freedom, chance) * self.error if self.error else 0.0
        below, above = self.changed.reach(chance) if self.changed else (0.0, 0.0)
        most = 1.0 if unit == "rate" else inf
        return max(self.value - max(reach, below), -most), min(self.value + max(reach, above), most)

    @property
    def p(self) -> float:
        exact = statistics.sign_test(self.changed.rose, self.changed.moved) if self.changed else 0.0
        return max(statistics.two_sided_p(self.value, self.error, self.freedom), exact)


@dataclass(frozen=True)
class SharedItems:
    """A metric's scored items in two runs. If the metric is `paired`, they are the same, row for row."""

    definition: Definition
    old: pl.DataFrame
    new: pl.DataFrame

    def difference(self, *, by_session: bool = False) -> Difference | None:
        if self.old.is_empty() or self.new.is_empty():
            return None
        if not self.definition.statistic:
            return mean_difference(self.changes, by_session=by_session)
        found = self._resampled(by_session)
        is_rate = self.definition.unit == "rate"
        return replace(found, changed=ChangedItems.of(self.changes)) if found and is_rate else found

    def of_user(self, user: str) -> "SharedItems":
        return SharedItems(self.definition, self.old.filter(user=user), self.new.filter(user=user))

    @cached_property
    def changes(self) -> pl.DataFrame:
        """Each item's, or where the two runs have other items, each session's."""
        if self.definition.paired:
            return self.new.with_columns(value=self.new["value"] - self.old["value"])
        old, new = (
            side.group_by("user", "session", maintain_order=True).agg(col("value").mean(), items=pl.len())
            for side in (self.old, self.new)
        )
        items = pl.min_horizontal("items", "items_old").cast(pl.Float64)
        return new.join(old, on=["user", "session"], suffix="_old", maintain_order="left").select(
            "user", "session", value=col("value") - col("value_old"), items=items, weight=items
        )

    def _resampled(self, by_session: bool) -> Difference | None:
        """For a figure that is no plain mean: both runs are resampled by the same clusters."""
        statistic = self.definition.statistic
        assert statistic
        if self.old["value"].equals(self.new["value"]) and self.old["weight"].equals(self.new["weight"]):
            return Difference(0.0, 0.0, 1)
        sample = Sample.of(pl.concat([self.old, self.new]), by_session=by_session)
        if sample.cluster_count == 1 and self.definition.paired:
            sample = sample.by_item(len(self.old))
        is_new, clusters = np.arange(len(sample.values)) >= len(self.old), sample.cluster_count
        before, after = statistic(sample.part(~is_new)), statistic(sample.part(is_new))
        value, draws = statistics.resample(lambda counts: after(counts) - before(counts), clusters)
        if not isfinite(value) or (value and not len(draws)):
            return None  # one session says nothing about its own noise
        error = float(draws.std()) * sqrt(clusters / (clusters - 1)) if len(draws) else 0.0
        return Difference(value, error, max(1, clusters - 1))


def mean_difference(changes: pl.DataFrame, *, by_session: bool = False) -> Difference:
    sample, changed = Sample.of(changes, by_session=by_session), ChangedItems.of(changes)
    value = float(sample.values.mean())
    if len(sample.values) == 1:  # one item says nothing about its own noise
        return Difference(value, abs(value), 1, changed)
    units = sample.cluster_count if sample.cluster_count > 1 else len(sample.values)
    return Difference(value, statistics.standard_error(sample), units - 1, changed)
