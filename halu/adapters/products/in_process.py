"""What the products that run in this process share: their models, and sessions cut to fit them.

With a product that runs in halu's process, a write is finished when the call returns. Its telemetry is switched
off, and its files are kept in `RUN/work/`. Tokens are counted from the model server's replies, thinking
included, and a reply with no count adds to the unit `uncounted_requests`. Latency leaves out the wait after a
rate limit. A completion that broke off with an error is asked for again.
"""

import json
import logging
import os
import threading
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from halu.adapters.contract import Message, Session
from halu.adapters.products.common import batches, key_from_environment, split_text
from halu.errors import InputError
from halu.llm.errors import failure_in
from halu.llm.usage import reported_tokens
from halu.records.usage import Usage

if TYPE_CHECKING:
    import httpx2
    import openai

log = logging.getLogger("halu")

LOCAL = "local"
EMBEDDER = "text-embedding-3-small"
# Products embed a whole session as one text, and OpenAI's embedders take 8,192 tokens.
MAX_CHARS = 16_000
_TEXTS_IN_A_REQUEST = 100
_WANTED = {
    bool: "true or false",
    int: "a whole number above 0",
    float: "a number from 0 to 1",
    str: "text",
    dict: "a JSON object",
}


class ModelEndpoint:
    """The OpenAI-compatible server in the environment.

    The products do not report tokens, so they are given clients that count them on the wire.
    """

    def __init__(self, keyless: str | None = None, *, needed: bool = True) -> None:
        """`keyless` names the options with which the product can do without a server."""
        base_url = os.environ.get("OPENAI_BASE_URL", "").strip()
        key = key_from_environment("OPENAI_API_KEY", default="")
        if needed and not key and not base_url:
            raise InputError(
                "This system needs a model: set OPENAI_API_KEY, or OPENAI_BASE_URL for another "
                f"OpenAI-compatible server.{f' With {keyless} it needs neither.' if keyless else ''}"
            )
        self.base_url = base_url or "https://api.openai.com/v1"
        self.api_key = key or "none"  # a local server needs none, and the SDK wants one
        self.usage = Usage()
        self._lock = threading.Lock()
        self._limited_at: float | None = None

    def http_client(self) -> "httpx2.Client":
        import openai

        def received(response: "httpx2.Response") -> None:
            response.read()
            self._received(response)

        return openai.DefaultHttpxClient(event_hooks={"request": [self._sending], "response": [received]})

    def client(self) -> "openai.OpenAI":
        import openai

        return openai.OpenAI(base_url=self.base_url, api_key=self.api_key, http_client=self.http_client())

    def async_client(self) -> "openai.AsyncOpenAI":
        import openai

        async def sending(request: "httpx2.Request") -> None:
            self._sending(request)

        async def received(response: "httpx2.Response") -> None:
            await response.aread()
            self._received(response)

        http = openai.DefaultAsyncHttpxClient(event_hooks={"request": [sending], "response": [received]})
        return openai.AsyncOpenAI(base_url=self.base_url, api_key=self.api_key, http_client=http)

    def _sending(self, request: "httpx2.Request") -> None:
        with self._lock:
            # The first request after a 429 ends the wait: with others under way, that is an underestimate.
            if self._limited_at is not None:
                self.usage += Usage(wait_seconds=time.monotonic() - self._limited_at)
                self._limited_at = None

    def _received(self, response: "httpx2.Response") -> None:
        try:
            body = response.json()
        except ValueError:
            body = None
        self._count(response, body)
        # A router may give half a completion under status 200, which a product reads as nothing to remember.
        if response.is_success and failure_in(body, None):
            response.status_code = 502  # so that the SDK tries again, and then raises

    def _count(self, response: "httpx2.Response", body: Any) -> None:
        if response.status_code == 429:
            self._limited_at = time.monotonic()
        if not (tokens := reported_tokens(body)):
            if response.is_success:  # a server that does not count must not pass for a free one
                with self._lock:
                    self.usage += Usage(units={"uncounted_requests": 1})
            return
        model = json.loads(response.request.content)["model"]  # the name that prices go by
        with self._lock:
            self.usage += Usage(tokens={model: tokens})
        if any(choice.get("finish_reason") == "length" for choice in body.get("choices") or ()):
            log.warning("%s ran out of output tokens, so the product may have lost memories.", model)


class Embedder:
    """halu's own encoder for the name `local`, and else that model on the endpoint."""

    def __init__(self, name: str, endpoint: ModelEndpoint) -> None:
        from halu.encoders.local import LocalModels

        self.name = name
        self._local = LocalModels() if name == LOCAL else None
        self._client = None if self._local else endpoint.client()
        # This also loads the model, or finds a wrong name, before any call is timed.
        self.dimensions = len(self(["halu"])[0])

    def __call__(self, texts: Sequence[str]) -> list[list[float]]:
        if self._local:
            return [row.tolist() for row in self._local.embed(texts)]
        assert self._client
        vectors = []
        for batch in batches(texts, _TEXTS_IN_A_REQUEST):
            reply = self._client.embeddings.create(model=self.name, input=batch, encoding_format="float")
            vectors += [item.embedding for item in sorted(reply.data, key=lambda item: item.index)]
        return vectors

    def describe(self) -> Any:
        return self._local.describe()["embedding"] if self._local else self.name

    def close(self) -> None:
        if self._client:
            self._client.close()


def open_embedder(name: str, endpoint: ModelEndpoint) -> Embedder:
    """A server that is down is an outage, and not a wrong option."""
    import openai

    try:
        return Embedder(name, endpoint)
    except (openai.APIConnectionError, openai.RateLimitError, openai.InternalServerError) as error:
        raise ConnectionError(f"{endpoint.base_url} gave no embedding: {error}") from error


def parts(session: Session, max_chars: int) -> Iterator[Session]:
    """The session in order and without blank turns, as sessions of at most this much text."""
    part: list[Message] = []
    size = 0
    for message in session.messages:
        for text in filter(str.strip, split_text(message.content, max_chars)):
            if part and size + len(text) > max_chars:
                yield replace(session, messages=part)
                part, size = [], 0
            part.append(replace(message, content=text))
            size += len(text)
    if part:
        yield replace(session, messages=part)


def chat_turn(message: Message, session: Session) -> dict[str, str]:
    """For products that know only a user and an assistant: anyone else is named in the text."""
    people = {turn.speaker for turn in session.messages if turn.role == "user" and turn.speaker}
    if message.role == "user":
        named = message.speaker if len(people) > 1 or message.speaker != session.user_name else None
    else:
        named = None if message.role == "assistant" else message.role
    return {
        "role": "user" if message.role == "user" else "assistant",
        "content": f"{named}: {message.content}" if named else message.content,
    }


def check_types(**options: tuple[Any, type]) -> None:
    """`--option infer=False` is text, and would be taken as true."""
    for name, (value, kind) in options.items():
        if kind is float:
            fits = type(value) in (int, float) and 0 <= value <= 1
        else:
            fits = type(value) is kind and not (type(value) is int and value < 1)
        if not fits and not (value is None and kind in (str, dict)):
            raise InputError(f"--option {name} takes {_WANTED[kind]}.")
