"""LongMemEval's hypothesis files: a line for each answer, to which its scorer adds a verdict."""

import json
import logging
from pathlib import Path
from typing import Any, TextIO

from halu.errors import InputError
from halu.files import read_json_values
from halu.formats.halumem import Raw
from halu.memory_points.history import Text

log = logging.getLogger("halu")


class Label(Raw):
    model: str = ""
    label: bool


class Hypothesis(Raw):
    question_id: Text
    hypothesis: str | None
    autoeval_label: Label | None = None


def recognises(first: Any) -> bool:
    return isinstance(first, dict) and not {"hypothesis", "question_id"}.isdisjoint(first)


def read(path: Path) -> dict[str, Hypothesis]:
    """By the question's id."""
    found: dict[str, Hypothesis] = {}
    for line in read_json_values(path):
        row = line.parse(Hypothesis)
        if row.question_id in found:
            log.warning("%s answers %s more than once. The last one counts.", path, row.question_id)
        found[row.question_id] = row
    if not found:
        raise InputError(f"{path}: the file is empty.")
    return found


def write(question_id: str, hypothesis: str, file: TextIO) -> None:
    file.write(json.dumps({"question_id": question_id, "hypothesis": hypothesis}) + "\n")
