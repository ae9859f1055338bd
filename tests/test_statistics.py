import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from benchmarks.gate_simulation import DROP, simulate
from halu.analysis import statistics
from halu.analysis.statistics import Sample


def sample(values, sessions, users=0, weights=1.0):
    return Sample.of(
        pl.DataFrame(
            {"value": np.array(values, float), "session": sessions, "user": users, "weight": weights}
        )
    )


@pytest.mark.parametrize("users", [1, 5, 20])
def test_an_unchanged_noisy_system_rarely_fails_and_intervals_cover(users):
    shares = simulate(users, drop=0, trials=1000)
    assert shares["flipped"] == pytest.approx(0.1, abs=0.015)
    assert shares["fail"] <= 0.06
    assert 0.93 <= shares["covered"] <= 0.98


def test_twenty_users_catch_a_five_point_drop():
    assert simulate(20, DROP, trials=300)["fail"] >= 0.95


def test_one_cluster_gets_the_plain_wilson_interval():
    _, low, high = statistics.rate(sample([1] * 7 + [0] * 3, 0))
    assert (low, high) == pytest.approx(tuple(stats.binomtest(7, 10).proportion_ci(method="wilson")))


def test_items_that_fail_together_widen_the_interval():
    values = [1] * 50 + [0] * 50
    together, apart = (
        statistics.rate(sample(values, sessions)) for sessions in (np.arange(100) // 10, np.arange(100) % 10)
    )
    assert together.high - together.low > 2 * (apart.high - apart.low)


def test_users_become_the_clusters_from_five_on():
    counts = [sample([1] * 40, np.arange(40), np.arange(40) % users).cluster_count for users in (4, 5)]
    assert counts == [40, 5]


@given(
    st.lists(st.tuples(st.floats(0, 100), st.integers(0, 3)), min_size=1, max_size=60),
    st.sampled_from([0.5, 0.95, 0.99]),
    st.lists(st.integers(1, 3), min_size=4, max_size=4),
)
def test_a_resampled_percentile_is_that_of_the_repeated_items(items, share, draws):
    found = sample(*map(list, zip(*items, strict=True)))
    counts = np.array(draws[: found.cluster_count])
    expected = np.quantile(np.repeat(found.values, counts[found.clusters]), share, method="inverted_cdf")
    assert statistics.percentile(found, share)(counts[None].astype(float))[0] == expected


def test_the_slope_is_least_squares():
    x, y = [0.0, 1, 2, 5], [1.0, 2, 2, 7]
    found = sample(y, [0, 1, 2, 3], weights=x)
    assert statistics.bootstrap(statistics.slope(found), 4).value == pytest.approx(
        stats.linregress(x, y).slope
    )


def test_holm_steps_down_and_stays_in_order():
    assert statistics.holm([0.04, 0.01, 0.03, 0.5]) == pytest.approx([0.09, 0.04, 0.09, 0.5])
