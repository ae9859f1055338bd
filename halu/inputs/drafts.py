"""A user put together line by line. Every reference is checked while it is known which line made it."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeVar

from halu.benchmarks.registry import benchmark_scoring
from halu.errors import suggest
from halu.files import Located
from halu.files.field_names import keyword
from halu.formats.problems import OnProblem, Problem, Severity
from halu.memory_points.history import History, Message, Point, Question, Session
from halu.memory_points.timeline import with_intervals

Typed = TypeVar("Typed", Point, Question)
_MOST_SUGGESTIONS = 20  # each reads every id, and a file can have a fault on every line


@dataclass
class _SessionDraft:
    line: Located
    head: Session
    messages: list[Message] = field(default_factory=list)
    points: list[Point] = field(default_factory=list)
    questions: list[tuple[Located, Question]] = field(default_factory=list)


class UserDraft:
    """If `report` returns, what is at fault is left out, so that the rest can still be checked."""

    def __init__(self, line: Located, head: History, report: OnProblem) -> None:
        self.line, self.head, self._report = line, head, report
        self.sessions: dict[str, _SessionDraft] = {}
        self.lines: dict[str, Located] = {}  # points and messages share ids, as evidence cites both
        self._current = ""
        self._suggestions = 0

    @classmethod
    def of(cls, line: Located, history: History, report: OnProblem) -> "UserDraft":
        """A history from another format, to be checked or added to."""
        draft = cls(line, replace(history, sessions=()), report)
        for session in history.sessions:
            draft.add(line, replace(session, messages=(), points=(), questions=()))
            parts: list[Message | Point | Question] = [*session.messages, *session.points, *session.questions]
            for part in parts:
                draft.add(line, part)
        return draft

    def fault(self, line: Located, code: str, message: str, severity: Severity = "error") -> None:
        self._report(Problem.at(line, code, message, severity).model_copy(update={"user": self.head.id}))

    def add(self, line: Located, record: Session | Message | Point | Question) -> None:
        if isinstance(record, Session):
            name = record.id.strip() or f"s{len(self.sessions) + 1}"
            if name in self.sessions:
                self.fault(line, "duplicate-id", f"field id: this user already has a session {name!r}")
                name = f"{name} ({len(self.sessions) + 1})"
            self.sessions[name], self._current = _SessionDraft(line, replace(record, id=name)), name
        elif isinstance(record, Message):
            session = self._session(line, "session", "")
            id = self._claim(line, record.id.strip() or f"{session.head.id}.m{len(session.messages) + 1}")
            session.messages.append(_with(record, id=id))
        elif isinstance(record, Point):
            session = self._session(line, "session", record.session)
            id = self._claim(line, record.id.strip() or f"{session.head.id}.p{len(session.points) + 1}")
            session.points.append(_with(record, id=id, session=session.head.id))
        else:
            session = self._session(line, "after", record.after)
            if not record.answer.strip() and not record.unanswerable:
                message = 'field answer: is missing; give one, or set "unanswerable": true'
                self.fault(line, "invalid-field", message)
            if fault := benchmark_scoring(record).scorer_fault(record):
                self.fault(line, "invalid-field", f"field scorer: {fault}")
            session.questions.append((line, _with(record, after=session.head.id)))

    def drop_gold(self) -> None:
        for session in self.sessions.values():
            for point in session.points:
                del self.lines[point.id]
            session.points, session.questions = [], []

    def _session(self, line: Located, field: str, name: str) -> _SessionDraft:
        if not self.sessions:
            message = 'a line such as {"kind": "session", "time": "2025-03-04"} must come before this one'
            self.fault(line, "invalid-line", message)
            self.add(line, Session(""))
        if (name := name.strip() or self._current) not in self.sessions:
            message = f"field {field}: no session {name!r} is above.{self.near(name, self.sessions)}"
            self.fault(line, "dangling-reference", message)
            name = self._current
        return self.sessions[name]

    def _claim(self, line: Located, id: str) -> str:
        if first := self.lines.get(id):
            same_table = (first.path, first.tab) == (line.path, line.tab)
            where = f"on line {first.line}" if same_table and first.line else f"in {first.place}"
            self.fault(line, "duplicate-id", f"field id: {id!r} is already used {where}")
            id = f"{id} ({len(self.lines)})"
        self.lines[id] = line
        return id

    def near(self, name: str, known: Iterable[str]) -> str:
        self._suggestions += 1
        return suggest(name[:200], known) if self._suggestions <= _MOST_SUGGESTIONS else ""

    @cached_property
    def as_written(self) -> History:
        """The history with only the intervals that its lines gave. Nothing can be added after this."""
        all_points = {point.id: point for draft in self.sessions.values() for point in draft.points}
        asked = [question for draft in self.sessions.values() for _, question in draft.questions]
        point_types, question_types = _spellings(list(all_points.values())), _spellings(asked)
        said: set[str] = set()
        sessions = []
        for draft in self.sessions.values():
            time = draft.head.time or next((message.time for message in draft.messages if message.time), None)
            said.update(message.id for message in draft.messages)
            points = []
            for point in draft.points:
                links = {name: self._links(point, name, said, all_points) for name in _LINKS}
                points.append(_with(point, type=point_types[point.type], **links))
                said.add(point.id)
            questions = tuple(
                _with(
                    question,
                    type=question_types[question.type],
                    time=question.time or time,
                    evidence=self._evidence(line, question, said),
                    traced=self._traced(line, question),
                )
                for line, question in draft.questions
            )
            parts: dict[str, Any] = {"messages": tuple(draft.messages), "points": tuple(points)}
            sessions.append(replace(draft.head, time=time, questions=questions, **parts))
        return replace(self.head, sessions=tuple(sessions))

    @cached_property
    def history(self) -> History:
        history = with_intervals(self.as_written)
        for point in history.points.values():
            if point.valid_from and point.valid_until and point.valid_until < point.valid_from:
                given = self.as_written.points[point.id]
                start = f"valid_from, {point.valid_from:%Y-%m-%d %H:%M}"
                start += "" if given.valid_from else ", which by default is the time of its session"
                if given.valid_until == point.valid_until:
                    message = f"field valid_until: is before {start}"
                else:
                    message = f"the point that supersedes {point.id!r} becomes true before this one's {start}"
                self.fault(self.lines[point.id], "backward-interval", message)
        return history

    def _links(
        self, point: Point, field: str, said: set[str], points: Mapping[str, Point]
    ) -> tuple[str, ...]:
        to_points, kept = field != "turns", []
        for id in getattr(point, field):
            if id in said and (id in points) == to_points:
                kept.append(id)
                continue
            code, message = "dangling-reference", f"no {_LINKS[field]} has the id {id!r}."
            if to_points and (circle := _way(id, point.id, points)):
                code, message = (
                    "circular-link",
                    f"the links go in a circle: {' > '.join([point.id, *circle])}",
                )
            elif id in self.lines and (id in points) == to_points:
                code, message = "later-reference", f"{message} It comes later, at {self.lines[id].place}."
            else:
                message += self.near(id, (known for known in said if (known in points) == to_points))
            self.fault(self.lines[point.id], code, f"field {field}: {message}")
        return tuple(kept)

    def _evidence(self, line: Located, question: Question, said: set[str]) -> tuple[str, ...]:
        for id in question.evidence:
            message = f"field evidence: no point or message so far has the id {id!r}."
            if id not in self.lines:
                self.fault(line, "dangling-reference", message + self.near(id, said))
            elif id not in said:
                later = f"It is said only after the question is asked, at {self.lines[id].place}."
                self.fault(line, "later-reference", f"{message} {later}")
        return tuple(id for id in question.evidence if id in said)

    def _traced(self, line: Located, question: Question) -> tuple[str, ...]:
        for id in (id for id in question.traced if id not in self.lines):
            self.fault(line, "dangling-reference", f"field traced: no point or message has the id {id!r}")
        return tuple(id for id in question.traced if id in self.lines)


_LINKS = {"turns": "message so far", "supersedes": "earlier point", "refines": "earlier point"}
Part = TypeVar("Part", Message, Point, Question)


def _with(record: Part, **fields: Any) -> Part:
    changed = {name: value for name, value in fields.items() if getattr(record, name) != value}
    return record.model_copy(update=changed) if changed else record


def _spellings(records: Sequence[Typed]) -> dict[str, str]:
    """Types that differ only in letter case are one type, spelt in the commonest way."""
    counts = Counter(record.type for record in records)
    best = {keyword(name): name for name in sorted(counts, key=lambda name: (counts[name], name.islower()))}
    return {name: best[keyword(name)] for name in counts}


def _way(start: str, goal: str, points: Mapping[str, Point]) -> list[str]:
    """The ids along links from one point to another, or none if they don't lead there."""
    came_from: dict[str, str | None] = {start: None}
    waiting = [start]
    while waiting and goal not in came_from:
        if point := points.get(waiting.pop()):
            further = [id for id in point.supersedes + point.refines if id not in came_from]
            came_from.update(dict.fromkeys(further, point.id))
            waiting += further
    way = [goal] if goal in came_from else []
    while way and (before := came_from[way[-1]]) is not None:
        way.append(before)
    return way[::-1]
