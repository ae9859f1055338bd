"""Agreement of a cascade against the share of cases that it passes on, as a Markdown table.

No LLM is asked. A case that is passed on gets its own label, so each kappa is an upper bound.

python benchmarks/cascade_bound.py CASES...
"""

from pathlib import Path

import click

from halu.checks.judge.agreement import CascadePoint, cascade_bound, rows_of_cases
from halu.checks.judge.cases import read_cases
from halu.config import JudgeSettings
from halu.judges.contract import verdicts_on
from halu.judges.registry import open_judge

THRESHOLDS = (0, 0.6, 0.7, 0.8, 0.9)


@click.command(help=__doc__)
@click.argument("files", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--judge", "name", type=click.Choice(["local", "lexical"]), default="local")
def main(files: tuple[Path, ...], name: str) -> None:
    judge = open_judge(JudgeSettings(name=name))
    judge.prepare()
    print(f"| Cases | {name} alone | {' | '.join(f'below {each}' for each in THRESHOLDS[1:])} |")
    print("|---" * (len(THRESHOLDS) + 1) + "|")
    for file in files:
        cases = read_cases([file])
        rows = rows_of_cases(cases, verdicts_on(judge, [each.case for each in cases]))
        cells = map(cell, cascade_bound(rows, THRESHOLDS))
        print(f"| {file.name.partition('.')[0]} | {' | '.join(cells)} |", flush=True)


def cell(point: CascadePoint) -> str:
    kappa, accepted = point.agreement.kappa, point.agreement.accepted
    figure = "not measured" if accepted is None else f"{accepted:.1%} accepted"
    if kappa is not None:
        figure = f"{kappa:.2f}"
    return f"{figure} ({point.passed_on:.0%})" if point.escalate_below else figure


if __name__ == "__main__":
    main()
