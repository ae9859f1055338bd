import runpy

import numpy as np
import pytest
from support import ROOT

from halu.analysis.statistics import Sample
from halu.reviews.correction import corrected

simulate = runpy.run_path(str(ROOT / "benchmarks" / "review_simulation.py"))["simulate"]


@pytest.mark.parametrize(("judge", "users"), [("lenient", 3), ("harsh", 20), ("rarely wrong", 5)])
def test_the_interval_covers_the_truth(judge, users):
    found = simulate(judge, users, labels=100, trials=500)
    assert 0.93 <= found.covered <= 0.98
    assert found.error < found.labels_error


def of(values, read, labels, weights=None):
    """The first items are drawn, and have these labels."""
    count = len(values)
    sample = Sample(
        np.array(values, float),
        np.array(weights or [1.0] * count),
        np.arange(count),
        count,
        np.ones(count, bool),
    )
    labelled = np.array([*labels, *[np.nan] * (count - len(labels))])
    return corrected(sample, np.arange(count) < read, np.arange(count) < len(labels), labelled)


def test_a_sample_with_no_error_still_allows_for_some():
    value, low, _ = of([1] * 10_000, 10_000, [1] * 30)
    assert value == pytest.approx(1) and 0.88 < low < 0.95


def test_items_that_no_judge_read_are_not_corrected():
    assert of([1] * 100, 20, [0] * 10).value == pytest.approx(0.8)


def test_weights_and_half_marks_count():
    assert of([0.5, 0.5, 1], 2, [1, 0], weights=[3.0, 1.0, 4.0]).value == pytest.approx(7 / 8)
