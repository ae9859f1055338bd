"""Fits a trained judge's strictness and confidence to a user's own labels."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from halu.errors import InputError
from halu.judges.contract import Judge, verdicts_on
from halu.judges.fitting import (
    FEWEST_CASES,
    PRIOR_CASES,
    FittedAgreement,
    Labelled,
    TaskCalibration,
    by_task,
    folds_of,
)
from halu.judges.trained.calibration import Correction, CorrectionsFile, log_odds
from halu.records.verdicts import LABELS, Task, Verdict

_LEAST_SLOPE = 0.05  # however the labels run, a surer reading stays the likelier one


def calibrate(
    labelled: Sequence[Labelled], judge: Judge, out: Path, *, name: str, advance: Callable[[int], None]
) -> list[TaskCalibration]:
    """Write corrections for the tasks that these cases cover to `out`. Reports call the cases `name`."""
    results, tasks = [], {}
    for task, own in by_task(labelled).items():
        verdicts = {}
        for position, verdict in verdicts_on(judge, [case for case, _ in own]):
            if verdict.unscored:
                raise InputError(f"A case in {name} cannot be judged: {verdict.unscored}.")
            verdicts[position] = verdict
            advance(1)
        result, correction = _calibrate(task, own, [verdicts[n] for n in range(len(own))], name)
        results.append(result)
        if result.after:
            tasks[task] = correction
    CorrectionsFile(judge=judge.name, tasks=tasks).write(out)
    return results


def _calibrate(
    task: Task, labelled: Sequence[Labelled], verdicts: Sequence[Verdict], name: str
) -> tuple[TaskCalibration, Correction]:
    wanted = np.array([label == LABELS[task][0] for _, label in labelled])
    given = np.array([verdict.label == LABELS[task][0] for verdict in verdicts])
    before = FittedAgreement.of(name, wanted.tolist(), given.tolist(), "held out")
    if len(labelled) < FEWEST_CASES:
        return TaskCalibration(task=task, before=before, after=None, adopted=False), Correction()

    sure = np.array([verdict.confidence for verdict in verdicts])
    chances, folds = np.where(given, sure, 1 - sure), np.array(folds_of([case for case, _ in labelled]))
    open_to_change, refitted = sure < 1, given.copy()  # the rest were settled by their very words
    for fold in set(folds):
        others, own = open_to_change & (folds != fold), open_to_change & (folds == fold)
        correction = _fitted(chances[others].tolist(), wanted[others].tolist())
        refitted[own] = [correction.applied_to(chance) >= 0.5 for chance in chances[own]]
    after = FittedAgreement.of(name, wanted.tolist(), refitted.tolist())
    result = TaskCalibration(task=task, before=before, after=after, adopted=after.accuracy >= before.accuracy)
    if not result.adopted:
        return result, Correction(agreement=before)
    correction = _fitted(chances[open_to_change].tolist(), wanted[open_to_change].tolist())
    return result, correction.model_copy(update={"agreement": after})


def _fitted(chances: list[float], wanted: list[bool]) -> Correction:
    from sklearn.linear_model import LogisticRegression

    # The judge's own view is added as soft labels, so that a few labels move it a little, even one-sided ones.
    prior = np.linspace(0.02, 0.98, PRIOR_CASES).tolist()
    model = LogisticRegression(C=100).fit(
        [[log_odds(chance)] for chance in (*chances, *prior, *prior)],
        [*wanted, *[True] * len(prior), *[False] * len(prior)],
        sample_weight=[*[1] * len(chances), *prior, *(1 - chance for chance in prior)],
    )
    return Correction(
        intercept=round(model.intercept_[0], 4), slope=max(round(model.coef_[0][0], 4), _LEAST_SLOPE)
    )
