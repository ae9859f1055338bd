"""Results go to standard output or a file, and progress to standard error."""

import io
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path
from time import monotonic
from typing import TextIO

from pydantic import BaseModel

from halu.cli.command import say
from halu.files import replacing
from halu.plugins.process import working_in
from halu.progress import Advance
from halu.reports import terminal
from halu.reports.document import Block
from halu.reports.markup import markdown

_SECONDS_BETWEEN_LINES = 15


@contextmanager
def destination(out: Path | None) -> Iterator[TextIO]:
    if out and str(out) != "-":
        with replacing(out) as file:
            yield file
        return
    with suppress(AttributeError):  # a console that lacks a character must not lose the report
        sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    yield sys.stdout
    sys.stdout.flush()


def write(text: str, out: Path | None = None) -> None:
    with destination(out) as file:
        file.write(text)


def show(blocks: Iterable[Block], out: Path | None = None, format: str = "text") -> None:
    colour = not out and terminal.wants_colour(sys.stdout)
    write(markdown(blocks) if format == "markdown" else terminal.render(blocks, colour=colour), out)


def show_json(value: BaseModel, out: Path | None = None) -> None:
    write(value.model_dump_json(indent=2, ensure_ascii=True) + "\n", out)


@contextmanager
def stdout_kept_clean() -> Iterator[None]:
    """While a system's code runs, whatever it or its subprocesses print goes to standard error.

    It may close or replace the streams, or change the working directory: all are as before afterwards.
    """
    sys.stdout.flush()
    streams = {name: getattr(sys, name) for name in ("stdout", "__stdout__", "stderr", "__stderr__")}
    saved = {descriptor: os.dup(descriptor) for descriptor in (1, 2)}
    os.dup2(2, 1)
    for name in streams:
        captured = not name.startswith("__") and streams["stderr"] is not streams["__stderr__"]
        setattr(sys, name, streams["stderr"] if captured else _lasting_stderr(streams["stderr"].encoding))
    try:
        with working_in(Path.cwd()):
            yield
    finally:
        for name, stream in streams.items():
            setattr(sys, name, stream)
        for descriptor, copy in saved.items():
            os.dup2(copy, descriptor)
            os.close(copy)


class _Unclosable(io.FileIO):
    def close(self) -> None:
        """A system's logger may hold on to it for as long as the process lives."""


def _lasting_stderr(encoding: str | None) -> TextIO:
    file = _Unclosable(os.dup(2), "w", closefd=False)
    return io.TextIOWrapper(file, encoding, errors="backslashreplace", write_through=True)


@contextmanager
def progress(label: str, total: int) -> Iterator[Advance]:
    """A bar with an ETA on a terminal. In a log, a line now and then."""
    if not total:
        yield lambda steps: None
    elif sys.stderr.isatty():
        yield from _bar(label, total)
    else:
        yield from _lines(label, total)


def _bar(label: str, total: int) -> Iterator[Advance]:
    from rich import progress as bars
    from rich.console import Console

    columns = (
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TimeElapsedColumn(),
        bars.TextColumn("ETA"),
        bars.TimeRemainingColumn(),
    )
    with bars.Progress(*columns, console=Console(stderr=True), speed_estimate_period=600) as display:
        task = display.add_task(label, total=total)
        yield lambda steps: display.advance(task, steps)


def _lines(label: str, total: int) -> Iterator[Advance]:
    done, start = 0, monotonic()
    last_line = start

    def advance(steps: int) -> None:
        nonlocal done, last_line
        done += steps
        if 0 < done < total and monotonic() - last_line >= _SECONDS_BETWEEN_LINES:
            last_line = monotonic()
            left = timedelta(seconds=round((last_line - start) / done * (total - done)))
            say(f"{label}: {done:,}/{total:,}, ETA {left}")

    yield advance
    say(f"{label}: {done:,}/{total:,} in {timedelta(seconds=round(monotonic() - start))}")
