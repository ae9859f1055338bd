"""How the built-in judges fare on cases that were neither trained on nor read."""

from functools import cache
from pathlib import Path

from pydantic import TypeAdapter

from halu.records.base import Record

MEASURED = Path(__file__).with_name("measured.json")  # written by benchmarks/judge_agreement.py


class Errors(Record):
    """On text as stores write it."""

    rejects: float  # of the cases that should get the task's best label, those that do not
    accepts: float  # of the others, those that get it


class Measured(Record):
    kappa: dict[str, dict[str, float]] = {}  # by task and set of cases
    errors: dict[str, Errors] = {}  # by task


BY_JUDGE = TypeAdapter(dict[str, Measured])


@cache
def measured(name: str, version: int) -> Measured:
    return BY_JUDGE.validate_json(MEASURED.read_bytes()).get(f"{name}@{version}", Measured())
