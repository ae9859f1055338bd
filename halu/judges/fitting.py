"""What the judges that `halu calibrate` can fit have in common.

`halu calibrate` moves a judge's strictness and confidence as far as your own labels justify. It fits each task
that has at least five cases. Expect a gain from about fifty, with both good and bad labels among them. It
reports agreement before and after, cross-validated by the cases' `group`, and changes nothing for a task where
the new fit does worse.

Give the file that it writes to `--judge-weights`. The file changes how a reading is weighed and not what is
read, so it cannot teach a new language. A file that was fitted for `local@1`, as the first release's were,
selects that judge.
"""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, Self

from halu.errors import InputError
from halu.files import read_json_values, replacing
from halu.judges.cases import Case
from halu.judges.kappa import kappa
from halu.records.base import Record
from halu.records.verdicts import LABELS, Task

FEWEST_CASES = 5
PRIOR_CASES = 20  # how many labelled cases the shipped judge counts for
_FOLDS = 10

Labelled = tuple[Case, str]


class FittedAgreement(Record):
    """How often a judge gave the same two-way label (the best, or any other) as a set of cases."""

    cases: str  # the name of the set
    n: int
    accuracy: float
    kappa: float | None  # None where the set has only one kind of label
    method: Literal["cross-validated", "held out"] = "cross-validated"

    @classmethod
    def of(
        cls,
        name: str,
        wanted: Sequence[bool],
        given: Sequence[bool],
        method: Literal["cross-validated", "held out"] = "cross-validated",
    ) -> "FittedAgreement":
        right, measured = sum(a == b for a, b in zip(wanted, given, strict=True)), kappa(wanted, given)
        return cls(
            cases=name,
            n=len(wanted),
            accuracy=round(right / len(wanted), 3),
            kappa=measured and round(measured, 3),
            method=method,
        )


class TaskCalibration(Record):
    task: Task
    before: FittedAgreement  # of the shipped weights with the labels
    after: FittedAgreement | None  # cross-validated; None where there were too few cases to fit
    adopted: bool  # False where the shipped weights stay, because new ones did worse or could not be fitted


def by_task(labelled: Sequence[Labelled]) -> dict[Task, list[Labelled]]:
    found = defaultdict(list)
    for case, label in labelled:
        if label not in (*LABELS[case.task], "wrong"):
            raise InputError(
                f"{label!r} is not a {case.task} label; choose from {', '.join(LABELS[case.task])}."
            )
        found[case.task].append((case, label))
    if max(map(len, found.values()), default=0) < FEWEST_CASES:
        raise InputError(
            f"Calibration needs at least {FEWEST_CASES} labelled cases of one task, and 50 or more to help."
        )
    return {task: found[task] for task in LABELS if task in found}


def folds_of(cases: Sequence[Case]) -> list[int]:
    """For cross-validation by group. A case with no group is one of its own."""
    groups = [case.group or f"#{position}" for position, case in enumerate(cases)]
    fold_of = {group: number % _FOLDS for number, group in enumerate(sorted(set(groups)))}
    if len(fold_of) == 1:  # one session's cases: leaving them all out would measure nothing
        return [position % _FOLDS for position in range(len(cases))]
    return [fold_of[group] for group in groups]


class FittedFile(Record):
    """What `halu calibrate` writes. Each kind of judge adds its own `tasks`."""

    version: int = 1  # of the judge
    judge: str

    @classmethod
    def read(cls, path: Path, judge: str) -> Self:
        found = next(read_json_values(path, data=False), None)
        if found is None:
            raise InputError(f"{path}: the file is empty. Weights are written by `halu calibrate`.")
        file = found.parse(cls)
        if file.judge != judge:
            raise InputError(
                f"{path}: these weights were fitted for the {file.judge} judge, not for {judge}. "
                f"Use `--judge {file.judge}`, or calibrate {judge}."
            )
        return file

    def write(self, path: Path) -> None:
        try:
            with replacing(path) as file:
                file.write(self.model_dump_json(indent=1) + "\n")
        except OSError as error:
            raise InputError(f"{path}: cannot be written: {error.strerror}.") from error
