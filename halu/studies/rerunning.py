"""A stored run as a plan for the same run again, and all that has changed since."""

import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from halu.adapters.isolated.interpreters import recorded_interpreter
from halu.adapters.registry import Adapter, adapter_again
from halu.benchmarks.registry import benchmark_named
from halu.config import Config, JudgeSettings, RunSettings
from halu.errors import InputError
from halu.judges.contract import Judge
from halu.judges.registry import is_free
from halu.plugins.loading import registered_names, stored_name
from halu.recording.selection import Selection, is_generated, select
from halu.records.manifest import IMPORTED, DataInfo, JudgeInfo, Manifest
from halu.records.origin import Origin
from halu.runs.folder import RunFolder
from halu.studies.plans import Plan


@dataclass(frozen=True)
class Changes:
    setup: tuple[str, ...]  # with any of these, it is another run
    besides: tuple[
        str, ...
    ]  # versions of software and the system's own account, which stop no run from resuming


def settings_again(folder: RunFolder, given: RunSettings) -> RunSettings:
    """The run's own. What was `given` says where its files are now, or is a change."""
    old = folder.manifest
    if old.setup.reader == IMPORTED:
        raise InputError(f"{folder.path} was imported. halu did not record it, and so cannot repeat it.")
    stored = RunSettings().override(
        **(old.origin or Origin()).run | {"reader": _given_as(old.setup.reader, old, "run", "reader")},
        dataset=old.data.path or old.data.name,
        system=old.system.path
        or (old.system.name if old.system.name in registered_names("system") else None),
        python=given.python or recorded_interpreter(old.system),
        sessions=old.data.sessions,
        jobs=old.jobs,
        repeats=old.repeats,
        control=old.control,
        **old.setup.model_dump(include={"k", "context_chars", "stages", "sweep"}),
    )
    settings = stored.override(**given.model_dump(exclude_defaults=True))
    if not settings.system:
        raise InputError(
            f"{folder.path} does not say where {old.system.name} is. Give --system file.py:Class."
        )
    if old.data.errata_sha256 and not settings.errata:
        raise InputError(f"{folder.path} does not say where its errata are. Give --errata FILE.")
    places = {
        "the data": ("--dataset", None if is_generated(settings.dataset or "") else stored.dataset),
        "the errata": ("--errata", stored.errata),
        "the reader's prompt": ("--reader-prompt", stored.reader_prompt),
        "the adapter's file": ("--system", _file_in(stored.system)),
    }
    for what, (flag, path) in places.items():
        if path and not getattr(given, flag[2:].replace("-", "_")) and not path.exists():
            raise InputError(f"{what.capitalize()} is no longer at {path}. Say where it is, with {flag}.")
    return settings


def _file_in(name: str | None) -> Path | None:
    where = (name or "").rpartition(":")[0]
    return Path(where) if where.endswith(".py") else None


def _given_as(name: str, manifest: Manifest, section: str, key: str) -> str:
    """A reader or a judge with its file's whole path, where the run has kept that."""
    given: str = getattr(manifest.origin or Origin(), section).get(key, "")
    return given if stored_name(given) == name else name


def judge_again(folder: RunFolder, chosen: str | None) -> tuple[JudgeInfo | None, JudgeSettings]:
    """The judge that the run is read under, or the `chosen` one of its judges, and settings that open it again."""
    old = folder.manifest
    judge = (chosen and old.judge_named(stored_name(chosen))) or folder.judge(None)
    origin = (old.origin or Origin()).judge
    if not judge:
        stored = origin
    else:
        name = _given_as(judge.name, old, "judge", "name")
        own = origin if origin.get("name") in (name, judge.versioned) else {}
        stored = own | {"name": judge.versioned if is_free(judge.versioned) else name}
    if chosen and stored_name(chosen) not in ((judge.name, judge.versioned) if judge else ()):
        stored = {}
    return judge, JudgeSettings().override(**stored).override(name=chosen)


