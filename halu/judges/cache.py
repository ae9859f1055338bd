"""Remembers rulings, so that a judge is never asked the same thing twice."""

import hashlib
import json
import logging
import sqlite3
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from filelock import FileLock
from pydantic import ValidationError

from halu.files import cache_folder
from halu.judges.cases import Case
from halu.judges.contract import Judge
from halu.judges.llm.estimate import Estimate, estimate_of
from halu.records.usage import Usage
from halu.records.verdicts import LABELS, Ruling

log = logging.getLogger("halu")

_PATIENCE = 30  # seconds to wait for another process's write


class CachedJudge:
    """A judge behind the verdict cache. It is the same judge: only what it costs differs."""

    def __init__(self, judge: Judge) -> None:
        self.judge = judge
        self._store = _Store(cache_folder() / "verdicts-1.sqlite")

    @property
    def name(self) -> str:
        return self.judge.name

    def describe(self) -> dict[str, Any]:
        return self.judge.describe()

    def prepare(self) -> None:
        self.judge.prepare()

    def usage(self) -> Usage:
        return self.judge.usage()

    def estimate(self, cases: Sequence[Case]) -> Estimate:
        with closing(self._store):
            _, missing = self._look_up(cases)
        return estimate_of(self.judge, [cases[positions[0]] for positions in missing.values()])

    def rule(self, cases: Sequence[Case]) -> Iterator[tuple[int, Ruling]]:
        with closing(self._store):
            known, missing = self._look_up(cases)
            yield from known.items()
            if not missing:
                return
            keys = list(missing)
            for index, ruling in self.judge.rule([cases[missing[key][0]] for key in keys]):
                if ruling.label is not None:
                    self._store.put(keys[index], ruling.model_dump_json(exclude_defaults=True))
                for position in missing[keys[index]]:
                    yield position, ruling

    def _look_up(self, cases: Sequence[Case]) -> tuple[dict[int, Ruling], dict[bytes, list[int]]]:
        """Stored rulings by position, and by key the positions of the other cases, which may repeat."""
        judge = json.dumps([self.name, self.describe()], sort_keys=True, default=str)
        known, missing = {}, defaultdict(list)
        for position, case in enumerate(cases):
            content = json.dumps(case.model_dump(exclude={"group"}), sort_keys=True)
            key = hashlib.sha256((judge + content).encode()).digest()
            if ruling := _parse(self._store.get(key), case):
                known[position] = ruling
            else:
                missing[key].append(position)
        return known, missing


def _parse(stored: str | None, case: Case) -> Ruling | None:
    """The stored ruling. A damaged one counts as absent, and so gets replaced."""
    if stored is None:
        return None
    try:
        ruling = Ruling.model_validate_json(stored)
    except ValidationError:
        return None
    return ruling if ruling.label in LABELS[case.task] else None


class _Store:
    """An SQLite table that opens when first used, and that warns and steps aside when it fails."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._connection: sqlite3.Connection | None = None
        self._failed = False

    def get(self, key: bytes) -> str | None:
        rows = self._execute("SELECT ruling FROM rulings WHERE key = ?", key)
        return rows[0][0] if rows else None

    def put(self, key: bytes, ruling: str) -> None:
        self._execute("INSERT OR REPLACE INTO rulings VALUES (?, ?)", key, ruling)

    def close(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None

    def _execute(self, statement: str, *values: object) -> list[Any]:
        if self._failed:
            return []
        try:
            return (self._connection or self._open()).execute(statement, values).fetchall()
        except (sqlite3.Error, OSError) as error:
            self._failed = True
            log.warning(
                f"Going on without the verdict cache {self._path}: {error}. "
                "Delete the file if it is damaged, or set HALU_CACHE_DIR to a folder that can be written."
            )
            return []

    def _open(self) -> sqlite3.Connection:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        # SQLite does not wait its turn to change the journal mode, so processes queue here instead.
        with FileLock(self._path.with_suffix(".lock"), timeout=_PATIENCE):
            self._connection = sqlite3.connect(
                self._path, timeout=_PATIENCE, isolation_level=None, check_same_thread=False
            )
            self._connection.executescript(
                "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
                "CREATE TABLE IF NOT EXISTS rulings (key BLOB PRIMARY KEY, ruling TEXT NOT NULL)"
            )
        return self._connection
