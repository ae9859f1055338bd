"""From the models' raw odds to a chance that holds on cases which training did not see."""

import math
from collections.abc import Sequence
from typing import Literal

from pydantic import FiniteFloat, PositiveFloat

from halu.judges.fitting import FittedAgreement, FittedFile
from halu.judges.trained.bases import DELTAS
from halu.records.base import Record
from halu.records.verdicts import Task

_SUREST = 0.9999


class Logistic(Record):
    intercept: float
    slopes: tuple[float, ...]  # one for each model that has read the pair

    def chance(self, odds: Sequence[float]) -> float:
        return chance_of(self.intercept + sum(a * b for a, b in zip(self.slopes, odds, strict=True)))


class Calibration(Record):
    sure: float  # the confidence from which no further model is asked
    tasks: dict[Task, tuple[Logistic, ...]]  # after the first model, after the second


class Correction(Record):
    """What a user's own labels make of the judge's chance of a task's best label."""

    intercept: FiniteFloat = 0.0
    slope: PositiveFloat = 1.0
    agreement: FittedAgreement | None = None

    def applied_to(self, chance: float) -> float:
        return chance_of(self.intercept + self.slope * log_odds(chance))


class CorrectionsFile(FittedFile):
    version: Literal[2] = 2
    tasks: dict[Task, Correction]


def shipped_calibration(judge: str) -> Calibration:
    return Calibration.model_validate_json((DELTAS / f"{judge}.json").read_bytes())


def chance_of(odds: float) -> float:
    return (1 + math.tanh(odds / 2)) / 2


def log_odds(chance: float) -> float:
    chance = min(max(chance, 1 - _SUREST), _SUREST)
    return math.log(chance / (1 - chance))
