"""Opens a data set, whatever its format."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from halu.benchmarks.contract import Benchmark, Users
from halu.benchmarks.registry import path_of
from halu.errors import InputError
from halu.files import Located
from halu.formats.images import located, with_images
from halu.formats.problems import OnProblem, refuse
from halu.inputs import native
from halu.inputs.drafts import UserDraft
from halu.inputs.recognition import recognise
from halu.memory_points.history import History, Question


def read_histories(path: Path) -> Iterator[History]:
    """Stream a file's users. The format is told by content, never by the file's name."""
    first_line: dict[str, int] = {}
    path = path_of(path)
    for line, history in _users(path):
        if history.id in first_line:
            raise line.error(f"the user id {history.id!r} is already used on line {first_line[history.id]}")
        if not history.sessions:
            raise line.error(f"the user {history.id!r} has no sessions")
        first_line[history.id] = line.line
        yield history
    if not first_line:
        raise InputError(f"{path}: the file has no users.")


def _users(path: Path) -> Users:
    format, lines = recognise(path)
    if isinstance(format, Benchmark):
        return benchmark_users(format, lines, refuse)
    return (
        (draft.line, _with_images_found(draft.history, draft.line)) for draft in native.drafts(lines, refuse)
    )


def benchmark_users(benchmark: Benchmark, lines: Iterator[Located], on_problem: OnProblem) -> Users:
    for line, history in benchmark.read(lines, on_problem):
        if benchmark.reads_whole:
            yield line, history
        else:
            yield line, UserDraft.of(line, _marked(history, benchmark.name), on_problem).history


def _marked(history: History, benchmark: str) -> History:
    def marked(question: Question) -> Question:
        return question.model_copy(update={"scorer": question.scorer or benchmark})

    sessions = (replace(each, questions=tuple(map(marked, each.questions))) for each in history.sessions)
    return replace(history, sessions=tuple(sessions), metadata=history.metadata | {"benchmark": benchmark})


def _with_images_found(history: History, line: Located) -> History:
    try:
        return with_images(history, partial(located, folder=line.path.parent))
    except ValueError as error:
        raise line.error(f"the user {history.id!r}: {error}") from None
