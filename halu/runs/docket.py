"""The first round of verdicts that a history's items need, and the cases that a judge is shown."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

from halu.judges.cases import AnswerCase, Case, CoverageCase, StaleCase, SupportCase, Turn, UpdateCase
from halu.memory_points.history import Point
from halu.records.memory import Memory
from halu.records.verdicts import Ruling, Verdict, VerdictKey
from halu.runs.items import Items, MemoryItem, QuestionItem, UpdateItem
from halu.text.keyword_index import KeywordIndex

Verdicts = Mapping[VerdictKey, Verdict]

_TURNS_FOR_GOLD = 4


@dataclass(frozen=True)
class Entry:
    key: VerdictKey
    # Built on demand: a report needs only the keys. A ruling means that there is nothing to read.
    case: Callable[[], Case | Ruling]


class Docket:
    """A case's `session` groups it with others that share its text. With None, it shares none."""

    def __init__(self, items: Items) -> None:
        self.items = items
        self._dialogue = cache(self._turns)

    def entries(self) -> Iterator[Entry]:
        for item in self.items.points:
            if item.extracted is not None:
                case = partial(self.coverage, item.session, item.point.id, item.point.text, item.extracted)
                yield Entry((item.id, "coverage", "extracted"), case)
        for memory in self.items.memories:
            yield Entry((memory.id, "support", None), partial(self._support, memory))
        for update in self.items.updates:
            if not update.probe.error:
                yield from self._update_entries(update)
        for question in self.items.questions:
            if not question.search.error:
                yield from self._question_entries(question)

    def _update_entries(self, item: UpdateItem) -> Iterator[Entry]:
        update = partial(self._change, UpdateCase, item.session, item.point, item.old)
        yield Entry((item.id, "update", None), partial(update, item.probe.memories))
        if item.has_flagged:
            yield Entry(current_update_key(item), partial(update, item.current))
        if item.ended:
            yield Entry(
                (item.id, "stale", None),
                partial(self.stale, item.session, item.point, item.ended, item.current),
            )

    def _question_entries(self, item: QuestionItem) -> Iterator[Entry]:
        if "retrieval" in self.items.stages:
            for evidence in item.evidence:
                case = partial(
                    self.coverage, item.session, evidence.gold, evidence.text, item.search.memories
                )
                yield Entry((evidence.id, "coverage", "context"), case)
        if item.response is not None:
            yield Entry((item.id, "answer", None), partial(self._answer, item, item.response))

    def coverage(self, session: int | None, gold: str, text: str, memories: Sequence[Memory]) -> Case:
        history, about = self.items.history, self._about(session)
        if gold in history.messages:  # its "I" is whoever spoke
            about["user"] = history.messages[gold].speaker or history.name
        values = history.points[gold].values if gold in history.points else ()
        return CoverageCase(**about, point=text, memories=_shown(memories), values=values)

    def stale(
        self, session: int | None, new: Point, old: Sequence[Point], memories: Sequence[Memory]
    ) -> Case:
        return self._change(StaleCase, session, new, old, memories)

    def gold_support(self, point: Point) -> Case:
        """Whether the user said a gold point at all, going by the user's turns that come nearest to it."""
        turns = self._dialogue(self.items.timeline.said_in(point))
        own = [position for position, turn in enumerate(turns) if turn.role == "user"]
        if len(own) > _TURNS_FOR_GOLD:
            nearest = KeywordIndex(turns[position].content for position in own).search(
                point.text, _TURNS_FOR_GOLD
            )
            # A bare "yes" shares no word with the point, but the question before it does.
            asked = KeywordIndex(turns[max(0, position - 1)].content for position in own).search(
                point.text, 1
            )
            shown = {own[n] for n in nearest + asked} | {max(0, own[n] - 1) for n in asked}
            turns = tuple(turns[position] for position in sorted(shown))
        return SupportCase(**self._about(None), memory=point.text, dialogue=turns)

    def _about(self, session: int | None) -> dict[str, Any]:
        history = self.items.history
        return {
            "user": history.name,
            "group": history.id if session is None else f"{history.id}/{session + 1}",
        }

    def _change(
        self,
        kind: type[UpdateCase | StaleCase],
        session: int | None,
        new: Point,
        old: Sequence[Point],
        memories: Sequence[Memory],
    ) -> Case:
        return kind(
            **self._about(session),
            new=new.text,
            old=tuple(dict.fromkeys(point.text for point in old)),
            memories=_shown(memories),
            values=new.values,
            old_values=tuple(value for point in old for value in point.values),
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
            evidence=tuple(evidence.text for evidence in item.evidence),
            kind=question.type,
        )


def current_update_key(item: UpdateItem) -> VerdictKey:
    """The `update` verdict on the memories not flagged outdated. With no flags, that is the plain one."""
    return item.id, "update", "current" if item.has_flagged else None


def _shown(memories: Iterable[Memory]) -> tuple[str, ...]:
    """Memories as a judge sees them: dated, since a point may name the day on which it was said."""
    return tuple(memory.dated_text for memory in memories)
