"""The things to judge in one recorded history: the gold, each piece beside what the system did with it."""

from dataclasses import dataclass

from halu.memory_points.history import Point, Question
from halu.records.events import Answered, Searched
from halu.records.memory import Memory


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
    extracted: tuple[Memory, ...] | None  # from its session. None: that was not seen

    @property
    def current(self) -> tuple[Memory, ...]:
        return self.probe.current

    @property
    def has_flagged(self) -> bool:
        return any(memory.outdated for memory in self.probe.memories)


@dataclass(frozen=True)
class EvidenceItem(Item):
    """A point or a turn that should reach a question's context. Its session is the one it was said in."""

    gold: str  # the id of that point or turn
    text: str
    point: Point | None


@dataclass(frozen=True)
class QuestionItem(Item):
    question: Question
    search: Searched
    answer: Answered | None
    evidence: tuple[EvidenceItem, ...]  # what a wrong answer is traced by
    cited: tuple[EvidenceItem, ...]  # what the data set lists, which is mostly the same

    @property
    def system_error(self) -> str | None:
        return self.search.error or (self.answer.error if self.answer and self.answer.by_system else None)

    @property
    def response(self) -> str | None:
        return self.answer.text if self.answer else None

    @property
    def current(self) -> tuple[Memory, ...]:
        return self.search.current
