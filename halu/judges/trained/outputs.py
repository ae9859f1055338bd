"""What the model's outputs stand for. All tasks share them, so that each learns from the others."""

import numpy as np

from halu.encoders.encoder import Floats
from halu.records.verdicts import Task

# The first three start as the entailment model's own classes.
OUTPUT_COUNT = 5
STATED, ABSENT, CONTRADICTED, PARTIAL, DECLINES = range(OUTPUT_COUNT)

# For each label, the outputs whose chances add up to it.
OUTPUTS: dict[Task, dict[str, tuple[int, ...]]] = {
    "coverage": {"full": (STATED,), "partial": (PARTIAL,), "none": (ABSENT, CONTRADICTED)},
    "support": {"full": (STATED,), "partial": (PARTIAL,), "none": (ABSENT, CONTRADICTED)},
    "update": {
        "correct": (STATED,),
        "hallucination": (CONTRADICTED,),
        "omission": (ABSENT,),
        "other": (PARTIAL,),
    },
    "stale": {"clear": (ABSENT, CONTRADICTED, PARTIAL), "stale": (STATED,)},
    "answer": {"correct": (STATED,), "hallucination": (CONTRADICTED,), "omission": (ABSENT, PARTIAL)},
}


def odds_of_stated(outputs: Floats) -> float:
    """As log odds, before calibration."""
    return float(outputs[STATED] - np.logaddexp.reduce(outputs[STATED + 1 : DECLINES]))


def likeliest_other(task: Task, outputs: Floats) -> str:
    """The label of a pair whose claim is not stated."""
    others = {label: own for label, own in OUTPUTS[task].items() if STATED not in own}
    return max(others, key=lambda label: np.logaddexp.reduce(outputs[list(others[label])]))
