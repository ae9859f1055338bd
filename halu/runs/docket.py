"""The first round of verdicts that a history's items need, and the cases that a judge is shown."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

from halu.formats import longmemeval
from halu.formats.scorer_specs import is_spec, parse_spec
from halu.judges.cases import AnswerCase, Case, CoverageCase, StaleCase, SupportCase, Turn, UpdateCase
from halu.judges.longmemeval import forgiving_one_off, rule_for
from halu.judges.longmemeval_v2 import FOR_A_JUDGE, rule_on
from halu.memory_points.history import Point
from halu.records.memory import Memory
from halu.records.verdicts import Ruling, Verdict, VerdictKey
from halu.runs.items import Items, MemoryItem, QuestionItem, UpdateItem
from halu.runs.quotations import Quotations
from halu.runs.verbatim import Verbatim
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
        self.quotations = Quotations(items.history)
        self._verbatim = Verbatim(items.history)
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
        update = partial(self._update, item)
        yield Entry((item.id, "update", None), partial(update, item.probe.memories))
        if item.has_flagged:
            yield Entry(current_update_key(item), partial(update, item.current))
        if item.ended:
            yield Entry(
                (item.id, "stale", None),
                partial(self.stale, item.session, item.point, item.ended, item.current),
            )

    def _update(self, item: UpdateItem, memories: Sequence[Memory]) -> Case | Ruling:
        settled = self._verbatim.holding(item.point, memories, "correct")
        return settled or self._change(UpdateCase, item.session, item.point, item.old, memories)

    def _question_entries(self, item: QuestionItem) -> Iterator[Entry]:
        if "retrieval" in self.items.stages:
            for evidence in {each.id: each for each in item.cited + item.evidence}.values():
                case = partial(
                    self.coverage, item.session, evidence.gold, evidence.text, item.search.memories
                )
                yield Entry((evidence.id, "coverage", "context"), case)
        if item.response is not None:
            answer = partial(self._answer, item, item.response)
            yield Entry((item.id, "answer", None), partial(answer, item.question.answer or "Unknown"))
            if corrected := item.question.corrected_answer:
                yield Entry(corrected_answer_key(item), partial(answer, corrected))

    def coverage(
        self, session: int | None, gold: str, text: str, memories: Sequence[Memory]
    ) -> Case | Ruling:
        history, about = self.items.history, self._about(session)
        point = history.points.get(gold)
        if point and point.distractor:
            memories = self._verbatim.bearing_on(point, memories)
        elif point and (settled := self._verbatim.holding(point, memories, "full")):
            return settled
        shown = _shown(memories)
        if turn := self.quotations.turn_of(gold):
            if holders := self.quotations.holders(turn, text, memories):
                return Ruling(label="full", confidence=1.0, quote=text, sources=holders)
            about["user"] = turn.speaker or history.name  # its "I" is whoever spoke
            # Blanked and not dropped, since a ruling cites memories by position.
            elsewhere = (self.quotations.is_of_other_turns(memory, turn) for memory in memories)
            shown = tuple("" if other else each for each, other in zip(shown, elsewhere, strict=True))
        values = point.values if point else ()
        return CoverageCase(**about, point=text, memories=shown, values=values)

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

    def _support(self, item: MemoryItem) -> Case | Ruling:
        if settled := self._verbatim.support(item.session, item.memory):
            return settled
        points = self.items.history.sessions[item.session].points
        return SupportCase(
            **self._about(item.session),
            memory=item.memory.text,
            dialogue=self._dialogue(item.session),
            points=tuple(point.text for point in points if point.is_true),
        )

    def _answer(self, item: QuestionItem, response: str, reference: str) -> Case | Ruling:
        question, rule = item.question, None
        if question.scorer == longmemeval.SCORER:
            rule = rule_for(question)
            reference = forgiving_one_off(reference, response) if rule == "off_by_one" else reference
        elif question.scorer and is_spec(question.scorer):
            spec = parse_spec(question.scorer)
            if ruling := rule_on(spec, response, reference):
                return ruling
            rule = FOR_A_JUDGE[spec.name]
        return AnswerCase(
            **self._about(item.session),
            question=question.text,
            reference=reference,
            response=response,
            # A false premise must be named: merely declining is not enough.
            unanswerable=question.unanswerable and rule != "false_premise",
            evidence=tuple(evidence.text for evidence in item.evidence),
            kind=question.type,
            rule=rule,
        )


def corrected_answer_key(item: QuestionItem) -> VerdictKey:
    return f"{item.id}.corrected", "answer", None


def current_update_key(item: UpdateItem) -> VerdictKey:
    """The `update` verdict on the memories not flagged outdated. With no flags, that is the plain one."""
    return item.id, "update", "current" if item.has_flagged else None


def _shown(memories: Iterable[Memory]) -> tuple[str, ...]:
    """Memories as a judge sees them: dated, since a point may name the day on which it was said."""
    return tuple(memory.dated_text for memory in memories)
