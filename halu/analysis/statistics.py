"""Intervals that allow for items failing together.

The items of one user, and of one session, tend to fail together. An interval that took them to be independent would
be too narrow, so halu groups them into *clusters*.

- The cluster is the user if there are five users or more. With fewer it is the session. The interval then describes
  these histories only, and the report says so.
- The standard error is cluster-robust and never below the plain one. It is used with Student's t, with one degree
  of freedom fewer than there are clusters.
- A rate gets a Wilson interval on the effective count of items.
- F1, weighted means, slopes and percentiles get a seeded bootstrap of 1,000 draws of clusters, with its tails
  widened as t would widen them. A total has no interval.
- If all of a metric's items lie in one cluster, as one LoCoMo conversation's questions do, each stands for itself.
  A mean of scores from 0 to 1 then gets a Wilson interval.
- Repeats are first averaged for each item, so they never multiply the count.

No interval includes the judge's own error. A deterministic judge makes the same mistakes in two runs, so they
mostly cancel in a difference.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from math import sqrt
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Statistic = Callable[[Floats], Floats]  # from rows of "times each cluster was drawn" to a value a row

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
    cluster_count: int
    first: Flags  # for F1: the item counts towards recall, and not precision

    @classmethod
    def of(cls, frame: pl.DataFrame, *, by_session: bool = False) -> "Sample":
        """From the columns user, session, value and weight. Users are the clusters if there are enough."""
        names = frame["user"]
        alone = (names == names[0]).all()  # as in most slices, and ranking strings is slow
        users = np.ones(len(names), np.intp) if alone else names.rank("dense").to_numpy().astype(np.intp)
        by_user = users.max() >= FEWEST_USERS_AS_CLUSTERS and not by_session
        keys = users if by_user else (users << 32) + frame["session"].to_numpy()
        distinct, clusters = np.unique(keys, return_inverse=True)
        first = frame["first"].to_numpy() if "first" in frame.columns else np.ones(len(frame), bool)
        return cls(frame["value"].to_numpy(), frame["weight"].to_numpy(), clusters, len(distinct), first)

    def part(self, chosen: Flags) -> "Sample":
        """Some of the items, with the clusters still numbered alike, so that parts can be resampled together."""
        return Sample(
            self.values[chosen],
            self.weights[chosen],
            self.clusters[chosen],
            self.cluster_count,
            self.first[chosen],
        )

    def by_item(self, items: int) -> "Sample":
        """Where all are in one cluster, each item stands for itself, as it does in a rate.

        The rows may hold the same `items` once for each of several runs.
        """
        return replace(self, clusters=np.arange(len(self.values)) % items, cluster_count=items)

    def totals(self, values: Floats) -> Floats:
        return np.bincount(self.clusters, values, self.cluster_count).astype(np.float64)


@cache
def critical(freedom: int, chance: float = 0.975) -> float:
    """Student's t."""
    from scipy.special import stdtrit  # slow to import, and a report of kept figures does without

    return float(stdtrit(freedom, chance))


def two_sided_p(value: float, error: float, freedom: int) -> float:
    if not error:
        return float(value == 0)
    from scipy.special import stdtr

    return float(2 * stdtr(freedom, -abs(value) / error))


def sign_test(count: float, of: float) -> float:
    """Two-sided: the chance of a split this uneven from a fair coin. The counts need not be whole."""
    from scipy.special import betainc

    more = max(count, of - count)
    return min(1.0, 2 * float(betainc(more, of - more + 1, 0.5)))


def exact_bounds(count: float, of: float, chance: float) -> tuple[float, float]:
    """Clopper and Pearson's, on a share. Each holds with this chance."""
    from scipy.special import betaincinv

    low, rest = (
        float(betaincinv(n, of - n + 1, 1 - chance)) if n > 1e-9 else 0.0 for n in (count, of - count)
    )
    return low, 1 - rest


def chance_of_at_least(count: int, of: int, rate: float) -> float:
    from scipy.special import bdtrc

    return float(bdtrc(count - 1, of, rate)) if count else 1.0


def chance_of_as_uneven(count: int, of: int, other_count: int, other_of: int) -> float:
    """Fisher's exact test, one-sided: that the first group would get this many if the two were alike."""
    from scipy.special import gammaln

    def ways(n: int, chosen: Floats | int) -> Floats:
        return np.asarray(gammaln(n + 1) - gammaln(chosen + 1) - gammaln(n - chosen + 1))

    total = count + other_count
    counts = np.arange(count, min(of, total) + 1, dtype=np.float64)
    return float(np.exp(ways(of, counts) + ways(other_of, total - counts) - ways(of + other_of, total)).sum())


def holm(p_values: Sequence[float]) -> list[float]:
    """Corrected for having looked at them all."""
    corrected, highest = [0.0] * len(p_values), 0.0
    for rank, position in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        highest = corrected[position] = max(highest, min(1.0, (len(p_values) - rank) * p_values[position]))
    return corrected


