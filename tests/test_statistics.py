import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from benchmarks.gate_simulation import ACCURACY, DROP, default_set, one_rule
from halu.analysis import statistics
from halu.analysis.differences import mean_difference
from halu.analysis.statistics import Sample


def sample(values, sessions, users=0, weights=1.0):
    return Sample.of(
        pl.DataFrame(
            {"value": np.array(values, float), "session": sessions, "user": users, "weight": weights}
        )
    )


@pytest.mark.parametrize("users", [1, 5, 20])
@pytest.mark.slow
def test_an_unchanged_noisy_system_rarely_fails_and_intervals_cover(users):
    shares = one_rule([0] * users, trials=400)
    assert shares["flipped"] == pytest.approx(0.1, abs=0.015)
    assert shares["fail"] <= 0.06
    assert 0.93 <= shares["covered"] <= 0.98


def test_twenty_users_catch_a_five_point_drop():
    assert one_rule([DROP] * 20, trials=100)["fail"] >= 0.95


@pytest.mark.slow
@pytest.mark.parametrize("noise", [1, 6])
def test_an_unchanged_noisy_system_rarely_fails_the_whole_default_set(noise):
    assert default_set(5, trials=100, noise=noise)["fail"] <= 0.06


@pytest.mark.parametrize("drops", [[ACCURACY] * 2 + [0] * 3, [0.5] + [0] * 29])
def test_a_collapse_in_some_users_fails_and_they_are_named(drops):
    shares = one_rule(drops, trials=40, margin=0.08)
    assert min(shares["fail"], shares["named"]) >= 0.9


@pytest.mark.parametrize(("rose", "fell", "same"), [(2, 0, 0), (1, 7, 40), (0, 5, 300), (12, 9, 3)])
def test_no_bound_is_narrower_than_the_exact_test_allows(rose, fell, same):
    changes = [1.0] * rose + [-1.0] * fell + [0.0] * same
    found = mean_difference(pl.DataFrame({"value": changes, "session": 0, "user": 0, "weight": 1.0}))
    exact = stats.binomtest(rose, rose + fell)
    least, most = ((2 * share - 1) * (rose + fell) / len(changes) for share in exact.proportion_ci())
    low, high = found.bounds(0.975, "rate")
    assert low <= least + 1e-9 and high >= most - 1e-9
    assert found.p >= exact.pvalue - 1e-9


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
