"""The `local` and `lexical` judges: examine a case, weigh the evidence, name the label."""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import Any

from halu.files import short_hash
from halu.judges.cases import Case, obvious
from halu.judges.local.evidence import Evidence
from halu.judges.local.tasks import examiner, judge_name
from halu.judges.local.weighing import Weights, read_weights, shipped, shipped_path
from halu.models.local import LocalModels
from halu.records.usage import Usage
from halu.records.verdicts import LABELS, Ruling, Task

CHUNK = 24  # enough to fill batches; a second or two of work


class LocalJudge:
    """`local` when given models, else `lexical`. A task that `weights` lacks keeps the shipped ones."""

    def __init__(self, models: LocalModels | None, weights: Path | None = None) -> None:
        self._models = models
        self._own = read_weights(weights, self.name) if weights else {}

    @property
    def name(self) -> str:
        return judge_name(self._models)

    def describe(self) -> dict[str, Any]:
        fitted = [task for task in LABELS if task in self._own or shipped_path(self.name, task).exists()]
        weights = {task: self._weights(task).model_dump(exclude={"agreement"}) for task in fitted}
        return {
            "name": self.name,
            "models": self._models.describe() if self._models else {},
            "features": _code_hash(),
            "weights": short_hash(weights),
            "calibrated": sorted(self._own),
        }

    def prepare(self) -> None:
        if self._models:
            self._models.fetch()

    def rule(self, cases: Sequence[Case]) -> Iterator[tuple[int, Ruling]]:
        by_task = sorted(range(len(cases)), key=lambda position: cases[position].task)
        for task, members in groupby(by_task, key=lambda position: cases[position].task):
            positions = list(members)
            for start in range(0, len(positions), CHUNK):
                chunk = positions[start : start + CHUNK]
                findings = examine([cases[position] for position in chunk], self._models)
                for position, finding in zip(chunk, findings, strict=True):
                    yield position, conclude(cases[position], finding, self._weights(task))

    def usage(self) -> Usage:
        return Usage()

    def _weights(self, task: Task) -> Weights:
        return self._own.get(task) or shipped(self.name, task)


def examine(cases: Sequence[Case], models: LocalModels | None) -> list[Evidence | Ruling]:
    """What there is to know about each of these cases, which share a task."""
    settled = [obvious(case) for case in cases]
    rest = [case for case, ruling in zip(cases, settled, strict=True) if ruling is None]
    examined = iter(examiner(rest[0].task).examine(rest, models) if rest else [])
    return [ruling or next(examined) for ruling in settled]


def conclude(case: Case, finding: Evidence | Ruling, weights: Weights) -> Ruling:
    if isinstance(finding, Ruling):
        return finding
    chance, deciding = weights.chance(finding), weights.weakest(finding)
    label = examiner(case.task).label(case, deciding, chance >= 0.5)
    failed = [part for part in sorted(finding.parts, key=weights.log_odds) if weights.chance(part) < 0.5]
    if label == "none" and len(failed) < len(finding.parts):
        label = "partial"
    sources = [source for part in failed for source in part.sources] if finding.parts else finding.sources
    return Ruling(
        label=label,
        confidence=round(max(chance, 1 - chance), 4),
        quote=deciding.quote,
        sources=() if label in ("none", "omission") else tuple(dict.fromkeys(sources)),
        on_target=finding.on_target,
    )


@cache
def _code_hash() -> str:
    """Of the code that computes features, so that no cached ruling outlives a change to it."""
    here = Path(__file__).parent
    files = [*here.glob("*.py"), *(here.parents[1] / "text").glob("*.py")]
    return short_hash([file.read_text(encoding="utf-8") for file in sorted(files)])
