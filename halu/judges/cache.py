"""Remembers verdicts, so that a judge is never asked the same thing twice.

Verdicts are kept in an SQLite file in your user cache folder, or in `HALU_CACHE_DIR`. It holds hashes of the
cases, and the verdicts with their quotes. Processes on one machine can share it, and you can delete it at any
time. A cache that is damaged or cannot be written gives a warning, and judging goes on.

A verdict is reused for the same case, judge, version, model, and prompts or weights, with batching on or off as
before. The server's address plays no part, so when one name stands for different models, use `--no-cache` and
another run folder. Unscored items are never cached.
"""

import hashlib
import json
import logging
import sqlite3
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import chain
from pathlib import Path
from typing import Any

from filelock import FileLock
from pydantic import ValidationError

from halu.files import cache_folder
from halu.judges.cases import Case, with_dates_in_text
from halu.judges.contract import Judge, identity
from halu.llm.estimate import Estimate
from halu.records.usage import Usage
from halu.records.verdicts import LABELS, Verdict

log = logging.getLogger("halu")

_PATIENCE = 30  # seconds to wait for another process's write
_CHEAP_VERDICTS = 400  # in one write


class CachedJudge(Judge):
    """A judge behind the verdict cache. It is the same judge: only what it costs differs."""

    def __init__(self, judge: Judge) -> None:
        self.judge = judge
        self.name, self.version, self.megabytes = judge.name, judge.version, judge.megabytes
        self.english_only = judge.english_only
        # Processes that wrote each verdict alone would spend their time waiting for one another.
        self._at_once = _CHEAP_VERDICTS if judge.megabytes else 1
        self._store = _Store(cache_folder() / "verdicts-1.sqlite")

    def agreement(self) -> dict[str, dict[str, float]]:
        return self.judge.agreement()

    def describe(self) -> dict[str, Any]:
        return self.judge.describe()

    def prepare(self) -> None:
        self.judge.prepare()

    def usage(self) -> Usage:
        return self.judge.usage()

    def estimate(self, cases: Sequence[Case]) -> Estimate:
        with closing(self._store):
            _, missing = self._look_up(cases)
        return self.judge.estimate([cases[positions[0]] for positions in missing.values()])

    def decide(self, cases: Sequence[Case]) -> Iterator[tuple[int, Verdict]]:
        with closing(self._store):
            known, missing = self._look_up(cases)
            yield from known.items()
            if not missing:
                return
            keys, decided = list(missing), []
            try:
                for index, verdict in self.judge.decide([cases[missing[key][0]] for key in keys]):
                    if verdict.label is not None:
                        decided.append((keys[index], verdict.model_dump_json(exclude_defaults=True)))
                    if len(decided) >= self._at_once:
                        self._store.put(decided)
                        decided.clear()
                    for position in missing[keys[index]]:
                        yield position, verdict
            finally:
                self._store.put(decided)

    def _look_up(self, cases: Sequence[Case]) -> tuple[dict[int, Verdict], dict[bytes, list[int]]]:
        """Stored verdicts by position, and by key the positions of the other cases, which may repeat."""
        judge = json.dumps(identity(self), sort_keys=True, default=str)
        known, missing = {}, defaultdict(list)
        for position, case in enumerate(cases):
            content = json.dumps(
                with_dates_in_text(case).model_dump(exclude={"group", "dates"}), sort_keys=True
            )
            key = hashlib.sha256((judge + content).encode()).digest()
            if verdict := _parse(self._store.get(key), case):
                known[position] = verdict
            else:
                missing[key].append(position)
        return known, missing


def _parse(stored: str | None, case: Case) -> Verdict | None:
    """The stored verdict. A damaged one counts as absent, and so gets replaced."""
    if stored is None:
        return None
    try:
        verdict = Verdict.model_validate_json(stored)
    except ValidationError:
        return None
    return verdict if verdict.label in LABELS[case.task] else None


class _Store:
    """An SQLite table that opens when first used, and that warns and steps aside when it fails."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._connection: sqlite3.Connection | None = None
        self._failed = False

    def get(self, key: bytes) -> str | None:
        rows = self._execute("SELECT ruling FROM rulings WHERE key = ?", key)
        return rows[0][0] if rows else None

    def put(self, verdicts: Sequence[tuple[bytes, str]]) -> None:
        if verdicts:
            rows = ", ".join(["(?, ?)"] * len(verdicts))
            self._execute(f"INSERT OR REPLACE INTO rulings VALUES {rows}", *chain(*verdicts))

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
