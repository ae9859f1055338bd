"""Fits a judge's confidence on the groups that training left out, and writes it into the package.

python training/calibrate.py local|multilingual
"""

import sys
from collections import defaultdict

import numpy as np
from lessons import examples_from, hard_examples, rows_in
from sklearn.linear_model import LogisticRegression

from halu.judges.trained.bases import DELTAS, TunedModel
from halu.judges.trained.calibration import Calibration, Logistic
from halu.judges.trained.judge import design_of
from halu.judges.trained.outputs import odds_of_stated
from halu.judges.trained.picker import Picker

SURE = 0.9
# Our pairs are half stated and half not. In a real store, more of the facts that seem to be there are, and an answer
# that is only near the reference is more often wrong than right. A stale case has several pairs, and one is enough.
PRIOR_ODDS = {"local": {"coverage": 2, "answer": 1 / 2, "stale": 1 / 2}, "multilingual": {"stale": 1 / 3}}


def fitted(odds, stated, prior_odds):
    model = LogisticRegression(C=0.1, class_weight="balanced").fit(odds, stated)
    intercept = float(model.intercept_[0] + np.log(prior_odds))
    return Logistic(intercept=round(intercept, 3), slopes=model.coef_[0].round(3).tolist())


def main(judge):
    design, english, by_task = design_of(judge), judge == "local", defaultdict(list)
    picker, models = Picker(design.embedder.embed), [TunedModel(size) for size in design.models]
    folders = ("natural", "follow-up", "rows", "bystanders")
    rows = [row for folder in folders for row in rows_in(f"training/cases/{folder}", english, held_out=True)]
    for each in examples_from(rows, picker) + hard_examples(picker, english, held_out=True):
        if not each.only_for_label:
            by_task[each.task].append(each)
    tasks = {}
    for task, examples in sorted(by_task.items()):
        texts, stated = [each.texts for each in examples], np.array([each.stated for each in examples])
        odds = np.array([list(map(odds_of_stated, model.outputs(texts))) for model in models]).T
        tasks[task] = [
            fitted(odds[:, : step + 1], stated, PRIOR_ODDS[judge].get(task, 1)) for step in range(len(models))
        ]
        print(
            f"{task}: {len(examples)} pairs, right by model {((odds > 0) == stated[:, None]).mean(axis=0).round(3)}"
        )
    text = Calibration(sure=SURE, tasks=tasks).model_dump_json(indent=1)
    (DELTAS / f"{judge}.json").write_text(text + "\n", encoding="utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
