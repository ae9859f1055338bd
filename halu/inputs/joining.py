"""Puts a sheet's rows into the sessions of their user."""

import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from graphlib import CycleError, TopologicalSorter
from typing import Any

from halu.errors import suggest
from halu.files import Located
from halu.files.field_names import keyword
from halu.formats.problems import OnProblem, Problem
from halu.inputs import native, sheets
from halu.inputs.drafts import UserDraft
from halu.memory_points.history import Point, Question
from halu.text.stamps import parse_time


@dataclass
class Sheets:
    """The rows that wait for their user."""

    report: OnProblem
    replaces_gold: bool = False  # a review sheet holds all of it, so a row that was deleted stays deleted
    _rows: defaultdict[str, list[sheets.GoldRow]] = field(default_factory=lambda: defaultdict(list))
    _users: list[str] = field(default_factory=list)
    _taken: dict[str, tuple[str, sheets.GoldRow]] = field(default_factory=dict)

    def add(self, rows: Iterable[sheets.GoldRow]) -> None:
        for row in rows:
            self._rows[row.user].append(row)

    def join(self, draft: UserDraft) -> None:
        """A row names its user by id or by name, in any letter case, or not at all if there is only one."""
        id = draft.head.id
        self._users.append(id)
        if self.replaces_gold:
            draft.drop_gold()
        if not self._rows and not self._taken:
            return
        names = {"", keyword(id), keyword(draft.head.name or "")}
        for name in [name for name in self._taken if keyword(name) in names]:
            other, row = self._taken.pop(name)
            fault = f"{name!r} could be" if name else "is missing, and could be"
            self.report(Problem.at(row.line, "invalid-field", f"field user: {fault} {other!r} or {id!r}"))
        rows = []
        for name in [name for name in self._rows if keyword(name) in names]:
            if name != id:
                self._taken[name] = id, self._rows[name][0]
            rows += self._rows.pop(name)
        _Joiner(draft, self.report).add(
            sorted(rows, key=lambda r: (r.line.path, r.line.tab or "", r.line.line))
        )

    def finish(self) -> None:
        for name, rows in self._rows.items():
            message = (
                f"field user: no conversation is of a user {name!r:.60}.{suggest(name[:200], self._users)}"
            )
            more = f" {len(rows) - 1:,} more rows name this user." if len(rows) > 1 else ""
            self.report(Problem.at(rows[0].line, "dangling-reference", message + more))


class _Joiner:
    def __init__(self, draft: UserDraft, report: OnProblem) -> None:
        self._draft, self._report = draft, report
        self._sessions = list(draft.sessions)
        self._session_of = {m.id: name for name, session in draft.sessions.items() for m in session.messages}

    def add(self, rows: list[sheets.GoldRow]) -> None:
        if not self._sessions:
            return
        by_session: defaultdict[str, list[tuple[Located, Point]]] = defaultdict(list)
        questions = []
        for row in rows:
            fields = dict(row.line.value)
            named = fields.pop("session", "")
            for name in fields.keys() & sheets.LISTS:
                fields[name] = sheets.listed(fields[name], ";|" if name in ("aliases", "images") else ";|,")
            record = native.parse_record(row.line._replace(value=fields), row.kind, self._report)
            if isinstance(record, Point):
                session = self._named(row.line, named) if named else self._implied(row.line, record)
                by_session[session].append((row.line, record.model_copy(update={"session": session})))
            elif isinstance(record, Question):
                session = self._named(row.line, named) if named else self._sessions[-1]
                questions.append((row.line, record.model_copy(update={"after": session})))
        for points in by_session.values():
            for line, point in _old_before_new(points):
                self._draft.add(line, point)
        for line, question in questions:
            self._draft.add(line, question)

    def _named(self, line: Located, name: str) -> str:
        """A session is named by its id, by its number from 1, or by its day."""
        if name in self._draft.sessions:
            return name
        found = [id for id in self._sessions if keyword(id) == keyword(name)]
        number = re.fullmatch(r"([1-9]\d{0,3})(?:[.,]0+)?", keyword(name))
        message = f"no session of {self._draft.head.id!r} is {name!r:.60}."
        if not found and number and number[1] in self._draft.sessions:
            found = [number[1]]
        elif not found and number and not any(map(str.isdecimal, self._sessions)):
            found = self._sessions[int(number[1]) - 1 : int(number[1])]
        elif not found:
            try:
                found = self._on(parse_time(sheets.time_in(name)))
            except ValueError as error:
                message = f"{error}." if "--date-order" in str(error) else message
        if len(found) == 1:
            return found[0]
        if found:
            message = f"{name!r} could be any of the sessions {', '.join(found)}. Give the id."
        else:
            message += self._draft.near(name, self._sessions)
        self._draft.fault(line, "dangling-reference", f"field session: {message}")
        return self._sessions[0]

    def _on(self, time: datetime) -> list[str]:
        times: dict[str, Any] = {id: s.head.time for id, s in self._draft.sessions.items() if s.head.time}
        exact = [id for id in times if times[id] == time]
        return exact or [id for id in times if times[id].date() == time.date()]

    def _implied(self, line: Located, point: Point) -> str:
        found = [self._session_of[turn] for turn in point.turns if turn in self._session_of]
        if found or len(self._sessions) == 1:
            return max(found or self._sessions, key=self._sessions.index)
        if point.valid_from and len(found := self._on(point.valid_from)) == 1:
            return found[0]
        if point.text != "?":  # a row with no text has been reported already
            message = (
                "field session: is missing; give the id, the number or the day of the session that says it"
            )
            self._draft.fault(line, "invalid-field", message)
        return self._sessions[0]


def _old_before_new(points: list[tuple[Located, Point]]) -> list[tuple[Located, Point]]:
    """People sort sheets, so within a session an update may stand above the point that it changes."""
    place = {point.id: position for position, (_, point) in enumerate(points) if point.id}
    olds = {
        position: [place[id] for id in point.supersedes + point.refines if id in place]
        for position, (_, point) in enumerate(points)
    }
    if any(old > position for position in olds for old in olds[position]):
        with suppress(CycleError):  # which the draft reports
            return [points[position] for position in TopologicalSorter(olds).static_order()]
    return points
