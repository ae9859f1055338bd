"""Joins runs of one system over different users, such as the shards of a CI matrix.

`halu merge` joins the shards that `--shard` recorded. If a shard is missing, the merged run is incomplete, and no
gate passes on it.

The same command finishes a merge that was cut short. It adds only what is missing, so verdicts that you have added
to the merged run stay. A folder that holds any other run is refused without `--fresh`, and so is an earlier merge
of shards that have changed since.

The merged run is reported under the judge that has finished on every shard, or under the last to finish of several.
Another judge's verdicts are kept, and `halu judge RUN --judge NAME` completes them if you give it the settings that
it had on the shard. If the shards share no judge, the merge exits 3 and names those commands.
"""

import logging
import shlex
import shutil
from collections.abc import Sequence

from halu.errors import InputError
from halu.files import short_hash
from halu.files.storing import replacing_bytes
from halu.records.manifest import JudgeInfo, Manifest
from halu.records.usage import Usage
from halu.runs.folder import RunFolder, UserFolder
from halu.runs.resume import start_afresh

log = logging.getLogger("halu")


class Merge:
    """It only ever adds what the target lacks, so one that was cut short is finished by doing it again."""

    def __init__(self, parts: Sequence[RunFolder]) -> None:
        self._parts = parts
        self._sources: dict[str, tuple[RunFolder, UserFolder]] = {}  # by the user's id
        self._doubled: list[str] = []
        for part in parts:
            for user in part.users:
                if user.id in self._sources and self._sources[user.id][1].counted() and user.counted():
                    self._doubled.append(user.id)
                if user.counted() or user.id not in self._sources:
                    self._sources[user.id] = part, user
        places = dict.fromkeys(child.path.relative_to(part.path) for part in parts for child in part.children)
        self._children = {
            place: Merge([child for part in parts if (child := RunFolder(part.path / place)).started])
            for place in places
        }
        self._manifest = _merged_manifest(parts).model_copy(
            update={"judges": self._judges(), "merged_from": self._hash()}
        )

    def write(self, target: RunFolder, *, fresh: bool) -> None:
        if fresh:
            start_afresh(target)
        if target.has_orphans or (
            target.started and target.manifest.merged_from != self._manifest.merged_from
        ):
            raise InputError(
                f"{target.path} already holds a run, which is not the merge of these runs as they are now. "
                "Choose another --out, or add --fresh."
            )
        for user in self._doubled:
            log.warning("The user %s is in more than one run. The one given last counts.", user)
        self._fill(target)
        _warn_of_partial_judges(target)

    def _fill(self, target: RunFolder) -> None:
        if not target.started:
            # First: until its last user is there, the run says that it is incomplete.
            target.save(self._manifest)
        for place, child in self._children.items():
            child._fill(RunFolder(target.path / place))
        for user in target.users:
            if user.id in self._sources and not user.path.exists():
                _copy(self._sources[user.id][1], user)

    def _hash(self) -> str:
        """Files only grow, so their sizes tell whether a run has changed. Where it lies does not matter."""
        sizes = {
            f"{id}/{file.relative_to(user.path).as_posix()}": file.stat().st_size
            for id, (_, user) in self._sources.items()
            for file in user.path.rglob("*.jsonl")
        }
        children = [child._manifest.merged_from for child in self._children.values()]
        return short_hash([[part.manifest.created for part in self._parts], sizes, children])

    def _judges(self) -> dict[str, JudgeInfo]:
        """A judge has finished only if it has for every user, so by default a run is read under a shared one.

        With none such, it is read under the last of these, which is the one that has come furthest.
        """
        attempts = [(part, attempt) for part, user in self._sources.values() if (attempt := user.counted())]
        judges, progress = {}, {}
        for name in dict.fromkeys(name for part in self._parts for name in part.manifest.judges):
            # Verdicts from another version of the judge are not mixed in: their items are left to be judged.
            judge = next(part.manifest.judges[name] for part in self._parts if name in part.manifest.judges)
            same = {part: own for part in self._parts if (own := part.judge_like(judge))}
            ends = [
                same[part].finished
                for part, each in attempts
                if part in same and each.verdicts(judge).exists()
            ]
            ended = list(filter(None, ends))
            finished = max(ended, default=judge.finished) if len(ended) == len(attempts) else None
            usage = sum((own.usage for own in same.values()), Usage())
            checklist = min(own.checklist for own in same.values())
            judges[name] = judge.model_copy(
                update={"usage": usage, "finished": finished, "checklist": checklist}
            )
            progress[name] = len(ends), len(ended)
        return {name: judges[name] for name in sorted(judges, key=progress.__getitem__)}


def _copy(source: UserFolder, target: UserFolder) -> None:
    """The user appears whole or not at all: its events without its verdicts would pass for a finished copy."""
    if not source.path.exists():
        return
    draft = target.path.with_name(f".{target.path.name}.tmp")
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir(parents=True)
    for file in source.path.rglob("*"):
        if file.is_file():
            with file.open("rb") as original, replacing_bytes(draft / file.relative_to(source.path)) as copy:
                shutil.copyfileobj(original, copy)
    draft.rename(target.path)


def _warn_of_partial_judges(run: RunFolder) -> None:
    shown = run.judge(None)
    if shown and not shown.finished:
        log.warning(
            "The runs share no judge that has finished, so there are no figures for all of the users."
        )
    for judge in run.manifest.judges.values():
        if shown and not judge.finished:
            log.warning(
                "%s has judged only some of the users%s. Its verdicts are kept, and %s.",
                judge.name,
                f", so the run is reported under {shown.name}" if shown.finished else "",
                "`halu judge` adds those of a judge that can be run"
                if judge.imported
                else f"`{shlex.join(['halu', 'judge', str(run.path), '--judge', judge.name])}` completes them",
            )


def _merged_manifest(parts: Sequence[RunFolder]) -> Manifest:
    first, manifests = parts[0].manifest, [part.manifest for part in parts]
    for part in parts[1:]:
        alike = part.manifest.model_copy(
            update={"data": part.manifest.data.model_copy(update={"users": first.data.users})}
        )
        if differences := first.differences(alike):
            raise InputError(f"{parts[0].path} and {part.path} cannot be merged: {'; '.join(differences)}.")
    # A shard knows all of the users, so one that is missing leaves the merged run incomplete.
    users = {
        user: digest for each in manifests for user, digest in (each.shard_of or each.data.users).items()
    }
    return first.model_copy(
        update={
            "version": max(each.version for each in manifests),
            "data": first.data.model_copy(update={"users": users}),
            "shard_of": None,
            "merged": True,
            "jobs": max(each.jobs for each in manifests),
            "repeats": max(each.repeats for each in manifests),
            "control": any(each.control for each in manifests),
        }
    )
