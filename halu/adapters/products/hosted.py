"""What the adapters of products behind a URL share: the connection, waiting, spending and the manifest.

With a product behind a URL, a refused key or a wrong address stops the run before anything is written. A rate
limit is waited out for up to 90 seconds a request, and latency leaves that wait out. A read that gets a 5xx or
loses its connection is tried twice more. A write that may have been applied is never sent again: the user stays
unfinished, and the same `halu run` records them again under a new id. For a `wait_timeout` much above its
default, raise `--timeout add=SECONDS` and `--timeout wait=SECONDS` too.
"""

import inspect
import itertools
import uuid
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import datetime
from importlib.metadata import version
from typing import Any, ClassVar
from urllib.parse import quote, urlsplit

from halu.adapters.contract import Message, Session
from halu.adapters.products.common import ProductError, Refused, poll, speaker_of, split_text
from halu.errors import InputError, suggest
from halu.records.memory import Memory
from halu.records.usage import Tokens, Usage
from halu.redaction import scrub
from halu.text.stamps import parse_time

WAIT_TIMEOUT = 600.0
STAND_IN_ONLY = "only against a stand-in"
_HEADING_BYTES = 64  # the time, role and punctuation that go with a message's text and speaker
_URL_CHARACTERS = 7000  # proxies commonly refuse a request line over 8 kB

Options = Mapping[str, Any] | None


class Hosted:
    extra: ClassVar[str]
    requires: ClassVar[tuple[str, ...]]
    package: ClassVar[str]
    key_variable: ClassVar[str]
    max_k: int | None = None  # the most that one search can give

    def __init__(self, base_url: str, wait_timeout: float, **settings: Any) -> None:
        from halu.adapters.products.connection import Connection  # httpx comes with the extra

        address = urlsplit(str(base_url))
        if address.scheme not in ("http", "https") or not address.hostname:
            raise InputError(f"base_url must start with http:// or https://, and is {scrub(repr(base_url))}.")
        if (
            isinstance(wait_timeout, bool)
            or not isinstance(wait_timeout, int | float)
            or not wait_timeout > 0
        ):
            raise InputError(f"wait_timeout must be a number of seconds above 0, and is {wait_timeout!r}.")
        self._base_url = base_url.rstrip("/")
        self._http = Connection(self._base_url, wait_timeout)
        self._wait_timeout = wait_timeout
        self._settings = settings
        self._unfinished: defaultdict[str, list[str]] = defaultdict(list)  # the product's jobs, by user
        self._tokens = Usage()
        # These products bill by the request. Without a count, their cost would read as nothing.
        self._requests: Counter[str] = Counter()

    def memories(self, user: str) -> list[Memory]:
        raise NotImplementedError

    def usage(self) -> Usage:
        waited = self._http.rate_limit_waits.seconds
        return self._tokens + Usage(units=dict(self._requests), wait_seconds=waited)

    def describe(self) -> dict[str, Any]:
        cap = {"max_k": self.max_k} if self.max_k else {}
        return {"version": self._version(), "base_url": self._base_url, **cap, **self._settings}

    def close(self) -> None:
        self._http.close()

    def _version(self) -> str:
        return version(self.package)

    def _spent(self, model: str, tokens: Tokens) -> None:
        self._tokens += Usage(tokens={model: tokens})

    def _capped(self, k: int) -> int:
        return min(k, self.max_k or k)

    def _greet(self) -> None:
        """A read that needs the key, and that the product never answers with 404."""
        self.memories(str(uuid.uuid4()))

    def _check_access(self) -> None:
        """So that a wrong key or address stops the run before it starts."""
        # A product may object to an unknown user. Any other fault shows at the first `add`.
        with suppress(ProductError), self._naming_the_setting():
            self._greet()

    @contextmanager
    def _naming_the_setting(self) -> Iterator[None]:
        try:
            yield
        except Refused as error:
            if error.status in (401, 403):
                advice = f"Access was refused: check {self.key_variable}."
            elif error.status in (404, 405):
                advice = f"{self._base_url} does not serve this product's API: check base_url."
            else:
                raise
            raise InputError(scrub(f"{advice} {error}")[:400]) from None

    def _await(
        self, what: str, state: Callable[[], tuple[str, object]], done: str, failed: Collection[str]
    ) -> None:
        """Poll `state`, which gives a job's status and what the product says of its failure."""

        def finished() -> bool:
            status, reason = state()
            if status in failed:
                raise ProductError(f"{what} ended as {status}" + (f": {reason}" if reason else ""))
            return status == done

        poll(finished, what, self._wait_timeout)


@contextmanager
def unless_missing() -> Iterator[None]:
    """Leave the block quietly when the product knows no such user."""
    try:
        yield
    except Refused as error:
        if error.status != 404:
            raise


def passed_on(
    name: str, options: Options, reserved: Collection[str], to: Callable[..., Any] | None = None
) -> dict[str, Any]:
    """An option that holds arguments for the product. None of them may point a call at another user."""
    if options is None:
        return {}
    if not isinstance(options, Mapping):
        raise InputError(f"""{name} must be a JSON object, as in --option '{name}={{"name": "value"}}'.""")
    known = inspect.signature(to).parameters if to else options
    for key in options:
        if key in reserved:
            raise InputError(f"{name} cannot set {key!r}: halu sets it.")
        if key not in known:
            raise InputError(f"{name} has {key!r}, which the SDK does not take.{suggest(key, known)}")
    return dict(options)


def spoken(session: Session) -> list[Message]:
    """The messages that have text. Products refuse the others."""
    return [message for message in session.messages if message.content.strip()]


def in_parts(session: Session, most_bytes: int) -> Iterator[Session]:
    """What was said, in order, as sessions within this size in UTF-8. A token is at least a byte."""
    part: list[Message] = []
    size = 0
    for message in spoken(session):
        heading = _HEADING_BYTES + len(speaker_of(message, session).encode())
        for text in filter(str.strip, split_bytes(message.content, most_bytes - heading)):
            needed = heading + len(text.encode())
            if part and size + needed > most_bytes:
                yield replace(session, messages=part)
                part, size = [], 0
            part.append(replace(message, content=text))
            size += needed
    if part:
        yield replace(session, messages=part)


def split_bytes(text: str, most: int) -> list[str]:
    """As `split_text`, with the limit in bytes of UTF-8."""
    if (size := len(text.encode())) <= most or len(text) == 1:
        return [text]
    parts = split_text(text, max(len(text) * most // size, 1))
    return [piece for part in parts for piece in split_bytes(part, most)]


def cut_for_url(query: str) -> str:
    """As much of it as a URL can hold, once it is escaped."""
    sizes = itertools.accumulate(len(quote(character, safe="")) for character in query[:_URL_CHARACTERS])
    return query[: sum(size <= _URL_CHARACTERS for size in sizes)]


def start_of(session: Session) -> datetime | None:
    return session.time or next((message.time for message in session.messages if message.time), None)


def chat_turn(message: Message) -> dict[str, str]:
    """A message for a product that knows only a user and an assistant. Anyone else is named in the text."""
    role = message.role if message.role == "assistant" else "user"
    name = message.speaker or message.role
    return {"role": role, "content": message.content if name == role else f"{name}: {message.content}"}


def time_if_any(value: object) -> datetime | None:
    """A product's time. One that cannot be read costs the memory its date, and not the whole reply."""
    try:
        return parse_time(value) if value else None
    except ValueError:
        return None
