"""Logistic coefficients that turn evidence into a verdict, and the JSON files that hold them."""

import math
from functools import cache
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from halu.errors import InputError
from halu.files import read_json_values, replacing
from halu.judges.rules.evidence import Features
from halu.records.base import Record
from halu.records.verdicts import Task

SHIPPED = Path(__file__).with_name("weights")
_RULED_OUT = -1.5  # log odds; unsure enough for a cascade to ask its LLM

Finite = Annotated[float, Field(allow_inf_nan=False)]


class FittedAgreement(Record):
    """How often a judge gave the same two-way label (the best, or any other) as a set of cases."""

    cases: str  # the name of the set
    n: int
    accuracy: float
    kappa: float | None  # None where the set has only one kind of label
    method: Literal["cross-validated", "held out"] = "cross-validated"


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


class WeightsFile(Record):
    """One judge's weights, for some or all of the tasks."""

    version: Literal[1] = 1  # goes up when a feature changes its meaning
    judge: Literal["local", "lexical"]
    tasks: dict[Task, Weights]

    def write(self, path: Path) -> None:
        with replacing(path) as file:
            file.write(self.model_dump_json(indent=1) + "\n")


def shipped_path(judge: str, task: Task) -> Path:
    return SHIPPED / f"{judge}-{task}.json"


@cache
def shipped(judge: str, task: Task) -> Weights:
    return read_weights(shipped_path(judge, task), judge)[task]


def read_weights(path: Path, judge: str) -> dict[Task, Weights]:
    found = next(read_json_values(path, data=False), None)
    if found is None:
        raise InputError(f"{path}: the file is empty. Weights are written by `halu calibrate`.")
    file = found.parse(WeightsFile)
    if file.judge != judge:
        raise InputError(
            f"{path}: these weights were fitted for the {file.judge} judge, not for {judge}. "
            f"Use `--judge {file.judge}`, or calibrate {judge}."
        )
    return file.tasks
