"""Deleting the users that a run left in a memory system."""

import logging
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from halu.adapters.failures import HookError
from halu.adapters.host import hosted
from halu.adapters.isolated.interpreters import recorded_interpreter
from halu.adapters.products.common import own_user
from halu.adapters.registry import Adapter, adapter_again
from halu.config import Hook, RunSettings
from halu.errors import HaluError, InputError
from halu.plugins.loading import registered_names
from halu.records.events import Started
from halu.records.manifest import SystemInfo
from halu.runs.folder import Attempt, RunFolder

log = logging.getLogger("halu")


@dataclass
class Cleaning:
    deleted: list[str] = field(default_factory=list)
    left: dict[str, str] = field(default_factory=dict)  # each id with the reason


@dataclass(frozen=True)
class _Recorded:
    """The run in the folder, or one that it replaced."""

    path: Path
    system: SystemInfo | None  # None if its manifest is lost
    users: list[str]
    workdirs: list[Path]


def clean(
    run: str | Path,
    system: str | type | None = None,
    *,
    options: Mapping[str, Any] | None = None,
    python: str | Path | None = None,
    timeouts: Mapping[str, Any] | None = None,
) -> Cleaning:
    """Call `forget` for every id that the run logged, and for no other. The run's records are kept.

    `system` and `options` add what the manifest cannot hold: the place of an adapter's file, and secrets.
    `python` replaces the interpreter that the run was recorded under.
    """
    folder, limits = RunFolder(run), RunSettings().override(timeouts=timeouts)
    settings = limits.override(options=options, python=python)
    if not (folder.path / "replaced").is_dir() and not folder.has_orphans:
        folder.manifest  # noqa: B018 (says why this is no run, before a lock file is made in it)
    cleaning = Cleaning()
    with folder.writing():
        runs = [recorded for recorded in _runs(folder.path) if recorded.users]
        meant = _meant(runs, system)
        problems = []
        for recorded in runs:
            try:
                given = (system, settings) if recorded in meant else (None, limits)
                _forget(recorded, _adapter(recorded, *given), limits.timeouts, cleaning)
            except HaluError as error:
                problems.append(error)
                waiting = [user for user in recorded.users if user not in cleaning.deleted]
                cleaning.left |= dict.fromkeys(waiting, str(error))
        if problems and len(problems) == len(runs):
            raise problems[0]
    return cleaning


def _runs(top: Path) -> Iterator[_Recorded]:
    """The newest first."""
    workdirs: list[Path] = []
    runs = (top, *sorted(top.glob("replaced/*/"), reverse=True))
    for path in (each for run in runs for each in (run, *sorted(run.glob("repeats/*/")))):
        # A run that was set aside without its work folder shares that of the next.
        workdirs = sorted(found for found in path.glob("work/*/") if found.name.isdigit()) or workdirs
        folder = RunFolder(path)
        users = [user for attempt in sorted(path.glob("users/*/attempt-*/")) for user in _started(attempt)]
        system = folder.manifest.system if folder.started else None
        yield _Recorded(path, system, list(dict.fromkeys(users)), workdirs)


def _started(attempt: Path) -> Iterator[str]:
    try:
        for event in Attempt(attempt).read_events():
            if isinstance(event, Started):
                yield own_user(event.user)
    except InputError as error:  # the ids before the damage are still good
        log.warning("%s: %s", attempt, error)


def _meant(runs: list[_Recorded], system: str | type | None) -> list[_Recorded]:
    """The runs that `--system` and `--option` are for. Ids never go to a system that did not get them."""

    def kind(name: str) -> str:
        return name.rpartition(":")[2]  # an adapter's file may have moved

    names = [recorded.system.name for recorded in runs if recorded.system]
    name = system.__name__ if isinstance(system, type) else system or next(iter(names), "")
    meant = [recorded for recorded in runs if not recorded.system or kind(recorded.system.name) == kind(name)]
    if runs and not meant:
        raise InputError(f"This run was recorded with {' and '.join(dict.fromkeys(names))}, not with {name}.")
    return meant


def _adapter(recorded: _Recorded, system: str | type | None, given: RunSettings) -> Adapter:
    info = recorded.system
    if system is None:
        # Only an installed system is loaded on a manifest's word.
        if info is None or info.name not in registered_names("system"):
            known = f"was recorded with {info.name}" if info else "has lost its manifest"
            raise InputError(f"{recorded.path} {known}. Say where that system is, with --system.")
        system = info.name
    python = given.python or (recorded_interpreter(info) if info else None)
    return adapter_again(system, info.options if info else {}, given.options, python, given.timeouts)


def _forget(
    recorded: _Recorded, adapter: Adapter, timeouts: Mapping[Hook, float], cleaning: Cleaning
) -> None:
    """Which worker had which user is not logged, so the instance of each work folder is asked."""
    errors: dict[str, list[HookError]] = {user: [] for user in recorded.users}
    workdirs: list[Path | None] = [*recorded.workdirs] or [None]
    for workdir in workdirs:
        with hosted(adapter, workdir, timeouts) as host:
            if "forget" not in host.hooks:
                raise InputError(f"{adapter.name} has no `forget`, so halu cannot delete its users.")
            for user in recorded.users:
                try:
                    if host.abandoned:
                        raise HookError(
                            "forget", "was not called, since an earlier call timed out or crashed"
                        )
                    host.call("forget", lambda _: None, user)
                except HookError as error:
                    errors[user].append(error)
    for user, raised in errors.items():
        # An instance that never had the user may say so, as long as another one deleted it.
        real = [error for error in raised if not isinstance(error.__cause__, LookupError)]
        if real or len(raised) == len(workdirs):
            cleaning.left[user] = str((real or raised)[0])
        else:
            cleaning.deleted.append(user)
