"""95% intervals that allow for items failing together. docs/metrics.md gives the method."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from math import sqrt
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.special import ndtr, stdtrit

Floats = NDArray[np.float64]

FEWEST_USERS_AS_CLUSTERS = 5
_RESAMPLES = 1000
_Z = 1.959963984540054


class Interval(NamedTuple):
    value: float
    low: float | None = None
    high: float | None = None


@dataclass(frozen=True)
class Sample:
    """Scored items, each with the number of its cluster, from 0."""

    values: Floats
    weights: Floats
    clusters: NDArray[np.intp]

    @classmethod
    def of(cls, frame: pl.DataFrame) -> "Sample":
        """From the columns user, session, value and weight. Users are the clusters if there are enough."""
        users = frame["user"].rank("dense").to_numpy().astype(np.intp)
        keys = (
            users if users.max() >= FEWEST_USERS_AS_CLUSTERS else (users << 32) + frame["session"].to_numpy()
        )
        return cls(
            frame["value"].to_numpy(), frame["weight"].to_numpy(), np.unique(keys, return_inverse=True)[1]
        )

    @property
    def cluster_count(self) -> int:
        return int(self.clusters.max()) + 1

    def totals(self, values: Floats) -> Floats:
        return np.bincount(self.clusters, values, self.cluster_count).astype(np.float64)


def critical(clusters: int, chance: float = 0.975) -> float:
    """Student's t on clusters - 1."""
    return float(stdtrit(clusters - 1, chance))


def standard_error(sample: Sample) -> float:
    """Of the plain mean: cluster-robust, and never below what independent items would give."""
    residuals, n, clusters = sample.values - sample.values.mean(), len(sample.values), sample.cluster_count
    plain = float(residuals @ residuals)
    robust = clusters / (clusters - 1) * float((sample.totals(residuals) ** 2).sum()) if clusters > 1 else 0.0
    return sqrt(max(plain, robust)) / n


def rate(sample: Sample) -> Interval:
    """A Wilson interval on the effective count."""
    share, error = float(sample.values.mean()), standard_error(sample)
    count = share * (1 - share) / error**2 if error > 0 else len(sample.values)
    return _wilson(share, count, sample.cluster_count)


def _wilson(share: float, count: float, clusters: int) -> Interval:
    z = critical(clusters) if clusters > 1 else _Z
    centre = share + z * z / (2 * count)
    half = z * sqrt(share * (1 - share) / count + z * z / (4 * count**2))
    low, high = ((centre + sign * half) / (1 + z * z / count) for sign in (-1, 1))
    return Interval(share, max(0.0, min(low, share)), min(1.0, max(high, share)))


def ratio(sample: Sample) -> Interval:
    """A weighted mean."""
    top, bottom = sample.totals(sample.values * sample.weights), sample.totals(sample.weights)
    return bootstrap(lambda counts: (counts @ top) / (counts @ bottom), sample.cluster_count)


def score(sample: Sample) -> Interval:
    """A weighted mean of values between 0 and 1."""
    return _never_certain(ratio(sample), sample)


def harmonic_mean(sample: Sample, is_first: NDArray[np.bool_]) -> Interval:
    """Of the means of two kinds of item that share clusters, as recall and precision do."""
    sums = [
        (sample.totals(sample.values * kind), sample.totals(kind.astype(np.float64)))
        for kind in (is_first, ~is_first)
    ]

    def statistic(counts: Floats) -> Floats:
        one, other = ((counts @ top) / (counts @ bottom) for top, bottom in sums)
        return np.where((one == 0) | (other == 0), 0.0, 2 * one * other / (one + other))

    return _never_certain(bootstrap(statistic, sample.cluster_count), sample)


def percentile(sample: Sample, share: float) -> Interval:
    """The least value that this share of the items does not exceed."""
    order = np.argsort(sample.values, kind="stable")
    values, clusters = sample.values[order], sample.clusters[order]
    # A resample's percentile lies near the sample's, so the items far below it can be counted in one step.
    spread = 1 - share if share > 0.9 else 1.0
    skip = int(len(values) * max(0.0, 1 - 10 * spread))
    below, sizes = np.bincount(clusters[:skip], minlength=sample.cluster_count), np.bincount(clusters)

    def statistic(counts: Floats) -> Floats:
        wanted = share * (counts @ sizes) - counts @ below - 1e-9
        running = counts.astype(np.float32)[:, clusters[skip:]].cumsum(axis=1)
        found: Floats = values[skip + (running < wanted[:, None]).sum(axis=1)]
        return found

    return bootstrap(statistic, sample.cluster_count)


def bootstrap(statistic: Callable[[Floats], Floats], clusters: int) -> Interval:
    """A seeded cluster bootstrap. `statistic` maps rows of "times each cluster was drawn" to values."""
    with np.errstate(invalid="ignore", divide="ignore"):
        value = float(statistic(np.ones((1, clusters)))[0])
        if clusters < 2:
            return Interval(value)
        draws = np.concatenate([statistic(part) for part in np.split(_resamples(clusters), 4)])
    draws = draws[np.isfinite(draws)]
    if not len(draws):
        return Interval(value)
    # Plain percentiles are too narrow with few clusters. This tail widens them as Student's t would.
    tail = float(ndtr(-sqrt(clusters / (clusters - 1)) * critical(clusters)))
    low, high = np.quantile(draws, [tail, 1 - tail])
    return Interval(value, min(value, float(low)), max(value, float(high)))


@lru_cache(maxsize=64)
def _resamples(clusters: int) -> Floats:
    drawn = np.random.default_rng(0).multinomial(clusters, np.full(clusters, 1 / clusters), _RESAMPLES)
    return drawn.astype(np.float64)


def _never_certain(interval: Interval, sample: Sample) -> Interval:
    """Resampling items that all agree gives an interval of no width, which a few items cannot justify."""
    if interval.low is None or interval.high is None or interval.high - interval.low < 1e-12:
        return _wilson(interval.value, len(sample.values), sample.cluster_count)
    return interval
