"""LongMemEval's hypothesis files: a line for each answer, to which its scorer adds a verdict."""

import json
import logging
from pathlib import Path
from typing import TextIO

from halu.benchmarks.result_files import Answers, ExportedRun, Grade
from halu.errors import InputError
from halu.files import read_json_values
from halu.formats.foreign import Raw
from halu.memory_points.history import Text

log = logging.getLogger("halu")


class Label(Raw):
    model: str = ""
    label: bool


class Hypothesis(Raw):
    question_id: Text
    hypothesis: str | None
    autoeval_label: Label | None = None


def read(path: Path, verdicts: Path | None) -> Answers:
    answers = _rows(path)
    graded = _rows(verdicts) if verdicts else answers
    labels = {id: row.autoeval_label for id, row in graded.items() if row.autoeval_label}
    grades = {id: Grade(graded[id].hypothesis or "", labels[id].label) for id in labels if id in answers}
    if verdicts and not grades:
        raise InputError(f"{verdicts} has no autoeval_label on any answer of {path}.")
    responses = {id: row.hypothesis or "" for id, row in answers.items()}
    return Answers(responses, grades, tuple(sorted({label.model for label in labels.values()})))


def _rows(path: Path) -> dict[str, Hypothesis]:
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


def export(run: ExportedRun, file: TextIO) -> None:
    """The system's own failure is an empty answer, and so wrong. A shared reader's is left out."""
    written = unanswered = 0
    for history, trace, _ in run.users:
        for (purpose, session, position), search in trace.searched.items():
            if purpose != "question":
                continue
            metadata = history.sessions[session].questions[position].metadata
            if "id" not in metadata:
                raise InputError(f"{run.path} is not a run on LongMemEval: its questions have no ids.")
            answer = trace.answered.get((session, position))
            if search.error or (answer and (answer.text is not None or answer.by_system)):
                row = {"question_id": str(metadata["id"]), "hypothesis": (answer and answer.text) or ""}
                file.write(json.dumps(row) + "\n")
                written += 1
            else:
                unanswered += 1
    if not written:
        raise InputError(f"{run.path} has no answers to export.")
    if unanswered:
        log.warning("%d questions have no answer yet, and are left out.", unanswered)
