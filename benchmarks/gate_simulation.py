"""How often the gate passes, fails or cannot tell, on simulated runs whose truth is known.

    python benchmarks/gate_simulation.py [TRIALS]

Items fail together: a user, and each session of a user, has its own difficulty. Between two runs about
10% of verdicts flip, and those flips also come in bursts by session.
"""

import sys
from collections import Counter

import numpy as np
import polars as pl
from scipy.special import ndtr, ndtri

from halu.analysis import statistics
from halu.analysis.gate import Rule, decide, worsening_with_bounds
from halu.analysis.pairing import mean_difference

ACCURACY, MARGIN, DROP = 0.7, 0.02, 0.05
SESSIONS, UPDATES = 50, 3  # 150 updates a user
# Shares of the variance of an item's latent score. The last two are drawn anew for each run.
USER, SESSION, ITEM, RUN_SESSION, RUN_ITEM = 0.04, 0.12, 0.775, 0.01, 0.055


def two_runs(dice, users, drop):
    """Each item's verdict in both runs, and the accuracy that the interval claims to cover."""

    def part(share, *shape):
        return np.sqrt(share) * dice.standard_normal(shape)

    by_user = part(USER, users, 1, 1)
    lasting = by_user + part(SESSION, users, SESSIONS, 1) + part(ITEM, users, SESSIONS, UPDATES)
    runs = [
        lasting + part(RUN_SESSION, users, SESSIONS, 1) + part(RUN_ITEM, users, SESSIONS, UPDATES)
        < ndtri(accuracy)
        for accuracy in (ACCURACY, ACCURACY - drop)
    ]
    # With few users, an interval speaks of those users alone.
    own = ndtr((ndtri(ACCURACY) - by_user) / np.sqrt(1 - USER)).mean()
    truth = ACCURACY if users >= statistics.FEWEST_USERS_AS_CLUSTERS else own
    return runs[0].ravel().astype(float), runs[1].ravel().astype(float), truth


def simulate(users, drop, trials, seed=0):
    """Shares of: pass, inconclusive, fail, `covered` by the 95% interval, and verdicts that `flipped`."""
    dice, seen = np.random.default_rng([seed, users]), Counter()
    user, session, _ = np.indices((users, SESSIONS, UPDATES)).reshape(3, -1)
    items = pl.DataFrame({"user": user, "session": session, "weight": 1.0})
    rule = Rule(kind="max_drop", metric="update.accuracy", limit=MARGIN)
    for _ in range(trials):
        before, after, truth = two_runs(dice, users, drop)
        difference = mean_difference(items.with_columns(value=after - before))
        seen[decide(rule, *worsening_with_bounds(difference, "higher"))] += 1
        _, low, high = statistics.rate(statistics.Sample.of(items.with_columns(value=before)))
        seen["covered"] += bool(low <= truth <= high)
        seen["flipped"] += (before != after).mean()
    return {name: seen[name] / trials for name in ("pass", "inconclusive", "fail", "covered", "flipped")}


if __name__ == "__main__":
    trials = int(sys.argv[1]) if len(sys.argv) > 1 else 4000
    print(
        "| Users | Unchanged: pass / inconclusive / fail | 5-point drop: pass / inconclusive / fail | Coverage |"
    )
    print("|---|---|---|---|")
    for users in (1, 5, 20):
        same, worse = simulate(users, 0, trials), simulate(users, DROP, trials)
        cells = [
            " / ".join(f"{run[name]:.1%}" for name in ("pass", "inconclusive", "fail"))
            for run in (same, worse)
        ]
        print(f"| {users} | {cells[0]} | {cells[1]} | {same['covered']:.1%} |")
    print(
        f"\n{trials} trials a cell; margin {MARGIN}; {same['flipped']:.1%} of verdicts flip between unchanged runs."
    )
