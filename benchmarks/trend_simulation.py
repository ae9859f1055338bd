"""How often `halu trend` marks a move, and where: python benchmarks/trend_simulation.py [TRIALS]

The items are the 110 facts of synthetic:demo's five users. In each release a fact is caught with a chance that
is shifted at random for its user and for its session, so items fail together.
"""

import sys
import tempfile
from collections import Counter
from dataclasses import replace

import numpy as np
import polars as pl

import halu
from halu.analysis.moves import LabelledRun
from halu.analysis.trend import trend_of

METRIC = "extraction.recall"
# Each release's chance, and the first release that differs.
SERIES = {
    "unchanged, 3 releases": ([0.85] * 3, None),
    "unchanged, 12 releases": ([0.85] * 12, None),
    "unchanged, 40 releases": ([0.85] * 40, None),
    "30 points lost in the 7th of 12": ([0.85] * 6 + [0.55] * 6, 6),
    "30 points lost in the last of 12": ([0.85] * 11 + [0.55], 11),
    "3 points lost in each of 12": (np.linspace(0.85, 0.52, 12), None),
}


def release(run, number, chance, random):
    points = run.data.frames["points"]
    users, sessions = (
        points.select(pl.struct(keys).rank("dense") - 1).to_series()
        for keys in (["user"], ["user", "session"])
    )
    shift = sum(random.normal(0, 0.03, len(points))[each.to_numpy()] for each in (users, sessions))
    caught = points.with_columns(score=(random.random(len(points)) < chance + shift).astype(float))
    data = replace(run.data, frames=run.data.frames | {"points": caught})
    return LabelledRun(str(number), data, run.report.metrics)


def main(trials=100):
    random = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder:
        run = halu.run("synthetic:demo", "bm25", out=folder, judge="lexical", stages="extraction")
        print("| Series | A move is marked | At the right release |\n|---|---|---|")
        for name, (chances, right) in SERIES.items():
            marks = Counter()
            for _ in range(trials):
                runs = [release(run, number, chance, random) for number, chance in enumerate(chances)]
                marks[trend_of(runs, [METRIC], "given").first_moved[METRIC]] += 1
            exact = "" if right is None else f"{marks[str(right)] / trials:.0%}"
            print(f"| {name} | {1 - marks[None] / trials:.0%} | {exact} |", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
