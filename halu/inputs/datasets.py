"""Opens a data set, whatever its format."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path

from halu.benchmarks.contract import Benchmark, Users
from halu.benchmarks.registry import benchmark_generating, path_of
from halu.errors import InputError
from halu.files import Located
from halu.formats.images import located, with_images
from halu.formats.problems import OnProblem, refuse
from halu.inputs import native
from halu.inputs.drafts import UserDraft
from halu.inputs.recognition import recognise
from halu.memory_points.history import History, Question


def read_histories(path: Path, users: int | None = None) -> Iterator[History]:
    """Stream a file's first users, or generate as many of a benchmark's `NAME:RECIPE[:SEED]`."""
    if benchmark := benchmark_generating(path):
        return generated_histories(benchmark, str(path), users)
    return islice(_from_file(path), users)


def generated_histories(
    benchmark: Benchmark, name: str, users: int | None, seed: int = 0
) -> Iterator[History]:
    """A seed at the end of the name stands in for `seed`."""
    recipe = name.partition(":")[2]
    if not recipe:
        raise InputError(f"{name} is generated, so name it as {benchmark.name}:{benchmark.recipe}[:SEED].")
    if users is not None and users < 1:
        raise InputError(f"The number of users must be at least 1, not {users}.")
    if seeded := re.fullmatch(r"(.+):([0-9]+)", recipe):
        if seed not in (0, int(seeded[2])):
            raise InputError(f"{name} ends in a seed, and --seed gives another.")
        recipe, seed = seeded[1], int(seeded[2])
    place = Located(None, Path(name), 0)
    return (_completed(benchmark, place, each, refuse) for each in benchmark.generate(recipe, users, seed))


def _from_file(path: Path) -> Iterator[History]:
    """The format is told by content, never by the file's name."""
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
        yield line, _completed(benchmark, line, history, on_problem)


def _completed(benchmark: Benchmark, line: Located, history: History, on_problem: OnProblem) -> History:
    if benchmark.reads_whole:
        return history
    return UserDraft.of(line, _marked(history, benchmark.name), on_problem).history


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
