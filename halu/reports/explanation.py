"""One item explained: what was said and when, what was stored, what came back, and the verdict."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from functools import cached_property
from typing import TypeVar

from halu.analysis.failure_counts import Failure
from halu.diagnosis.causes import attribute
from halu.diagnosis.evidence_path import EvidenceTracer
from halu.diagnosis.failure_kinds import memory_kinds, update_kind
from halu.judging.judged_user import JudgedUser
from halu.memory_points.history import Message, Point
from halu.records.memory import Memory
from halu.records.verdicts import ItemVerdict, VerdictKey
from halu.reports.document import Block, Heading, Paragraph, Table
from halu.reports.wording import shortened
from halu.runs.items import EvidenceItem, Item, MemoryItem, PointItem, QuestionItem, UpdateItem
from halu.text.words import keywords

Line = tuple[str, str]
Thing = TypeVar("Thing", Memory, Message)
_YES_NO = {True: "yes", False: "no", None: "cannot be told"}


class Explainer:
    """For one user. `longest` cuts each text, and `most_memories` each list."""

    def __init__(
        self, judged: JudgedUser, *, redact: bool = False, longest: int = 600, most_memories: int = 20
    ) -> None:
        self.judged, self.recorded, self.history = judged, judged.recorded, judged.recorded.history
        self.tracer = EvidenceTracer(judged)
        self.redact, self.longest, self.most_memories = redact, longest, most_memories

    @cached_property
    def by_id(self) -> dict[str, Item]:
        items = self.recorded
        return {item.id: item for item in (*items.points, *items.memories, *items.updates, *items.questions)}

    def explanation(self, id: str, failure: Failure | None = None) -> Iterator[Block]:
        """`failure` is the item's row of the tables, if at hand: kinds and causes are slow to work out."""
        match self.by_id[id]:
            case QuestionItem() as item:
                yield from self._question(item, failure)
            case UpdateItem() as item:
                yield from self._update(item)
            case PointItem() as item:
                yield from self._point(item)
            case MemoryItem() as item:
                yield from self._memory(item, failure.kind if failure else self._memory_kinds.get(id))

    def _question(self, item: QuestionItem, failure: Failure | None) -> Iterator[Block]:
        question = item.question
        lines = [
            ("question", self._text(question.text)),
            (
                "asked",
                f"after {self._when(item.session)}"
                + (f", about {_day(question.as_of)}" if question.as_of else ""),
            ),
            ("type", question.type + (", unanswerable" if question.unanswerable else "")),
            ("expected", self._text(question.answer or "to decline")),
            (
                "answer",
                self._text(
                    item.response or item.system_error or (item.answer and item.answer.error) or "(none)"
                ),
            ),
            *self._verdict("verdict", (item.id, "answer", None), quoted=False),
        ]
        if item.system_error or self.judged.answered_wrongly(item):
            lines += self._kind_and_cause(item, failure)
        yield from _section(item.id, lines)
        for number, evidence in enumerate(item.evidence, 1):
            yield from _section(f"Evidence {number} of {len(item.evidence)}", self._evidence(item, evidence))
        keys: list[VerdictKey] = [(evidence.id, "coverage", "context") for evidence in item.evidence]
        if (
            "retrieval" in self.recorded.stages or item.search.memories
        ):  # imported answers may have no context
            yield from self._memories("What came back", item.search.memories, keys)

    def _kind_and_cause(self, item: QuestionItem, failure: Failure | None) -> list[Line]:
        quotes = item.system_error or item.question.faulty  # and the tables cut such text short
        if failure and failure.why and not quotes:
            kind, cause, why, possible = failure.kind, failure.cause, failure.why, failure.possible
        else:
            found = attribute(path := self.tracer.path(item))
            kind, cause, possible = self.tracer.kind(item, path), found.cause, ", ".join(found.possible)
            why = self._text(found.why) if quotes else found.why
        return [
            ("kind", kind),
            ("cause", f"{cause}: {why}" + (f" (still possible: {possible})" if possible else "")),
        ]

    def _evidence(self, item: QuestionItem, evidence: EvidenceItem) -> Iterator[Line]:
        if evidence.point:
            yield from self._gold(evidence.point, item.session)
            for old in self.judged.superseded_by(item, evidence):
                yield "replaces", f"{self._text(old.text)} ({self._validity(old, item.session)})"
        else:
            yield self._turn(self.history.messages[evidence.gold], evidence.session)
        if intake := self.judged.intakes.get(evidence.gold):
            yield from self._verdict(
                "its probe" if isinstance(intake.item, UpdateItem) else "extracted", intake.verdict.key
            )
        yield from self._verdict("extracted", (evidence.id, "coverage", "extracted"))
        yield from self._verdict("said at all", (evidence.id, "support", "gold"))
        if (stored := (evidence.id, "coverage", "store")) in self.judged.verdicts:
            yield from self._verdict("in the store", (stored[0], "coverage", "store"))
        elif not (status := self.tracer.status(item, evidence)).delivered:
            yield "in the store", _YES_NO[status.stored]
        yield from self._verdict("in the context", (evidence.id, "coverage", "context"))
        yield from self._verdict("old value served", (evidence.id, "stale", "context"))

    def _update(self, item: UpdateItem) -> Iterator[Block]:
        lines = list(self._gold(item.point, item.session))
        for old in item.old:
            verb = "replaces" if old.id in item.point.supersedes else "refines"
            lines.append((verb, f"{self._text(old.text)} ({self._validity(old, item.session)})"))
        lines += [
            *([("error", self._text(item.probe.error))] if item.probe.error else []),
            *self._verdict("new value", (item.id, "update", None)),
            *self._verdict("not flagged outdated", (item.id, "update", "current")),
            *self._verdict("old value served", (item.id, "stale", None)),
            *self._verdict("old value in the store", (item.id, "stale", "store")),
            *self._verdict("in the store at the end", (item.id, "coverage", "store")),
            ("outcome", update_kind(self.judged, item) or "unscored"),
        ]
        yield from _section(item.id, lines)
        yield from self._memories(
            "What a search for the new fact gave", item.probe.memories, [(item.id, "update", None)]
        )

    def _point(self, item: PointItem) -> Iterator[Block]:
        key: VerdictKey = (item.id, "coverage", "extracted")
        lines = [
            *self._gold(item.point, len(self.history.sessions) - 1),
            *self._verdict("extracted", key),
            *self._verdict("in the store at the end", (item.id, "coverage", "store")),
        ]
        yield from _section(item.id, lines)
        nearest = _nearest_first(item.extracted or (), item.point.text)
        yield from self._memories("What was extracted from that session, nearest first", nearest, [])

    def _memory(self, item: MemoryItem, kind: str | None) -> Iterator[Block]:
        turns = _nearest_first(self.history.sessions[item.session].messages, item.memory.text)[:2]
        lines = [
            ("memory", self._text(item.memory.text)),
            ("extracted in", self._when(item.session)),
            *(self._turn(turn, item.session, "nearest turn") for turn in turns),
            *self._verdict("supported", (item.id, "support", None)),
            *([("kind", kind)] if kind else []),
        ]
        yield from _section(item.id, lines)

    @cached_property
    def _memory_kinds(self) -> dict[str, str]:
        return {item.id: kind for item, kind in memory_kinds(self.judged)}

    def _gold(self, point: Point, after: int) -> Iterator[Line]:
        session = self.recorded.timeline.said_in(point)
        yield "false claim" if point.distractor else "fact", self._text(point.text)
        if not point.distractor:
            yield "valid", self._validity(point, after)
        for name in point.turns:
            yield self._turn(self.history.messages[name], session)
        if not point.turns:
            spoken = [
                m for m in self.history.sessions[session].messages if (m.role == "user") != point.distractor
            ]
            yield from (
                self._turn(turn, session, "nearest turn") for turn in _nearest_first(spoken, point.text)[:1]
            )

    def _validity(self, point: Point, after: int) -> str:
        timeline = self.recorded.timeline
        start = (
            f"from {_day(point.valid_from)}"
            if point.valid_from
            else (f"from session {timeline.said_in(point) + 1}" if point.scored else "from some earlier time")
        )
        if end := timeline.end(point, after):
            return f"{start} until {_day(end)}"
        successors = timeline.successors(point, after)
        return f"{start} until session {timeline.said_in(successors[0]) + 1}" if successors else f"{start} on"

    def _turn(self, message: Message, session: int, name: str = "said") -> Line:
        speaker = message.role if self.redact else message.speaker or message.role
        return name, f"{self._when(session)}, {speaker}: {self._text(message.content)}"

    def _when(self, session: int) -> str:
        time = self.history.sessions[session].time
        return f"session {session + 1}" + (f" ({_day(time)})" if time else "")

    def _verdict(self, name: str, key: VerdictKey, *, quoted: bool = True) -> Iterator[Line]:
        if verdict := self.judged.verdicts.get(key):
            yield name, self._in_words(verdict, quoted)

    def _in_words(self, verdict: ItemVerdict, quoted: bool) -> str:
        if not verdict.label:
            return f"unscored: {self._text(verdict.unscored)}"
        sure = "" if verdict.confidence is None else f", confidence {verdict.confidence:.2f}"
        lead_in = "nearest" if verdict.label in ("none", "omission", "clear") else "from"
        quote = (
            f'; {lead_in}: "{self._text(verdict.quote)}"'
            if quoted and verdict.quote and not self.redact
            else ""
        )
        return f"{verdict.label} ({verdict.judge}{sure}){quote}"

    def _memories(
        self, title: str, memories: Sequence[Memory], keys: Sequence[VerdictKey]
    ) -> Iterator[Block]:
        verdicts = (self.judged.verdicts.get(key) for key in keys)
        deciding = {source for verdict in verdicts if verdict and verdict.score for source in verdict.sources}
        rows = [
            (
                f"{n + 1}{'*' * (n in deciding)}",
                ("(outdated) " if memory.outdated else "") + self._text(memory.dated_text),
            )
            for n, memory in enumerate(memories)
            if n < self.most_memories or n in deciding
        ]
        yield Heading(title)
        yield Table((), rows, text_columns=2) if rows else Paragraph("Nothing.")
        notes = ["* holds the evidence, or part of it."] * bool(deciding)
        notes += [f"And {len(memories) - len(rows):,} more."] * (len(memories) > len(rows))
        if notes:
            yield Paragraph(" ".join(notes), "quiet")

    def _text(self, text: object) -> str:
        return "[redacted]" if self.redact else shortened(text, self.longest)


def _section(title: str, lines: Iterable[Line]) -> Iterator[Block]:
    yield Heading(title)
    yield Table((), list(lines), text_columns=2)


def _day(time: datetime) -> str:
    return f"{time:%Y-%m-%d}"


def _nearest_first(things: Sequence[Thing], text: str) -> list[Thing]:
    wanted = set(keywords(text))
    texts = (thing.text if isinstance(thing, Memory) else thing.content for thing in things)
    shared = list(map(len, map(wanted.intersection, map(keywords, texts))))
    return [things[n] for n in sorted(range(len(things)), key=shared.__getitem__, reverse=True)]
