"""One user's gold as it grows. What the model drafts is checked before any of it is taken.

halu checks what the model drafts:

- A point must quote a turn of the user, letter case and punctuation aside. Otherwise it is `rejected`: it appears
  in the review sheet, and not in the data set.
- A question is `rejected` if it has no answer or no evidence, or rests on a rejected point.
- A link to an unknown point is dropped, with a note in the sheet. So is a time that would make an interval run
  backward.
- Several points with one id are all kept, with a warning. A link to that id is dropped, and a question that rests
  on it is `rejected`.
- A repeat of a point that still holds is left out.

A quote shows that the user said something, and not that the point states it rightly. The quality of drafts has not
been measured for any model, so **review the sheet before you gate on it**. Every drafted point and question has
`metadata.labelled_by: "model:NAME"`, and `halu data check` counts them.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from halu.annotation.reply import Draft, DraftPoint, DraftQuestion
from halu.files import well_formed
from halu.memory_points.history import History, Message, Point, Question, Session
from halu.memory_points.timeline import with_intervals
from halu.text.stamps import parse_time
from halu.text.words import keywords

MOST_KNOWN = 150  # points shown in one request
UNANSWERABLE_TYPE = "boundary"

# The model's id for a new point, to ours, or to None if it was not kept. Models do give one id to several.
DraftIds = dict[str, set[str | None]]


@dataclass(frozen=True)
class DraftedRecord:
    """A draft, and what its reviewer should know."""

    record: Point | Question
    note: str = ""
    accepted: bool = True


class DraftedUser:
    def __init__(self, history: History, label: str) -> None:
        self.history = history
        self.entries: list[DraftedRecord] = []
        self.failed: dict[str, str] = {}  # the sessions that the model gave nothing usable for, and why
        self.shared_ids: list[
            str
        ] = []  # each names a session, and an id that the model gave to several points
        self._label = {"labelled_by": label}
        self._points: dict[str, Point] = {}
        self._starts: dict[str, datetime | None] = {}
        self._ended: set[str] = set()
        self._numbers: Counter[str] = Counter()

    def known(self, session: Session, messages: Sequence[Message]) -> list[Point]:
        """The points that still hold. Of too many, those that share rare words with these turns, then the latest."""
        held = [
            point
            for point in self._points.values()
            if point.id not in self._ended
            and not (point.valid_until and session.time and point.valid_until <= session.time)
        ]
        if len(held) <= MOST_KNOWN:
            return held
        said = {term for message in messages if message.role == "user" for term in keywords(message.content)}
        spread = Counter(term for point in held for term in set(keywords(point.text)))
        nearness = [
            sum(1 / spread[term] for term in sorted(said.intersection(keywords(p.text)))) for p in held
        ]
        chosen = sorted(range(len(held)), key=lambda place: (nearness[place], place))[-MOST_KNOWN:]
        return [held[place] for place in sorted(chosen)]

    def take(self, session: Session, messages: Sequence[Message], draft: Draft) -> None:
        ids: DraftIds = {}
        for point in (point for point in draft.points if point.text):
            was_known = point.id in self._points
            id = self._take_point(session, messages, point, ids)
            ids.setdefault(point.id, {point.id} if was_known else set()).add(id)
        self.shared_ids += [
            f"session {session.id}: {name:.40}" for name in ids if name and len(ids[name]) > 1
        ]
        for question in draft.questions:
            if question.text:
                self._take_question(session, question, ids)

    def _take_point(
        self, session: Session, messages: Sequence[Message], draft: DraftPoint, ids: DraftIds
    ) -> str | None:
        quoted = [message for message in messages if _holds(message.content, draft.quote)]
        turn = next((message for message in quoted if message.role == "user"), None)
        notes: list[str] = []
        supersedes = self._resolved(draft.supersedes, ids, notes)
        refines = tuple(id for id in self._resolved(draft.refines, ids, notes) if id not in supersedes)
        same = (p.id for p in self._points.values() if p.id not in self._ended and _same(p, draft, session))
        if turn and (repeated := next(same, None)):
            return repeated
        start, end = self._interval(session, draft, supersedes, notes)
        point = Point(
            id=self._new_id(session),
            text=draft.text,
            type=draft.type.lower() or "fact",
            importance=min(1.0, max(0.0, draft.importance)),
            session=session.id,
            turns=(turn.id,) if turn else (),
            valid_from=start,
            valid_until=end,
            supersedes=supersedes,
            refines=refines,
            metadata=self._label | ({"quote": draft.quote} if draft.quote else {}),
        )
        if not turn:
            reason = f"only the {quoted[0].role} says this" if quoted else "its quote is in no user turn"
            self.entries.append(DraftedRecord(point, reason, accepted=False))
            return None
        self._add(point, session, notes)
        return point.id

    def _add(self, point: Point, session: Session, notes: list[str]) -> None:
        old_starts = (self._starts[id] for id in point.supersedes)
        start = point.valid_from or max(filter(None, (session.time, *old_starts)), default=None)
        self._points[point.id], self._starts[point.id] = point, start
        for old in map(self._points.__getitem__, point.supersedes):
            self._ended.add(old.id)
            if old.valid_until and start and start < old.valid_until:  # it ends sooner than was announced
                self._points[old.id] = old.model_copy(update={"valid_until": None})
        changes = [
            f"{verb} {id}: {self._points[id].text}"
            for verb in ("supersedes", "refines")
            for id in getattr(point, verb)
        ]
        self.entries.append(DraftedRecord(point, " ".join([*changes, *notes])))

    def _resolved(self, names: Sequence[str], ids: DraftIds, notes: list[str]) -> tuple[str, ...]:
        found: dict[str, None] = {}
        for name in filter(None, map(str.strip, names)):
            id, *others = ids.get(name, {name})
            if others:
                notes.append(f"A link to {name:.40} was dropped: several drafts have that id.")
            elif id is None or id not in self._points:
                notes.append(f"A link to {name:.40} was dropped: no such point was kept.")
            else:
                found[id] = None
        return tuple(found)

    def _interval(
        self, session: Session, draft: DraftPoint, supersedes: Sequence[str], notes: list[str]
    ) -> tuple[datetime | None, datetime | None]:
        """The times that the model gave, less any that would make an interval run backward."""
        earliest = max(filter(None, (self._starts[id] for id in supersedes)), default=None)
        start = _time(draft.valid_from)
        if start and (not session.time or (earliest and start <= earliest)):
            start = None
        begins = start or max(filter(None, (session.time, earliest)), default=None)
        end = _time(draft.valid_until)
        if end and (not begins or end <= begins):
            end = None
        for name, kept in (("valid_from", start), ("valid_until", end)):
            if not kept and (given := getattr(draft, name)):
                notes.append(f"The {name} {well_formed(given):.40} was dropped: it fits no interval.")
        # An update said in a session that is dated earlier must not end a point before it begins.
        if not start and earliest and session.time and session.time < earliest:
            start = earliest
        return start, end

    def _new_id(self, session: Session) -> str:
        self._numbers[session.id] += 1
        id = f"{session.id}.p{self._numbers[session.id]}"
        return self._new_id(session) if id in self.history.messages else id

    def _take_question(self, session: Session, draft: DraftQuestion, ids: DraftIds) -> None:
        lost: list[str] = []
        evidence = self._resolved(draft.evidence, ids, lost)
        unanswerable = draft.type.lower() == UNANSWERABLE_TYPE
        question = Question(
            text=draft.text,
            answer="" if unanswerable else draft.answer,
            type=draft.type.lower() or "question",
            unanswerable=unanswerable,
            evidence=() if unanswerable else evidence,
            after=session.id,
            time=session.time,
            metadata=self._label,
        )
        if unanswerable:
            self.entries.append(DraftedRecord(question, "Check that no earlier conversation answers this."))
        elif lost or not evidence or not draft.answer:
            reason = "a point that it rests on was not kept" if lost else "it lacks an answer or evidence"
            if any(len(ids.get(name.strip(), ())) > 1 for name in draft.evidence):
                reason = "several drafts have the id of its evidence, so fill that in"
            self.entries.append(DraftedRecord(question, reason, accepted=False))
        else:
            self.entries.append(DraftedRecord(question, " ".join(self._points[id].text for id in evidence)))

    def current(self, entry: DraftedRecord) -> Point | Question:
        """The entry's record with what later sessions changed, and with nothing that is only a default."""
        if isinstance(entry.record, Question):
            return entry.record.model_copy(update={"time": None})
        return self._points.get(entry.record.id, entry.record)

    def finish(self) -> History:
        points: dict[str, list[Point]] = {session.id: [] for session in self.history.sessions}
        questions: dict[str, list[Question]] = {id: [] for id in points}
        for point in self._points.values():
            points[point.session].append(point)
        for entry in self.entries:
            if entry.accepted and isinstance(entry.record, Question):
                questions[entry.record.after].append(entry.record)
        sessions = (
            # With its points unknown, all that a system extracts from a session would count as off target.
            replace(
                s,
                points=tuple(points[s.id]),
                questions=tuple(questions[s.id]),
                scored=s.scored and s.id not in self.failed,
            )
            for s in self.history.sessions
        )
        return with_intervals(replace(self.history, sessions=tuple(sessions)))


def _same(point: Point, draft: DraftPoint, session: Session) -> bool:
    expired = point.valid_until and session.time and point.valid_until <= session.time
    return not expired and not draft.valid_until and point.text.casefold() == draft.text.casefold()


def _plain(text: str) -> str:
    return " ".join(re.findall(r"\w+(?:[.,]\d+)*", unicodedata.normalize("NFKC", text).casefold()))


def _holds(turn: str, quote: str) -> bool:
    """Models alter spaces, letter case and punctuation when they copy. They may not alter a word."""
    if not (words := _plain(quote)):
        return False
    # Whole words, so that "500" is not found in "1500". Scripts with no spaces have no such edges.
    edge = "[0-9a-z\u00c0-\u052f]"
    return bool(re.search(f"(?<!{edge}){re.escape(words)}(?!{edge}|[.,]\\d)", _plain(turn)))


def _time(text: str | None) -> datetime | None:
    try:
        return parse_time(text)
    except ValueError:
        return None
