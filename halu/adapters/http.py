"""A memory system in any language, behind a small JSON protocol.

Each call's path is added to the option `url`. Every request and reply is a JSON object, and both sides ignore
fields that they do not know. Sessions, questions and memories have the fields that they have in Python, with
times in ISO 8601. No call announces a user: the first `/add` creates it. With `--jobs`, calls for different
users overlap.

`/info`, `/add` and `/search` are required. The other paths are called only if `/info` names them, as in:

    {"protocol": 1, "hooks": ["memories", "forget", "usage"], "version": "2.4.0"}

The hook `usage` has no path. It says that each reply has a field `usage` with the cost of that one call.

If `HALU_HTTP_TOKEN` is set, every request carries it as `Authorization: Bearer`. It reaches no file or message.
Across a network, use an `https` address.
"""

import json
import threading
import urllib.request
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from datetime import datetime
from http.client import HTTPException
from itertools import takewhile
from typing import Any, NamedTuple
from urllib.error import HTTPError
from urllib.parse import urlsplit

from halu.adapters.contract import ContractError, Question, Session, as_usage
from halu.adapters.http_replies import CURSOR, failure_in, sign_of_more
from halu.adapters.products.common import ProductError, key_from_environment, own_user
from halu.errors import InputError, suggest
from halu.records.memory import Memory
from halu.records.usage import Usage
from halu.retries import Transient, Waits, retry_after, with_retries, within

PROTOCOL = 1
TOKEN_VARIABLE = "HALU_HTTP_TOKEN"
SERVED_HOOKS = ("memories", "answer", "wait", "usage", "forget")  # the optional ones

_INFO_SECONDS = 30  # the host times the whole of every hook, but allows a constructor half an hour
_MOST_IDLE_PAGES = 100  # in a row with no new row: a filter may empty a few
_ATTEMPTS = 8
_LONGEST_WAIT = 60.0
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


class _Reply(NamedTuple):
    body: dict[str, Any]
    headers: Mapping[str, str]


