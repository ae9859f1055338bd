"""Fits `local@1` or `lexical` to a user's own labels."""

from collections.abc import Callable, Sequence
from pathlib import Path

from halu.encoders.local import LocalModels
from halu.judges.cases import Case
from halu.judges.fitting import FEWEST_CASES, TaskCalibration, by_task
from halu.judges.rules.fit import Example, agreement, examples_of, fit_examples
from halu.judges.rules.judge import CHUNK, conclude
from halu.judges.rules.tasks import judge_name
from halu.judges.rules.weighing import Weights, WeightsFile, shipped
from halu.records.verdicts import Task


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
    judge = judge_name(models)
    results, tasks = [], {}
    for task, own in by_task(labelled).items():
        examples = []
        for start in range(0, len(own), CHUNK):
            chunk = own[start : start + CHUNK]
            examples += examples_of(chunk, models)
            advance(len(chunk))
        result, weights = _calibrate(task, examples, shipped(judge, task), name)
        results.append(result)
        if result.after:
            tasks[task] = weights
    WeightsFile(judge=judge, tasks=tasks).write(out)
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
