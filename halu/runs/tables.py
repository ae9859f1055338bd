"""A run as tables of labels and numbers, with no text left to read. Analysis starts from these."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import polars as pl

from halu.records.events import Added, Answered, Call, Listed, Searched
from halu.records.manifest import JudgeInfo, Manifest
from halu.records.memory import Memory
from halu.records.usage import Usage
from halu.records.verdicts import Verdict, VerdictKey
from halu.runs.docket import Docket, Verdicts, current_update_key
from halu.runs.folder import RunFolder
from halu.runs.items import Item, Items, QuestionItem, UpdateItem
from halu.runs.judging import recorded_items
from halu.text.abstention import abstains

Row = dict[str, Any]

# `error`: the system failed on this item. A null label, score or flag: the item is unscored.
_ITEM = {"item": str, "user": str, "session": int, "error": bool}
_COLUMNS: dict[str, dict[str, type]] = {
    "points": _ITEM | {"type": str, "importance": float, "distractor": bool, "score": float},
    "memories": _ITEM | {"score": float, "on_target": bool},
    "updates": _ITEM
    | {"type": str, "label": str, "current": bool, "supersedes": bool, "unretired": bool, "stale": bool},
    "kept": _ITEM | {"type": str, "score": float},
    "questions": _ITEM
    | {"type": str, "answerable": bool, "label": str, "abstained": bool, "search_error": bool}
    | {"has_evidence": bool, "delivered": bool, "context_chars": int},
    "sessions": _ITEM | {"said_chars": int, "extracted_chars": int},
    "calls": _ITEM | {"hook": str, "seconds": float, "by_system": bool, "metered": bool},
    "spending": {"hook": str, "name": str, "input": int, "output": int, "unsplit": int, "units": float},
}


@dataclass(frozen=True)
class Tables:
    manifest: Manifest
    judge: JudgeInfo | None
    frames: dict[str, pl.DataFrame]
    finished: dict[str, datetime]  # when each finished user was
    pending: int  # answers and verdicts that running the same command again would add
    verdict_count: int
    echoes: bool
    sees_extraction: bool
    sees_store: bool
    unscored_reasons: Counter[str]
    error_messages: Counter[str]

    @property
    def complete(self) -> bool:
        return len(self.finished) == len(self.manifest.data.users) and not self.pending


def load_tables(folder: RunFolder, judge: JudgeInfo | None) -> Tables:
    rows: defaultdict[str, list[Row]] = defaultdict(list)
    finished, pending, verdict_count, echoes, sees_extraction, sees_store = {}, 0, 0, False, False, False
    reasons: Counter[str] = Counter()
    errors: Counter[str] = Counter()
    for attempt, items in recorded_items(folder):
        user = _UserRows(items, attempt.read_verdicts(judge) if judge else {})
        for table, row in user.rows():
            rows[table].append(row)
        trace = items.trace
        assert trace.end
        finished[items.history.id] = trace.end.time
        pending += user.pending(judge)
        verdict_count += len(user.verdicts)
        echoes |= items.echoes
        sees_extraction |= bool(items.extracted or trace.listed)
        sees_store |= bool(trace.listed)
        reasons.update(verdict.unscored for verdict in user.verdicts.values() if verdict.unscored)
        reasons.update(
            answer.error for answer in trace.answered.values() if answer.error and not answer.by_system
        )
        errors.update(call.error for call in trace.system_errors if call.error)
    if judge:
        rows["spending"] += _spending("judge", judge.usage)
    frames = {table: pl.DataFrame(rows[table], schema=columns) for table, columns in _COLUMNS.items()}
    return Tables(
        folder.manifest,
        judge,
        frames,
        finished,
        pending,
        verdict_count,
        echoes,
        sees_extraction,
        sees_store,
        reasons,
        errors,
    )


class _UserRows:
    def __init__(self, items: Items, verdicts: Verdicts) -> None:
        self.items, self.verdicts, self.docket = items, verdicts, Docket(items)

    def pending(self, judge: JudgeInfo | None) -> int:
        unasked = [
            q for q in self.items.questions if "qa" in self.items.stages and not (q.answer or q.search.error)
        ]
        if judge and judge.imported:
            return len(unasked)
        entries = [*self.docket.first_round(), *self.docket.second_round(self.verdicts)]
        return len(unasked) + sum(entry.key not in self.verdicts for entry in entries)

    def rows(self) -> Iterator[tuple[str, Row]]:
        items = self.items
        for item in items.points:
            point = item.point
            gold = {"type": point.type, "importance": point.importance, "distractor": point.distractor}
            score = self._score((item.id, "coverage", "extracted"))
            yield "points", self._row(item, item.extracted is None) | gold | {"score": score}
        for memory in items.memories:
            verdict = self.verdicts.get((memory.id, "support", None))
            judged = {"score": verdict.score, "on_target": verdict.on_target} if verdict else {}
            yield "memories", self._row(memory) | judged
        for update in items.updates:
            yield "updates", self._update(update)
        for kept, _ in self.docket.once_stored(self.verdicts):
            yield (
                "kept",
                self._row(kept)
                | {"type": kept.point.type, "score": self._score((kept.id, "coverage", "store"))},
            )
        for question in items.questions:
            yield "questions", self._question(question)
        for number, extracted in items.extracted.items():
            if (session := items.history.sessions[number]).scored:
                sizes = {
                    "said_chars": sum(len(message.content) for message in session.messages),
                    "extracted_chars": _characters(extracted),
                }
                yield "sessions", self._row(Item(f"{items.history.id}/session/{number + 1}", number)) | sizes
        for call in items.trace.calls:
            yield from self._call(call)

    def _row(self, item: Item, error: object = False) -> Row:
        return {"item": item.id, "user": self.items.history.id, "session": item.session, "error": bool(error)}

    def _score(self, key: VerdictKey) -> float | None:
        return self.verdicts[key].score if key in self.verdicts else None

    def _label(self, key: VerdictKey) -> str | None:
        return self.verdicts[key].label if key in self.verdicts else None

    def _update(self, item: UpdateItem) -> Row:
        row = self._row(item, item.probe.error) | {"type": item.point.type, "supersedes": bool(item.ended)}
        if item.probe.error:
            return row | {"label": "omission", "current": False}
        new, old = self.verdicts.get(current_update_key(item)), self.verdicts.get((item.id, "stale", None))
        row["label"] = self._label((item.id, "update", None))
        if new and new.label:
            row["current"] = new.label == "correct"
        if not item.ended or (old and old.label == "clear"):
            row["unretired"] = row["stale"] = False
        elif old and old.label:
            row["unretired"] = True
            if new and new.label:
                row["stale"] = not _new_is_dated_later(item.current, new, old)
        return row

    def _question(self, item: QuestionItem) -> Row:
        scores = [self._score((id, "coverage", "context")) for id in item.evidence]
        delivered = None if None in scores else all(score == 1 for score in scores)
        return self._row(item, item.system_error) | {
            "type": item.question.type,
            "answerable": not item.question.unanswerable,
            "label": "omission" if item.system_error else self._label((item.id, "answer", None)),
            "abstained": None if item.response is None else abstains(item.response),
            "search_error": bool(item.search.error),
            "has_evidence": bool(item.evidence),
            "delivered": False if item.search.error else delivered,
            "context_chars": None if item.search.error else _characters(item.search.memories),
        }

    def _call(self, call: Call) -> Iterator[tuple[str, Row]]:
        hook = {Added: "add", Listed: "memories", Searched: "search", Answered: "answer"}[type(call)]
        purpose = getattr(call, "purpose", hook)
        if purpose == "echo":
            hook = "echo"  # our own check, and no part of the system's latency
        place = (
            f"{self.items.history.id}/{hook}/{purpose}.{call.session + 1}.{getattr(call, 'position', 0) + 1}"
        )
        by_system = getattr(call, "by_system", True)
        row = self._row(Item(place, call.session), call.error and by_system) | {"by_system": by_system}
        if call.seconds is not None or call.error:
            seconds = None if call.error else call.seconds
            yield "calls", row | {"hook": hook, "seconds": seconds, "metered": call.usage is not None}
        if isinstance(call, Added) and call.ready_seconds is not None:
            yield "calls", row | {"hook": "ready", "seconds": call.ready_seconds}
        for spent in _spending(hook, call.usage):
            yield "spending", spent


def _new_is_dated_later(memories: Sequence[Memory], new: Verdict, old: Verdict) -> bool:
    """Whether a reader could tell the new value from every copy of the old one by their times."""
    if new.label != "correct":
        return False
    new_times = [memories[source].shown_time for source in new.sources if source not in old.sources]
    old_times = [time for source in old.sources if (time := memories[source].shown_time)]
    latest_new = max(filter(None, new_times), default=None)
    return bool(
        latest_new and old_times and len(old_times) == len(old.sources) and latest_new > max(old_times)
    )


def _characters(memories: Sequence[Memory]) -> int:
    return sum(len(memory.text) for memory in memories)


def _spending(hook: str, usage: Usage | None) -> list[Row]:
    if usage is None:
        return []
    return [
        *({"hook": hook, "name": model, **dict(tokens)} for model, tokens in usage.tokens.items()),
        *({"hook": hook, "name": name, "units": units} for name, units in usage.units.items()),
    ]
