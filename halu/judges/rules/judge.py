"""The `local@1` and `lexical` judges: examine a case, weigh the evidence, name the label."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

from halu.encoders.local import LocalModels
from halu.files import short_hash
from halu.judges.cases import Case, obvious
from halu.judges.contract import Judge
from halu.judges.measured import measured
from halu.judges.rules.evidence import Features
from halu.judges.rules.tasks import examiner, judge_name
from halu.judges.rules.weighing import Weights, WeightsFile, shipped, shipped_path
from halu.records.verdicts import LABELS, Task, Verdict

CHUNK = 24  # enough to fill batches; a second or two of work
_FIRST_FEATURES = "3205450d9da3"  # a constant: runs and baselines of version 1 carry it


class RulesJudge(Judge):
    """`local@1` when given models, else `lexical`. A task that `weights` lacks keeps the shipped ones."""

    version = 1
    english_only = True

    def __init__(self, models: LocalModels | None, weights: Path | None = None) -> None:
        self._models, self.name = models, judge_name(models)
        self.megabytes = None if models else 450  # the models already use every core
        self._own = WeightsFile.read(weights, self.name).tasks if weights else {}

    def describe(self) -> dict[str, Any]:
        fitted = [task for task in LABELS if task in self._own or shipped_path(self.name, task).exists()]
        weights = {task: self._weights(task).model_dump(exclude={"agreement"}) for task in fitted}
        return {
            "name": self.name,
            "models": self._models.describe() if self._models else {},
            "features": _FIRST_FEATURES,
            "weights": short_hash(weights),
            "calibrated": sorted(self._own),
        }

    def prepare(self) -> None:
        if self._models:
            self._models.fetch()

    def decide(self, cases: Sequence[Case]) -> Iterator[tuple[int, Verdict]]:
        by_task = sorted(range(len(cases)), key=lambda position: cases[position].task)
        for task, members in groupby(by_task, key=lambda position: cases[position].task):
            positions = list(members)
            for start in range(0, len(positions), CHUNK):
                chunk = positions[start : start + CHUNK]
                findings = examine([cases[position] for position in chunk], self._models)
                for position, finding in zip(chunk, findings, strict=True):
                    yield position, conclude(cases[position], finding, self._weights(task))

    def agreement(self) -> dict[str, dict[str, float]]:
        own = {
            str(task): {on.cases: on.kappa for on in weights.agreement if on.kappa is not None}
            for task, weights in self._own.items()
        }
        return measured(self.name, self.version).kappa | own

    def _weights(self, task: Task) -> Weights:
        return self._own.get(task) or shipped(self.name, task)


def examine(cases: Sequence[Case], models: LocalModels | None) -> list[Features | Verdict]:
    """What there is to know about each of these cases, which share a task."""
    settled = [obvious(case) for case in cases]
    rest = [case for case, verdict in zip(cases, settled, strict=True) if verdict is None]
    examined = iter(examiner(rest[0].task).examine(rest, models) if rest else [])
    return [verdict or next(examined) for verdict in settled]


def conclude(case: Case, finding: Features | Verdict, weights: Weights) -> Verdict:
    if isinstance(finding, Verdict):
        return finding
    chance, deciding = weights.chance(finding), weights.weakest(finding)
    label = examiner(case.task).label(case, deciding, chance >= 0.5)
    failed = [part for part in sorted(finding.parts, key=weights.log_odds) if weights.chance(part) < 0.5]
    if label == "none" and len(failed) < len(finding.parts):
        label = "partial"
    sources = [source for part in failed for source in part.sources] if finding.parts else finding.sources
    return Verdict(
        label=label,
        confidence=round(max(chance, 1 - chance), 4),
        quote=deciding.quote,
        sources=() if label in ("none", "omission") else tuple(dict.fromkeys(sources)),
        on_target=finding.on_target,
    )
