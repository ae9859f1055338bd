"""How long a reply is waited for, and when a request is sent again. What is worth that is the caller's to say."""

import math
import re
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from dataclasses import dataclass, field
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import TypeVar

import tenacity

from halu.errors import IncompleteError

Result = TypeVar("Result")

# Seven pauses, and so eight attempts, outlast a limit that is counted by the minute.
BACKOFF = tenacity.wait_exponential(multiplier=0.5) + tenacity.wait_random(0, 0.25)

_SECONDS_IN = {"ms": 0.001, "milli": 0.001, "s": 1, "sec": 1, "m": 60, "min": 60, "h": 3600, "hour": 3600}
_AMOUNT = r"(\d+(?:\.\d+)?) ?(ms|milli|sec|min|hour|[smh](?![a-z]))[a-z]*"
_WAIT = re.compile(
    rf"(?:\b(?:retry|again|resets?|available) (?:in|after)|\bwait(?: for)?|\bretry[_ -]?(?:delay|after))\W+"
    rf"(?:about )?((?:{_AMOUNT},? ?(?:and )?)+)"
)


@dataclass(eq=False)
class Transient(Exception):
    """Raised by an attempt whose request may work later, and is safe to repeat."""

    failure: Exception  # what the caller gets if it is not repeated
    attempts: float = math.inf  # in all
    asked: float | None = None  # the pause that the server wants, in seconds


@dataclass
class Waits:
    """Pauses that an event can end, and their total, which latency leaves out."""

    stop: threading.Event = field(default_factory=threading.Event)
    seconds: float = 0.0

    def pause(self, seconds: float) -> None:
        if self.stop.wait(seconds):
            raise IncompleteError("The call was stopped.")
        self.seconds += seconds


def with_retries(attempt: Callable[[], Result], waits: Waits, budget: float = math.inf) -> Result:
    """Repeat `attempt` while it raises `Transient`, pausing for at most `budget` seconds in all."""

    def pause(state: tenacity.RetryCallState) -> float:
        last = _transient_in(state)
        if last.asked is None:
            return BACKOFF(state)
        # Where no count ends the attempts, a server that keeps saying "0" would be hammered for ever.
        return max(last.asked, BACKOFF(state)) if last.attempts == math.inf else last.asked

    def spent(state: tenacity.RetryCallState) -> bool:
        too_long = state.idle_for + state.upcoming_sleep > budget
        return too_long or state.attempt_number >= _transient_in(state).attempts

    retry = tenacity.retry_if_exception_type(Transient)
    try:
        return tenacity.Retrying(retry=retry, wait=pause, stop=spent, sleep=waits.pause, reraise=True)(
            attempt
        )
    except Transient as last:
        raise last.failure from None


def within(seconds: float, receive: Callable[[threading.Event], Result]) -> Result:
    """Raises `TimeoutError` unless all of `receive` is done in time: a socket's time-out starts anew with every byte.

    The event tells `receive` that it is late, and should hang up.
    """
    reply: Future[Result] = Future()
    late = threading.Event()

    def work() -> None:
        try:
            reply.set_result(receive(late))
        except Exception as error:
            reply.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    try:
        return reply.result(seconds)
    finally:
        late.set()


def _transient_in(state: tenacity.RetryCallState) -> Transient:
    error = state.outcome.exception() if state.outcome else None
    assert isinstance(error, Transient)
    return error


def wait_in(text: str) -> float | None:
    """The seconds that an error's text asks us to wait, as in "Please retry in 45s" or "try again in 1m20s"."""
    waits = [
        sum(float(amount) * _SECONDS_IN[unit] for amount, unit in re.findall(_AMOUNT, asked[1]))
        for asked in _WAIT.finditer(text.lower())
    ]
    return max(waits, default=None)


def retry_after(headers: Mapping[str, str]) -> float | None:
    """The seconds that a reply asks us to wait, if it says so in a way that can be read."""
    by_name = {name.lower(): value.strip() for name, value in headers.items()}
    for name, per_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        if re.fullmatch(r"\d*\.?\d+", value := by_name.get(name, "")):
            return float(value) / per_second
    try:
        then = parsedate_to_datetime(value)
    except (ValueError, OverflowError):
        return None
    return max(0.0, (then.replace(tzinfo=then.tzinfo or UTC) - datetime.now(UTC)).total_seconds())
