"""What is wrong in a data set. A run stops at the first problem, and `halu data check` lists them all."""

from collections.abc import Callable
from typing import Literal, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import PydanticCustomError

from halu.errors import InputError, first_problem
from halu.files import Located
from halu.records.base import Record

Model = TypeVar("Model", bound=BaseModel)
Severity = Literal["error", "warning"]


class Problem(Record):
    severity: Severity = "error"
    code: str
    message: str
    place: str
    line: int | None = None  # or a workbook's row
    user: str | None = None

    @classmethod
    def at(cls, line: Located, code: str, message: str, severity: Severity = "error") -> "Problem":
        return cls(severity=severity, code=code, message=message, place=line.place, line=line.line or None)

    def __str__(self) -> str:
        return f"{self.place}: {self.message}"


OnProblem = Callable[[Problem], None]


def refuse(problem: Problem) -> None:
    if problem.severity == "error":
        raise InputError(str(problem))


def report_fields(line: Located, error: ValidationError, report: OnProblem) -> None:
    for detail in error.errors():
        wording = PydanticCustomError(detail["type"], detail["msg"])
        alone = ValidationError.from_exception_data(
            error.title, [{"type": wording, "loc": detail["loc"], "input": detail["input"]}]
        )
        report(Problem.at(line, "invalid-field", first_problem(alone)))


def parse(line: Located, model: type[Model], report: OnProblem) -> Model | None:
    if not isinstance(line.value, dict):
        report(Problem.at(line, "invalid-line", f"expected a JSON object, not {line.value!r:.40}"))
        return None
    try:
        return model.model_validate(line.value)
    except ValidationError as error:
        report_fields(line, error, report)
        return None
