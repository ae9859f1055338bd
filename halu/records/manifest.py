"""What a run is: its data, its system, its settings and its judges.

Later releases of halu open a run folder, and a folder with a newer format version is refused. A run has version 1
until it needs version 2, which the first release cannot read. That happens once it has a probe at the end of a
history, or a listing that brings back 32 or more texts with another time, id or flag. Such a listing gives them by
their earlier row numbers, with only the fields that changed.
"""

from datetime import datetime
from typing import Any

from pydantic import model_validator

from halu.config import Stage
from halu.files import well_formed
from halu.records.base import Record
from halu.records.misreports import Misreports
from halu.records.origin import Origin
from halu.records.usage import Usage
from halu.records.verdicts import Task

FORMAT_VERSION = 2  # the latest that can be read
IMPORTED = "imported"  # the judge, and the reader, of a run that was recorded elsewhere
SYSTEM_READER = "system"
EXTRACTIVE_READER = "extractive"
CHECKLIST = 2  # of the verdicts that a run needs. 2 added those behind qa.ceiling and retrieval.foreign
_HIDDEN_CHANGED = "an option that looks like a secret changed (a key given as env:NAME may be rotated)"


class DataInfo(Record):
    name: str
    path: str | None = None  # where it was. Like a system's, no part of what makes two runs the same
    sha256: str
    users: dict[str, str]  # those selected, in order, each with a hash of its whole history
    sessions: int | None = None  # at most this many of each
    english: bool = True
    benchmark: str | None = None
    errata_sha256: str | None = None
    lacks: dict[str, str] = {}  # by what metrics need: the gold that the benchmark does not have
    notes: tuple[str, ...] = ()  # what every report must say about how the data was used


def _well_formed(value: Any) -> Any:
    if isinstance(value, dict):
        return {_well_formed(key): _well_formed(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return list(map(_well_formed, value))
    return well_formed(value) if isinstance(value, str) else value


class SystemInfo(Record):
    name: str
    path: str | None = None  # what `--system` would take to build it again
    python: str | None = None  # from `--python`. Like the path, it is no part of the fingerprint
    python_version: str | None = None
    options: dict[str, Any] = {}
    source_hash: str | None = None
    definition_hash: str | None = None
    hidden_mark: str | None = None  # of the options that look like secrets, and so are not kept
    version: str | None = None
    description: dict[str, Any] = {}
    hooks: tuple[str, ...] = ()
    misreports: Misreports = {}  # from before the first user. Later ones are with the calls

    @model_validator(mode="before")
    @classmethod
    def _with_storable_text(cls, value: Any) -> Any:
        return _well_formed(value)


class Setup(Record):
    reader: str
    reader_description: dict[str, Any] = {}
    k: int | None = None  # None in an imported run, whose harness chose it
    context_chars: int | None = None
    stages: tuple[Stage, ...]
    sweep: tuple[str, ...] = ()  # further settings at which each question is asked, such as `k=5`

    @property
    def has_reader(self) -> bool:
        """One whose answers say something about the memory. The extractive one's are mostly its own errors."""
        return "qa" in self.stages and self.reader != EXTRACTIVE_READER

    @property
    def has_own_reader(self) -> bool:
        """One that the system's maker can fix."""
        return self.has_reader and not self.reader.startswith("llm:")

    def at(self, setting: str | None) -> "Setup":
        name, _, value = (setting or "").partition("=")
        return self.model_copy(update={name: int(value)}) if setting else self


class JudgeInfo(Record):
    name: str
    version: int = 1
    description: dict[str, Any] = {}
    tasks: tuple[Task, ...]
    verdicts: str  # names its files, and changes when its version or description does
    checklist: int = 1  # a run is complete by what the release that judged it asked for
    finished: datetime | None = None
    usage: Usage = Usage()
    agreement: dict[str, dict[str, float]] = {}  # its measured kappa, by task and set of labelled cases

    @property
    def imported(self) -> bool:
        return self.name == IMPORTED

    @property
    def versioned(self) -> str:
        return f"{self.name}@{self.version}"


class Manifest(Record):
    # Of the format. It is raised only when the run needs it, so that older releases open all others.
    version: int = 1
    created: datetime
    versions: dict[str, str]  # of halu, Python and the libraries that figures depend on
    data: DataInfo
    system: SystemInfo
    setup: Setup
    jobs: int = 1  # the most users ever recorded side by side, which can inflate latency
    repeats: int = 1  # this run is the first, and the rest are its children
    control: bool = False  # a child run has the `window` system
    shard_of: dict[str, str] | None = None  # all of the users, if this run has only a share of them
    origin: Origin | None = None  # of the latest `halu run`. Earlier releases kept none
    merged: bool = False
    merged_from: str | None = None  # a hash of the runs, by which the same merge knows its own work
    judges: dict[str, JudgeInfo] = {}  # by name; where there is a later version too, as `local@1`

    def with_judge(self, judge: JudgeInfo) -> dict[str, JudgeInfo]:
        """Its judges with this one too, in place of any of the same version."""
        kept = {each.versioned: each for each in (*self.judges.values(), judge)}.values()
        latest = {each.name: each for each in sorted(kept, key=lambda each: each.version)}
        return {each.name if each is latest[each.name] else each.versioned: each for each in kept}

    def judge_named(self, name: str) -> JudgeInfo | None:
        return ({each.versioned: each for each in self.judges.values()} | self.judges).get(name)

    def name_of(self, judge: JudgeInfo) -> str:
        """The shortest that means this judge here."""
        return judge.versioned if judge.versioned in self.judges else judge.name

    def differences(self, other: "Manifest") -> list[str]:
        """Why recordings made under the two cannot be mixed. Empty if they can."""
        ours, theirs = self._identity(), other._identity()
        # The first runs of format 1 lack these two, and resume as they did.
        marks = {"definition_hash": "the system's class was redefined", "hidden_mark": _HIDDEN_CHANGED}
        unseen = [
            why
            for mark, why in marks.items()
            if len({getattr(self.system, mark), getattr(other.system, mark)} - {None}) > 1
        ]
        return [
            f"{name} was {ours[name]} and is now {theirs[name]}"
            if isinstance(ours[name], str | int | None) and name not in ("the data", "the adapter's file")
            else f"{name} changed"
            for name in ours
            if ours[name] != theirs[name]
        ] or unseen

    def _identity(self) -> dict[str, Any]:
        return {
            "the data": self.data.sha256,
            "--errata": [self.data.errata_sha256],
            "the choice of users": list(self.data.users),
            "--sessions": self.data.sessions,
            "the system": self.system.name,
            "the system's options": self.system.options,
            "the adapter's file": self.system.source_hash,
            "the system's version": self.system.version,
            "the reader": self.setup.reader,
            "the reader's set-up": self.setup.reader_description,
            "--k": self.setup.k,
            "--context-chars": self.setup.context_chars,
            "--sweep": self.setup.sweep,
            "--stages": ",".join(self.setup.stages),
        }
