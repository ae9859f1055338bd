"""Generating, checking and converting data sets."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager
from datetime import UTC, datetime, tzinfo
from pathlib import Path
from typing import TextIO
from zoneinfo import ZoneInfo

from halu.benchmarks.registry import benchmark_generating, benchmark_named
from halu.checks.dataset.check import check_user
from halu.checks.dataset.summary import DataCheck, whole_set_warnings
from halu.errors import InputError
from halu.formats import native
from halu.formats.problems import Problem
from halu.inputs.contents import DataCounter
from halu.inputs.datasets import generated_histories
from halu.inputs.reading import Inputs, read_inputs
from halu.memory_points.history import History
from halu.recording.selection import histories_of
from halu.synth.generate import generate
from halu.text.stamps import DateOrder, reading_times

log = logging.getLogger("halu")


def times_read_as(order: DateOrder | None, zone: str | None) -> AbstractContextManager[None]:
    return reading_times(order, _zone(zone.strip()) if zone else UTC)


def _zone(name: str) -> tzinfo:
    try:
        if name[:1] in "+-":
            return datetime.strptime(name, "%z").tzinfo or UTC
        return UTC if name.upper() == "UTC" else ZoneInfo(name)
    except (ValueError, LookupError, OSError):
        raise InputError(
            f"--timezone {name}: no such zone. Give one such as Europe/Lisbon or +05:30."
        ) from None


def generate_data(preset: str, users: int | None, seed: int) -> tuple[Iterator[History], str]:
    """The histories of a synthetic preset or of a benchmark's `NAME:RECIPE`, and a note for the file's header."""
    if benchmark := benchmark_generating(preset):
        name = f"{preset}:{seed}" if seed and not preset.endswith(f":{seed}") else preset
        return generated_histories(benchmark, preset, users, seed), f"Generated: {name}."
    note = f"Synthetic: preset {preset}, seed {seed}. Every person in it is invented."
    return generate(preset, users, seed), note


def check_data(inputs: Inputs) -> DataCheck:
    """Every problem that can be found. Only a file that cannot be read at all raises."""
    found: dict[Problem, None] = {}
    counter, attributes = DataCounter(), set[str]()
    for draft in read_inputs(inputs, lambda problem: found.setdefault(problem), histories_of):
        check_user(draft, attributes)
        counter.add(draft.history)
    name = ", ".join(map(str, inputs.paths))
    by_place = sorted(found, key=lambda problem: (problem.place.rpartition(", ")[0], problem.line or 0))
    problems = [*by_place, *whole_set_warnings(name, counter.statistics)]
    return DataCheck(
        dataset=name,
        errors=[problem for problem in problems if problem.severity == "error"],
        warnings=[problem for problem in problems if problem.severity == "warning"],
        statistics=counter.statistics,
    )


def read_data(inputs: Inputs) -> Iterator[History]:
    """The users of the inputs. Stops at the first error, and logs each warning once."""
    said: set[str] = set()

    def report(problem: Problem) -> None:
        if problem.severity == "error":
            raise InputError(f"{problem}\n`halu data check` takes the same files and lists every problem.")
        if problem.message not in said:
            said.add(problem.message)
            log.warning("%s.", problem)

    return (draft.history for draft in read_inputs(inputs, report, histories_of))


def refuse_overwriting(inputs: Inputs, *outputs: Path | None) -> None:
    for out in (out for out in outputs if out and out.is_file()):
        if any(path.exists() and out.samefile(path) for path in inputs.paths):
            raise InputError(f"{out} is one of the inputs. Write to another file.")


def convert_data(inputs: Inputs, format: str, file: TextIO) -> DataCounter:
    counter, lost = DataCounter(), Counter[str]()
    writer = benchmark_named(format).writer

    def counted(histories: Iterable[History]) -> Iterator[History]:
        for history in histories:
            counter.add(history)
            lost.update(writer.losses(history) if writer else ())
            yield history

    (writer.write if writer else native.write)(counted(read_data(inputs)), file)
    if lost:
        listed = "; ".join(f"{what} ({count:,})" for what, count in lost.items())
        log.warning("The %s format cannot hold: %s. Keep the original.", format, listed)
    return counter
