"""The things to judge in one recorded history: the gold, each piece beside what the system did with it."""

from collections.abc import Sequence
from dataclasses import dataclass

from halu.config import Stage
from halu.memory_points.history import History, Point, Question
from halu.memory_points.timeline import Timeline
from halu.records.events import Answered, Searched
from halu.records.memory import Memory
from halu.records.trace import Trace
from halu.records.verdicts import item_id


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
        return tuple(memory for memory in self.probe.memories if not memory.outdated)

    @property
    def has_flagged(self) -> bool:
        return any(memory.outdated for memory in self.probe.memories)


@dataclass(frozen=True)
class QuestionItem(Item):
    question: Question
    search: Searched
    answer: Answered | None

    @property
    def system_error(self) -> str | None:
        return self.search.error or (self.answer.error if self.answer and self.answer.by_system else None)

    @property
    def response(self) -> str | None:
        return self.answer.text if self.answer else None

    @property
    def evidence(self) -> dict[str, str]:
        """The gold id of each piece of evidence that should reach the context, by its own item id."""
        needed = () if self.question.unanswerable else self.question.evidence
        return {f"{self.id}.{number}": gold for number, gold in enumerate(needed, 1)}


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
            for position, question in enumerate(session.questions):
                if search := trace.searched.get(("question", number, position)):
                    answer = trace.answered.get((number, position))
                    self.questions.append(
                        QuestionItem(*self._place("question", number, position), question, search, answer)
                    )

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
