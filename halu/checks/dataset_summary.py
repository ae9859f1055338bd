"""What a data set holds, and the results of checking or annotating one."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import UTC, datetime
from math import ceil, sqrt
from pathlib import Path
from statistics import NormalDist

from pydantic import computed_field

from halu.formats.problems import Problem
from halu.memory_points.history import History
from halu.records.base import Record
from halu.records.usage import Usage

MARGIN = 0.05  # the loosest margin that still makes a useful gate
_FLIPS = 0.1  # the share of verdicts that differ between two runs of one system, as a rule of thumb
# The gate's one-sided 95% bound must lie within the margin in nine runs out of ten.
_ERRORS_IN_MARGIN = NormalDist().inv_cdf(0.95) + NormalDist().inv_cdf(0.9)
ENOUGH_UPDATES = ceil(_FLIPS * (_ERRORS_IN_MARGIN / MARGIN) ** 2)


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


class DataCheck(Record):
    version: int = 1
    dataset: str
    errors: list[Problem]
    warnings: list[Problem]
    statistics: Statistics

    @computed_field  # type: ignore[prop-decorator]
    @property
    def passed(self) -> bool:
        return not self.errors


class Annotation(Record):
    dataset: Path
    review: Path
    statistics: Statistics
    rejected: int  # drafts that failed a check. They are in the sheet only
    failed_sessions: list[str]
    usage: Usage  # of this command, without the replies that it found saved


@dataclass
class Tally:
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


def whole_set_warnings(dataset: str, held: Statistics) -> list[Problem]:
    found = []
    if held.users and not held.updates:
        found.append(
            ("few-updates", "there are no updates, so update.* will not be measured and cannot be gated on")
        )
    elif 0 < held.updates < ENOUGH_UPDATES:
        message = (
            f"too few updates to gate on: with {held.updates}, update.accuracy holds a margin of about "
            f"{min(1, _ERRORS_IN_MARGIN * sqrt(_FLIPS / held.updates)):.2f} at best, if one verdict in ten "
            f"differs between two runs. A margin of {MARGIN} takes {ENOUGH_UPDATES} or more"
        )
        found.append(("few-updates", message))
    if held.users and not held.questions:
        found.append(("no-questions", "there are no questions, so qa.* and retrieval.* will not be measured"))
    for types in (held.point_types, held.question_types):
        spellings = Counter(name.casefold() for name in types)
        if twins := [name for name in types if spellings[name.casefold()] > 1]:
            found.append(("type-spelling", f"these types differ only in letter case: {', '.join(twins)}"))
    return [Problem(severity="warning", code=code, message=message, place=dataset) for code, message in found]
