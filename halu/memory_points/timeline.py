"""What was true at a time, going by the sessions so far.

By default a point becomes true at the time of its session, and ends when a point that supersedes it becomes true. A
point that supersedes or refines another is an **update**.

| To say that | Write |
|---|---|
| a fact changed | `supersedes` on the new point |
| a fact gained detail | `refines` on the new point |
| a fact runs out, with no successor | `valid_until` |
| a change is announced ahead | `supersedes` and a later `valid_from`. Until then the old value is right |
| a fact was true before it was said | an earlier `valid_from` |

halu decides what is true from the sessions that have been added so far. In the example above, Ana lives in Lyon
until the second session is added, so a system is never blamed for what it has not been told. "Now" is the latest
session time so far. In a data set with no times, a point holds until a later one supersedes it.
"""

from collections import defaultdict
from dataclasses import replace
from datetime import datetime

from halu.memory_points.history import History, Point


class Timeline:
    """Sessions are counted by position from 0, because their times can be absent or out of order."""

    def __init__(self, history: History) -> None:
        self._history = history
        self._said_in: dict[str, int] = {}
        self._successors: defaultdict[str, list[Point]] = defaultdict(list)
        self._clock: list[datetime | None] = []
        latest: datetime | None = None
        for position, session in enumerate(history.sessions):
            latest = max(filter(None, (latest, session.time)), default=None)
            self._clock.append(latest)
            for point in session.points:
                self._said_in[point.id] = position
                for old in () if point.distractor else point.supersedes:
                    self._successors[old].append(point)

    def now(self, after: int) -> datetime | None:
        """The latest time reached by the sessions up to this one."""
        return self._clock[after]

    def said_in(self, point: Point) -> int:
        return self._said_in[point.id]

    def successors(self, point: Point, after: int) -> list[Point]:
        return [new for new in self._successors.get(point.id, ()) if self.said_in(new) <= after]

    def end(self, point: Point, after: int) -> datetime | None:
        """When the point stops being true, as far as the sessions up to `after` tell."""
        ends = [new.valid_from for new in self.successors(point, after)]
        # An end that is just the start of a successor is that successor's news, not an announced expiry.
        if all(new.valid_from != point.valid_until for new in self._successors.get(point.id, ())):
            ends.append(point.valid_until)
        return min(filter(None, ends), default=None)

    def is_valid(self, point: Point, after: int, at: datetime | None = None) -> bool:
        """Whether the point is true at `at` (by default now), going by the sessions up to `after`."""
        if point.distractor or self.said_in(point) > after:
            return False
        successors = self.successors(point, after)
        at = at or self.now(after)
        if at is None or any(new.valid_from is None for new in successors):
            return not successors
        end = self.end(point, after)
        return (point.valid_from is None or point.valid_from <= at) and (end is None or at < end)

    def valid(self, after: int, at: datetime | None = None) -> list[Point]:
        """The true points that were said by session `after` and hold at `at`."""
        said = (point for session in self._history.sessions[: after + 1] for point in session.points)
        return [point for point in said if point.scored and self.is_valid(point, after, at)]

    def ended_by(self, update: Point, after: int | None = None) -> list[Point]:
        """The points that this update has made untrue by the end of a session, by default its own.

        A change that is only announced ends nothing yet: serving the old value is still right.
        """
        old = (self._history.points[name] for name in update.supersedes)
        session = self.said_in(update) if after is None else after
        return [point for point in old if not self.is_valid(point, session)]

    def lasting_updates(self) -> list[Point]:
        """Those that still hold at the end of the history."""
        return [point for point in self.valid(len(self._history.sessions) - 1) if point.is_update]


def with_intervals(history: History) -> History:
    """The history with each point's interval spelt out from its session's time and its successors."""
    points: dict[str, Point] = {}
    for session in history.sessions:
        for point in session.points:
            old = [points[name] for name in point.supersedes if not point.distractor]
            start = point.valid_from
            if start is None and point.scored and session.time:
                # A session out of time order must not start a fact before the one that it replaces.
                derived = (p.valid_from for p in old if history.points[p.id].valid_from is None)
                start = max([session.time, *filter(None, derived)])
            points[point.id] = point.model_copy(update={"valid_from": start})
            for ended in old:
                end = min(filter(None, (ended.valid_until, start)), default=None)
                points[ended.id] = ended.model_copy(update={"valid_until": end})
    sessions = (replace(s, points=tuple(points[p.id] for p in s.points)) for s in history.sessions)
    return replace(history, sessions=tuple(sessions))
