"""Measures how much evidence the systems that need no key deliver, at each data set's default k and budget.

    python benchmarks/retrieval.py locomo10.json longmemeval_s_cleaned.json --out runs/retrieval

It prints the figures of docs/accuracy.md. Runs are kept under --out, so the same command resumes them,
and another --judge scores them without recording again.
"""

import argparse
from pathlib import Path

import halu


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("datasets", nargs="+", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--systems", nargs="+", default=["window", "bm25", "hybrid"])
    parser.add_argument("--judge", default="lexical")
    parser.add_argument("--users", type=int, help="only the first so many histories")
    arguments = parser.parse_args()

    print("| Data set | System | `retrieval.recall` | 95% interval | Questions | Mean characters |")
    print("|---|---|---|---|---|---|")
    for dataset in arguments.datasets:
        name = dataset.name.partition(".")[0]
        for system in arguments.systems:
            metrics = halu.run(
                dataset,
                system,
                out=arguments.out / f"{name}-{system}",
                stages=["retrieval"],
                judge=arguments.judge,
                users=arguments.users,
            ).report.metrics
            recall, size = metrics["retrieval.recall"], metrics["retrieval.context_chars"]
            if recall.value is None:
                print(f"| {name} | `{system}` | not measured | | | |", flush=True)
                continue
            interval = "" if recall.low is None else f"{recall.low:.1%} to {recall.high:.1%}"
            cells = [
                name,
                f"`{system}`",
                f"{recall.value:.1%}",
                interval,
                f"{recall.n:,}",
                f"{size.value:,.0f}",
            ]
            print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
