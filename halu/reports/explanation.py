"""One item explained: what was said and when, what was stored, what came back, and the verdict."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from functools import cached_property
from typing import TypeVar

from halu.analysis.failure_counts import Failure
from halu.diagnosis.evidence_path import EvidenceTracer
from halu.diagnosis.failure_kinds import update_kind
from halu.diagnosis.traits import Traits
from halu.judging.judged_user import JudgedUser
from halu.memory_points.history import Message, Point
from halu.records.memory import Memory
from halu.records.verdicts import ItemVerdict, VerdictKey
from halu.reports import story
from halu.reports.document import Block, Heading, Paragraph, Table
from halu.reports.story import Line
from halu.reports.wording import shortened
from halu.runs.items import EvidenceItem, Item, MemoryItem, PointItem, QuestionItem, UpdateItem
from halu.text.words import is_unspaced, keywords

Thing = TypeVar("Thing", Memory, Message)
_YES_NO = {True: "yes", False: "no", None: "cannot be told"}


class Explainer:
    """For one user. `longest` cuts each text, and `most_memories` each list."""

    def __init__(
        self,
        judged: JudgedUser,
        owners: Mapping[str, str],
        *,
        redact: bool = False,
        longest: int = 600,
        most_memories: int = 20,
    ) -> None:
        self.judged, self.recorded, self.history = judged, judged.recorded, judged.recorded.history
        self.tracer, self.traits, self._owners = EvidenceTracer(judged), Traits(judged), owners
        self.redact, self.longest, self.most_memories = redact, longest, most_memories

    @cached_property
    def by_id(self) -> dict[str, Item]:
        items = self.recorded
        return {item.id: item for item in (*items.points, *items.memories, *items.updates, *items.questions)}

    def explanation(self, id: str, failures: Sequence[Failure]) -> Iterator[Block]:
        """`failures` are the item's rows of the run's table: some faults show only across users."""
        faults = [*filter(None, (story.what_went_wrong(each, self._why(each)) for each in failures))]
        faults += [("kind", each.kind) for each in failures[:1]]
        match self.by_id[id]:
            case QuestionItem() as item:
                yield from self._question(item, faults)
            case UpdateItem() as item:
                yield from self._update(item, faults)
            case PointItem() as item:
                yield from self._point(item, faults)
            case MemoryItem() as item:
                yield from self._memory(item, faults)

    def _why(self, failure: Failure) -> str | None:
        """Whole, where it quotes the system or the gold."""
        item = self.by_id[failure.item]
        quoted = (
            isinstance(item, QuestionItem) and failure.cause and (item.system_error or item.question.faulty)
        )
        return self._text(failure.why or quoted) if quoted else failure.why

    def _question(self, item: QuestionItem, faults: Sequence[Line]) -> Iterator[Block]:
        question, answer = (
            item.question,
            item.response or item.system_error or (item.answer and item.answer.error),
        )
        about = f", about {_day(question.as_of)}" if question.as_of else ""
        lines = [
            *faults,
            ("question", self._text(question.text)),
            ("asked", f"after {self._when(item.session)}{about}"),
            ("type", question.type + (", unanswerable" if question.unanswerable else "")),
            ("expected", self._text(question.answer or "to decline")),
            ("answer", self._text(answer or "(none)")),
            *self._verdict("verdict", (item.id, "answer", None), quoted=False),
        ]
        yield from _section(item.id, lines)
        for number, evidence in enumerate(item.evidence, 1):
            yield from _section(f"Evidence {number} of {len(item.evidence)}", self._evidence(item, evidence))
        if (
            "retrieval" in self.recorded.stages or item.search.memories
        ):  # imported answers may have no context
            marks = {
                story.HOLDS: [m for each in item.evidence for m in self.tracer.delivering(item, each)],
                story.OLD_VALUE: [m for each in item.evidence for m in self.tracer.served_stale(item, each)],
                story.FALSE_CLAIM: self.tracer.false_rivals(item),
            }
            yield from self._memories("What came back", item.search.memories, marks)

    def _evidence(self, item: QuestionItem, evidence: EvidenceItem) -> Iterator[Line]:
        if evidence.point:
            yield from self._gold(evidence.point, item.session)
            for old in self.judged.superseded_by(item, evidence):
                yield from self._old("replaces", old, item.session)
        else:
            yield self._turn(self.history.messages[evidence.gold], evidence.session)
        yield from self._verdict("said at all", (evidence.id, "support", "gold"))
        key = self.judged.extraction_key(evidence.gold)
        yield from self._verdict("extracted", key or (evidence.id, "coverage", "extracted"))
        if not key and evidence.gold in self.judged.updates:  # a change that its probe found
            yield from (("written as", self._text(m.text)) for m in self.judged.holders(evidence.gold)[:2])
        yield from self._stored(self.judged.evidence_holders(evidence), item.session)
        if (evidence.id, "coverage", "store") in self.judged.verdicts:
            yield from self._verdict("in the store when asked", (evidence.id, "coverage", "store"))
        elif not (status := self.tracer.status(item, evidence)).delivered:
            yield "in the store when asked", _YES_NO[status.stored]
        if self.judged.label((evidence.id, "coverage", "context")):
            yield "returned", story.rank_in(item.search.memories, self.tracer.delivering(item, evidence))
        yield from self._verdict("in the context", (evidence.id, "coverage", "context"))
        yield from self._verdict("old value served", (evidence.id, "stale", "context"))

    def _update(self, item: UpdateItem, faults: Sequence[Line]) -> Iterator[Block]:
        judged, found = self.judged, item.probe.memories
        lines = [*faults, *self._gold(item.point, item.session)]
        for old in item.old:
            verb = "replaces" if old.id in item.point.supersedes else "refines"
            lines += self._old(verb, old, item.session)
        stating = judged.cited((item.id, "update", None), found, "correct")
        lines += [
            *self._verdict("extracted", (item.id, "update", "extracted")),
            *self._stored(judged.holders(item.point.id), judged.last_session),
            *self._verdict("new value in the store", (item.id, "update", "store")),
            *self._verdict("old value in the store", (item.id, "stale", "store")),
            ("error", self._text(item.probe.error))
            if item.probe.error
            else ("returned", story.rank_in(found, stating)),
            *self._verdict("new value served", (item.id, "update", None)),
            *self._verdict("not flagged outdated", (item.id, "update", "current")),
            *self._verdict("old value served", (item.id, "stale", None)),
            *self._verdict("in the store at the end", (item.id, "coverage", "store")),
            *self._verdict("new value served at the end", (item.id, "update", "lasting")),
            *self._verdict("old value served at the end", (item.id, "stale", "lasting")),
            *([] if faults else [("outcome", update_kind(judged, item) or "unscored")]),
        ]
        yield from _section(item.id, lines)
        marks = {
            story.HOLDS: stating,
            story.OLD_VALUE: judged.cited((item.id, "stale", None), item.current, "stale"),
        }
        yield from self._memories("What a search for the new fact gave", found, marks)
        if judged.label((item.id, "update", "extracted")) not in (None, "correct"):
            yield from self._extracted(item.extracted or (), item.point)

    def _point(self, item: PointItem, faults: Sequence[Line]) -> Iterator[Block]:
        lines = [
            *faults,
            *self._gold(item.point, self.judged.last_session),
            *self._verdict("extracted", (item.id, "coverage", "extracted")),
            *self._stored(self.judged.holders(item.point.id), self.judged.last_session),
            *self._verdict("in the store at the end", (item.id, "coverage", "store")),
        ]
        yield from _section(item.id, lines)
        yield from self._extracted(item.extracted or (), item.point)

    def _extracted(self, memories: Sequence[Memory], point: Point) -> Iterator[Block]:
        marks = {story.FALSE_CLAIM if point.distractor else story.HOLDS: self.judged.holders(point.id)}
        nearest = _nearest_first(memories, point.text)
        yield from self._memories("What was extracted from that session, nearest first", nearest, marks)

    def _memory(self, item: MemoryItem, faults: Sequence[Line]) -> Iterator[Block]:
        turns = _nearest_first(self.history.sessions[item.session].messages, item.memory.text)[:2]
        lines = [
            *faults,
            ("memory", self._text(item.memory.text)),
            ("extracted in", self._when(item.session)),
            *(self._turn(turn, item.session, "nearest turn") for turn in turns),
            *self._verdict("supported", (item.id, "support", None)),
        ]
        yield from _section(item.id, lines)

    def _old(self, verb: str, old: Point, session: int) -> Iterator[Line]:
        yield verb, f"{self._text(old.text)} ({self._validity(old, session)})"
        yield from self._stored(self.judged.holders(old.id), session, "the old fact's row")

    def _stored(self, holders: Sequence[Memory], until: int, name: str = "the store") -> Iterator[Line]:
        return ((name, text) for text in story.in_the_store(self.judged, holders, until, self._text))

    def _gold(self, point: Point, after: int) -> Iterator[Line]:
        session = self.recorded.timeline.said_in(point)
        yield "false claim" if point.distractor else "fact", self._text(point.text)
        if not point.distractor:
            yield "valid", self._validity(point, after)
        for name in point.turns:
            yield self._turn(self.history.messages[name], session)
        if not point.turns and (nearest := self.traits.turn_of(point)):
            yield self._turn(nearest, session, "nearest turn")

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
        ids = [each.id for each in self.history.sessions[session].messages]
        place = f"turn {ids.index(message.id) + 1} of {len(ids)}, " if message.id in ids else ""
        return name, f"{self._when(session)}, {place}{speaker}: {self._text(message.content)}"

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

    def _memories(self, title: str, memories: Sequence[Memory], marks: story.Marks) -> Iterator[Block]:
        marked = ((memory, story.mark_on(memory, marks, self._owners)) for memory in memories)
        rows = [
            (str(rank), ("(outdated) " if memory.outdated else "") + self._text(memory.dated_text), mark)
            for rank, (memory, mark) in enumerate(marked, 1)
            if rank <= self.most_memories or mark
        ]
        yield Heading(title)
        yield Table((), rows, text_columns=3) if rows else Paragraph("Nothing.")
        if len(memories) > len(rows):
            yield Paragraph(f"And {len(memories) - len(rows):,} more.", "quiet")

    def _text(self, text: object) -> str:
        return "[redacted]" if self.redact else shortened(text, self.longest)


def _section(title: str, lines: Iterable[Line]) -> Iterator[Block]:
    yield Heading(title)
    yield Table((), list(lines), text_columns=2)


def _day(time: datetime) -> str:
    return f"{time:%Y-%m-%d}"


def _nearest_first(things: Sequence[Thing], text: str) -> list[Thing]:
    """By the words that start as the text's do. Stemming every one of them would take a tenth of a page's time."""
    starts = {term if is_unspaced(term) else f" {term.removesuffix('i')}" for term in keywords(text)}
    texts = (f" {thing.text if isinstance(thing, Memory) else thing.content}".casefold() for thing in things)
    shared = [sum(map(each.__contains__, starts)) for each in texts]
    return [things[n] for n in sorted(range(len(things)), key=shared.__getitem__, reverse=True)]
