"""A run as tables. Analysis starts from these, and reads no text."""

import json
import logging
import zlib
from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from pathlib import Path

import polars as pl
from pydantic import BaseModel

from halu.files import replacing, short_hash
from halu.records.manifest import JudgeInfo, Manifest
from halu.runs.docket import Docket
from halu.runs.folder import RunFolder
from halu.runs.inquiry import Inquiry
from halu.runs.rows import COLUMNS, Row, UserRows, spending

log = logging.getLogger("halu")


class Facts(BaseModel):
    """What is true of the run as a whole."""

    finished: dict[str, datetime] = {}  # when each finished user was
    pending: int = 0  # answers and verdicts that running the same command again would add
    verdict_count: int = 0
    echoes: bool = False
    sees_extraction: bool = False
    sees_store: bool = False
    unscored_reasons: Counter[str] = Counter()
    error_messages: Counter[str] = Counter()

    def note(self, inquiry: Inquiry, judge: JudgeInfo | None) -> None:
        items, trace, verdicts = inquiry.items, inquiry.items.trace, inquiry.verdicts
        assert trace.end
        self.finished[items.history.id] = trace.end.time
        if "qa" in items.stages:
            self.pending += sum(not (item.answer or item.search.error) for item in items.questions)
        if not (judge and judge.imported):
            self.pending += sum(
                e.key not in verdicts for e in (*inquiry.docket.entries(), *inquiry.entries())
            )
        self.verdict_count += len(verdicts)
        self.echoes |= items.echoes
        self.sees_extraction |= bool(items.extracted or trace.listed)
        self.sees_store |= bool(trace.listed)
        self.unscored_reasons.update(verdict.unscored for verdict in verdicts.values() if verdict.unscored)
        self.unscored_reasons.update(a.error for a in trace.answered.values() if a.error and not a.by_system)
        self.error_messages.update(call.error for call in trace.system_errors if call.error)


@dataclass(frozen=True)
class Tables:
    manifest: Manifest
    judge: JudgeInfo | None
    facts: Facts
    frames: dict[str, pl.DataFrame]


def load_tables(folder: RunFolder, judge: JudgeInfo | None, *, keep: bool = False) -> Tables:
    """`keep`, for the folder's writer, stores them so that later reports need not read the run again."""
    path, stamp = folder.tables(judge), _stamp(folder, judge)
    if tables := _read_kept(folder, judge, path, stamp):
        return tables
    tables = _derive(folder, judge)
    if keep:
        _keep(tables, path, stamp)
    return tables


def _derive(folder: RunFolder, judge: JudgeInfo | None) -> Tables:
    facts = Facts()
    parts = {table: [pl.DataFrame(schema=columns)] for table, columns in COLUMNS.items()}
    for attempt, items in folder.recorded():
        inquiry = Inquiry(Docket(items), attempt.read_verdicts(judge) if judge else {})
        facts.note(inquiry, judge)
        rows: defaultdict[str, list[Row]] = defaultdict(list)
        for table, row in UserRows(inquiry):
            rows[table].append(row)
        for table, found in rows.items():
            parts[table].append(pl.DataFrame(found, schema=COLUMNS[table]))
    parts["spending"].append(
        pl.DataFrame(spending("judge", judge.usage if judge else None), schema=COLUMNS["spending"])
    )
    return Tables(
        folder.manifest,
        judge,
        facts,
        {table: pl.concat(found, rechunk=True) for table, found in parts.items()},
    )


def _stamp(folder: RunFolder, judge: JudgeInfo | None) -> str:
    """Changes with any file that the tables come from, and with the code that derives them."""
    files = []
    for user in folder.users:
        if attempt := user.counted():
            files += [
                user.gold,
                attempt.events,
                attempt.answers,
                *([attempt.verdicts(judge)] if judge else []),
            ]
    sums = [(file.parts[-3:], _checksum(file)) for file in files if file.exists()]
    return short_hash(
        [sums, judge and judge.usage.model_dump(), folder.manifest.setup.stages, _code_checksums()]
    )


@cache
def _code_checksums() -> list[int]:
    return list(map(_checksum, sorted(Path(__file__).parents[1].rglob("*.py"))))


def _checksum(file: Path) -> int:
    """Of content and not of times, so that a run which CI has copied keeps its tables."""
    return zlib.crc32(file.read_bytes())


def _read_kept(folder: RunFolder, judge: JudgeInfo | None, path: Path, stamp: str) -> Tables | None:
    try:
        with path.open("rb") as file:
            head = json.loads(file.readline())
            if head["stamp"] != stamp:
                return None
            frames = {table: _unpacked(file.readline(), columns) for table, columns in COLUMNS.items()}
        return Tables(folder.manifest, judge, Facts.model_validate(head["facts"]), frames)
    except (OSError, LookupError, TypeError, ValueError, pl.exceptions.PolarsError):
        return None  # absent or damaged: it is only a cache


def _unpacked(line: bytes, columns: dict[str, type]) -> pl.DataFrame:
    types = pl.DataFrame(schema=columns).schema
    packed = pl.read_ndjson(line, schema={name: pl.List(type) for name, type in types.items()})
    return pl.DataFrame({name: packed[name][0] for name in columns}, schema=types)


def _keep(tables: Tables, path: Path, stamp: str) -> None:
    try:
        with replacing(path) as file:
            file.write(f'{{"stamp": "{stamp}", "facts": {tables.facts.model_dump_json()}}}\n')
            for frame in tables.frames.values():
                # A line a table, with each column as a list, which is small and quick to read.
                file.write(frame.select(pl.all().implode()).write_ndjson())
    except OSError as error:
        log.debug("The tables were not kept: %s", error)
