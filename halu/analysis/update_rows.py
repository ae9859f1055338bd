"""One user's updates as rows: each just after it was said, and again at the end of the history."""

from collections.abc import Sequence

from halu.analysis.columns import Row, Rows, check_rows, failure_row, first_failed, item_row
from halu.diagnosis.checks import Check
from halu.diagnosis.failure_kinds import update_kind
from halu.diagnosis.kind import FailureKind
from halu.diagnosis.memory_checks import MemoryChecks
from halu.judging.first_round import current_update_key
from halu.judging.judged_user import JudgedUser, new_is_dated_later
from halu.judging.lasting import lasting_keys
from halu.records.memory import Memory
from halu.records.verdicts import VerdictKey
from halu.runs.items import UpdateItem


class UpdateRows:
    def __init__(self, judged: JudgedUser, checks: MemoryChecks) -> None:
        self.judged, self.checks, self.user = judged, checks, judged.recorded.history.id

    def __iter__(self) -> Rows:
        accurate = set()
        for item in self.judged.recorded.updates:
            row = self._served(item, current_update_key(item), (item.id, "stale", None))
            if row.get("current") and row.get("stale") is False:
                accurate.add(item.id)
            yield from self._update(item, row)
        for item in self.judged.recorded.lasting:
            new, old = lasting_keys(self.judged, item)
            yield "lasting", (row := self._served(item, new, old))
            lost = row.get("current") is False or row.get("stale")
            in_store = self.judged.label((item.id, "coverage", "store")) in (None, "full")
            if lost and item.id in accurate and in_store:  # else it is listed already
                yield self._failure(item, FailureKind.DID_NOT_LAST, old if row["current"] else new)

    def _update(self, item: UpdateItem, row: Row) -> Rows:
        judged, kind = self.judged, update_kind(self.judged, item)
        key: VerdictKey = (item.id, "update", None)
        label = "omission" if item.probe.error else judged.label(key)
        yield "updates", row | {"label": label, "supersedes": bool(item.ended), "kind": kind}
        outcomes = list(self.checks.of_update(item))
        yield from check_rows(self.user, item, outcomes)
        if (check := first_failed(outcomes)) and kind == FailureKind.REPLACED:
            kind = FailureKind.OLD_VALUE_KEPT  # in the store, though the probe did not serve it
        if kind == FailureKind.OLD_VALUE_KEPT:
            key = (item.id, "stale", None if judged.label((item.id, "stale", None)) == "stale" else "store")
        if kind and kind != FailureKind.REPLACED:
            yield self._failure(item, kind, key, check)

    def _served(self, item: UpdateItem, new: VerdictKey, old: VerdictKey) -> Row:
        """What a probe gave a reader, by the verdicts on the new value and on the old."""
        judged, row = self.judged, item_row(self.user, item, item.probe.error) | {"type": item.point.type}
        if item.probe.error:
            return row | {"current": False}
        row["returned"] = _count(item.current)
        if label := judged.label(new):
            row["current"] = label == "correct"
        if not item.ended or judged.label(old) == "clear":
            row["unretired"] = row["stale"] = False
        elif judged.label(old):
            row["unretired"] = True
            row["above_old"] = _count(item.current[: min(judged.verdicts[old].sources, default=0)])
            if label:
                holders = judged.cited(new, item.current, "correct")
                row["stale"] = not new_is_dated_later(holders, judged.cited(old, item.current, "stale"))
        if in_store := judged.label((item.id, "stale", "store")):
            row["stale_in_store"] = in_store == "stale"
        return row

    def _failure(
        self, item: UpdateItem, kind: FailureKind, key: VerdictKey, check: Check | None = None
    ) -> tuple[str, Row]:
        verdict = self.judged.verdicts.get(key)
        shown = {
            "type": item.point.type,
            "text": item.point.text,
            "got": item.probe.error or (verdict.quote if verdict else ""),
            "verdict": verdict.label if verdict else None,
        }
        return "failures", failure_row(self.user, item, "update", kind, check=check, **shown)


def _count(memories: Sequence[Memory]) -> int:
    """A result that is repeated or blank adds nothing."""
    return len({memory.text.strip() for memory in memories} - {""})
