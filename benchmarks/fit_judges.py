"""Refit the weights that `local` and `lexical` ship with, and print their agreement as a Markdown table.

PUBLIC is the folder of the public case files that docs/local-judge.md names. The project's own cases are
read from datasets/cases. Weights and agreement are written to halu/judges/rules/weights.

python benchmarks/fit_judges.py PUBLIC [--judge local] [--task stale]
"""

from pathlib import Path

import click

from halu.checks.judge.cases import read_cases
from halu.checks.judge.causes import CauseCase
from halu.encoders.local import LocalModels
from halu.judges.rules.fit import Example, agreement, examples_of, fit_examples
from halu.judges.rules.judge import conclude
from halu.judges.rules.tasks import judge_name
from halu.judges.rules.weighing import FittedAgreement, WeightsFile, shipped_path
from halu.records.verdicts import LABELS, Task

OWN = Path(__file__).parents[1] / "datasets" / "cases"

# The sets that each task is fitted on, and how much one case of each counts. The project's sets named
# TASK-*held-out are only measured.
SETS: dict[Task, dict[str, float]] = {
    "coverage": {
        "halumem-coverage": 1,
        "coverage-fit": 0.35,
        "coverage-extra": 0.35,
        "coverage-second-fit": 0.35,
    },
    "support": {"halumem-support": 1, "support-fit": 1, "support-extra": 0.5},
    "update": {"halumem-update": 1, "update-fit": 0.7, "update-extra": 0.7, "update-second-fit": 0.7},
    "stale": {"stale-fit": 1, "stale-extra": 1, "stale-second-fit": 1},
    "answer": {
        "halumem-answer": 1,
        "locomo-answer-human": 1,
        "longmemeval-answer": 1,
        "locomo-answer-wrong-specific": 0.2,
        "locomo-answer-wrong-vague": 0.2,
        "answer-fit": 1.5,
    },
}


@click.command(help=__doc__)
@click.argument("public", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--judge", "judges", type=click.Choice(["local", "lexical"]), multiple=True)
@click.option("--task", "tasks", type=click.Choice(list(LABELS)), multiple=True)
def main(public: Path, judges: tuple[str, ...], tasks: tuple[Task, ...]) -> None:
    print("| Judge | Cases | Method | n | Accuracy | Kappa |\n|---|---|---|---|---|---|")
    for judge in judges or ("local", "lexical"):
        models = LocalModels() if judge == "local" else None
        for task in tasks or LABELS:
            for each in refit(task, models, public):
                kappa = "-" if each.kappa is None else f"{each.kappa:.2f}"
                cells = (judge, each.cases, each.method, str(each.n), f"{each.accuracy:.1%}", kappa)
                print(f"| {' | '.join(cells)} |", flush=True)


def refit(task: Task, models: LocalModels | None, public: Path) -> tuple[FittedAgreement, ...]:
    sets = {name: examined(name, weight, models, public) for name, weight in SETS[task].items()}
    fitted = fit_examples([example for examples in sets.values() for example in examples])
    verdicts = iter(fitted.verdicts)
    measured = [agreement(name, each, [next(verdicts) for _ in each]) for name, each in sets.items()]

    for path in sorted(OWN.glob(f"{task}-*held-out.jsonl")):
        unseen = examined(path.stem, 0, models, public)
        given = [conclude(each.case, each.finding, fitted.weights) for each in unseen]
        measured.append(agreement(path.stem, unseen, given, "held out"))

    # Reports quote these figures. The features were tuned on the project's own fitting sets, which flatter.
    quoted = tuple(each for each in measured if not each.cases.endswith(("-fit", "-extra")))
    weights = fitted.weights.model_copy(update={"agreement": quoted})
    judge = judge_name(models)
    WeightsFile(judge=judge, tasks={task: weights}).write(shipped_path(judge, task))
    return tuple(measured)


def examined(name: str, weight: float, models: LocalModels | None, public: Path) -> list[Example]:
    paths = [*OWN.glob(f"{name}.jsonl*"), *public.glob(f"{name}.jsonl*")]
    if not paths:
        raise click.ClickException(f"There is no {name}.jsonl or {name}.jsonl.gz in {public}.")
    cases = read_cases(paths[:1])
    # The LoCoMo sets give the same conversations different names, in the same order. Numbering the groups
    # puts each conversation in one fold.
    numbers = {group: f"{n:04}" for n, group in enumerate(dict.fromkeys(each.case.group for each in cases))}
    labelled = [
        (each.case.model_copy(update={"group": numbers[each.case.group]}), each.label)
        for each in cases
        if each.label and not isinstance(each.case, CauseCase)
    ]
    return examples_of(labelled, models, [weight] * len(labelled))


if __name__ == "__main__":
    main()
