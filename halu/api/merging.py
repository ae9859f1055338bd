"""Merging runs."""

from collections.abc import Sequence
from pathlib import Path

from halu.analysis.table_cache import derive_tables, keep_tables
from halu.api.results import Run, load
from halu.config import ConfigLike
from halu.errors import InputError
from halu.runs.folder import RunFolder
from halu.runs.merging import Merge


def merge(runs: Sequence[Path], *, out: Path, fresh: bool = False, config: ConfigLike = None) -> Run:
    parts, target = [RunFolder(path) for path in dict.fromkeys(run.resolve() for run in runs)], RunFolder(out)
    if out.resolve() in (part.path for part in parts):
        raise InputError("--out must be another folder than the runs to merge.")
    for run in runs:
        load(run, config=config)
    planned = Merge(parts)
    with target.writing():
        planned.write(target, fresh=fresh)
        judge = target.judge(None)
        keep_tables(target, judge, derive_tables(target, judge))
    return load(out, config=config)
