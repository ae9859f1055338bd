"""LongMemEval's format: an array of questions, each with a history of its own.

- Sessions are added in time order, where the official harness keeps the file's order. The question is then asked
  with its `question_date`. Sessions dated after it are given too, as in the official protocol. The system sees
  neither session ids nor `has_answer`.
- The turns with `has_answer` are the evidence. Of each turn, the sentences that bear on the question must reach the
  context. A memory that quotes them counts without a judge, one that only quotes other turns does not count, and
  the judge decides on the rest.
- On a `knowledge-update` question, the later evidence supersedes the earlier, which gives `update.*`. The data does
  not mark the old value, so halu takes the sentence of the earlier turn that is most like the new one, and
  sometimes takes the wrong one.
- For such a question `retrieval.recall` asks for both turns, as the official recall does. A wrong answer is traced
  by the later turn alone, unless the question is about the old value or the change.
- `extraction.*` and `update.retention` are not measured, because the data does not list all that is worth
  remembering.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import pairwise
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, model_validator

from halu.files import Located
from halu.formats.foreign import Flag, Raw
from halu.memory_points.history import History, Message, Point, Question, Session, Text, Time
from halu.memory_points.timeline import with_intervals
from halu.text.english.gist import needed_part
from halu.text.english.values import find_values
from halu.text.words import sentences, terms

NAME = "longmemeval"
KNOWLEDGE_UPDATE = "knowledge-update"
_ABSTENTION_MARK = "_abs"
_ABOUT_THE_CHANGE = re.compile(
    r"\b(previous(ly)?|initial(ly)?|original(ly)?|former(ly)?|earlier|before|at first|used to"
    r"|(in|de)creased?|changed?|switch(ed)?|than)\b",
    re.IGNORECASE,
)


class RawTurn(Raw):
    role: Annotated[
        Literal["user", "assistant", "system"], BeforeValidator(lambda role: str(role).strip().lower())
    ]
    content: str
    has_answer: Flag = False


class RawInstance(Raw):
    question_id: Text
    question_type: Text
    question: Text
    answer: Text
    question_date: Time
    haystack_dates: list[Time]
    haystack_sessions: list[list[RawTurn]]

    @model_validator(mode="after")
    def _has_a_date_for_each_session(self) -> Self:
        dates, sessions = len(self.haystack_dates), len(self.haystack_sessions)
        if dates != sessions:
            raise ValueError(f"haystack_dates has {dates} entries, and haystack_sessions has {sessions}")
        return self


def read(lines: Iterable[Located]) -> Iterator[tuple[Located, History]]:
    for line in lines:
        yield line, _to_history(line.parse(RawInstance))


def _to_history(raw: RawInstance) -> History:
    sessions: list[Session] = []
    evidence: list[list[Message]] = []  # by session
    dated = sorted(zip(raw.haystack_dates, raw.haystack_sessions, strict=True), key=lambda pair: pair[0])
    # The file's own session ids are not kept: they repeat, and they give the evidence away.
    for number, (time, turns) in enumerate(dated, 1):
        messages = tuple(
            Message(id=f"s{number}.m{n}", role=turn.role, content=turn.content)
            for n, turn in enumerate(turns, 1)
        )
        marked = (message for message, turn in zip(messages, turns, strict=True) if turn.has_answer)
        evidence.append([message for message in marked if message.content.strip()])
        # Unscored: the data says what one question needs, not all that is worth extracting.
        sessions.append(Session(f"s{number}", time, messages, scored=False))
    if not sessions:
        return History(raw.question_id)

    question = Question(
        text=raw.question,
        answer=raw.answer,
        type=raw.question_type,
        unanswerable=_ABSTENTION_MARK in raw.question_id,
        evidence=tuple(message.id for messages in evidence for message in messages),
        after=sessions[-1].id,
        time=raw.question_date,
        scorer=NAME,
        metadata={"id": raw.question_id},
    )
    if question.type == KNOWLEDGE_UPDATE and not question.unanswerable and sum(map(bool, evidence)) > 1:
        points = _as_updates(question, sessions, evidence)
        sessions = [replace(s, points=tuple(p for p in points if p.session == s.id)) for s in sessions]
        question = question.model_copy(
            update={"evidence": tuple(point.id for point in points), "traced": _needed(question, points)}
        )
    sessions[-1] = replace(sessions[-1], questions=(question,))
    return with_intervals(History(raw.question_id, None, tuple(sessions), {"benchmark": NAME}))


def _as_updates(question: Question, sessions: list[Session], evidence: list[list[Message]]) -> list[Point]:
    """A point for each evidence turn. Those of a session supersede those of the session before."""
    *_, latest = filter(None, evidence)
    current = " ".join(needed_part(message.content, question.text, question.answer) for message in latest)

    def excerpt(message: Message) -> str:
        if message in latest:
            return needed_part(message.content, question.text, question.answer)
        return _old_value(message.content, question, current)

    stages = [
        [
            Point(
                id=f"{message.id}.point",
                text=excerpt(message),
                type=KNOWLEDGE_UPDATE,
                session=session.id,
                turns=(message.id,),
                metadata={"excerpt": True},
            )
            for message in messages
        ]
        for session, messages in zip(sessions, evidence, strict=True)
        if messages
    ]
    points = list(stages[0])
    for earlier, later in pairwise(stages):
        ended = tuple(point.id for point in earlier)
        points += [point.model_copy(update={"supersedes": ended}) for point in later]
    return points


def _old_value(turn: str, question: Question, current: str) -> str:
    """No reference names the old value. It sounds like the new one, and is a number if that is."""
    numeric = [part for part in sentences(turn) if find_values(part).quantities]
    candidates = " ".join(numeric) if numeric and find_values(question.answer).quantities else turn
    return needed_part(candidates, f"{question.text} {current}", question.answer)


def _needed(question: Question, points: list[Point]) -> tuple[str, ...]:
    """The latest points, or nothing where the question needs the earlier value too."""
    latest = [point for point in points if point.session == points[-1].session]
    known = set(terms(" ".join([question.text, *(point.text for point in latest)])))
    only_earlier = set(terms(" ".join(point.text for point in points))) - known
    if _ABOUT_THE_CHANGE.search(question.text) or only_earlier.intersection(terms(question.answer)):
        return ()
    return tuple(point.id for point in latest)
