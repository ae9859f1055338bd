"""Merging runs."""

from collections.abc import Sequence
from pathlib import Path

from halu.api.results import Run, load
from halu.config import ConfigLike
from halu.errors import InputError
from halu.runs.folder import RunFolder
from halu.runs.merging import merge_runs
from halu.runs.starting import start_afresh
from halu.runs.tables import load_tables


def merge(runs: Sequence[Path], *, out: Path, fresh: bool = False, config: ConfigLike = None) -> Run:
    parts, target = [RunFolder(path) for path in dict.fromkeys(run.resolve() for run in runs)], RunFolder(out)
    if out.resolve() in (part.path for part in parts):
        raise InputError("--out must be another folder than the runs to merge.")
    for run in runs:
        load(run, config=config)
    with target.writing():
        if fresh:
            start_afresh(target)
        if target.started or target.has_orphans:
            raise InputError(f"{out} already holds a run. Choose another --out, or add --fresh.")
        merge_runs(parts, target)
        load_tables(target, target.judge(None), keep=True)
    return load(out, config=config)
