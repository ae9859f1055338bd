"""Keeps a run's tables, as Parquet, and its figures, so that a report need not read the run again."""

import logging
import zlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import polars as pl

from halu.analysis.columns import COLUMNS
from halu.analysis.failure_counts import diagnose
from halu.analysis.metrics import measure
from halu.analysis.rows import spending
from halu.analysis.run_data import RunData
from halu.analysis.tables import Tables, Totals, UserTables, tabulate
from halu.files import replacing
from halu.files.storing import replacing_bytes
from halu.judges.measured import MEASURED
from halu.judging.judged_user import JudgedUser
from halu.judging.runner import count_missing
from halu.records.base import Record
from halu.records.manifest import JudgeInfo
from halu.records.metric import Metric
from halu.runs.folder import RunFolder

log = logging.getLogger("halu")

_CODE = Path(__file__).parents[1]
_INDEX = "index.json"


class _FileMark(NamedTuple):
    size: int
    changed: int  # nanoseconds
    checksum: int

    @classmethod
    def of(cls, file: Path) -> "_FileMark":
        status = file.stat()
        return cls(status.st_size, status.st_mtime_ns, zlib.crc32(file.read_bytes()))

    def fits(self, file: Path) -> bool:
        """By content where the time differs, so that a run which CI has copied keeps its tables."""
        status = file.stat()
        return status.st_size == self.size and (
            status.st_mtime_ns == self.changed or self.checksum == self.of(file).checksum
        )


class _Index(Record):
    files: dict[str, _FileMark]  # all that the tables come from
    totals: Totals
    measured: dict[str, Metric]
    diagnosed: str


def load_tables(folder: RunFolder, judge: JudgeInfo | None) -> Tables:
    if not (tables := kept_tables(folder, judge)):
        derived = derive_tables(folder, judge)
        tables = Tables(folder.manifest, judge, derived.totals, derived.frames)
    return with_judge_spending(tables)


def with_judge_spending(tables: Tables) -> Tables:
    usage = tables.judge.usage if tables.judge else None
    spent = pl.DataFrame(spending("judge", usage), schema=COLUMNS["spending"])
    return replace(tables, frames=tables.frames | {"spending": pl.concat([tables.frames["spending"], spent])})


def derive_tables(folder: RunFolder, judge: JudgeInfo | None) -> UserTables:
    parts = []
    for attempt, recorded in folder.recorded():
        judged = JudgedUser(recorded, attempt.read_verdicts(judge) if judge else {}, judge)
        parts.append(tabulate(judged, 0 if judge and judge.imported else count_missing(judged)))
    return UserTables.joined(parts)


def kept_tables(folder: RunFolder, judge: JudgeInfo | None) -> Tables | None:
    place, files = folder.tables(judge), dict(_sources(folder, judge))
    try:
        index = _Index.model_validate_json((place / _INDEX).read_bytes())
        if index.files.keys() != files.keys():
            return None
        if not all(mark.fits(files[name]) for name, mark in index.files.items()):
            return None
        frames = {table: pl.read_parquet(place / f"{table}.parquet", glob=False) for table in COLUMNS}
    except (OSError, ValueError, pl.exceptions.PolarsError, pl.exceptions.PanicException):
        return None  # absent or damaged: it is only a cache
    return Tables(folder.manifest, judge, index.totals, frames, index.measured, index.diagnosed)


def keep_tables(folder: RunFolder, judge: JudgeInfo | None, tables: UserTables) -> None:
    """For the folder's writer. The index goes first and comes back last, so that no reader mixes old and new."""
    place = folder.tables(judge)
    data = RunData.of([Tables(folder.manifest, judge, tables.totals, tables.frames)])
    measured, diagnosed = measure(data), diagnose(data).model_dump_json()
    try:
        (place / _INDEX).unlink(missing_ok=True)
        for table, frame in tables.frames.items():
            with replacing_bytes(place / f"{table}.parquet") as parquet:
                frame.write_parquet(parquet, row_group_size=10_000)  # the whole takes much memory
        marks = {name: _FileMark.of(file) for name, file in _sources(folder, judge)}
        with replacing(place / _INDEX) as file:
            index = _Index(files=marks, totals=tables.totals, measured=measured, diagnosed=diagnosed)
            file.write(index.model_dump_json())
    except (OSError, pl.exceptions.PolarsError) as error:
        log.debug("The tables were not kept: %s", error)


def _sources(folder: RunFolder, judge: JudgeInfo | None) -> Iterator[tuple[str, Path]]:
    """The run's files, and halu's own: a figure must not outlive a correction to how it is worked out."""
    yield from ((str(file)[len(str(_CODE)) :], file) for file in (*_CODE.rglob("*.py"), MEASURED))
    for user in folder.users:
        if attempt := user.counted():
            for file in (
                user.gold,
                attempt.events,
                attempt.answers,
                *([attempt.verdicts(judge)] if judge else []),
            ):
                if file.exists():
                    yield file.relative_to(folder.path).as_posix(), file
