"""The way to an OpenAI-compatible server: its address and key, pacing, and the one layer of retries.

- A bad key, an empty account or an unknown model stops the command at once, with exit code 3.
- With no connection, it stops after 2 attempts, or after 5 if the server has answered before.
- A 429 gets up to 8 attempts. All requests wait for `Retry-After`, or for the time that the error's text gives.
  A wait of over 120 seconds stops the command.
- A 5xx, a broken connection or a completion that ends in an error gets up to 5 attempts, and then its items are
  unscored.
- A time-out gets 2 attempts. `HALU_LLM_TIMEOUT` is the seconds from sending a request to the last byte of its
  reply, by default 300.
- When three requests in a row have used up their attempts, the command stops with exit code 3.
- If the server repeats the key, halu shows and stores `[hidden]` in its place, even where the key is cut,
  masked, escaped, or in base64 or hex.
"""

import json
import math
import os
import re
import threading
import time
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from halu.errors import InputError, UnavailableError
from halu.llm.errors import Fault, LlmError, error_of, excerpt, failure_in
from halu.redaction import keep_secret, scrub, without_key
from halu.retries import Transient, Waits, retry_after, with_retries, within

_LONGEST_WAIT = 120
_CONNECT_SECONDS = 4
_ATTEMPTS = {Fault.UNREACHABLE: 2, Fault.TIMED_OUT: 2, Fault.OUTAGE: 5, Fault.RATE_LIMITED: 8}
_OUTAGES_IN_A_ROW = 3  # calls that used up their attempts
_REJECTIONS_BEFORE_ANY_ANSWER = 30
_SECRET_PARAMETER = re.compile("key|token|secret|password|auth|sig|code", re.IGNORECASE)


@dataclass
class EndpointCall:
    """One call's way to be stopped, and its clocks."""

    waits: Waits = field(default_factory=Waits)
    seconds: float = 0.0  # of the last request


