"""Which verdicts a history's items need, and the case that a judge is shown for each."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial
from typing import Any

from halu.judges.cases import AnswerCase, Case, CoverageCase, StaleCase, SupportCase, Turn, UpdateCase
from halu.memory_points.history import Point
from halu.records.memory import Memory
from halu.records.verdicts import Ruling, Verdict, VerdictKey
from halu.runs.items import Items, MemoryItem, PointItem, QuestionItem, UpdateItem
from halu.text.keyword_index import KeywordIndex

Verdicts = Mapping[VerdictKey, Verdict]

_STORE_ROWS_SHOWN = 20


@dataclass(frozen=True)
class Entry:
    key: VerdictKey
    # Built on demand: a report needs only the keys. A ruling means that there is nothing to read.
    case: Callable[[], Case | Ruling]


class Docket:
    def __init__(self, items: Items) -> None:
        self.items = items
        self._dialogue = cache(self._turns)

    def first_round(self) -> Iterator[Entry]:
        for point in self.items.points:
            if point.extracted is not None:
                case = partial(self._coverage, point.session, point.point.id, point.extracted)
                yield Entry((point.id, "coverage", "extracted"), case)
        for memory in self.items.memories:
            yield Entry((memory.id, "support", None), partial(self._support, memory))
        for update in self.items.updates:
            if not update.probe.error:
                yield from self._update_entries(update)
        for question in self.items.questions:
            if not question.search.error:
                yield from self._question_entries(question)

    def second_round(self, verdicts: Verdicts) -> Iterator[Entry]:
        """What is only worth asking once the first verdicts are in."""
        for item, holders in self.once_stored(verdicts):
            yield Entry((item.id, "coverage", "store"), partial(self._still_stored, item.point, holders))

    def once_stored(self, verdicts: Verdicts) -> Iterator[tuple[PointItem | UpdateItem, list[Memory]]]:
        """The points still valid at the end that the system once held, and the memories that held them."""
        items = self.items
        if self._final_store is None or not {"extraction", "update"} <= set(items.stages):
            return
        held: list[tuple[PointItem | UpdateItem, VerdictKey, Sequence[Memory]]] = []
        held += [(item, (item.id, "coverage", "extracted"), item.extracted or ()) for item in items.points]
        held += [(item, current_update_key(item), item.current) for item in items.updates]
        for item, key, memories in held:
            verdict = verdicts.get(key)
            if verdict and verdict.score == 1 and items.timeline.is_valid(item.point, self._last_session):
                yield item, [memories[source] for source in verdict.sources]

    def _update_entries(self, item: UpdateItem) -> Iterator[Entry]:
        def case(
            kind: type[UpdateCase | StaleCase], old: Sequence[Point], memories: Sequence[Memory]
        ) -> Case:
            return kind(
                **self._about(item.session),
                new=item.point.text,
                old=tuple(dict.fromkeys(point.text for point in old)),
                memories=_shown(memories),
                values=item.point.values,
                old_values=tuple(value for point in old for value in point.values),
            )

        yield Entry((item.id, "update", None), partial(case, UpdateCase, item.old, item.probe.memories))
        if item.has_flagged:
            yield Entry(current_update_key(item), partial(case, UpdateCase, item.old, item.current))
        if item.ended:
            yield Entry((item.id, "stale", None), partial(case, StaleCase, item.ended, item.current))

    def _question_entries(self, item: QuestionItem) -> Iterator[Entry]:
        if "retrieval" in self.items.stages:
            for id, gold in item.evidence.items():
                case = partial(self._coverage, item.session, gold, item.search.memories)
                yield Entry((id, "coverage", "context"), case)
        if item.response is not None:
            yield Entry((item.id, "answer", None), partial(self._answer, item, item.response))

    def _about(self, session: int) -> dict[str, Any]:
        return {"user": self.items.history.name, "group": f"{self.items.history.id}/{session + 1}"}

    def _coverage(self, session: int, gold: str, memories: Sequence[Memory]) -> Case:
        history = self.items.history
        values = history.points[gold].values if gold in history.points else ()
        return CoverageCase(
            **self._about(session), point=history.text_of(gold), memories=_shown(memories), values=values
        )

    def _turns(self, session: int) -> tuple[Turn, ...]:
        messages = self.items.history.sessions[session].messages
        return tuple(
            Turn(role=message.role, content=message.content, speaker=message.speaker) for message in messages
        )

    def _support(self, item: MemoryItem) -> Case:
        points = self.items.history.sessions[item.session].points
        return SupportCase(
            **self._about(item.session),
            memory=item.memory.text,
            dialogue=self._dialogue(item.session),
            points=tuple(point.text for point in points if point.is_true),
        )

    def _answer(self, item: QuestionItem, response: str) -> Case:
        question = item.question
        return AnswerCase(
            **self._about(item.session),
            question=question.text,
            reference=question.answer or "Unknown",
            response=response,
            unanswerable=question.unanswerable,
            evidence=tuple(map(self.items.history.text_of, question.evidence)),
            kind=question.type,
        )

    @property
    def _last_session(self) -> int:
        return len(self.items.history.sessions) - 1

    @cached_property
    def _final_store(self) -> "_StoreView | None":
        rows = self.items.trace.store_after(self._last_session)
        return None if rows is None else _StoreView(rows)

    def _still_stored(self, point: Point, holders: Sequence[Memory]) -> Case | Ruling:
        store = self._final_store
        assert store
        # Judging the same text twice could only add the judge's noise to retention.
        if holders and all(memory.text in store.texts for memory in holders):
            return Ruling(label="full", confidence=1.0, quote=holders[0].text)
        query = " ".join([point.text, *(memory.text for memory in holders)])
        return self._coverage(self._last_session, point.id, store.nearest(query))


class _StoreView:
    """The rows of a store that are not flagged outdated. A judge is shown only the nearest."""

    def __init__(self, rows: Iterable[Memory]) -> None:
        self.rows = [row for row in rows if not row.outdated]
        self.texts = {row.text for row in self.rows}

    @cached_property
    def _index(self) -> KeywordIndex:
        return KeywordIndex(row.text for row in self.rows)

    def nearest(self, query: str) -> list[Memory]:
        if len(self.rows) <= _STORE_ROWS_SHOWN:
            return self.rows
        return [self.rows[position] for position in self._index.search(query, _STORE_ROWS_SHOWN)]


def current_update_key(item: UpdateItem) -> VerdictKey:
    """The `update` verdict on the memories not flagged outdated. With no flags, that is the plain one."""
    return item.id, "update", "current" if item.has_flagged else None


def _shown(memories: Iterable[Memory]) -> tuple[str, ...]:
    """Memories as a judge sees them: dated, since a point may name the day on which it was said."""
    return tuple(memory.dated_text for memory in memories)
