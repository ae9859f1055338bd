"""How a metric differs between two runs on the same data, item by item."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import inf, isfinite, sqrt

import numpy as np
import polars as pl

from halu.analysis import statistics
from halu.analysis.definitions import DEFINITIONS, Definition
from halu.analysis.metrics import estimate
from halu.analysis.run_data import RunData
from halu.analysis.run_summary import RunSummary
from halu.analysis.statistics import Sample
from halu.errors import InputError
from halu.records.manifest import IMPORTED
from halu.records.metric import Metric, Unit


@dataclass(frozen=True)
class Difference:
    """The run's figure less the baseline's, on what they share."""

    value: float
    error: float  # standard error
    freedom: int  # of Student's t

    def bounds(self, chance: float, unit: Unit) -> tuple[float, float]:
        """Each holds with this chance. Two rates cannot differ by more than 1."""
        reach, most = statistics.critical(self.freedom, chance) * self.error, 1.0 if unit == "rate" else inf
        return max(self.value - reach, -most), min(self.value + reach, most)

    @property
    def p(self) -> float:
        return statistics.two_sided_p(self.value, self.error, self.freedom)


@dataclass(frozen=True)
class Pair:
    before: Metric  # both on the shared items only
    after: Metric
    difference: Difference | None = None
    users: int = 0
    worse: tuple[str, ...] = ()  # the items that went from right to wrong
    better: tuple[str, ...] = ()


def other_data(baseline: RunData, run: RunData) -> str | None:
    """Why the two cannot be paired at all."""
    shared = baseline.gold.keys() & run.gold.keys()
    if not baseline.gold or not run.gold:
        return "one of them has no finished user"
    if not shared:
        return "they were run on other data, with no user in common"
    changed = sorted(user for user in shared if baseline.gold[user] != run.gold[user])
    return f"they were run on other data: the user {changed[0]} differs" if changed else None


def other_setup(baseline: RunData, run: RunData) -> Iterator[str]:
    """Each setting that moves the figures and is not the same."""
    old, new = baseline.settings, run.settings
    for (name, before, made_before), (_, now, made_now) in zip(_setup(old), _setup(new), strict=True):
        if before != now:
            yield f"the {name} is {now}, and the baseline's is {before}"
        elif name == "judge" and old["judge_version"] != new["judge_version"]:
            versions = " to ".join(f"{now}@{side['judge_version']}" for side in (old, new))
            yield f"the judge {now} has changed its version since the baseline, from {versions}"
        elif before not in (IMPORTED, None) and made_before != made_now:
            yield f"the {name} {now} has changed its version, weights or prompts since the baseline"


def _setup(run: RunSummary) -> Iterator[tuple[str, object, object]]:
    """Each setting's name, its value, and what else that value's meaning depends on."""
    yield "judge", run["judge"], (run["judge_version"], run["judge_description"])
    yield "reader", run["reader"], run["reader_description"]
    yield "--k", run["k"], None
    yield "--context-chars", run["context_chars"], None


def overlap_note(baseline: RunData, run: RunData) -> str | None:
    shared = len(baseline.gold.keys() & run.gold.keys())
    limits = {side.settings["sessions"] for side in (baseline, run)}
    if shared == len(baseline.gold) == len(run.gold) and len(limits) == 1:
        return None
    sessions = f", first {min(filter(None, limits))} sessions" if len(limits) > 1 else ""
    return (
        f"Paired on the shared items only: {shared} of the baseline's {len(baseline.gold)} users "
        f"and of the run's {len(run.gold)}{sessions}."
    )


def pair(baseline: RunData, run: RunData, name: str) -> Pair:
    if not (definition := DEFINITIONS.get(name.partition("[")[0])):
        raise InputError(f"{name} has no items to pair between two runs. --min and --max can test it.")
    old, new = _shared(definition, baseline, run, name)
    before, after = (
        Metric(unit=definition.unit, better=definition.better, reason=reason)
        if (reason := side.why_unmeasured(definition))
        else estimate(definition, frame, 1 if definition.paired else side.repeats)
        for side, frame in ((baseline, old), (run, new))
    )
    if before.value is None or after.value is None:
        return Pair(before, after)
    if not definition.paired:
        old, new = old.drop_nulls("value"), new.drop_nulls("value")
        return Pair(before, after, _resampled(definition, old, new), new["user"].n_unique())
    both = new.join(old.select("item", old="value"), on="item", maintain_order="left").drop_nulls(
        ["value", "old"]
    )
    if both.is_empty():
        return Pair(before, after)
    change = both["value"] - both["old"]
    if definition.statistic:
        difference = _resampled(definition, both.with_columns(value="old"), both)
    else:
        difference = mean_difference(both.with_columns(value=change))
    gain = change if definition.better == "higher" else -change
    moved = (both["item"].filter(side) if definition.unit == "rate" else () for side in (gain < 0, gain > 0))
    return Pair(before, after, difference, both["user"].n_unique(), *map(tuple, moved))


def _shared(
    definition: Definition, baseline: RunData, run: RunData, name: str
) -> tuple[pl.DataFrame, pl.DataFrame]:
    old, new = baseline.items(name), run.items(name)
    if definition.paired:
        return old.join(new, on="item", how="semi"), new.join(old, on="item", how="semi")
    ran = baseline.frames["sessions"].join(run.frames["sessions"], on="item", how="semi")
    return old.join(ran, on=["user", "session"], how="semi"), new.join(
        ran, on=["user", "session"], how="semi"
    )


def mean_difference(changes: pl.DataFrame) -> Difference:
    sample = Sample.of(changes)
    value = float(sample.values.mean())
    if len(sample.values) == 1:  # one item says nothing about its own noise
        return Difference(value, abs(value), 1)
    units = sample.cluster_count if sample.cluster_count > 1 else len(sample.values)
    return Difference(value, statistics.standard_error(sample), units - 1)


def _resampled(definition: Definition, old: pl.DataFrame, new: pl.DataFrame) -> Difference | None:
    """For a figure that is no plain mean: both runs are resampled by the same clusters."""
    assert definition.statistic
    sample = Sample.of(pl.concat([old, new]))
    is_new, clusters = np.arange(len(sample.values)) >= len(old), sample.cluster_count
    before, after = definition.statistic(sample.part(~is_new)), definition.statistic(sample.part(is_new))
    value, draws = statistics.resample(lambda counts: after(counts) - before(counts), clusters)
    if not isfinite(value) or (value and not len(draws)):
        return None  # one session says nothing about its own noise
    error = float(draws.std()) * sqrt(clusters / (clusters - 1)) if len(draws) else 0.0
    return Difference(value, error, max(1, clusters - 1))
