"""What a data set holds."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import UTC, datetime

from halu.memory_points.history import History
from halu.records.base import Record


class Statistics(Record):
    users: int = 0
    sessions: int = 0
    messages: int = 0
    characters: int = 0
    points: int = 0  # those that are scored, with updates and distractors
    updates: int = 0
    superseding_updates: int = 0
    distractors: int = 0
    questions: int = 0
    unanswerable: int = 0
    model_labelled: int = 0  # points and questions
    first_session: datetime | None = None
    last_session: datetime | None = None
    point_types: dict[str, int] = {}
    question_types: dict[str, int] = {}


@dataclass
class DataCounter:
    _counts: Counter[str] = field(default_factory=Counter)
    _point_types: Counter[str] = field(default_factory=Counter)
    _question_types: Counter[str] = field(default_factory=Counter)
    _span: list[datetime] = field(default_factory=list)

    def add(self, history: History) -> None:
        points = [point for session in history.sessions for point in session.scored_points]
        questions = [question for session in history.sessions for question in session.questions]
        messages = [message for session in history.sessions for message in session.messages]
        labels = [*(point.metadata for point in points), *(question.metadata for question in questions)]
        self._counts.update(
            users=1,
            sessions=len(history.sessions),
            messages=len(messages),
            characters=sum(len(message.content) for message in messages),
            points=len(points),
            updates=sum(point.is_update for point in points),
            superseding_updates=sum(point.is_update and bool(point.supersedes) for point in points),
            distractors=sum(point.distractor for point in points),
            questions=len(questions),
            unanswerable=sum(question.unanswerable for question in questions),
            model_labelled=sum(str(label.get("labelled_by")).startswith("model") for label in labels),
        )
        self._point_types.update(point.type for point in points)
        self._question_types.update(question.type for question in questions)
        times = [*self._span, *(s.time for s in history.sessions if s.time and 1 < s.time.year < 9999)]
        self._span = [min(times).astimezone(UTC), max(times).astimezone(UTC)] if times else []

    @property
    def statistics(self) -> Statistics:
        return Statistics.model_validate(
            dict(self._counts)
            | dict(zip(("first_session", "last_session"), self._span, strict=False))
            | {"point_types": dict(self._point_types.most_common())}
            | {"question_types": dict(self._question_types.most_common())}
        )
