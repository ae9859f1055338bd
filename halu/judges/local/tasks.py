"""The module that examines each task's cases."""

from collections.abc import Sequence
from importlib import import_module
from typing import Any, Protocol, cast

from halu.judges.local.evidence import Evidence
from halu.models.local import LocalModels
from halu.records.verdicts import Ruling, Task


class Examiner(Protocol):
    def examine(self, cases: Sequence[Any], models: LocalModels | None) -> list[Evidence | Ruling]:
        """For each case, a ruling where cheap evidence settles it, else the evidence to weigh."""

    def label(self, case: Any, evidence: Evidence, correct: bool) -> str:
        """The label, once the weights have said whether it is the task's best one."""


def examiner(task: Task) -> Examiner:
    return cast(Examiner, import_module(f"halu.judges.local.{task}"))


def judge_name(models: LocalModels | None) -> str:
    return "lexical" if models is None else "local"
