"""Joins runs of one system over different users, such as the shards of a CI matrix."""

import logging
import shutil
from collections.abc import Sequence

from halu.errors import InputError
from halu.records.manifest import JudgeInfo, Manifest
from halu.records.usage import Usage
from halu.runs.folder import RunFolder, UserFolder

log = logging.getLogger("halu")


def merge_runs(parts: Sequence[RunFolder], target: RunFolder) -> None:
    manifest = _merged_manifest(parts)
    target.save(manifest)  # first: a merge that is cut short is then a run that says it is incomplete
    sources: dict[str, UserFolder] = {}
    for user in (user for part in parts for user in part.users):
        if user.id in sources and sources[user.id].counted() and user.counted():
            log.warning("The user %s is in more than one run. The one given last counts.", user.id)
        if user.counted() or user.id not in sources:
            sources[user.id] = user
    for user in target.users:
        if user.id in sources and sources[user.id].path.exists():
            shutil.copytree(sources[user.id].path, user.path)
    for place in dict.fromkeys(
        child.path.relative_to(part.path) for part in parts for child in part.children
    ):
        children = [child for part in parts if (child := RunFolder(part.path / place)).started]
        merge_runs(children, RunFolder(target.path / place))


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
    names = dict.fromkeys(name for each in manifests for name in each.judges)
    return first.model_copy(
        update={
            "data": first.data.model_copy(update={"users": users}),
            "shard_of": None,
            "merged": True,
            "jobs": max(each.jobs for each in manifests),
            "repeats": max(each.repeats for each in manifests),
            "control": any(each.control for each in manifests),
            "judges": {
                name: _merged_judge([each.judges[name] for each in manifests if name in each.judges])
                for name in names
            },
        }
    )


def _merged_judge(judges: Sequence[JudgeInfo]) -> JudgeInfo:
    """Verdicts from another version of the judge are not mixed in: their items are left to be judged."""
    same = [judge for judge in judges if judge.verdicts == judges[0].verdicts]
    finished = max(filter(None, (judge.finished for judge in same)), default=None)
    return same[0].model_copy(
        update={"usage": sum((judge.usage for judge in same), Usage()), "finished": finished}
    )
