"""Makes the case that a judge is shown for an item, or the verdict where there is nothing to read."""

from collections.abc import Sequence
from datetime import date
from functools import cache, cached_property, partial
from typing import Any

from halu.benchmarks.registry import benchmark_scoring
from halu.judges.cases import AnswerCase, Case, CoverageCase, StaleCase, SupportCase, Turn, UpdateCase
from halu.judging.exact_match import ExactMatch
from halu.memory_points.history import History, Point
from halu.records.memory import Memory
from halu.records.verdicts import Verdict
from halu.runs.items import MemoryItem, QuestionItem, UpdateItem
from halu.runs.recorded_user import RecordedUser
from halu.text.keyword_index import KeywordIndex

_TURNS_FOR_GOLD = 4


class CaseMaker:
    """A case's `session` groups it with others that share its text. With None, it shares none."""

    def __init__(self, recorded: RecordedUser) -> None:
        self.recorded = recorded
        self._exact = ExactMatch(recorded.history)
        self._dialogue = cache(partial(_turns, recorded.history))

    def update(self, item: UpdateItem, memories: Sequence[Memory]) -> Case | Verdict:
        settled = self._exact.holding(item.point, memories, "correct")
        return settled or self._change(UpdateCase, item.session, item.point, item.old, memories)

    def coverage(
        self, session: int | None, gold: str, text: str, memories: Sequence[Memory]
    ) -> Case | Verdict:
        history, about = self.recorded.history, self._about(session)
        point = history.points.get(gold)
        if point and point.distractor:
            memories = self._exact.bearing_on(point, memories)
        elif point and (settled := self._exact.holding(point, memories, "full")):
            return settled
        shown = tuple(memory.text for memory in memories)
        if turn := history.turn_of(gold):
            if holders := self._exact.quoting(turn, text, memories):
                return Verdict(label="full", confidence=1.0, quote=text, sources=holders)
            about["user"] = turn.speaker or history.name  # its "I" is whoever spoke
            # Blanked and not dropped, since a verdict cites memories by position.
            elsewhere = (self._exact.is_of_other_turns(memory, turn) for memory in memories)
            shown = tuple("" if other else each for each, other in zip(shown, elsewhere, strict=True))
        values = point.values if point else ()
        return CoverageCase(**about, point=text, memories=shown, dates=_dates(memories, shown), values=values)

    def stale(
        self, session: int | None, new: Point, old: Sequence[Point], memories: Sequence[Memory]
    ) -> Case:
        return self._change(StaleCase, session, new, old, memories)

    def gold_support(self, point: Point) -> Case:
        """Whether the user said a gold point at all, going by the user's turns that come nearest to it."""
        turns = self._dialogue(self.recorded.timeline.said_in(point))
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

    def support_so_far(self, memory: str, until: int) -> Case:
        """Whether the user said a memory in any session, going by the turns and true points nearest to it."""
        said, index = self._said
        nearest = [said[n] for n in index.search(memory, len(said)) if said[n][0] <= until]
        turns = [each for _, each in nearest if isinstance(each, Turn)][:_TURNS_FOR_GOLD]
        points = [each for _, each in nearest if isinstance(each, str)][:_TURNS_FOR_GOLD]
        return SupportCase(**self._about(None), memory=memory, dialogue=tuple(turns), points=tuple(points))

    @cached_property
    def _said(self) -> tuple[list[tuple[int, Turn | str]], KeywordIndex]:
        said: list[tuple[int, Turn | str]] = []
        for number, session in enumerate(self.recorded.history.sessions):
            said += [(number, turn) for turn in self._dialogue(number) if turn.role != "assistant"]
            said += [(number, point.text) for point in session.points if point.is_true]
        return said, KeywordIndex(each if isinstance(each, str) else each.content for _, each in said)

    def _about(self, session: int | None) -> dict[str, Any]:
        history = self.recorded.history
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
            memories=(shown := tuple(memory.text for memory in memories)),
            dates=_dates(memories, shown),
            values=new.values,
            old_values=tuple(value for point in old for value in point.values),
        )

    def support(self, item: MemoryItem) -> Case | Verdict:
        if settled := self._exact.support(item.session, item.memory):
            return settled
        points = self.recorded.history.sessions[item.session].points
        return SupportCase(
            **self._about(item.session),
            memory=item.memory.text,
            dialogue=self._dialogue(item.session),
            points=tuple(point.text for point in points if point.is_true),
        )

    def answer(self, item: QuestionItem, response: str, reference: str) -> Case | Verdict:
        question = item.question
        terms = benchmark_scoring(question).answer_terms(question, response, reference)
        if isinstance(terms, Verdict):
            return terms
        return AnswerCase(
            **self._about(item.session),
            question=question.text,
            reference=terms.reference,
            response=response,
            # A false premise must be named: merely declining is not enough.
            unanswerable=question.unanswerable and terms.criterion != "false_premise",
            evidence=tuple(evidence.text for evidence in item.evidence),
            kind=question.type,
            rule=terms.criterion,
        )

    def repeating(self, item: QuestionItem, rival: str) -> Case:
        """An answer repeats a fact if it would be right with that fact as the reference."""
        return AnswerCase(
            **self._about(item.session),
            question=item.question.text,
            reference=rival,
            response=item.response or "",
        )


def _dates(memories: Sequence[Memory], shown: Sequence[str]) -> tuple[date | None, ...]:
    dates = tuple(memory.unstated_day if text else None for memory, text in zip(memories, shown, strict=True))
    return dates if any(dates) else ()


def _turns(history: History, session: int) -> tuple[Turn, ...]:
    return tuple(
        Turn(role=m.role, content=m.content, speaker=m.speaker) for m in history.sessions[session].messages
    )
