"""The things to judge in one recorded history: the gold, each piece beside what the system did with it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from halu.config import Stage
from halu.memory_points.history import History, Point, Question
from halu.memory_points.timeline import Timeline
from halu.records.events import Answered, Searched
from halu.records.memory import Memory
from halu.records.trace import Trace
from halu.records.verdicts import item_id
from halu.text.gist import needed_part


@dataclass(frozen=True)
class Item:
    id: str
    session: int


@dataclass(frozen=True)
class PointItem(Item):
    """A true point or a distractor, and what was extracted from its session."""

    point: Point
    extracted: tuple[Memory, ...] | None  # None: a failed listing hid it


@dataclass(frozen=True)
class MemoryItem(Item):
    memory: Memory


@dataclass(frozen=True)
class UpdateItem(Item):
    point: Point
    old: tuple[Point, ...]
    ended: tuple[Point, ...]  # those of `old` that are no longer true
    probe: Searched

    @property
    def current(self) -> tuple[Memory, ...]:
        return self.probe.current

    @property
    def has_flagged(self) -> bool:
        return any(memory.outdated for memory in self.probe.memories)


@dataclass(frozen=True)
class Evidence(Item):
    """A point or a turn that should reach a question's context. Its session is the one it was said in."""

    gold: str  # the id of that point or turn
    text: str
    point: Point | None


@dataclass(frozen=True)
class QuestionItem(Item):
    question: Question
    search: Searched
    answer: Answered | None
    evidence: tuple[Evidence, ...]  # what a wrong answer is traced by
    cited: tuple[Evidence, ...]  # what the data set lists, which is mostly the same

    @property
    def system_error(self) -> str | None:
        return self.search.error or (self.answer.error if self.answer and self.answer.by_system else None)

    @property
    def response(self) -> str | None:
        return self.answer.text if self.answer else None

    @property
    def current(self) -> tuple[Memory, ...]:
        return self.search.current


class Items:
    def __init__(self, history: History, trace: Trace, stages: Sequence[Stage]) -> None:
        self.history, self.trace, self.stages = history, trace, stages
        self.timeline = Timeline(history)
        self.extracted = trace.extracted()
        self.echoes = bool(trace.end and trace.end.echoes)
        self.points: list[PointItem] = []
        self.memories: list[MemoryItem] = []
        self.updates: list[UpdateItem] = []
        self.questions: list[QuestionItem] = []
        # With neither a result from `add` nor a listing, extraction cannot be seen at all.
        sees_extraction = "extraction" in stages and bool(self.extracted or trace.listed)
        for number, session in enumerate(history.sessions):
            if sees_extraction and session.scored:
                self._add_extraction(number)
            if not self.echoes:
                self._add_updates(number)
            self._add_questions(number)

    def _place(self, kind: str, session: int, position: int) -> tuple[str, int]:
        return item_id(self.history.id, kind, session, position), session

    def _add_extraction(self, session: int) -> None:
        extracted = self.extracted.get(session)
        for position, point in enumerate(self.history.sessions[session].scored_points):
            if not point.is_update:
                self.points.append(PointItem(*self._place("point", session, position), point, extracted))
        for position, memory in enumerate(extracted or ()):
            self.memories.append(MemoryItem(*self._place("memory", session, position), memory))

    def _add_updates(self, session: int) -> None:
        for position, point in enumerate(self.history.sessions[session].scored_points):
            if probe := self.trace.searched.get(("update", session, position)):
                old = tuple(self.history.points[name] for name in point.supersedes + point.refines)
                ended = tuple(self.timeline.ended_by(point))
                self.updates.append(
                    UpdateItem(*self._place("update", session, position), point, old, ended, probe)
                )

    def _add_questions(self, session: int) -> None:
        for position, question in enumerate(self.history.sessions[session].questions):
            if search := self.trace.searched.get(("question", session, position)):
                id, _ = self._place("question", session, position)
                cited = () if question.unanswerable else question.evidence
                traced = () if question.unanswerable else question.traced or cited
                known = {
                    gold: self._evidence(f"{id}.{n}", gold, question)
                    for n, gold in enumerate(dict.fromkeys(cited + traced), 1)
                }
                evidence = (tuple(known[gold] for gold in ids) for ids in (traced, cited))
                answer = self.trace.answered.get((session, position))
                self.questions.append(QuestionItem(id, session, question, search, answer, *evidence))

    def _evidence(self, id: str, gold: str, question: Question) -> Evidence:
        if point := self.history.points.get(gold):
            return Evidence(id, self.timeline.said_in(point), gold, point.text, point)
        # Most questions name a speaker, and so does every greeting.
        asked, answer = (self._speakers.sub(" ", text) for text in (question.text, question.answer))
        text = needed_part(self.history.messages[gold].content, asked, answer)
        return Evidence(id, self._session_of_message[gold], gold, text, None)

    @cached_property
    def _speakers(self) -> re.Pattern[str]:
        names = {re.escape(message.speaker) for message in self.history.messages.values() if message.speaker}
        return re.compile(rf"\b({'|'.join(sorted(names))})\b" if names else "(?!)")

    @cached_property
    def _session_of_message(self) -> dict[str, int]:
        return {
            m.id: number for number, session in enumerate(self.history.sessions) for m in session.messages
        }
