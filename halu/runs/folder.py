"""The run folder: where each thing is kept, and who may write."""

import json
import re
import shutil
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import chain
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from halu.errors import InputError, first_problem, suggest
from halu.files import replacing
from halu.files.journal import last_line, read_journal
from halu.files.locking import only_writer
from halu.formats import native
from halu.memory_points.history import History
from halu.plugins.loading import stored_name
from halu.records.events import Event, Failed
from halu.records.manifest import FORMAT_VERSION, JudgeInfo, Manifest
from halu.records.trace import Trace
from halu.records.verdicts import ItemVerdict, VerdictKey
from halu.runs.recorded_user import RecordedUser

_EVENT: TypeAdapter[Event] = TypeAdapter(Event)
_VERDICT = TypeAdapter(ItemVerdict)
_MANIFEST, _LOCK = "manifest.json", "lock"
_USERS, _WORK, _CACHE, _REPLACED = "users", "work", "cache", "replaced"
_CHILDREN = _REPEATS, _SWEEP, _CONTROL, _WHATIF = "repeats", "sweep", "control", "whatif"
_ATTEMPT = re.compile(r"attempt-(\d+)")
_CHANGING = threading.Lock()  # recording and judging change the manifest from different threads


@dataclass(frozen=True)
class Attempt:
    """One try at recording a user. Answers and verdicts sit beside its events, so they cannot outlive them."""

    path: Path

    @property
    def events(self) -> Path:
        return self.path / "events.jsonl"

    @property
    def answers(self) -> Path:
        return self.path / "answers.jsonl"

    def verdicts(self, judge: JudgeInfo) -> Path:
        return self.path / f"verdicts-{judge.verdicts}.jsonl"

    @property
    def finished(self) -> bool:
        return self.events.exists() and last_line(self.events).startswith(b'{"event":"finished"')

    def read_events(self) -> Iterator[Event]:
        return read_journal(self.events, _EVENT)

    def read_trace(self) -> Trace:
        try:
            return Trace(chain(self.read_events(), read_journal(self.answers, _EVENT)))
        except (IndexError, ValueError) as error:
            raise InputError(
                f"{self.events} is damaged: a listing of the store does not fit those before it. "
                "Restore the file, or delete it and run the same command to make it again."
            ) from error

    def read_verdicts(self, judge: JudgeInfo) -> dict[VerdictKey, ItemVerdict]:
        """The latest verdict on each item: one that was unscored may have been judged again."""
        return {verdict.key: verdict for verdict in read_journal(self.verdicts(judge), _VERDICT)}


@dataclass(frozen=True)
class UserFolder:
    id: str
    path: Path  # named by position: an id from a data set never becomes a path

    @property
    def gold(self) -> Path:
        return self.path / "gold.jsonl"

    def write_gold(self, text: str) -> None:
        with replacing(self.gold) as file:
            file.write(text)

    def read_gold(self) -> History:
        try:
            history = native.read_back(self.gold)
        except (OSError, ValueError, LookupError, AttributeError, TypeError) as error:
            problem = f"{type(error).__name__}: {error}".splitlines()[0]
            raise InputError(
                f"{self.gold} is damaged ({problem}). Restore it, or run again with --fresh."
            ) from error
        if history.id != self.id:
            raise InputError(
                f"{self.gold} is not that of the user {self.id}. Restore it, or run again with --fresh."
            )
        return history

    def attempts(self) -> list[Attempt]:
        numbered = {int(m[1]): path for path in self.path.glob("*") if (m := _ATTEMPT.fullmatch(path.name))}
        return [Attempt(numbered[number]) for number in sorted(numbered)]

    def counted(self) -> Attempt | None:
        """The latest finished attempt."""
        return next((attempt for attempt in reversed(self.attempts()) if attempt.finished), None)

    def last_failure(self) -> Failed | None:
        """What ended the latest attempt, if the system did."""
        for attempt in self.attempts()[-1:]:
            with suppress(OSError, ValueError):
                return (
                    event
                    if isinstance(event := _EVENT.validate_json(last_line(attempt.events)), Failed)
                    else None
                )
        return None

    def new_attempt(self) -> Attempt:
        last = max((int(attempt.path.name.split("-")[1]) for attempt in self.attempts()), default=0)
        attempt = Attempt(self.path / f"attempt-{last + 1}")
        attempt.path.mkdir(parents=True)
        return attempt


