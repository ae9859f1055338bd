"""A long text with one question, as a history. For benchmarks that have documents and no conversation."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from halu.memory_points.history import History, Message, Point, Question, Session
from halu.text.tokens import CHARACTERS_PER_TOKEN

PAGE = 2048 * CHARACTERS_PER_TOKEN  # what the GAM paper hands a memory at once


@dataclass(frozen=True)
class Passage:
    text: str
    evidence: Sequence[str] = ()  # those of its sentences that the answer rests on


def history_of(id: str, passages: Sequence[Passage], question: Question) -> History:
    """A message for each passage and a session for each page, with the question after the last."""
    sessions = [_session(f"s{number}", page) for number, page in enumerate(_pages(passages), 1)]
    if sessions:
        evidence = tuple(point.id for session in sessions for point in session.points)
        asked = question.model_copy(update={"evidence": evidence})
        sessions[-1] = replace(sessions[-1], questions=(asked,))
    return History(id, sessions=tuple(sessions))


def _pages(passages: Sequence[Passage]) -> Iterator[list[Passage]]:
    page: list[Passage] = []
    used = 0
    for passage in (each for each in passages if each.text.strip()):
        if page and used + len(passage.text) > PAGE:
            yield page
            page, used = [], 0
        page.append(passage)
        used += len(passage.text)
    if page:
        yield page


def _session(id: str, page: Sequence[Passage]) -> Session:
    messages = tuple(Message(id=f"{id}.m{n}", content=each.text.strip()) for n, each in enumerate(page, 1))
    points = tuple(
        Point(
            id=f"{message.id}.p{n}",
            text=text,
            type="evidence",
            turns=(message.id,),
            metadata={"excerpt": True},
        )
        for message, passage in zip(messages, page, strict=True)
        for n, text in enumerate(passage.evidence, 1)
    )
    # Unscored: the data says what one question needs, not all that is worth extracting.
    return Session(id, messages=messages, points=points, scored=False)
