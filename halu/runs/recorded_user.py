"""One user, loaded once: the gold, the trace, and the items that they make."""

import re
from dataclasses import replace
from functools import cached_property

from halu.memory_points.history import History, Question
from halu.memory_points.timeline import Timeline
from halu.records.manifest import Setup
from halu.records.trace import Trace
from halu.records.verdicts import item_id
from halu.runs.items import EvidenceItem, MemoryItem, PointItem, QuestionItem, UpdateItem
from halu.text.english.gist import needed_part


class RecordedUser:
    def __init__(self, history: History, trace: Trace, setup: Setup) -> None:
        self.history, self.trace, self.setup, self.stages = history, trace, setup, setup.stages
        self.timeline = Timeline(history)
        self.extracted = trace.extracted()
        self.echoes = bool(trace.end and trace.end.echoes)
        self.points: list[PointItem] = []
        self.memories: list[MemoryItem] = []
        self.updates: list[UpdateItem] = []
        self.questions: list[QuestionItem] = []
        # With neither a result from `add` nor a listing, extraction cannot be seen at all.
        sees_extraction = "extraction" in self.stages and bool(self.extracted or trace.listed)
        for number, session in enumerate(history.sessions):
            if sees_extraction and session.scored:
                self._add_extraction(number)
            if not self.echoes:
                self._add_updates(number)
            self._add_questions(number)

    @cached_property
    def lasting(self) -> list[UpdateItem]:
        """The updates that still hold at the end, each with the probe that was sent then."""
        if not (self.updates and self.trace.end and self.trace.end.probed_again):
            return []
        last, first = len(self.history.sessions) - 1, {item.point.id: item for item in self.updates}
        return [
            replace(
                first[point.id],
                probe=self.trace.searched.get(("lasting", last, position), first[point.id].probe),
                ended=tuple(self.timeline.ended_by(point, last)),
            )
            for position, point in enumerate(self.timeline.lasting_updates())
        ]

    def _place(self, kind: str, session: int, position: int) -> tuple[str, int]:
        return item_id(self.history.id, kind, session, position), session

    def _add_extraction(self, session: int) -> None:
        extracted = self.extracted.get(session)
        for position, point in enumerate(self.history.sessions[session].scored_points):
            if not point.is_update:
                self.points.append(PointItem(*self._place("point", session, position), point, extracted))
        for position, memory in enumerate(extracted or ()):
            self.memories.append(MemoryItem(*self._place("memory", session, position), memory))

    def _add_updates(self, session: int) -> None:
        for position, point in enumerate(self.history.sessions[session].scored_points):
            if probe := self.trace.searched.get(("update", session, position)):
                old = tuple(self.history.points[name] for name in point.supersedes + point.refines)
                ended = tuple(self.timeline.ended_by(point))
                place = self._place("update", session, position)
                extracted = self.extracted.get(session) if "extraction" in self.stages else None
                self.updates.append(UpdateItem(*place, point, old, ended, probe, extracted))

    def _add_questions(self, session: int) -> None:
        for position, question in enumerate(self.history.sessions[session].questions):
            if search := self.trace.searched.get(("question", session, position)):
                id, _ = self._place("question", session, position)
                cited = () if question.unanswerable else question.evidence
                traced = () if question.unanswerable else question.traced or cited
                known = {
                    gold: self._evidence(f"{id}.{n}", gold, question)
                    for n, gold in enumerate(dict.fromkeys(cited + traced), 1)
                }
                evidence = (tuple(known[gold] for gold in ids) for ids in (traced, cited))
                answer = self.trace.answered.get((session, position))
                self.questions.append(QuestionItem(id, session, question, search, answer, *evidence))

    def _evidence(self, id: str, gold: str, question: Question) -> EvidenceItem:
        if point := self.history.points.get(gold):
            return EvidenceItem(id, self.timeline.said_in(point), gold, point.text, point)
        # Most questions name a speaker, and so does every greeting.
        asked, answer = (self._speakers.sub(" ", text) for text in (question.text, question.answer))
        text = needed_part(self.history.messages[gold].content, asked, answer)
        return EvidenceItem(id, self._session_of_message[gold], gold, text, None)

    @cached_property
    def _speakers(self) -> re.Pattern[str]:
        names = {re.escape(message.speaker) for message in self.history.messages.values() if message.speaker}
        return re.compile(rf"\b({'|'.join(sorted(names))})\b" if names else "(?!)")

    @cached_property
    def _session_of_message(self) -> dict[str, int]:
        return {
            m.id: number for number, session in enumerate(self.history.sessions) for m in session.messages
        }
