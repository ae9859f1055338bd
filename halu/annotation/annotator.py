"""Shows a user's sessions to the model in order, each with the points that are known by then.

`halu data annotate` has an LLM draft points, their intervals, updates and questions, but no distractors. It sends
your conversations to the endpoint of the LLM judge (`OPENAI_BASE_URL` and `OPENAI_API_KEY`). Its guidelines follow
those of the HaluMem paper, and `--prompt FILE` replaces them.

The model reads each user's sessions in order, one in each request, and a long session in parts. It is also shown
the earlier points that still hold, so that it can link an update to any of them.
"""

import threading
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Protocol

from halu.annotation.drafted_user import MOST_KNOWN, DraftedUser
from halu.annotation.reply import Draft
from halu.files import short_hash
from halu.llm.client import ChatMessage, LlmClient
from halu.llm.errors import Fault, LlmError
from halu.llm.prompts import quoted, read_prompt
from halu.memory_points.history import History, Message, Session

OUR_PROMPT = Path(__file__).with_name("prompt.txt")

_PART_CHARACTERS = 24_000
_OTHERS_CHARACTERS = 1_500  # of a turn that is not the user's: it is there only to make sense of theirs
_SHORTEST_PART = 1_000
_TOO_MUCH = (Fault.TOO_LONG, Fault.CUT_OFF)
_ABOUT_THE_TEXT = (*_TOO_MUCH, Fault.REFUSED, Fault.REJECTED, Fault.UNUSABLE)
# For an estimate, which cannot know what the model will find.
_POINTS_A_PART = 6
_USUAL_POINT = {"id": "s10.p1", "text": "x" * 70}


class Replies(Protocol):
    """What has been paid for, by request. None stands for a request that was too large."""

    def __contains__(self, key: str) -> bool: ...
    def __getitem__(self, key: str) -> Draft | None: ...
    def __setitem__(self, key: str, draft: Draft | None) -> None: ...


class Annotator:
    def __init__(self, client: LlmClient, replies: Replies, prompt: Path | None = None) -> None:
        self._client, self._replies = client, replies
        self._prompt = read_prompt(prompt or OUR_PROMPT)

    def annotate(
        self, history: History, stop: threading.Event, session_done: Callable[[], None]
    ) -> DraftedUser:
        """Raises `LlmError` in an outage, since later sessions need the points of earlier ones."""
        drafted_user = self._ledger(history)
        for session in history.sessions:
            for part in _parts(session):
                try:
                    self._annotate(drafted_user, session, part, stop)
                except LlmError as error:
                    if error.fault not in _ABOUT_THE_TEXT:
                        raise
                    drafted_user.failed[session.id] = str(error)
            session_done()
        return drafted_user

    def requests(self, history: History) -> Iterator[list[ChatMessage]]:
        """What `annotate` would send. Points that are not drafted yet are stood in for."""
        drafted_user, unknown = self._ledger(history), 0
        for session in history.sessions:
            waiting = list(_parts(session))
            while waiting:
                part = waiting.pop(0)
                request = self._request(drafted_user, session, part, unknown)
                if (key := self._key(request)) not in self._replies:
                    unknown += _POINTS_A_PART
                    yield request
                elif draft := self._replies[key]:
                    drafted_user.take(session, part, draft)
                else:
                    waiting[:0] = _halves(part)

    def _ledger(self, history: History) -> DraftedUser:
        return DraftedUser(history, f"model:{self._client.model}")

    def _annotate(
        self, drafted_user: DraftedUser, session: Session, part: list[Message], stop: threading.Event
    ) -> None:
        request = self._request(drafted_user, session, part)
        if (key := self._key(request)) not in self._replies:
            try:
                self._replies[key] = self._client.structured(request, Draft, corrections=1, stop=stop).value
            except LlmError as error:
                if error.fault not in _TOO_MUCH or not _halves(part):
                    raise
                self._replies[key] = None
        if draft := self._replies[key]:
            drafted_user.take(session, part, draft)
        else:
            for half in _halves(part):
                self._annotate(drafted_user, session, half, stop)

    def _request(
        self, drafted_user: DraftedUser, session: Session, part: list[Message], unknown: int = 0
    ) -> list[ChatMessage]:
        known = [{"id": point.id, "text": point.text} for point in drafted_user.known(session, part)]
        document = {
            "user": drafted_user.history.name,
            "time": f"{session.time.date()} ({session.time:%A})" if session.time else None,
            "known": (known + [_USUAL_POINT] * min(unknown, MOST_KNOWN))[:MOST_KNOWN],
            "messages": [
                m.model_dump(include={"role", "speaker", "content"}, exclude_none=True) for m in part
            ],
        }
        return [{"role": "system", "content": self._prompt}, {"role": "user", "content": quoted(document)}]

    def _key(self, request: list[ChatMessage]) -> str:
        return short_hash([self._client.model, request])


def _parts(session: Session) -> Iterator[list[Message]]:
    """The session in parts that one request can hold. Noise, and what has no user turn, needs none."""
    shown = [
        message if message.role == "user" else _cut(message, 0, _OTHERS_CHARACTERS)
        for message in session.messages
        if message.role != "system" and session.scored
    ]
    waiting = [shown] if any(message.role == "user" for message in shown) else []
    while waiting:
        part = waiting.pop(0)
        if sum(len(message.content) for message in part) <= _PART_CHARACTERS:
            yield part
        else:
            waiting[:0] = _halves(part)


def _halves(part: Sequence[Message]) -> list[list[Message]]:
    """Nothing if it is too small to halve. A user's turn stays with the turn that it answers, if it can."""
    if len(part) > 1:
        middle = len(part) // 2
        middle -= middle > 1 and part[middle].role == "user"
        halves = [list(part[:middle]), list(part[middle:])]
        return [half for half in halves if any(message.role == "user" for message in half)]
    text = part[0].content
    if len(text) < _SHORTEST_PART:
        return []
    middle = (
        max(text.rfind(end, len(text) // 4, len(text) // 2) for end in (". ", "\n", "。")) + 1
        or len(text) // 2
    )
    return [[_cut(part[0], 0, middle)], [_cut(part[0], middle, len(text))]]


def _cut(message: Message, start: int, end: int) -> Message:
    return message.model_copy(update={"content": message.content[start:end]})