class RunFolder:
    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        self._manifest: Manifest | None = None

    @property
    def started(self) -> bool:
        return (self.path / _MANIFEST).is_file()

    @property
    def manifest(self) -> Manifest:
        self._manifest = self._manifest or self._read_manifest()
        return self._manifest

    def _read_manifest(self) -> Manifest:
        file = self.path / _MANIFEST
        if not self.started:
            problem = (
                f"is not a run folder: it has no {_MANIFEST}" if self.path.exists() else "does not exist"
            )
            raise InputError(f"{self.path} {problem}. `halu run` and `halu import` make one.")
        try:
            stored = json.loads(file.read_bytes())
            version = stored.get("version") if isinstance(stored, dict) else None
            if isinstance(version, int) and version > FORMAT_VERSION:
                raise InputError(
                    f"{self.path} has format version {version}, and this halu reads up to "
                    f"{FORMAT_VERSION}. Upgrade halu."
                )
            return Manifest.model_validate(stored)
        except ValueError as error:
            problem = first_problem(error) if isinstance(error, ValidationError) else str(error)
            raise InputError(f"{file} is damaged, or is not halu's: {problem}") from error

    def save(self, manifest: Manifest) -> None:
        with replacing(self.path / _MANIFEST) as file:
            file.write(manifest.model_dump_json(indent=2) + "\n")
        self._manifest = manifest

    def change(self, **fields: object) -> None:
        with _CHANGING:
            if (changed := self.manifest.model_copy(update=fields)) != self.manifest:
                self.save(changed)

    def require_format(self, version: int) -> None:
        """Before writing what needs it, so that an older halu refuses the run and does not call it damaged."""
        if version > self.manifest.version:
            self.change(version=version)

    def save_judge(self, judge: JudgeInfo) -> None:
        self.change(judges=self.manifest.with_judge(judge))

    def judge(self, name: str | None) -> JudgeInfo | None:
        """The named judge, or else the one that finished last. None if the run was never judged."""
        judges = self.manifest.judges
        if name is None:
            never = datetime.min.replace(tzinfo=UTC)
            return max(reversed(judges.values()), key=lambda judge: judge.finished or never, default=None)
        if not (judge := self.manifest.judge_named(name := stored_name(name))):
            raise InputError(
                f"{self.path} has no verdicts from {name!r}.{suggest(name, judges)} "
                f"It has: {', '.join(judges) or 'none'}. `halu judge {self.path} --judge {name}` adds them."
            )
        return judge

    def judge_like(self, judge: JudgeInfo) -> JudgeInfo | None:
        """This run's record of the very same judge: for a repeat, of its parent's."""
        own = self.manifest.judge_named(judge.versioned)
        return own if own and own.verdicts == judge.verdicts else None

    @property
    def unfinished(self) -> list[UserFolder]:
        return [user for user in self.users if not user.counted()]

    @property
    def users(self) -> list[UserFolder]:
        ids = self.manifest.data.users
        return [UserFolder(id, self.path / _USERS / f"{number:04}") for number, id in enumerate(ids, 1)]

    def recorded(self, users: Iterable[UserFolder] | None = None) -> Iterator[tuple[Attempt, RecordedUser]]:
        """Each finished user in turn, so that only one is in memory."""
        for user in self.users if users is None else users:
            if attempt := user.counted():
                yield (
                    attempt,
                    RecordedUser(user.read_gold(), attempt.read_trace(), self.manifest.setup),
                )

    def tables(self, judge: JudgeInfo | None) -> Path:
        return self.path / _CACHE / f"tables-{judge.verdicts if judge else 'unjudged'}"

    def repeat(self, number: int) -> "RunFolder":
        """Counting from 1. The first is this run itself."""
        return self if number == 1 else RunFolder(self.path / _REPEATS / str(number))

    @property
    def repeats(self) -> list["RunFolder"]:
        """Those that were started."""
        return [each for each in map(self.repeat, range(1, self.manifest.repeats + 1)) if each.started]

    def sweep(self, setting: str) -> "RunFolder":
        return RunFolder(self.path / _SWEEP / setting)

    @property
    def control(self) -> "RunFolder":
        return RunFolder(self.path / _CONTROL)

    def whatif(self, judge: JudgeInfo) -> "RunFolder":
        """Which questions failed depends on the judge, so each has its own, and it is not among `children`."""
        return RunFolder(self.path / _WHATIF / judge.verdicts)

    @property
    def children(self) -> list["RunFolder"]:
        """The other repeats, the sweep and the control, as far as they were started."""
        others = [*map(self.sweep, self.manifest.setup.sweep), self.control]
        return [*self.repeats[1:], *(child for child in others if child.started)]

    def workdir(self, instance: int) -> Path:
        return self.path / _WORK / str(instance)

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Be the only writer."""
        self._refuse_foreign_folder()
        with only_writer(self.path / _LOCK):
            self._manifest = None  # the last writer may have changed it
            yield

    def _refuse_foreign_folder(self) -> None:
        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"{self.path} is a file, and a run needs a folder.")
        if self.started:
            self._read_manifest()
            return
        names = {path.name for path in self.path.glob("[!.]*")}
        # Only a folder that has our lock file can hold the leavings of a start that was cut short.
        if names - ({_LOCK, _WORK, _USERS, _CACHE, _REPLACED, *_CHILDREN} if _LOCK in names else set()):
            raise InputError(f"{self.path} holds other files. Choose a new or empty folder for the run.")

    def set_aside(self, *, keep_workdirs: bool = False) -> Path | None:
        """Move the run out of the way. It was paid for, and it logs the user ids left in a product."""
        parts = (_MANIFEST, _USERS, *_CHILDREN, *([] if keep_workdirs else [_WORK]))
        present = [name for name in parts if (self.path / name).exists()]
        if not present:
            return None
        target = self.path / _REPLACED / datetime.now(UTC).strftime("%Y%m%dT%H%M%S.%f")
        target.mkdir(parents=True)
        for name in present:
            shutil.move(self.path / name, target / name)
        self._manifest = None
        return target

    @property
    def has_orphans(self) -> bool:
        """Whether there are recordings with no manifest to say what they are of."""
        return not self.started and (self.path / _USERS).exists()
