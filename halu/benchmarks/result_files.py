"""What a benchmark's result files are read as, and what they are written from."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Protocol

from halu.memory_points.history import History
from halu.records.events import Event
from halu.records.trace import Trace
from halu.records.verdicts import ItemVerdict, Task, Verdict, VerdictKey


class VerdictFile(Protocol):
    path: Path
    tasks: tuple[Task, ...]

    def verdicts_on(self, history: History, trace: Trace) -> Iterator[tuple[VerdictKey, Verdict]]: ...

    def check_used(self) -> None:
        """Called after the last user, to complain of verdicts that matched nothing."""


@dataclass(frozen=True)
class Recordings:
    """A file that holds its own gold, and all that a system did with it."""

    system: str | None
    users: Callable[[], Iterator[tuple[History, list[Event]]]]  # reads the file anew each time
    verdicts: VerdictFile | None


class ExportedUser(NamedTuple):
    history: History
    trace: Trace
    verdicts: Mapping[VerdictKey, ItemVerdict]


@dataclass(frozen=True)
class ExportedRun:
    path: Path
    users: Iterator[ExportedUser]  # the finished ones
    judged: bool
    figure: Callable[[str], float | None]  # by a metric's name. None where it is not measured
