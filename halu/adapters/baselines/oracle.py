"""The ceiling: a control that is handed the gold."""

from itertools import islice

from halu.adapters.contract import Question, Session
from halu.memory_points.history import History, Point
from halu.memory_points.history import Question as GoldQuestion
from halu.memory_points.timeline import Timeline
from halu.records.memory import Memory
from halu.text.english.abstention import NO_ANSWER
from halu.text.keyword_index import KeywordIndex


class Oracle:
    """Knows the gold. Where it scores under 100%, the judge or the data is at fault.

    The gold is the data set's true facts and reference answers. The oracle extracts each session's true facts,
    searches those that still hold, and answers with the reference. Its search is by keyword, so its retrieval
    is not perfect. It finds a question by position and not by text, since questions repeat with other answers.
    """

    def learn(self, history: History) -> None:
        """Start on a user. The harness calls this on the oracle alone."""
        self._history = history
        self._timeline = Timeline(history)
        self._said: list[Point] = []
        updates = [point for point in history.points.values() if point.is_update]
        self._changing = {id for point in updates for id in (point.id, *point.supersedes, *point.refines)}
        self._index = KeywordIndex()
        self._session = -1
        self.position: int | None = None  # of the question being asked, which the harness sets

    def add(self, user: str, session: Session) -> list[Memory]:
        self._session += 1
        points = [point for point in self._history.sessions[self._session].points if point.is_true]
        for point in points:
            self._said.append(point)
            self._index.add(point.text)
        return [self._memory(point) for point in points]

    def search(self, user: str, query: str, k: int) -> list[Memory]:
        as_of = None if self.position is None else self._question.as_of
        ranked = [self._said[position] for position in self._index.search(query, len(self._said))]
        ranked.sort(key=lambda point: point.text != query)
        valid = (
            p
            for p in ranked
            if (self._timeline.is_valid(p, self._session, as_of) if as_of else self._holds(p))
        )
        # Where the gold is turns or excerpts of them, those that the question cites are all there is to know.
        cited = () if self.position is None else self._question.evidence
        turns = [
            Memory(text=turn.content, time=turn.time)
            for id in cited
            if id not in self._changing and (turn := self._history.turn_of(id))
        ]
        return [*turns, *map(self._memory, islice(valid, k))][:k]

    def memories(self, user: str) -> list[Memory]:
        return [self._memory(point) for point in self._said]

    def answer(self, user: str, question: Question, context: list[Memory]) -> str:
        return self._question.answer or NO_ANSWER

    @property
    def _question(self) -> GoldQuestion:
        assert self.position is not None
        return self._history.sessions[self._session].questions[self.position]

    def _holds(self, point: Point) -> bool:
        """Valid now, or announced and still to come."""
        at = max(filter(None, (self._timeline.now(self._session), point.valid_from)), default=None)
        return self._timeline.is_valid(point, self._session, at)

    def _memory(self, point: Point) -> Memory:
        said = self._history.sessions[self._timeline.said_in(point)].time
        return Memory(text=point.text, id=point.id, time=said, outdated=not self._holds(point))