def standard_error(sample: Sample) -> float:
    """Of the plain mean: cluster-robust, and never below what independent items would give."""
    residuals, n, clusters = sample.values - sample.values.mean(), len(sample.values), sample.cluster_count
    plain = float(residuals @ residuals)
    robust = clusters / (clusters - 1) * float((sample.totals(residuals) ** 2).sum()) if clusters > 1 else 0.0
    return sqrt(max(plain, robust)) / n


def rate(sample: Sample) -> Interval:
    """A Wilson interval on the effective count, which is never more than the real one."""
    share, error, n = float(sample.values.mean()), standard_error(sample), len(sample.values)
    return wilson(share, min(n, share * (1 - share) / error**2) if error > 0 else n, sample.cluster_count)


def wilson(share: float, count: float, clusters: int) -> Interval:
    z = critical(clusters - 1) if clusters > 1 else _Z
    centre = share + z * z / (2 * count)
    half = z * sqrt(share * (1 - share) / count + z * z / (4 * count**2))
    low, high = ((centre + sign * half) / (1 + z * z / count) for sign in (-1, 1))
    return Interval(share, max(0.0, min(low, share)), min(1.0, max(high, share)))


def total(sample: Sample) -> Statistic:
    sums = sample.totals(sample.values * sample.weights)
    return lambda counts: counts @ sums


def weighted_mean(sample: Sample) -> Statistic:
    top, bottom = sample.totals(sample.values * sample.weights), sample.totals(sample.weights)
    return lambda counts: (counts @ top) / (counts @ bottom)


def of_means(sample: Sample, combine: Callable[[float, float], float]) -> Statistic:
    """Any function of the mean value and the mean weight."""
    sums = [sample.totals(column) for column in (np.ones_like(sample.values), sample.values, sample.weights)]

    def statistic(counts: Floats) -> Floats:
        items, values, weights = (counts @ column for column in sums)
        return np.array(list(map(combine, values / items, weights / items)))

    return statistic


def f1(sample: Sample) -> Statistic:
    recall, precision = weighted_mean(sample.part(sample.first)), weighted_mean(sample.part(~sample.first))

    def statistic(counts: Floats) -> Floats:
        one, other = recall(counts), precision(counts)
        return np.where((one == 0) | (other == 0), 0.0, 2 * one * other / (one + other))

    return statistic


def slope(sample: Sample) -> Statistic:
    """Of the least-squares line of the values against the weights."""
    x, y = sample.weights - sample.weights.mean(), sample.values
    sums = [sample.totals(column) for column in (np.ones_like(x), x, y, x * x, x * y)]

    def statistic(counts: Floats) -> Floats:
        n, sx, sy, sxx, sxy = (counts @ column for column in sums)
        spread = n * sxx - sx * sx
        return np.where(spread > 1e-12, (n * sxy - sx * sy) / spread, np.nan)

    return statistic


def percentile(sample: Sample, share: float) -> Statistic:
    """The least value that this share of the items does not exceed."""
    order = np.argsort(sample.values, kind="stable")
    values, clusters = sample.values[order], sample.clusters[order]
    # Counting by blocks first keeps this linear: only one block a resample is then walked item by item.
    size = max(1, int(sqrt(len(values))))
    blocks = np.pad(clusters, (0, -len(values) % size), constant_values=sample.cluster_count).reshape(
        -1, size
    )
    members = np.array([np.bincount(block, minlength=sample.cluster_count + 1)[:-1] for block in blocks])

    def statistic(counts: Floats) -> Floats:
        rows, in_block = np.arange(len(counts)), counts @ members.T
        upto = in_block.cumsum(axis=1)
        wanted = share * upto[:, -1:] - 1e-9
        block = (upto < wanted).sum(axis=1)
        drawn = np.pad(counts, ((0, 0), (0, 1)))[rows[:, None], blocks[block]]
        running = (upto - in_block)[rows, block][:, None] + drawn.cumsum(axis=1)
        return np.where(upto[:, -1] > 0, values[block * size + (running < wanted).sum(axis=1)], np.nan)

    return statistic


def resample(statistic: Statistic, clusters: int) -> tuple[float, Floats]:
    """The value, and its values under a seeded cluster bootstrap: none if there is only one cluster."""
    with np.errstate(invalid="ignore", divide="ignore"):
        value = float(statistic(np.ones((1, clusters)))[0])
        draws = statistic(_resamples(clusters)) if clusters > 1 else np.empty(0)
    return value, draws[np.isfinite(draws)]


def bootstrap(statistic: Statistic, clusters: int) -> Interval:
    from scipy.special import ndtr

    value, draws = resample(statistic, clusters)
    if not len(draws):
        return Interval(value)
    # Plain percentiles are too narrow with few clusters. This tail widens them as Student's t would.
    tail = float(ndtr(-sqrt(clusters / (clusters - 1)) * critical(clusters - 1)))
    low, high = np.quantile(draws, [tail, 1 - tail])
    return Interval(value, min(value, float(low)), max(value, float(high)))


@lru_cache(maxsize=64)
def _resamples(clusters: int) -> Floats:
    drawn = np.random.default_rng(0).multinomial(clusters, np.full(clusters, 1 / clusters), _RESAMPLES)
    return drawn.astype(np.float64)