class Endpoint:
    """Thread-safe. Making one checks the settings and sends nothing."""

    def __init__(self, base_url: str | None, api_key: str | None, requests_per_minute: float | None) -> None:
        import openai

        base_url = (base_url or os.environ.get("OPENAI_BASE_URL", "")).strip()
        api_key = (api_key or os.environ.get("OPENAI_API_KEY", "")).strip()
        if not base_url and not api_key:
            raise InputError(
                "An LLM needs OPENAI_API_KEY, or OPENAI_BASE_URL for another OpenAI-compatible server "
                "(such as http://localhost:8080/v1; a local one needs no key). Neither is set."
            )
        if not (api_key.isascii() and api_key.isprintable()):
            raise InputError("OPENAI_API_KEY holds a character that no key has. Copy it again.")
        keep_secret(api_key)
        base_url = base_url or "https://api.openai.com/v1"
        self.address = _address(base_url)
        parts = urlsplit(base_url)
        keep_secret(unquote(parts.password or ""))
        query = dict(parse_qsl(parts.query, keep_blank_values=True))
        for name, value in query.items():
            if _SECRET_PARAMETER.search(name):
                keep_secret(value)
        self._key = api_key
        self._timeout = _timeout()
        path = parts.path.rstrip("/").removesuffix("/chat/completions")  # as Azure's portal shows it
        client = openai.OpenAI(
            base_url=f"{parts.scheme}://{parts.netloc}{path}",
            default_query=query,  # left in the URL, it would come before the rest of the path
            # Azure's deployments, which need that parameter, look for the key in a header of their own.
            default_headers={"api-key": api_key} if api_key and "api-version" in query else None,
            api_key=api_key or "none",
            max_retries=0,  # the SDK's retries would ignore our pacing, and retry an empty account
            timeout=openai.Timeout(self._timeout, connect=_CONNECT_SECONDS),
        )
        self._completions = client.chat.completions.with_streaming_response
        self._gap = 60 / requests_per_minute if requests_per_minute else 0.0
        self._lock = threading.Lock()
        self._next_start = 0.0
        self._answered = False
        self._failures: Counter[str] = Counter()  # since the last answer

    def post(self, request: dict[str, Any], call: EndpointCall) -> Any:
        """The reply's body. Raises `LlmError`, or `UnavailableError` if no request will do better."""
        try:
            body = with_retries(lambda: self._post_once(request, call), call.waits)
        except LlmError as error:
            if problem := self._fatal_problem(error, request["model"]):
                raise UnavailableError(f"The LLM endpoint {self.address} {problem}") from None
            raise
        with self._lock:
            self._answered = True
            self._failures.clear()
        return body

    def without_key(self, text: str) -> str:
        """A model's words, fit to be stored. A gateway may put its own error, and our key, in their place."""
        return without_key(text, self._key)

    def _post_once(self, request: dict[str, Any], call: EndpointCall) -> Any:
        self._await_turn(call)
        started = time.perf_counter()
        try:
            return self._exchange(request)
        except LlmError as error:
            wait = error.retry_after or 0
            if error.fault not in _ATTEMPTS or wait > _LONGEST_WAIT:
                raise
            if error.fault is Fault.RATE_LIMITED:
                with self._lock:  # the limit is the account's, so every thread holds back
                    self._next_start = max(self._next_start, time.monotonic() + wait)
            # A server that has answered before is more likely restarting than misspelt.
            fault = Fault.OUTAGE if error.fault is Fault.UNREACHABLE and self._answered else error.fault
            raise Transient(error, _ATTEMPTS[fault], error.retry_after) from None
        finally:
            call.seconds = time.perf_counter() - started

    def _await_turn(self, call: EndpointCall) -> None:
        wait = 0.0
        while True:
            call.waits.pause(wait)
            with self._lock:
                now = time.monotonic()
                if (wait := self._next_start - now) <= 0:
                    self._next_start = now + self._gap
                    return

    def _exchange(self, request: dict[str, Any]) -> Any:
        try:
            text, headers = within(self._timeout, lambda late: self._receive(request, late))
        except TimeoutError:
            raise LlmError(
                Fault.TIMED_OUT, f"no whole reply in {self._timeout:g} s (HALU_LLM_TIMEOUT)"
            ) from None
        try:
            body = json.loads(text)
        except (ValueError, RecursionError):
            return text
        if failure := failure_in(body, retry_after(headers)):
            raise failure
        return body

    def _receive(self, request: dict[str, Any], late: threading.Event) -> tuple[str, Mapping[str, str]]:
        """Hangs up once it is late, so that the server can stop writing."""
        import httpx2
        import openai

        try:
            with self._completions.create(**request) as reply:
                return "".join(takewhile(lambda _: not late.is_set(), reply.iter_text())), reply.headers
        except openai.APIStatusError as error:
            raise error_of(error.status_code, error.body, retry_after(error.response.headers)) from None
        except (openai.APIConnectionError, httpx2.RequestError) as error:
            cause = error.__cause__ or error
            said = excerpt(str(cause)) or type(cause).__name__
            if isinstance(cause, httpx2.ConnectError | httpx2.ConnectTimeout | httpx2.ProxyError):
                raise LlmError(Fault.UNREACHABLE, said) from None
            if isinstance(error, openai.APITimeoutError | httpx2.TimeoutException):
                raise TimeoutError from None
            raise LlmError(Fault.OUTAGE, f"the connection broke: {said}") from None

    def _fatal_problem(self, error: LlmError, model: str) -> str | None:
        match error.fault:
            case Fault.BAD_KEY if self._key:
                return f"refused the key ({error}). Check OPENAI_API_KEY, and that it may use {model!r}."
            case Fault.BAD_KEY:
                return f"wants a key ({error}). Set OPENAI_API_KEY."
            case Fault.NO_CREDIT:
                return f"says that the account is out of credit or quota ({error})."
            case Fault.NOT_FOUND:
                hint = (
                    "" if self.address.endswith("/v1") else ", and OPENAI_BASE_URL, which often ends in /v1"
                )
                return f"does not serve the model {model!r} ({error}). Check the name{hint}."
            case Fault.UNREACHABLE:
                return f"cannot be reached ({error}). Check OPENAI_BASE_URL, and that the server is up."
        if error.fault in _ATTEMPTS:
            if (error.retry_after or 0) > _LONGEST_WAIT:
                return f"asks to wait {error.retry_after:.0f} s ({error}). Run the same command again then."
            if self._count("outage") >= _OUTAGES_IN_A_ROW:
                return f"keeps failing ({error})."
        only_rejected = error.fault is Fault.REJECTED and not self._answered
        if only_rejected and self._count("rejection") >= _REJECTIONS_BEFORE_ANY_ANSWER:
            return f"rejects every request ({error})."
        return None

    def _count(self, failure: str) -> int:
        with self._lock:
            self._failures[failure] += 1
            return self._failures[failure]


def _address(base_url: str) -> str:
    """The URL without the parts that may hold a secret."""
    try:
        parts = urlsplit(base_url)
        if (
            parts.scheme in ("http", "https")
            and parts.hostname
            and parts.port != 0
            and base_url.isprintable()
        ):
            return scrub(f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path.rstrip('/')}")
    except ValueError:
        pass
    raise InputError("OPENAI_BASE_URL is not a URL. Write it like http://localhost:8080/v1.")


def _timeout() -> float:
    given = os.environ.get("HALU_LLM_TIMEOUT") or "300"
    try:
        seconds = float(given)
    except ValueError:
        seconds = math.nan
    if not 0 < seconds <= 1e6:
        raise InputError(f"HALU_LLM_TIMEOUT must be a number of seconds above zero, not {given!r:.40}.")
    return seconds
