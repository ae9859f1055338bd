"""How often a corrected 95% interval holds the truth, and how many labels halve the error.

    python benchmarks/review_simulation.py [TRIALS]

Items fail together: a user, and each session of a user, has its own difficulty. The judge's errors come
together too, by user and by session. The reviewer is always right.
"""

import sys
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from halu.analysis import statistics
from halu.reviews.correction import corrected

ACCURACY = 0.7
SESSIONS, UPDATES = 50, 3  # 150 items a user
USER, SESSION = 0.04, 0.12  # shares of the variance of an item's latent score, and of the judge's
# The share of the wrong items that it passes, and of the right ones that it fails.
JUDGES = {"lenient": (0.35, 0.03), "harsh": (0.05, 0.30), "rarely wrong": (0.05, 0.005)}
LABELS = (25, 50, 100, 200, 400)


class Result(NamedTuple):
    covered: float
    uncorrected: float  # how often the judge's own interval held the truth
    flawless: float  # the share of samples in which the judge made no error
    # Root mean square errors, against what the reviewer would find on every item of the run.
    error: float
    judge_error: float
    labels_error: float  # of the labels' own mean


def events(dice, users, chance):
    """Whether it happens to each item, and its chance among these very users."""
    by_user = np.sqrt(USER) * dice.standard_normal((users, 1, 1))
    by_session = np.sqrt(SESSION) * dice.standard_normal((users, SESSIONS, 1))
    by_item = np.sqrt(1 - USER - SESSION) * dice.standard_normal((users, SESSIONS, UPDATES))
    own = ndtr((ndtri(chance) - by_user) / np.sqrt(1 - USER)).mean()
    return (by_user + by_session + by_item < ndtri(chance)).ravel(), own


def simulate(judge, users, labels, trials, seed=0):
    dice, count, seen = np.random.default_rng([seed, users, labels]), users * SESSIONS * UPDATES, []
    by_user = users >= statistics.FEWEST_USERS_AS_CLUSTERS
    clusters = np.arange(count) // (SESSIONS * UPDATES if by_user else UPDATES)
    every = np.ones(count, bool)
    for _ in range(trials):
        right, own = events(dice, users, ACCURACY)
        truth = ACCURACY if by_user else own  # with few users, an interval speaks of those users alone
        (passes, _), (fails, _) = (events(dice, users, chance) for chance in JUDGES[judge])
        verdicts = np.where(right, ~fails, passes).astype(float)
        sample = statistics.Sample(verdicts, np.ones(count), clusters, clusters[-1] + 1, every)
        drawn = dice.permutation(count) < labels
        found, plain = (
            corrected(sample, every, drawn, np.where(drawn, right, np.nan)),
            statistics.rate(sample),
        )
        held = (each.low <= truth <= each.high for each in (found, plain))
        errors = (value - right.mean() for value in (found.value, plain.value, right[drawn].mean()))
        seen.append((*held, (verdicts == right)[drawn].all(), *np.square(list(errors))))
    means = np.mean(seen, axis=0)
    return Result(*means[:3], *np.sqrt(means[3:]))


def table(header, rows):
    for row in (header, ["---"] * len(header), *rows):
        print(f"| {' | '.join(map(str, row))} |")
    print()


def main(trials):
    results = {
        (judge, users): {n: simulate(judge, users, n, trials) for n in LABELS if n <= users * 150}
        for judge in JUDGES
        for users in (1, 3, 5, 20)
    }
    table(
        ["Judge", "Users", "Uncorrected", *(f"{n} labels" for n in LABELS)],
        [
            [
                *key,
                f"{row[100].uncorrected:.0%}",
                *(f"{row[n].covered:.1%}" if n in row else "" for n in LABELS),
            ]
            for key, row in results.items()
        ],
    )
    rows = []
    for judge in JUDGES:
        row = results[judge, 20]
        half = row[100].judge_error / 2
        sizes = (
            n for n in (10, 15, 20, 25, 30, 40, 50, 60, 80, 100, 150, 200, 300, 400, 500, 600, 800, 1000)
        )
        enough = next((n for n in sizes if simulate(judge, 20, n, trials // 4).error <= half), "over 1,000")
        errors = (f"{100 * row[n].error:.1f} ({100 * row[n].labels_error:.1f})" for n in LABELS)
        rows.append([judge, f"{200 * half:.1f}", *errors, enough])
    print("Error in points with 20 users; in brackets, that of the labels alone.\n")
    table(["Judge", "No labels", *(f"{n} labels" for n in LABELS), "Labels that halve it"], rows)
    rare = results["rarely wrong", 20]
    flawless = ", ".join(f"{rare[n].flawless:.0%} of {n}" for n in LABELS)
    print(f"{trials} trials a cell. Samples in which the last judge made no error: {flawless}.")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 2000)
