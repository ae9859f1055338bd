"""The module that examines each task's cases."""

from collections.abc import Sequence
from importlib import import_module
from typing import Any, Protocol, cast

from halu.encoders.local import LocalModels
from halu.judges.rules.evidence import Features
from halu.records.verdicts import Task, Verdict


class TaskRules(Protocol):
    def examine(self, cases: Sequence[Any], models: LocalModels | None) -> list[Features | Verdict]:
        """For each case, a verdict where cheap evidence settles it, else the evidence to weigh."""

    def label(self, case: Any, evidence: Features, correct: bool) -> str:
        """The label, once the weights have said whether it is the task's best one."""


def examiner(task: Task) -> TaskRules:
    return cast(TaskRules, import_module(f"halu.judges.rules.{task}"))


def judge_name(models: LocalModels | None) -> str:
    return "lexical" if models is None else "local"
