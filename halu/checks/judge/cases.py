"""Case files: one case a line, with the label that it should get. A review sheet serves as one too."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from halu.checks.judge.causes import CauseCase
from halu.diagnosis.causes import CAUSES
from halu.errors import InputError, suggest
from halu.files import Located, read_json_values
from halu.files.field_names import as_meant, field_name, keyword
from halu.judges.cases import AnswerCase, Case, CoverageCase, StaleCase, SupportCase, Turn, UpdateCase
from halu.records.verdicts import LABELS
from halu.reviews.case_files import is_sheet, labelled_cases

WRONG = "wrong"  # stands for any label of the task but the best

_CASES: dict[str, type[Case | CauseCase]] = {
    "coverage": CoverageCase,
    "support": SupportCase,
    "update": UpdateCase,
    "stale": StaleCase,
    "answer": AnswerCase,
    "cause": CauseCase,
}
_TEXTS = ("id", "group", "user", "kind", "point", "memory", "new", "question", "reference", "response")
_LISTS = ("memories", "points", "old", "evidence", "values", "old_values", "extracted", "stored", "retrieved")


@dataclass(frozen=True)
class LabelledCase:
    id: str
    case: Case | CauseCase
    label: str | None  # one of the task's labels, or `wrong`
    source: str  # the name of the file


def read_cases(paths: Iterable[str | Path]) -> list[LabelledCase]:
    """The cases of these files, in order. Ids are unique within a file; one with none gets `FILE:LINE`."""
    cases = []
    for path in map(Path, paths):
        if is_sheet(path):
            cases += [LabelledCase(*each, path.name) for each in labelled_cases(path)]
            continue
        first_lines: dict[str, int] = {}
        for row in read_json_values(path):
            labelled = _parse(row)
            if labelled.id in first_lines:
                raise row.error(f"field id: {labelled.id!r} is already on line {first_lines[labelled.id]}")
            first_lines[labelled.id] = row.line
            cases.append(labelled)
        if not first_lines:
            raise InputError(f"{path}: the file holds no cases.")
    return cases


def _parse(row: Located) -> LabelledCase:
    if not isinstance(row.value, dict):
        raise row.error(f"expected a JSON object, not {row.value!r:.40}")
    row = row._replace(value={field_name(name): value for name, value in row.value.items()} | row.value)
    fields = {name: _as_meant(name, value) for name, value in row.value.items() if value is not None}
    task = _task(row)
    case = row._replace(value=as_meant(fields | {"task": task}, _CASES[task])).parse(_CASES[task])
    identity = fields.get("id", f"{row.path.name}:{row.line}")
    if not isinstance(identity, str):
        raise row.error(f"field id: should be text or a number, not {identity!r:.40}")
    return LabelledCase(identity, case, _label(row, case), row.path.name)


def _as_meant(name: str, value: object) -> object:
    """People write a year as a number, and a list of one text as that text."""
    if name in _TEXTS and type(value) in (int, float):
        return str(value)
    if name == "dialogue" and isinstance(value, list):
        turns = (as_meant(turn, Turn) if isinstance(turn, dict) else turn for turn in value)
        return [
            t | {"role": keyword(t["role"])} if isinstance(t, dict) and t.get("role") else t for t in turns
        ]
    return [value] if name in _LISTS and isinstance(value, str) else value


def _task(row: Located) -> str:
    if row.value.get("task") is None:
        raise row.error(f"field task: is missing; choose from {', '.join(_CASES)}")
    task = keyword(row.value["task"])
    if task not in _CASES:
        raise row.error(
            f"field task: {task!r:.40} is not a task; choose from {', '.join(_CASES)}.{suggest(task, _CASES)}"
        )
    return task


def _label(row: Located, case: Case | CauseCase) -> str | None:
    given = row.value.get("label")
    if given is None or not (label := keyword(given)):
        return None
    known = CAUSES if isinstance(case, CauseCase) else (*LABELS[case.task], WRONG)
    if label not in known:
        raise row.error(
            f"field label: {given!r:.40} is not a {case.task} label; choose from {', '.join(known)}"
        )
    return label
