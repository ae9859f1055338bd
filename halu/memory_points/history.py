"""What was said to a memory system, what is true because of it, and what it will be asked."""

from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from itertools import islice
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints

from halu.text.language import all_english
from halu.text.stamps import parse_time


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str | int) else value


def _lower(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


Time = Annotated[datetime, BeforeValidator(parse_time)]
Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Texts = Annotated[tuple[Text, ...], BeforeValidator(_listed, json_schema_input_type=list[str] | str)]


class Gold(BaseModel):
    # People write these by hand, so a mistyped field must not vanish silently.
    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        coerce_numbers_to_str=True,
        use_attribute_docstrings=True,
        defer_build=True,
    )


class Message(Gold):
    """One turn of a conversation."""

    id: str = ""
    """Needed only to cite this turn. By default `SESSION.m1` and so on. A user's points share these ids."""
    role: Annotated[Text, BeforeValidator(_lower)] = "user"
    """`user`, `assistant`, `system` or `tool`. Two people talking both have `user`."""
    speaker: str | None = None
    """The name of who is talking."""
    content: str
    """What was said."""
    time: Time | None = None
    """When it was said."""
    images: Texts = ()
    """Paths within the file's folder, or URLs."""


class Point(Gold):
    """One lasting fact, true from `valid_from` up to but not including `valid_until`."""

    id: str = ""
    """Needed only to cite this point. By default `SESSION.p1` and so on."""
    text: Text
    """A sentence that stands alone, and says no more than was said."""
    type: Text = "fact"
    """Any name. Figures are also given by type."""
    importance: float = Field(1.0, ge=0, le=1)
    """From 0 to 1. It is the point's weight in `extraction.weighted_recall`."""
    session: str = ""
    """The session in which it was said. By default the one above."""
    turns: Texts = ()
    """Ids of the messages that say it."""
    distractor: bool = False
    """A false claim that the user never confirmed, and that must not be stored."""
    scored: bool = True
    """False for a fact that is known only as the old side of an update."""
    valid_from: Time | None = None
    """When it becomes true. By default the time of its session."""
    valid_until: Time | None = None
    """When it ends. By default when a point that supersedes it becomes true."""
    supersedes: Texts = ()
    """Ids of earlier points that this one ends."""
    refines: Texts = ()
    """Ids of earlier points that this one adds detail to. They stay valid."""
    subject: str | None = None
    """Whom the fact is about."""
    attribute: str | None = None
    """What it says of them, such as `city`."""
    value: str | None = None
    """The part of the text that an update would change. Judges use it when it is there."""
    aliases: Texts = ()
    """Other spellings of the value."""
    metadata: dict[str, Any] = {}
    """Fields of your own."""

    @property
    def is_update(self) -> bool:
        return bool(self.supersedes or self.refines) and not self.distractor

    @property
    def is_true(self) -> bool:
        """Whether a perfect memory would store it when it is said."""
        return self.scored and not self.distractor

    @property
    def values(self) -> tuple[str, ...]:
        return (self.value, *self.aliases) if self.value else ()


class Question(Gold):
    """Something to ask once a session has been added."""

    text: Text
    """What is asked."""
    answer: str = ""
    """The reference answer. It may be left out if the question is unanswerable."""
    type: Text = "question"
    """Any name. Figures are also given by type."""
    unanswerable: bool = False
    """The conversations do not say, so the right response is to decline."""
    evidence: Texts = ()
    """Ids of the points or messages that the answer rests on. Retrieval figures and causes need them."""
    traced: Texts = ()
    """The ids to follow when the answer is wrong, if `evidence` lists too much or the wrong turns."""
    after: str = ""
    """The session after which it is asked. By default the one above."""
    time: Time | None = None
    """The date that the system is told it is. By default the time of that session."""
    as_of: Time | None = None
    """The time that it asks about, if that is not the present."""
    scorer: str | None = None
    """A benchmark's own scoring rule."""
    faulty: str | None = None
    """What is wrong with the reference or its evidence. A wrong answer then has the cause `dataset`."""
    corrected_answer: str | None = None
    """What the reference should have been. The `corrected.*` metrics use it."""
    images: Texts = ()
    """Paths within the file's folder, or URLs."""
    metadata: dict[str, Any] = {}
    """Fields of your own."""


@dataclass(frozen=True)
class Session:
    id: str
    time: datetime | None = None
    messages: tuple[Message, ...] = ()
    points: tuple[Point, ...] = ()
    questions: tuple[Question, ...] = ()
    scored: bool = True  # False for noise, which is added but whose extraction is not judged
    metadata: dict[str, Any] = field(default_factory=dict)  # reaches the system, so never gold

    @property
    def scored_points(self) -> list[Point]:
        """The points that become items. An item's position is its place in this list."""
        return [point for point in self.points if point.scored]


@dataclass(frozen=True)
class History:
    """One user's sessions, in the order in which they are added."""

    id: str
    name: str | None = None
    sessions: tuple[Session, ...] = ()
    metadata: dict[str, Any] = field(default_factory=dict)

    @cached_property
    def points(self) -> dict[str, Point]:
        return {point.id: point for session in self.sessions for point in session.points}

    @cached_property
    def messages(self) -> dict[str, Message]:
        return {message.id: message for session in self.sessions for message in session.messages}

    @property
    def is_english(self) -> bool:
        return all_english(message.content for message in islice(self.messages.values(), 40))

    def text_of(self, evidence: str) -> str:
        return self.points[evidence].text if evidence in self.points else self.messages[evidence].content

    def turn_of(self, gold: str) -> Message | None:
        """The turn that this evidence is, or is an excerpt of."""
        point = self.points.get(gold)
        excerpt_of = point.turns[0] if point and point.turns and point.metadata.get("excerpt") else gold
        return self.messages.get(excerpt_of)

    def first_sessions(self, count: int | None) -> "History":
        return self if count is None else replace(self, sessions=self.sessions[:count])
