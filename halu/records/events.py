"""What happened while a history was recorded, in order. Sessions and items are counted from 0."""

from datetime import datetime
from typing import Annotated, Literal, NamedTuple

from pydantic import Field

from halu.records.base import Record
from halu.records.memory import Memory
from halu.records.usage import Usage

Purpose = Literal["question", "update", "lasting", "echo"]  # `echo` is a decoy's
PROBE_K = 10  # what a search for an update asks for, whatever --k is


class Started(Record):
    """Logged before the id is used, so that whatever is left in a product can be found again."""

    event: Literal["started"] = "started"
    user: str
    time: datetime
    workdir: int | None = None  # the number of the instance's work folder


class Adding(Record):
    """Logged before an `add` is sent. Without an `Added` after it, the write may or may not have landed."""

    event: Literal["adding"] = "adding"
    session: int


class Call(Record):
    session: int
    seconds: float | None = None  # without waits for rate limits
    usage: Usage | None = None
    error: str | None = None
    misreports: dict[str, str] = {}  # those of records/misreports.py that are new in this attempt

    @property
    def place(self) -> tuple[str | int | None, ...]:
        """What no other call of the attempt shares."""
        kind = getattr(self, "purpose", None) or getattr(self, "event", None)
        return (
            (kind, self.session, self.position, self.setting)
            if isinstance(self, Asked)
            else (kind, self.session)
        )


class Asked(Call):
    position: int = 0  # among the session's questions, points or decoys, or among the updates that last
    setting: str | None = None  # such as `k=5`, if it was asked again for a sweep


class Added(Call):
    event: Literal["added"] = "added"
    ready_seconds: float | None = None
    extracted: tuple[Memory, ...] | None = None  # None: the system cannot tell


class Span(NamedTuple):
    """Consecutive rows of a store, by their numbers."""

    first: int
    rows: int


class Changes(Record):
    """For each field that changed in rows listed again: its values in order, each with how many rows have it."""

    id: tuple[tuple[str | None, int], ...] | None = None
    time: tuple[tuple[datetime | None, int], ...] | None = None
    outdated: tuple[tuple[bool, int], ...] | None = None
    sources: tuple[tuple[tuple[str, ...], int], ...] | None = None
    images: tuple[tuple[tuple[str, ...], int], ...] | None = None


class Listed(Call):
    """The store after a session, as its difference from the last listing. Rows are numbered as they appear."""

    event: Literal["listed"] = "listed"
    # A span stands for those earlier rows again, with `changes`.
    new: tuple[Annotated[Memory | Span, Field(union_mode="left_to_right")], ...] = ()
    gone: tuple[int | Span, ...] = ()
    changes: Changes | None = None  # only with spans, which came with format 2


class Searched(Asked):
    event: Literal["searched"] = "searched"
    purpose: Purpose
    memories: tuple[Memory, ...] = ()  # as cut to k and the context budget
    context: str | None = None  # an imported run's context, as its own reader saw it

    @property
    def current(self) -> tuple[Memory, ...]:
        return tuple(memory for memory in self.memories if not memory.outdated)


class Answered(Asked):
    event: Literal["answered"] = "answered"
    text: str | None = None
    by_system: bool = True  # a shared reader's failure is not the system's


class Failed(Record):
    """The attempt ends here, unfinished."""

    event: Literal["failed"] = "failed"
    hook: str
    session: int
    error: str
    timed_out: bool = False


class Finished(Record):
    """The end mark. Only an attempt that has one counts."""

    event: Literal["finished"] = "finished"
    time: datetime
    echoes: bool = False  # a search for a fact that was never said returned it
    probed_again: bool = False  # the updates that last were, which the first release did not do


Event = Annotated[
    Started | Adding | Added | Listed | Searched | Answered | Failed | Finished, Field(discriminator="event")
]


def format_of(event: Event) -> int:
    """The first format version that has it."""
    lasting = isinstance(event, Searched) and event.purpose == "lasting"
    return 2 if lasting or (isinstance(event, Listed) and event.changes) else 1
