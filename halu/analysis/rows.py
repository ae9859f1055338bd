"""One user's items as rows of labels and numbers."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import accumulate
from typing import Any

from halu.analysis import benchmark_rows
from halu.config import Stage
from halu.diagnosis.answer_reading import declines
from halu.diagnosis.causes import attribute
from halu.diagnosis.evidence_path import EvidenceTracer
from halu.diagnosis.failure_kinds import memory_kinds, update_kind
from halu.diagnosis.kind import FailureKind
from halu.judging.judged_user import JudgedUser, new_is_dated_later
from halu.records.events import Added, Answered, Call, Listed, Searched
from halu.records.memory import Memory
from halu.records.usage import Usage
from halu.records.verdicts import VerdictKey, item_id
from halu.runs.items import Item, PointItem, QuestionItem, UpdateItem

Row = dict[str, Any]
Rows = Iterator[tuple[str, Row]]  # with the name of the table

# `error`: the system failed on this item. A null label, score or flag: the item is unscored.
_ITEM = {"item": str, "user": str, "session": int, "error": bool}
COLUMNS: dict[str, dict[str, type]] = {
    "points": _ITEM | {"type": str, "importance": float, "distractor": bool, "score": float},
    "memories": _ITEM | {"score": float, "on_target": bool},
    "updates": _ITEM
    | {"type": str, "label": str, "current": bool, "supersedes": bool, "kind": str}
    | {"unretired": bool, "stale": bool, "stale_in_store": bool},
    "kept": _ITEM | {"type": str, "score": float},
    "questions": _ITEM
    | {"type": str, "answerable": bool, "label": str, "abstained": bool, "search_error": bool}
    | {"has_evidence": bool, "delivered": bool, "context_chars": int, "cause": str, "unearned": bool},
    "benchmark": _ITEM | benchmark_rows.COLUMNS,
    "sessions": _ITEM | {"said_chars": int, "extracted_chars": int, "scored": bool, "store_size": int},
    "calls": _ITEM
    | {"hook": str, "seconds": float, "by_system": bool, "metered": bool, "characters": int}
    | {"store_size": int},
    "spending": {"hook": str, "name": str, "input": int, "output": int, "unsplit": int, "units": float},
    # The one table with text in it: what a list of failures shows.
    "failures": _ITEM
    | {
        "stage": str,
        "kind": str,
        "type": str,
        "evidence_type": str,
        "cause": str,
        "possible": str,
        "why": str,
    }
    | {"text": str, "expected": str, "got": str},
}
TEXT_COLUMNS = ("text", "expected", "got")
_LONGEST_EXCERPT = 400
_LONGEST_MEMORY = 160  # a store of whole turns has tens of thousands of these
_HOOKS = {Added: "add", Listed: "memories", Searched: "search", Answered: "answer"}


class UserRows:
    def __init__(self, judged: JudgedUser) -> None:
        self.judged, self.recorded, self.verdicts = judged, judged.recorded, judged.verdicts
        self.tracer = EvidenceTracer(judged)
        self.benchmark = benchmark_rows.BenchmarkRows(judged)

    def __iter__(self) -> Rows:
        for point in self.recorded.points:
            yield from self._point(point)
        yield from self._memories()
        for update in self.recorded.updates:
            yield from self._update(update)
        yield from self._kept()
        for question in self.recorded.questions:
            yield from self._question(question)
        yield from self._sessions()
        for call in self.recorded.trace.calls:
            yield from self._call(call)

    def _row(self, item: Item, error: object = False) -> Row:
        return {
            "item": item.id,
            "user": self.recorded.history.id,
            "session": item.session,
            "error": bool(error),
        }

    def _score(self, key: VerdictKey) -> float | None:
        return self.verdicts[key].score if key in self.verdicts else None

    def _quote(self, key: VerdictKey) -> str:
        return self.verdicts[key].quote if key in self.verdicts else ""

    def _failure(self, item: Item, stage: Stage, kind: FailureKind, **texts: str | None) -> tuple[str, Row]:
        cut = {name: text and text[:_LONGEST_EXCERPT] for name, text in texts.items()}
        return "failures", self._row(item) | {"stage": stage, "kind": kind} | cut

    def _point(self, item: PointItem) -> Rows:
        key: VerdictKey = (item.id, "coverage", "extracted")
        point, score = item.point, self._score(key)
        gold = {"type": point.type, "importance": point.importance, "distractor": point.distractor}
        yield "points", self._row(item, item.extracted is None) | gold | {"score": score}
        if score is not None and score != (0 if point.distractor else 1):
            kind = (
                FailureKind.DISTRACTOR_STORED
                if point.distractor
                else FailureKind.PARTIAL
                if score
                else FailureKind.MISSED
            )
            yield self._failure(
                item, "extraction", kind, type=point.type, text=point.text, got=self._quote(key)
            )

    def _memories(self) -> Rows:
        for item in self.recorded.memories:
            verdict = self.verdicts.get((item.id, "support", None))
            yield (
                "memories",
                self._row(item)
                | ({"score": verdict.score, "on_target": verdict.on_target} if verdict else {}),
            )
        for item, kind in memory_kinds(self.judged):
            yield self._failure(item, "extraction", kind, text=item.memory.text[:_LONGEST_MEMORY])

    def _update(self, item: UpdateItem) -> Rows:
        kind = update_kind(self.judged, item)
        row = self._row(item, item.probe.error) | {
            "type": item.point.type,
            "supersedes": bool(item.ended),
            "kind": kind,
        }
        yield (
            "updates",
            row
            | ({"label": "omission", "current": False} if item.probe.error else self._update_labels(item)),
        )
        if kind and kind != FailureKind.REPLACED:
            got = item.probe.error or self._quote(
                (item.id, "stale", None) if kind == FailureKind.OLD_VALUE_KEPT else (item.id, "update", None)
            )
            yield self._failure(item, "update", kind, type=item.point.type, text=item.point.text, got=got)

    def _update_labels(self, item: UpdateItem) -> Row:
        new, old = self.judged.intakes.get(item.point.id), self.verdicts.get((item.id, "stale", None))
        row: Row = {"label": self.judged.label((item.id, "update", None))}
        if new:
            row["current"] = new.verdict.label == "correct"
        if not item.ended or (old and old.label == "clear"):
            row["unretired"] = row["stale"] = False
        elif old and old.label:
            row["unretired"] = True
            if new:
                row["stale"] = not new_is_dated_later(
                    new.holders, [item.current[source] for source in old.sources]
                )
        if in_store := self.judged.label((item.id, "stale", "store")):
            row["stale_in_store"] = in_store == "stale"
        return row

    def _kept(self) -> Rows:
        for intake in self.judged.to_be_retained():
            item, point = intake.item, intake.item.point
            score = self._score((item.id, "coverage", "store"))
            yield "kept", self._row(item) | {"type": point.type, "score": score}
            if score is not None and score < 1:
                yield self._failure(
                    item, "update", FailureKind.VALID_FACT_LOST, type=point.type, text=point.text
                )

    def _question(self, item: QuestionItem) -> Rows:
        question = item.question
        label = "omission" if item.system_error else self.judged.label((item.id, "answer", None))
        scores = [self._score((evidence.id, "coverage", "context")) for evidence in item.cited]
        delivered = None if None in scores else all(score == 1 for score in scores)
        row = self._row(item, item.system_error) | {
            "type": question.type,
            "answerable": not question.unanswerable,
            "label": label,
            "abstained": None
            if item.response is None
            else declines(item.response, self.verdicts.get((item.id, "answer", None))),
            "search_error": bool(item.search.error),
            "has_evidence": bool(item.cited),
            "delivered": False if item.search.error else delivered,
            "context_chars": None if item.search.error else _characters(item.search.memories),
            "unearned": label == "correct" and bool(scores) and all(score == 0 for score in scores),
        }
        shown = {
            "type": question.type,
            "text": question.text,
            "expected": question.answer,
            "got": item.response,
        }
        if label and label != "correct":
            path = self.tracer.path(item)
            found = attribute(path)
            row["cause"] = found.cause
            lost = (
                e.point
                for e, status in zip(item.evidence, path.statuses, strict=False)
                if not status.delivered
            )
            yield self._failure(
                item,
                "qa",
                self.tracer.kind(item, path),
                cause=found.cause,
                why=found.why,
                possible=", ".join(found.possible) or None,
                evidence_type=next((point.type for point in lost if point), None),
                **shown,
            )
        elif row["unearned"]:
            yield self._failure(item, "qa", FailureKind.RIGHT_WITHOUT_EVIDENCE, **shown)
        yield "questions", row
        if fields := self.benchmark.fields(item, label):
            yield "benchmark", self._row(item, item.system_error) | dict(fields)

    def _sessions(self) -> Rows:
        for number, session in enumerate(self.recorded.history.sessions):
            extracted = self.recorded.extracted.get(number)
            sizes = {
                "scored": session.scored,
                "said_chars": sum(len(message.content) for message in session.messages),
                "extracted_chars": None if extracted is None else _characters(extracted),
                "store_size": self._store_sizes[number],
            }
            yield (
                "sessions",
                self._row(Item(f"{self.recorded.history.id}/session/{number + 1}", number)) | sizes,
            )

    @cached_property
    def _store_sizes(self) -> list[int | None]:
        """After each session: the rows listed, or else the memories extracted so far."""
        listed, extracted = self.recorded.trace.listed, self.recorded.extracted
        sessions = range(len(self.recorded.history.sessions))
        if listed:
            return list(map(self.recorded.trace.store.size, sessions))
        return (
            list(accumulate(len(extracted.get(n, ())) for n in sessions))
            if extracted
            else [None for _ in sessions]
        )

    def _call(self, call: Call) -> Rows:
        purpose = getattr(call, "purpose", None)
        # Our own check for an echo is no part of search latency.
        hook = "echo" if purpose == "echo" else _HOOKS[type(call)]
        place = item_id(
            self.recorded.history.id, f"{purpose or hook}-call", call.session, getattr(call, "position", 0)
        )
        by_system = getattr(call, "by_system", True)
        row = self._row(Item(place, call.session), call.error and by_system)
        row |= {
            "by_system": by_system,
            "characters": self._characters_handled(call),
            "store_size": self._store_sizes[call.session],
        }
        if call.seconds is not None or call.error:
            seconds = None if call.error else call.seconds
            yield "calls", row | {"hook": hook, "seconds": seconds, "metered": call.usage is not None}
        if isinstance(call, Added) and call.ready_seconds is not None:
            yield "calls", row | {"hook": "ready", "seconds": call.ready_seconds}
        for spent in spending(hook, call.usage):
            yield "spending", spent

    def _characters_handled(self, call: Call) -> int:
        """The session that was added, the memories that were found, or the context that was read."""
        if isinstance(call, Added):
            return sum(
                len(message.content) for message in self.recorded.history.sessions[call.session].messages
            )
        if isinstance(call, Answered):
            call = self.recorded.trace.searched["question", call.session, call.position]
        return _characters(call.memories) if isinstance(call, Searched) else 0


def _characters(memories: Sequence[Memory]) -> int:
    return sum(len(memory.text) for memory in memories)


def spending(hook: str, usage: Usage | None) -> list[Row]:
    if usage is None:
        return []
    return [
        *({"hook": hook, "name": model, **dict(tokens)} for model, tokens in usage.tokens.items()),
        *({"hook": hook, "name": name, "units": units} for name, units in usage.units.items()),
    ]
