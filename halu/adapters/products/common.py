"""What the product adapters share.

An adapter's module imports without its SDK. Its class has `extra` (the name to install), `requires` (the
modules that the extra brings) and a docstring: what the product is, its options, limits and quirks, and
whether the adapter has met it. If it has not, `untested` says why.
"""

import importlib
import os
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from types import ModuleType
from typing import TypeVar

from halu.adapters.contract import Message, Session
from halu.errors import InputError
from halu.redaction import keep_secret

T = TypeVar("T")

_FIRST_PAUSE = 0.05
_LONGEST_PAUSE = 2.0


class ProductError(Exception):
    """The product refused a call, or says that its work failed."""


class Refused(ProductError):
    def __init__(self, call: str, status: int, reply: str, code: object = None) -> None:
        """With a `code` of the product's own, `status` is the HTTP status that means the same."""
        answer = status if code is None else f"with code {code}"
        super().__init__(f"{call} answered {answer}: {reply.strip() or 'no reason was given'}")
        self.status = status


def import_extra(module: str, extra: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise InputError(
            f"This system needs the `{extra}` extra, as {error.name or module} is not installed. "
            f'In halu\'s source folder, run: pip install ".[{extra}]"'
        ) from None


def key_from_environment(variable: str, default: str | None = None) -> str:
    """The key in this variable, hidden from here on. With a `default`, it may be unset."""
    if key := os.environ.get(variable, "").strip():
        keep_secret(key)
        return key
    if default is None:
        raise InputError(f"This system needs a key: set the environment variable {variable}.")
    return default


def own_user(user: str) -> str:
    """The id, if it is one that halu could have made. Some products read an empty id as "everyone"."""
    try:
        if str(uuid.UUID(user)) == user and uuid.UUID(user).int:
            return user
    except (ValueError, TypeError, AttributeError):
        pass
    raise InputError(f"{user!r} is not a user id that halu makes, so nothing is deleted.")


def poll(check: Callable[[], T | None], what: str, timeout: float) -> T:
    """Call `check` until it gives something true. `what` is the work awaited, for the time-out's message."""
    start = time.monotonic()
    while not (result := check()):
        waited = time.monotonic() - start
        if waited >= timeout:
            raise TimeoutError(
                f"{what} did not finish in {timeout:g} s (--option wait_timeout=SECONDS allows more)"
            )
        # The pause is part of the measured latency, so it stays a small share of the time waited.
        time.sleep(min(max(waited / 10, _FIRST_PAUSE), _LONGEST_PAUSE, timeout - waited))
    return result


def split_text(text: str, limit: int) -> list[str]:
    """Parts of at most `limit` characters that join to give the text, cut between lines, sentences or words."""
    parts = []
    start = 0
    while len(text) - start > limit:
        ends = (text.rfind(gap, start + limit // 2, start + limit) for gap in ("\n", ". ", " "))
        end = next((found + 1 for found in ends if found >= 0), start + limit)
        parts.append(text[start:end])
        start = end
    return [*parts, text[start:]]


def batches(items: Sequence[T], size: int) -> Iterator[list[T]]:
    for start in range(0, len(items), size):
        yield list(items[start : start + size])


def speaker_of(message: Message, session: Session) -> str:
    return message.speaker or (session.user_name if message.role == "user" else None) or message.role


def dated_dialogue(session: Session) -> str:
    """The session as text, for a product that takes no messages or no times. A time is given when it changes."""
    lines = []
    shown = None
    for message in session.messages:
        when = message.time or session.time
        if when and (stamp := f"[{when:%Y-%m-%d %H:%M %Z}]") != shown:
            lines.append(shown := stamp)
        speaker = speaker_of(message, session)
        role = "" if speaker == message.role else f" ({message.role})"
        lines.append(f"{speaker}{role}: {message.content}")
    return "\n".join(lines)
