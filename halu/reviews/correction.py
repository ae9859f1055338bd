"""A rate as the reviewer would have it: prediction-powered inference.

A *corrected rate* is the rate that the reviewer of a random sample would find on every item. Its 95% interval
includes the judge's error.

The method is prediction-powered inference, stratified by the judge's verdict. The sample measures how far the judge
is off on the items that it passed, half passed and failed, and each group of the whole run is moved by that much.
The interval adds two doubts as squares: a Jeffreys interval for each group's error, and the clustered interval that
the run would have with every item labelled. So it has a width even if the judge made no error in the sample.
"""

from math import hypot, sqrt

import numpy as np
from scipy.special import betaincinv

from halu.analysis import statistics
from halu.analysis.statistics import Flags, Floats, Interval, Sample


def corrected(sample: Sample, read: Flags, drawn: Flags, labelled: Floats) -> Interval:
    """`sample` has every item with the judge's value, and `read` marks those on which a judge could err.

    `drawn` is a random sample of those, and `labelled` the reviewer's values: NaN where there is none.
    The interval holds whatever a drawn item with no label would have got.
    """
    known = drawn & ~np.isnan(labelled)
    found = _from_labels(sample, read, known, labelled)
    if (known == drawn).all():
        return found
    worst, best = (_from_labels(sample, read, drawn, np.where(known, labelled, end)) for end in (0.0, 1.0))
    ends = [end for each in (found, worst, best) for end in each if end is not None]
    return Interval(found.value, min(ends), max(ends))


def _from_labels(sample: Sample, read: Flags, drawn: Flags, labelled: Floats) -> Interval:
    """The judge's error is measured apart on the items that it passed, half passed and failed.

    That gives its verdicts as much weight as they earn, so a poor judge does no harm.
    """
    weights, verdict = sample.weights / sample.weights.sum(), np.round(2 * sample.values)
    expected, surprise = sample.values.copy(), np.zeros(len(weights))
    below = above = noise = 0.0  # squared: what the labels leave unknown
    for group in (read & (verdict == each) for each in np.unique(verdict[read])):
        share, seen = weights[group].sum(), group & drawn
        mean = float(weights[group] @ sample.values[group] / share)
        if not seen.any():
            below, above = below + (share * mean) ** 2, above + (share * (1 - mean)) ** 2
            continue
        own, errors = weights[seen] / weights[seen].sum(), (labelled - sample.values)[seen]
        expected[group] += own @ errors
        surprise[seen] = share * own * (errors - own @ errors)
        mean, unseen = min(1.0, max(0.0, mean + own @ errors)), 1 - seen.sum() / group.sum()
        low, high = _jeffreys(mean, 1 / (own @ own))
        below += unseen * (share * (mean - low)) ** 2
        above += unseen * (share * (high - mean)) ** 2
        noise += unseen * (surprise[seen] @ surprise[seen])
    value = min(1.0, max(0.0, float(weights @ expected)))
    count = _effective_count(sample, weights, value, weights * (expected - value) + surprise, noise)
    _, least, most = statistics.wilson(value, count, sample.cluster_count)
    assert least is not None and most is not None
    # The two sources of doubt are independent, so on each side they add as squares.
    down, up = hypot(value - least, sqrt(below)), hypot(most - value, sqrt(above))
    return Interval(value, max(0.0, value - down), min(1.0, value + up))


def _jeffreys(share: float, count: float) -> tuple[float, float]:
    """Unlike a normal interval, it has a width when the judge made no error in the sample."""
    low, high = betaincinv(share * count + 0.5, (1 - share) * count + 0.5, [0.025, 0.975])
    return min(share, float(low)), max(share, float(high))


def _effective_count(sample: Sample, weights: Floats, value: float, residuals: Floats, noise: float) -> float:
    """How many independent items the run would be worth, had the reviewer labelled them all."""
    plain, spread = 1 / float(weights @ weights), value * (1 - value)
    if sample.cluster_count < 2 or spread == 0:
        return plain

    def by_cluster(each: Floats) -> float:
        return sample.cluster_count / (sample.cluster_count - 1) * float((sample.totals(each) ** 2).sum())

    # Few labels say little of how the items cluster, and then the judge's verdicts stand in for them.
    judged = weights * (sample.values - weights @ sample.values)
    times = by_cluster(judged) / float(judged @ judged) if judged.any() else 1.0
    alike = spread / plain * max(1.0, times)
    trust = alike / (alike + noise)
    variance = trust * (by_cluster(residuals) - noise) + (1 - trust) * alike
    return min(plain, spread / variance) if variance > 0 else plain
