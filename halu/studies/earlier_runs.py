"""When a cell's set-up changes, its run is set aside, and whatever was paid for and still holds is used again."""

import logging
import shutil
from pathlib import Path

from halu.recording.selection import is_generated
from halu.records.manifest import SYSTEM_READER, Manifest
from halu.reports.wording import counted
from halu.runs.folder import RunFolder, UserFolder

log = logging.getLogger("halu")


def make_way(folder: RunFolder, wanted: Manifest, repeats: int) -> None:
    """Afterwards the folder holds a run that `wanted` may resume, or none."""
    if folder.started:
        if not (differences := folder.manifest.differences(wanted)):
            return
        log.info("Its set-up has changed: %s.", "; ".join(differences))
        log.info("The earlier run was moved to %s.", folder.set_aside())
    runs = set_aside_in(folder)
    if same := next((run for run in runs if _can_come_back(run, folder, wanted)), None):
        log.info("%s has this set-up, and is brought back.", same.path)
        # The manifest last: until it is there, the folder does not pass for a run.
        for part in sorted(same.path.iterdir(), key=Path.is_file):
            part.replace(folder.path / part.name)
        same.path.rmdir()
    elif (alike := [run for run in runs if _records_alike(run.manifest, wanted)]) and not folder.has_orphans:
        fullest = max(alike, key=lambda run: len(_still_good(run, wanted)))
        if count := len(_still_good(fullest, wanted)):
            log.info("The recordings of %s still hold, and are copied from there.", counted(count, "user"))
            for number, source in enumerate(fullest.repeats[:repeats], 1):
                _copy_users(source, folder.repeat(number), wanted)


def set_aside_in(folder: RunFolder) -> list[RunFolder]:
    """The latest first."""
    manifests = sorted(folder.path.glob("replaced/*/manifest.json"), reverse=True)
    return [RunFolder(file.parent) for file in manifests]


def _can_come_back(run: RunFolder, folder: RunFolder, wanted: Manifest) -> bool:
    in_the_way = any((folder.path / part.name).exists() for part in run.path.iterdir())
    return not in_the_way and not run.manifest.differences(wanted)


def _records_alike(old: Manifest, new: Manifest) -> bool:
    """Whether they differ only in which users they take, or in a reader that answers after the recording."""
    # A generated data set's hash is of as many users as were generated.
    generated = old.data.name == new.data.name and is_generated(new.data.name)
    data = new.data.model_copy(
        update={"users": old.data.users} | ({"sha256": old.data.sha256} if generated else {})
    )
    reader = old.setup.model_dump(include={"reader", "reader_description"})
    setup = (
        new.setup
        if SYSTEM_READER in (old.setup.reader, new.setup.reader)
        else new.setup.model_copy(update=reader)
    )
    return not old.differences(new.model_copy(update={"data": data, "setup": setup}))


def _still_good(run: RunFolder, wanted: Manifest) -> dict[str, UserFolder]:
    """Its finished users whose histories are wanted as they were."""
    hashes = run.manifest.data.users
    return {u.id: u for u in run.users if u.counted() and hashes[u.id] == wanted.data.users.get(u.id)}


def _copy_users(source: RunFolder, target: RunFolder, wanted: Manifest) -> None:
    old = source.manifest
    target.save(wanted.model_copy(update={"version": old.version, "system": old.system, "jobs": old.jobs}))
    finished = _still_good(source, wanted)
    left_behind = () if old.setup == wanted.setup else ("answers.jsonl", "verdicts-*")
    for user in target.users:
        if user.id in finished:
            draft = user.path.with_name(
                f".{user.path.name}.tmp"
            )  # so that a user appears whole or not at all
            shutil.copytree(finished[user.id].path, draft, ignore=shutil.ignore_patterns(*left_behind))
            draft.replace(user.path)
