"""Logistic coefficients that turn evidence into a verdict, and the JSON files that hold them."""

import math
from functools import cache
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from halu.judges.fitting import FittedAgreement, FittedFile
from halu.judges.rules.evidence import Features
from halu.records.base import Record
from halu.records.verdicts import Task

SHIPPED = Path(__file__).with_name("weights")
_RULED_OUT = -1.5  # log odds; unsure enough for a cascade to ask its LLM

Finite = Annotated[float, Field(allow_inf_nan=False)]


class Weights(Record):
    intercept: Finite
    coefficients: dict[str, Finite]
    agreement: tuple[FittedAgreement, ...] = ()

    def log_odds(self, evidence: Features) -> float:
        """That the case deserves the task's best label."""
        if evidence.parts:
            return min(map(self.log_odds, evidence.parts))
        found = evidence.features
        odds = self.intercept + sum(
            [weight * found.get(name, 0.0) for name, weight in self.coefficients.items()]
        )
        return min(odds, _RULED_OUT) if evidence.ruled_out else odds

    def chance(self, evidence: Features) -> float:
        return (1 + math.tanh(self.log_odds(evidence) / 2)) / 2

    def weakest(self, evidence: Features) -> Features:
        return min(evidence.parts, key=self.log_odds, default=evidence)


class WeightsFile(FittedFile):
    """One judge's weights, for some or all of the tasks."""

    version: Literal[1] = 1  # goes up when a feature changes its meaning
    tasks: dict[Task, Weights]


def shipped_path(judge: str, task: Task) -> Path:
    return SHIPPED / f"{judge}-{task}.json"


@cache
def shipped(judge: str, task: Task) -> Weights:
    return WeightsFile.read(shipped_path(judge, task), judge).tasks[task]
