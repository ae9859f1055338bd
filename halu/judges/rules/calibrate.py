"""Fitting `local` or `lexical` to a user's own labels: the engine of `halu calibrate`."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path

from halu.encoders.local import LocalModels
from halu.errors import InputError
from halu.judges.cases import Case
from halu.judges.rules.fit import Example, agreement, examples_of, fit_examples
from halu.judges.rules.judge import CHUNK, conclude
from halu.judges.rules.tasks import judge_name
from halu.judges.rules.weighing import FittedAgreement, Weights, WeightsFile, shipped
from halu.records.base import Record
from halu.records.verdicts import LABELS, Task

FEWEST_CASES = 5


class TaskCalibration(Record):
    task: Task
    before: FittedAgreement  # of the shipped weights with the labels
    after: FittedAgreement | None  # cross-validated; None where there were too few cases to fit
    adopted: bool  # False where the shipped weights stay, because new ones did worse or could not be fitted


def calibrate(
    labelled: Sequence[tuple[Case, str]],
    models: LocalModels | None,
    out: Path,
    *,
    name: str = "own labels",
    advance: Callable[[int], None] = lambda _: None,
) -> list[TaskCalibration]:
    """Write weights for the tasks that these cases cover to `out`, which `RulesJudge(weights=)` loads.

    The shipped weights are the starting point, so a few labels move them a little and many move them far.
    Reports call the cases `name`. `advance` is told of each so many cases examined.
    """
    by_task: dict[Task, list[tuple[Case, str]]] = defaultdict(list)
    for case, label in labelled:
        if label not in (*LABELS[case.task], "wrong"):
            raise InputError(
                f"{label!r} is not a {case.task} label; choose from {', '.join(LABELS[case.task])}."
            )
        by_task[case.task].append((case, label))
    if max(map(len, by_task.values()), default=0) < FEWEST_CASES:
        raise InputError(
            f"Calibration needs at least {FEWEST_CASES} labelled cases of one task, and 50 or more to help."
        )

    judge = judge_name(models)
    results, tasks = [], {}
    for task in (task for task in LABELS if task in by_task):
        examples = []
        for start in range(0, len(by_task[task]), CHUNK):
            chunk = by_task[task][start : start + CHUNK]
            examples += examples_of(chunk, models)
            advance(len(chunk))
        result, weights = _calibrate(task, examples, shipped(judge, task), name)
        results.append(result)
        if result.after:
            tasks[task] = weights
    try:
        WeightsFile(judge=judge, tasks=tasks).write(out)
    except OSError as error:
        raise InputError(f"{out}: cannot be written: {error.strerror}.") from error
    return results


def _calibrate(
    task: Task, examples: list[Example], prior: Weights, name: str
) -> tuple[TaskCalibration, Weights]:
    before = agreement(
        name, examples, [conclude(each.case, each.finding, prior) for each in examples], "held out"
    )
    if len(examples) < FEWEST_CASES:
        return TaskCalibration(task=task, before=before, after=None, adopted=False), prior
    fitted = fit_examples(examples, prior)
    after = agreement(name, examples, fitted.verdicts)
    adopted = after.accuracy >= before.accuracy
    weights, measured = (fitted.weights, after) if adopted else (prior, before)
    result = TaskCalibration(task=task, before=before, after=after, adopted=adopted)
    return result, weights.model_copy(update={"agreement": (measured,)})
