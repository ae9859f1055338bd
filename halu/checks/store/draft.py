"""The conflicts that a scan found, as a sheet of points that `halu data convert` joins with the logs.

`--draft points.csv` writes each outdated row and its successor as an update, marked as model-labelled.
`halu data convert` joins that sheet with the logs into a data set. Read the sheet before you rely on it.

A contradiction, or a conflict that the logs do not hold, has the kind `rejected` and a note. It is read once you
change that kind to `point`. Without `--logs`, a session is given as the row's time, which must then fall on the day
of one chat. The sheet holds the rows' text even under `--redact`.
"""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from halu.checks.store.findings import BEYOND_THE_LOGS, FROM_LOGS, Fault, Results
from halu.inputs.sheets import LABELLED_BY, REJECTED, review_row
from halu.inputs.stores import StoredRow
from halu.inputs.tables import write_tables
from halu.memory_points.history import History, Point

_COLUMNS = ("kind", "user", "session", "id", "text", "supersedes", "turns", "note", LABELLED_BY)


def write_draft(path: Path, results: Results, logs: Mapping[str, History] | None, judge: str) -> Counter[str]:
    """`logs` has a history for each user of the store who is in the logs. Returns the count of each kind of row."""
    draft = _Draft(results, logs, f"model:{judge}")
    for fault in results.faults:
        if fault.kind in ("outdated", "contradiction"):
            draft.add(fault)
    rows = draft.rows()
    write_tables(path, {"points": rows}, _COLUMNS)
    return Counter(row["kind"] for row in rows)


class _Draft:
    def __init__(self, results: Results, logs: Mapping[str, History] | None, label: str) -> None:
        self._results, self._logs, self._label = results, logs, label
        self._unfounded = {fault.row for fault in results.faults if fault.kind in FROM_LOGS}
        self._first: dict[
            tuple[str, str], StoredRow
        ] = {}  # a pair of texts is one update, however often stored
        self._ids: dict[StoredRow, str] = {}
        self._taken = Counter[tuple[str, str]]()
        self._supersedes: dict[StoredRow, list[str]] = {}
        self._objections: dict[StoredRow, tuple[str, list[str]]] = {}

    def add(self, fault: Fault) -> None:
        old, new = fault.row, fault.related
        assert isinstance(new, StoredRow)
        if self._first.setdefault((old.user, f"{old.text}\n{new.text}"), old) is not old:
            return
        old_id, _ = self._id(old), self._id(new)
        if objection := self._objection(fault.kind, old, new):
            self._objections.setdefault(old, (objection, []))
            self._objections.setdefault(new, (objection, []))[1].append(old_id)
        else:
            self._supersedes.setdefault(old, [])
            self._supersedes.setdefault(new, []).append(old_id)

    def rows(self) -> list[dict[str, Any]]:
        return [self._row(row) for row in self._ids]

    def _id(self, row: StoredRow) -> str:
        """The lines of one block have one id in the dump, and a turn of the logs may have it too."""
        if row not in self._ids:
            history = (self._logs or {}).get(row.user)
            id = f"row-{row.id}" if history and str(row.id) in history.messages else str(row.id)
            self._taken[row.user, id] += 1
            self._ids[row] = id if self._taken[row.user, id] == 1 else f"{id}-{self._taken[row.user, id]}"
        return self._ids[row]

    def _objection(self, kind: str, old: StoredRow, new: StoredRow) -> str | None:
        """Why a system that is fed the logs cannot be held to this update."""
        if kind == "contradiction":
            return (
                "Nothing says which of the two came later. Check supersedes, and set kind to point in both."
            )
        if self._logs is None:
            return None
        if any(self._results.unscored.get((row, "unsaid")) == BEYOND_THE_LOGS for row in (old, new)):
            return "The logs do not cover the time of this conflict."
        before, after = (self._results.said_in.get(row) for row in (old, new))
        if not before or not after or not self._unfounded.isdisjoint((old, new)):
            return "The user's words for one side of this conflict were not found in the logs."
        return "The logs have these two the other way round." if before.session > after.session else None

    def _row(self, row: StoredRow) -> dict[str, Any]:
        usable = row in self._supersedes
        note, supersedes = ("", self._supersedes[row]) if usable else self._objections[row]
        history, turn = (self._logs or {}).get(row.user), self._results.said_in.get(row)
        day = row.time.isoformat() if row.time else ""
        point = Point(
            id=self._ids[row],
            text=row.text,
            session=history.sessions[turn.session].id if history and turn else day,
            turns=(turn.id,) if turn else (),
            supersedes=tuple(supersedes),
            metadata={LABELLED_BY: self._label},
        )
        return review_row("point" if usable else REJECTED, history.id if history else row.user, point, note)
