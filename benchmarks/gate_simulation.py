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
from halu.analysis.default_rules import WATCHED, default_margin, proof_among
from halu.analysis.definitions import DEFINITIONS
from halu.analysis.differences import SharedItems
from halu.analysis.gate import Rule, weigh_change
from halu.analysis.pairing import Pair
from halu.records.metric import Metric

METRIC, ACCURACY, MARGIN, DROP = "update.accuracy", 0.7, 0.02, 0.05
SESSIONS, UPDATES = 50, 3  # 150 updates a user
DEFAULT_RULES = 8
# Shares of the variance of an item's latent score. The last two are drawn anew for each run.
USER, SESSION, ITEM, RUN_SESSION, RUN_ITEM = 0.04, 0.12, 0.775, 0.01, 0.055
OUTCOMES = ("pass", "inconclusive", "fail")


def two_runs(dice, drops, noise=1):
    """Each item's verdict in both runs, and the accuracy that the interval claims to cover. `drops` is by user."""

    def part(share, *shape):
        return np.sqrt(share) * dice.standard_normal(shape)

    users, anew = len(drops), noise * (RUN_SESSION + RUN_ITEM)
    by_user = part(USER, users, 1, 1)
    by_item = part(1 - USER - SESSION - anew, users, SESSIONS, UPDATES)
    lasting = by_user + part(SESSION, users, SESSIONS, 1) + by_item
    runs = [
        lasting
        + part(noise * RUN_SESSION, users, SESSIONS, 1)
        + part(noise * RUN_ITEM, users, SESSIONS, UPDATES)
        < ndtri(accuracy)
        for accuracy in (ACCURACY, ACCURACY - np.reshape(drops, (-1, 1, 1)))
    ]
    # With few users, an interval speaks of those users alone.
    own = ndtr((ndtri(ACCURACY) - by_user) / np.sqrt(1 - USER)).mean()
    truth = ACCURACY if users >= statistics.FEWEST_USERS_AS_CLUSTERS else own
    return runs[0].ravel().astype(float), runs[1].ravel().astype(float), truth


def items_of(users):
    user, session, _ = np.indices((users, SESSIONS, UPDATES)).reshape(3, -1)
    return pl.DataFrame({"user": user.astype(str), "session": session, "weight": 1.0})


def gated(items, before, after, margin, among=None):
    shared = SharedItems(DEFINITIONS[METRIC], *(items.with_columns(value=side) for side in (before, after)))
    figure = Metric(unit="rate", better="higher")
    paired = Pair(figure, figure, shared.difference(), len(items) // (SESSIONS * UPDATES), items=shared)
    proof = proof_among(among, paired.difference.value, len(items)) if among else 0.95
    return weigh_change(Rule(kind="max_drop", metric=METRIC, limit=margin), paired, proof)


def one_rule(drops, trials, margin=MARGIN):
    """Shares of: each outcome, `covered` by the 95% interval, `flipped` verdicts, and the right users `named`."""
    dice, seen, items = np.random.default_rng([0, len(drops)]), Counter(), items_of(len(drops))
    for _ in range(trials):
        before, after, truth = two_runs(dice, drops)
        outcome, change = gated(items, before, after, margin)
        seen[outcome] += 1
        seen["named"] += {int(each.user) for each in change.collapses} == set(np.flatnonzero(drops))
        _, low, high = statistics.rate(statistics.Sample.of(items.with_columns(value=before)))
        seen["covered"] += bool(low <= truth <= high)
        seen["flipped"] += (before != after).mean()
    return {name: seen[name] / trials for name in (*OUTCOMES, "covered", "flipped", "named")}


def default_set(users, trials, drop=0.0, noise=1):
    """Its metrics are independent, which is the worst case for false alarms. One of them has the drop."""
    dice, seen, items = np.random.default_rng([1, users]), Counter(), items_of(users)
    margin = default_margin(METRIC, len(items))
    for _ in range(trials):
        count = DEFAULT_RULES + len(WATCHED)
        runs = [two_runs(dice, [drop * (not rule)] * users, noise)[:2] for rule in range(count)]
        found = [gated(items, *both, margin, DEFAULT_RULES)[0] for both in runs]
        seen["fail" if "fail" in found else max(found[:DEFAULT_RULES], key=OUTCOMES.index)] += 1
        seen["flipped"] += (runs[-1][0] != runs[-1][1]).mean()
    return {name: seen[name] / trials for name in (*OUTCOMES, "flipped")} | {"margin": margin}


def table(header, rows):
    for row in (header, ["---"] * len(header), *rows, []):
        print(f"| {' | '.join(map(str, row))} |" if row else "", flush=True)


def outcomes(shares):
    return " / ".join(f"{shares[name]:.1%}" for name in OUTCOMES)


def main(trials=1000):
    print(f"Pass / inconclusive / fail, in {trials} trials a cell.\n")
    rows = []
    for users in (1, 5, 20):
        same, worse = one_rule([0] * users, trials), one_rule([DROP] * users, trials)
        rows.append([users, outcomes(same), outcomes(worse), f"{same['covered']:.1%}"])
    table(["Users", "Unchanged", "A 5-point drop", "Coverage"], rows)
    rows = []
    for hit, users, drop in ((2, 5, ACCURACY), (2, 5, 0.3), (1, 5, 0.5), (1, 20, ACCURACY), (1, 50, 0.5)):
        found = one_rule([drop] * hit + [0] * (users - hit), trials, margin=0.08)
        rows.append([f"{hit} of {users}", f"{drop * 100:.0f}", outcomes(found), f"{found['named']:.1%}"])
    table(["Users hit", "Points lost", "At a margin of 0.08", "Just those named"], rows)
    rows = []
    for users in (1, 5, 20):
        same, noisy = default_set(users, trials), default_set(users, trials, noise=6)
        worse = default_set(users, trials // 4, drop=2 * DROP)
        rows.append([users, same["margin"], outcomes(same), outcomes(noisy), outcomes(worse)])
    flips = [f"Unchanged, {each['flipped']:.0%} flip" for each in (same, noisy)]
    table(["Users", "Default margin", *flips, "A 10-point drop in one"], rows)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