class HttpSystem:
    """Any service that speaks halu's small JSON protocol.

    It needs no install. `url` is the server's base address, and HALU_HTTP_TOKEN, if set, is sent as a
    bearer token. A reply with an `error` is a failed call under any status. `/memories` may come in pages,
    by `next_cursor`; a listing that shows in any other way that it has more is a failed call. The whole
    reply must arrive within the hook's `--timeout`, and that of `/info` within 30 seconds.

    It is tested against examples/http_server.py.
    """

    def __init__(self, url: str) -> None:
        self._url = _checked(url)
        self._headers = {"Content-Type": "application/json", "Accept": "application/json"}
        if token := key_from_environment(TOKEN_VARIABLE, default=""):
            if not (token.isascii() and token.isprintable()):
                raise InputError(f"{TOKEN_VARIABLE} holds a character that no token has. Copy it again.")
            self._headers["Authorization"] = f"Bearer {token}"
        proxies: dict[str, str] | None = {} if urlsplit(url).hostname in _LOOPBACK else None
        self._opener = urllib.request.build_opener(_NoRedirects, urllib.request.ProxyHandler(proxies))
        self._spent, self._waits = Usage(), Waits()
        self._info = self._send("info", None)
        for hook in set(SERVED_HOOKS) - self._declared_hooks():
            setattr(self, hook, None)

    def add(self, user: str, session: Session) -> Any:
        return self._send("add", {"user": user, "session": asdict(session)}).get("memories")

    def wait(self, user: str) -> Any:
        return self._send("wait", {"user": user}).get("memories")

    def search(
        self, user: str, query: str, k: int, time: datetime | None = None, images: Sequence[str] = ()
    ) -> Any:
        request = {"user": user, "query": query, "k": k, "time": time, "images": images}
        return _required("memories", self._send("search", request))

    def memories(self, user: str) -> Any:
        """The whole store, page by page.

        `/memories` may give the store in pages of any size. While a reply has a `next_cursor`, halu asks again
        with that value as `cursor`. A part of the store would read as forgetting, so the whole listing fails if
        a page fails, a cursor comes twice, or 100 pages in a row bring nothing new.
        """
        rows: list[Any] = []
        cursors: list[Any] = []
        known: set[str] = set()
        idle = 0
        while True:
            place = {"cursor": cursors[-1]} if cursors else {}
            reply, headers = self._exchange("memories", {"user": user} | place)
            page = _required("memories", reply)
            rows += page if isinstance(page, list) else [page]
            if not (cursor := reply.get(CURSOR)) or reply.get("has_more") is False:
                break
            new = {repr(row) for row in page} - known if isinstance(page, list) else set()
            known |= new
            idle = 0 if new else idle + 1
            if cursor in cursors:
                raise ContractError(f'got the "{CURSOR}" {cursor!r:.60} twice, so its pages go in a circle')
            if idle >= _MOST_IDLE_PAGES:
                raise ContractError(f'got {idle} pages in a row with no new memory. Is "cursor" ignored?')
            cursors.append(cursor)
        if sign := sign_of_more(reply, headers, len(rows), len(cursors) + 1):
            raise ContractError(
                f"got {len(rows)} memories and {sign:.120}, so that is not the whole store. "
                f'Give all of it, or give "{CURSOR}" and take it back as "cursor"'
            )
        return rows

    def answer(self, user: str, question: Question, context: Sequence[Memory]) -> Any:
        request = {"user": user, "question": asdict(question), "context": [dict(row) for row in context]}
        return _required("answer", self._send("answer", request))

    def forget(self, user: str) -> None:
        self._send("forget", {"user": own_user(user)})

    def usage(self) -> Usage:
        """Each reply tells its own cost: a server's totals would mix the workers of one run."""
        return self._spent + Usage(wait_seconds=self._waits.seconds)

    def describe(self) -> dict[str, Any]:
        return {name: self._info[name] for name in ("version", "settings") if name in self._info}

    def _declared_hooks(self) -> set[str]:
        where = f"{self._url}/info"
        if self._info.get("protocol") != PROTOCOL:
            raise InputError(f'{where} must give "protocol": {PROTOCOL}, the version that this halu speaks.')
        hooks = self._info.get("hooks", [])
        if not isinstance(hooks, list):
            raise InputError(f'{where} must give "hooks" as a list of any of {", ".join(SERVED_HOOKS)}.')
        for hook in hooks:
            if hook not in (*SERVED_HOOKS, "add", "search"):
                raise InputError(
                    f"{where} names the unknown hook {hook!r}.{suggest(str(hook), SERVED_HOOKS)}"
                )
        return set(hooks)

    def _send(self, path: str, body: dict[str, Any] | None) -> dict[str, Any]:
        return self._exchange(path, body).body

    def _exchange(self, path: str, body: dict[str, Any] | None) -> _Reply:
        data = None if body is None else json.dumps(body, default=_plain).encode()
        request = urllib.request.Request(f"{self._url}/{path}", data, self._headers)
        if data:
            return with_retries(lambda: self._send_once(request, threading.Event()), self._waits)
        try:
            return with_retries(
                lambda: within(_INFO_SECONDS, lambda late: self._send_once(request, late)), self._waits
            )
        except TimeoutError:
            raise TimeoutError(f"{request.full_url} gave no whole reply in {_INFO_SECONDS:g} s") from None

    def _send_once(self, request: urllib.request.Request, late: threading.Event) -> _Reply:
        """One request, and what becomes of each kind of reply.

        - After a 429, halu takes it that nothing was done. It waits for `Retry-After` (at most 60 seconds), or
          else for a pause that doubles from half a second, and tries 8 times in all. If you declare `usage`,
          latency leaves the wait out.
        - Any other error status is a failed call. halu shows the text of `{"error": "..."}`, and does not send
          the request again, since a write may have landed.
        - Status 200 is a failed call too if the reply has an `error` or `errors` that is not empty,
          `"ok": false`, `"success": false`, or a `status` or `code` such as `"failed"` or 500.
        - A redirect is not followed.
        - The whole reply must arrive within the hook's time-out, which all pages of a listing share. `/info`
          has 30 seconds.
        """
        try:
            with self._opener.open(request, timeout=None if request.data else 2 * _INFO_SECONDS) as response:
                payload = b"".join(takewhile(lambda _: not late.is_set(), iter(response.read1, b"")))
                if response.length:
                    raise HTTPException(f"it broke off {response.length} bytes short")
        except HTTPError as error:
            with error:
                refusal = _refusal(error)
            if error.code != 429:  # after any other failure, a write may have landed
                raise refusal from None
            asked = retry_after(dict(error.headers))
            raise Transient(refusal, _ATTEMPTS, asked and min(asked, _LONGEST_WAIT)) from None
        except (OSError, HTTPException) as error:
            reason = getattr(error, "reason", error)
            raise ConnectionError(f"{request.full_url} gave no reply: {reason}") from None
        reply = self._read(payload)
        if failure := failure_in(reply):
            raise ProductError(f"{request.full_url} answered {response.status} with an error: {failure:.300}")
        return _Reply(reply, dict(response.headers))

    def _read(self, payload: bytes) -> dict[str, Any]:
        try:
            reply = json.loads(payload or b"{}")
        except ValueError:
            reply = None
        if not isinstance(reply, dict):
            raise ContractError(f"got the reply {_excerpt(payload)!r}, and a JSON object is needed")
        if reply.get("usage") is not None:
            self._spent += as_usage(reply["usage"])
        return reply


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """A redirect would take the token elsewhere, and turn a POST into a GET."""

    def redirect_request(self, *_: Any, **__: Any) -> None:
        return None


def _checked(url: Any) -> str:
    try:
        parts = urlsplit(url)
        sound = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except (ValueError, TypeError, AttributeError):
        sound = False
    if not sound or parts.query or parts.fragment or any(character.isspace() for character in url):
        raise InputError("--option url takes a server's base address, such as http://127.0.0.1:8765.")
    if "@" in parts.netloc:
        raise InputError(f"Leave the password out of --option url. A token goes in {TOKEN_VARIABLE}.")
    return str(url).rstrip("/")


def _plain(value: Any) -> str:
    return value.isoformat() if isinstance(value, datetime) else str(value)


def _required(name: str, reply: dict[str, Any]) -> Any:
    if reply.get(name) is None:
        raise ContractError(f'got a reply with no "{name}"')
    return reply[name]


def _refusal(error: HTTPError) -> Exception:
    try:
        payload = error.read(4096)
    except (OSError, HTTPException):  # the status is what counts
        payload = b""
    try:
        said = str(json.loads(payload)["error"])
    except (ValueError, LookupError, TypeError):
        said = _excerpt(payload)
    message = f"{error.url} answered {error.code}{f': {said}' if said else ''}"
    if error.code in (401, 403):
        return InputError(f"{message.rstrip('.')}. The token comes from {TOKEN_VARIABLE}.")
    if 300 <= error.code < 400:
        return InputError(f"{message.rstrip('.')}. halu follows no redirect: give the final address as url.")
    return ConnectionError(message) if error.code == 429 or error.code >= 502 else ProductError(message)


def _excerpt(payload: bytes) -> str:
    return " ".join(payload.decode(errors="replace").split())[:120]
