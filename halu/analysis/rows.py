"""One user's items as rows of labels and numbers."""

from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate

from halu.analysis.columns import Row, Rows, check_rows, failure_row, first_failed, item_row
from halu.analysis.hash_rows import hash_rows
from halu.analysis.question_rows import QuestionRows, characters
from halu.analysis.search_rows import search_rows
from halu.analysis.update_rows import UpdateRows
from halu.config import Stage
from halu.diagnosis.checks import Check
from halu.diagnosis.failure_kinds import memory_kinds
from halu.diagnosis.kind import FailureKind
from halu.diagnosis.memory_checks import MemoryChecks
from halu.diagnosis.traits import Traits
from halu.judging.judged_user import JudgedUser
from halu.memory_points.history import Session
from halu.records.events import Added, Answered, Call, Listed, Searched
from halu.records.memory import Memory
from halu.records.usage import Usage
from halu.records.verdicts import VerdictKey, item_id
from halu.runs.items import Item, PointItem
from halu.text.words import keywords

_LONGEST_MEMORY = 160  # a store of whole turns has tens of thousands of these
_AS_SAID = 0.8  # the share of its words that a text has from its session, if it is not reworded
_HOOKS = {Added: "add", Listed: "memories", Searched: "search", Answered: "answer"}


class UserRows:
    def __init__(self, judged: JudgedUser) -> None:
        self.judged, self.recorded, self.verdicts = judged, judged.recorded, judged.verdicts
        self.user, self.traits = self.recorded.history.id, Traits(judged)
        self.checks = MemoryChecks(judged, self.traits)

    def __iter__(self) -> Rows:
        for point in self.recorded.points:
            yield from self._point(point)
        yield from self._memories()
        yield from UpdateRows(self.judged, self.checks)
        yield from self._kept()
        yield from QuestionRows(self.judged, self.traits)
        yield from search_rows(self.judged)
        yield from self._sessions()
        yield from hash_rows(self.recorded.history)
        for call in self.recorded.trace.calls:
            yield from self._call(call)

    def _row(self, item: Item, error: object = False) -> Row:
        return item_row(self.user, item, error)

    def _score(self, key: VerdictKey) -> float | None:
        return self.verdicts[key].score if key in self.verdicts else None

    def _quote(self, key: VerdictKey) -> str:
        return self.verdicts[key].quote if key in self.verdicts else ""

    def _failure(self, item: Item, stage: Stage, kind: FailureKind, **texts: str | None) -> tuple[str, Row]:
        return "failures", failure_row(self.user, item, stage, kind, **texts)

    def _point(self, item: PointItem) -> Rows:
        key: VerdictKey = (item.id, "coverage", "extracted")
        point, score = item.point, self._score(key)
        gold = {"type": point.type, "importance": point.importance, "distractor": point.distractor}
        yield "points", self._row(item, item.extracted is None) | gold | {"score": score}
        outcomes = list(self.checks.of_point(item))
        yield from check_rows(self.user, item, outcomes)
        shown = {
            "type": point.type,
            "text": point.text,
            "got": self._quote(key),
            "verdict": self.judged.label(key),
        }
        if (check := first_failed(outcomes)) == Check.FACT_SKIPPED:
            yield self._failure(item, "update", FailureKind.FACT_SKIPPED, check=check, **shown)
        elif score is not None and score != (0 if point.distractor else 1):
            kind = (
                FailureKind.DISTRACTOR_STORED
                if point.distractor
                else FailureKind.PARTIAL
                if score
                else FailureKind.MISSED
            )
            yield self._failure(item, "extraction", kind, check=check, **shown)

    def _memories(self) -> Rows:
        for item in self.recorded.memories:
            verdict = self.verdicts.get((item.id, "support", None))
            yield (
                "memories",
                self._row(item)
                | ({"score": verdict.score, "on_target": verdict.on_target} if verdict else {}),
            )
        for item, kind in memory_kinds(self.judged):
            label, text = self.judged.label((item.id, "support", None)), item.memory.text[:_LONGEST_MEMORY]
            check = None if label == "full" else Check.FALSE_MEMORY
            yield self._failure(item, "extraction", kind, verdict=label, check=check, text=text)

    def _kept(self) -> Rows:
        for intake in self.judged.to_be_retained():
            item, point = intake.item, intake.item.point
            score = self._score((item.id, "coverage", "store"))
            yield "kept", self._row(item) | {"type": point.type, "score": score}
            yield from check_rows(self.user, item, self.checks.of_retained(intake))
            if score is not None and score < 1:
                label = self.judged.label((item.id, "coverage", "store"))
                shown = {"type": point.type, "text": point.text, "verdict": label, "check": Check.FACT_LOST}
                yield self._failure(item, "update", FailureKind.VALID_FACT_LOST, **shown)

    def _sessions(self) -> Rows:
        for number, session in enumerate(self.recorded.history.sessions):
            extracted = self.recorded.extracted.get(number)
            sizes = {
                "scored": session.scored,
                "said_chars": sum(len(message.content) for message in session.messages),
                "extracted_chars": None if extracted is None else characters(extracted),
                "store_size": self._store_sizes[number],
            } | _rewording(session, extracted or (), self.recorded.history.name)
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
        # Our own checks are no part of the latency or cost of search.
        hook = "echo" if purpose in ("echo", "lasting") else _HOOKS[type(call)]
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
        return characters(call.memories) if isinstance(call, Searched) else 0


def _rewording(session: Session, extracted: Sequence[Memory], user: str | None) -> Row:
    """A judge errs on paraphrase. Gold that gives its value or its turns leaves it little to read."""
    turns = {message.content for message in session.messages}
    texts = [memory.text for memory in extracted if memory.text not in turns]
    texts += [point.text for point in session.scored_points if not (point.values or point.turns)]
    said = {"user", *keywords(user or "")}.union(
        *(keywords(f"{m.speaker or ''} {m.content}") for m in session.messages if texts)
    )
    reworded = sum(len(said.intersection(own)) < _AS_SAID * len(set(own)) for own in map(keywords, texts))
    return {"texts": len(extracted) + len(session.scored_points), "reworded": reworded}


def spending(hook: str, usage: Usage | None) -> list[Row]:
    if usage is None:
        return []
    return [
        *({"hook": hook, "name": model, **dict(tokens)} for model, tokens in usage.tokens.items()),
        *({"hook": hook, "name": name, "units": units} for name, units in usage.units.items()),
    ]