def system_again(old: Manifest, settings: RunSettings) -> Adapter:
    adapter = adapter_again(
        settings.system or "", old.system.options, settings.options, settings.python, settings.timeouts
    )
    # A class that was passed from Python is known by its bare name.
    return replace(adapter, name=old.system.name) if adapter.name.endswith(f":{old.system.name}") else adapter


def plan_again(old: Manifest, config: Config) -> Plan:
    """Its users are chosen by id, which holds however they were drawn, sharded or merged."""
    settings, ids = config.run, old.data.users
    if is_generated(settings.dataset or ""):
        limit = max((int(number) for id in ids if (number := id.rpartition("-")[2]).isdecimal()), default=1)
    else:
        limit = settings.users if settings.users and not old.merged else sys.maxsize
    found = select(
        settings.model_copy(update={"users": limit, "sample": None}), lambda history: history.id in ids
    )
    if not found.info.users:
        raise InputError(f"The data has changed: {settings.dataset} has none of the run's users.")
    return Plan(config, replace(found, info=_as_stored(old.data, found)))


def _as_stored(old: DataInfo, found: Selection) -> DataInfo:
    """Where there is no one file to hash, the hash was of all users that were drawn from, and not only of these."""
    new = found.info
    one_file = found.dataset.is_file() and not benchmark_named(new.benchmark).spans_files
    same_hash = new.sha256 == old.sha256 or not one_file
    if new.users == old.users and new.errata_sha256 == old.errata_sha256 and same_hash:
        return old.model_copy(update={"path": new.path})
    return new


def changes_since(old: Manifest, new: Manifest, old_judge: JudgeInfo | None, judge: Judge) -> Changes:
    same_data = new.model_copy(update={"data": old.data})
    same_options = same_data.model_copy(
        update={"system": new.system.model_copy(update={"options": old.system.options})}
    )
    setup = (
        *_data_changes(old.data, new.data),
        *_changed("the option", old.system.options, new.system.options),
        *old.differences(same_options),
        *(_judge_changes(old_judge, judge) if old_judge else ()),
    )
    besides = (
        *_changed("the version of", old.versions, new.versions),
        *_changed("the system's", _described(old), _described(new)),
    )
    return Changes(setup, besides)


def _described(manifest: Manifest) -> dict[str, Any]:
    described = {key: value for key, value in manifest.system.description.items() if key != "version"}
    return described | manifest.system.model_dump(include={"python", "python_version"}, exclude_none=True)


def _changed(what: str, old: Mapping[str, Any], new: Mapping[str, Any]) -> Iterator[str]:
    for key in {**old, **new}:
        if old.get(key) != new.get(key):
            yield f"{what} {key} was {old.get(key, 'not set')} and is now {new.get(key, 'not set')}"


def _data_changes(old: DataInfo, new: DataInfo) -> Iterator[str]:
    if new.errata_sha256 != old.errata_sha256:
        yield "the errata changed"
    gone = [id for id in old.users if id not in new.users]
    edited = [id for id, digest in old.users.items() if new.users.get(id, digest) != digest]
    for ids, how in ((gone, "no longer in it"), (edited, "not the same")):
        if ids:
            yield f"the data changed: {len(ids)} of {len(old.users)} users are {how}, such as {ids[0]}"
    if new.sha256 != old.sha256 and not gone and not edited:
        yield f"the data's file changed (SHA-256 {old.sha256[:12]}, now {new.sha256[:12]}), though not in these users"


def _judge_changes(old: JudgeInfo, judge: Judge) -> Iterator[str]:
    if (now := f"{judge.name}@{judge.version}") != old.versioned:
        yield f"the judge was {old.versioned} and is now {now}"
    else:
        stored_alike = old.model_copy(update={"description": judge.describe()}).model_dump(mode="json")
        yield from _changed("the judge's", old.description, stored_alike["description"])
