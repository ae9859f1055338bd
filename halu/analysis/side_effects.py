"""What a gate's rules did not ask about, and its user should still know.

The gate also names any other main metric that clearly fell, though no rule fails for it. Latency depends on the
machine, so it is named only if a median has tripled and grown by 50 ms.
"""

from collections.abc import Collection, Iterator, Mapping

import numpy as np

from halu.analysis.default_rules import GATED, WATCHED
from halu.analysis.definitions import DEFINITIONS, HEADLINES
from halu.analysis.pairing import Pair, pair
from halu.analysis.run_data import RunData
from halu.analysis.statistics import holm
from halu.records.base import Record
from halu.records.metric import Unit

_SIGNIFICANT = 0.05
_LEAST_FALL = 0.01
_LEAST_GAIN = 0.05
_TIMES_AS_SLOW = 3
_LEAST_DELAY = 0.05  # seconds


class Fall(Record):
    metric: str
    before: float
    after: float
    unit: Unit = "rate"


def clear_falls(
    baseline: RunData, run: RunData, known: Mapping[str, Pair], but: Collection[str]
) -> list[Fall]:
    """Among the main rates, and a benchmark's own. `known` has the pairs that were worked out already."""
    own = (name for name, each in DEFINITIONS.items() if each.optional and each.unit == "rate")
    names = dict.fromkeys((*GATED, *WATCHED, *HEADLINES, *(own if len(run.frames["benchmark"]) else ())))
    pairs = {name: known.get(name) or pair(baseline, run, name) for name in names if name not in but}
    tested = {name: each for name, each in pairs.items() if each.difference}
    return [
        Fall(metric=name, before=each.before.value or 0, after=each.after.value or 0)
        for (name, each), p in zip(
            tested.items(), holm(list(map(_p_of_a_fall, tested.values()))), strict=True
        )
        if p < _SIGNIFICANT
    ] + [each for each in _slowed(baseline, run) if each.metric not in but]


def _slowed(baseline: RunData, run: RunData) -> Iterator[Fall]:
    """Only by far more than another machine would explain."""
    for name in ("latency.add.p50", "latency.search.p50", "latency.answer.p50"):
        times = (side.items(name)["value"].drop_nulls().to_numpy() for side in (baseline, run))
        before, after = (
            float(np.quantile(each, 0.5, method="inverted_cdf")) if len(each) else 0 for each in times
        )
        if before and after >= max(_TIMES_AS_SLOW * before, before + _LEAST_DELAY):
            yield Fall(metric=name, before=before, after=after, unit="seconds")


def doubts_about_gains(pairs: Mapping[str, Pair], baseline: RunData, run: RunData) -> Iterator[str]:
    for name, each in pairs.items():
        if each.cut_off:
            yield (
                f"In {name}, {each.cut_off:,} of the gains are not counted: search now returns too few current results "
                "to reach the old value, and no listing of the store (the `memories` hook) shows that it is gone."
            )
    accuracy = pairs.get("update.accuracy")
    if accuracy and (accuracy.after.value or 0) - (accuracy.before.value or 1e-9) >= _LEAST_GAIN:
        store = pair(baseline, run, "update.stale_in_store")
        before, after = store.before.value, store.after.value
        if before and after is not None and after >= _LEAST_GAIN and before - after < _LEAST_GAIN:
            yield (
                "update.accuracy rose, but the store is as stale as before: "
                f"update.stale_in_store went from {before:.1%} to {after:.1%}."
            )


def _p_of_a_fall(each: Pair) -> float:
    """Two-sided, and by session too, since a fall in only some users widens the bounds by user."""
    assert each.difference and each.items
    if each.difference.value * (-1 if each.after.better == "higher" else 1) < _LEAST_FALL:
        return 1.0
    return min(each.difference.p, (each.items.difference(by_session=True) or each.difference).p)
