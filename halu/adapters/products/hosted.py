"""What the adapters of products behind a URL share: the connection, waiting, spending and the manifest."""

import inspect
import uuid
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from importlib.metadata import version
from typing import Any, ClassVar
from urllib.parse import urlsplit

from halu.adapters.contract import Message, Session
from halu.adapters.products.common import ProductError, Refused, poll
from halu.errors import InputError, suggest
from halu.records.memory import Memory
from halu.records.usage import Tokens, Usage
from halu.redaction import scrub
from halu.text.stamps import parse_time

WAIT_TIMEOUT = 600.0

Options = Mapping[str, Any] | None


class Hosted:
    extra: ClassVar[str]
    requires: ClassVar[tuple[str, ...]]
    package: ClassVar[str]
    key_variable: ClassVar[str]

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
        return {"version": self._version(), "base_url": self._base_url, **self._settings}

    def close(self) -> None:
        self._http.close()

    def _version(self) -> str:
        return version(self.package)

    def _spent(self, model: str, tokens: Tokens) -> None:
        self._tokens += Usage(tokens={model: tokens})

    def _check_access(self) -> None:
        """Read a user who does not exist, so that a wrong key or address stops the run before it starts."""
        try:
            with self._naming_the_key():
                self.memories(str(uuid.uuid4()))
        except ProductError:
            pass  # a product may object to the unknown user; any other fault shows at the first `add`

    @contextmanager
    def _naming_the_key(self) -> Iterator[None]:
        try:
            yield
        except Refused as error:
            if error.status not in (401, 403):
                raise
            raise InputError(scrub(f"Access was refused: check {self.key_variable}. {error}"[:400])) from None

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
