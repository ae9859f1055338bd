"""Memobase, through its client. A memory is a slot of the user's profile, or a line of an event."""

import itertools
import re
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

from halu.adapters.contract import Message, Session
from halu.adapters.products.common import ProductError, import_extra, key_from_environment, own_user
from halu.adapters.products.hosted import (
    WAIT_TIMEOUT,
    Hosted,
    Options,
    cut_for_url,
    in_parts,
    passed_on,
    time_if_any,
    unless_missing,
)
from halu.errors import InputError
from halu.records.memory import Memory

# The server drops what lies beyond 16,384 tokens of one flush, of which 1,024 may be waiting already.
_BLOB_BYTES = 15_000
_FIRST_EVENTS = 200
_WHOLE_PROFILE = 10**9
_RIVALS = 200  # the results among which a line must be when it is itself the query
_MENTIONED = re.compile(r"\[(?:mention (?:in |at )?|提及于 ?)(\d{4}/\d\d?/\d\d?)")
_TYPE_TAG = re.compile(r"(?:\s+|(?<=\]))//\s*\w+(?:\s*[,/]\s*\w+)*$")  # as in "// info"
_SPECIAL_TOKEN = re.compile(r"<\|(endoftext|endofprompt)\|>")
_MISSING = re.compile(r"\b404\b|not found", re.IGNORECASE)


@dataclass(frozen=True)
class _Earlier:
    """What a user had before an add, and which says nothing about how that add went."""

    failed_buffers: frozenset[str] = frozenset()  # they stay failed for good
    newest_event: object = None


class Memobase(Hosted):
    """Memobase's user profiles and events, hosted or on your own server.

    Install with `pip install ".[memobase]"`, and set `MEMOBASE_API_KEY`, which on your own server is its
    `ACCESS_TOKEN`. The adapter has met the real server, 0.0.42, through `memobase` 0.0.27, with a scripted LLM and
    embedder behind it. It has not met the hosted service.

    - `base_url`: `https://api.memobase.dev`.
    - `profile_size`: the profile's budget in tokens; 1000, and 0 leaves it out.
    - `search_options`: further arguments for `search_event_gist`. `similarity_threshold` is 0.
    - `wait_timeout`: the seconds that one write may take; 600.

    A search gives the profile as its first item, then the nearest event lines. The query goes in the URL, and is cut
    to 7,000 characters once escaped. A session over 15 kB is sent in parts, as the server drops what exceeds one
    flush. Its tokenizer refuses `<|endoftext|>` and `<|endofprompt|>`, so these are sent with spaces inside the bars.

    A write is finished when no buffer is idle or processing, and its events can be found. When its embedder fails,
    the server stores an event that no search finds, and reports success. So the adapter searches once for each new
    event, and the add fails if it is not there. That search is part of `ready`, and is not counted as spending.

    A session's memories are the change in the store, which lists only the events stored in the last 21 days. Slots
    are rewritten, so nothing is outdated. An event line's time is the day in its `[mention …]`, and a closing tag
    such as `// info` is taken off. Spending is counted in `add_requests` and `search_requests`.
    """

    extra = "memobase"
    requires = ("memobase",)
    package = "memobase"
    key_variable = "MEMOBASE_API_KEY"

    def __init__(
        self,
        base_url: str = "https://api.memobase.dev",
        wait_timeout: float = WAIT_TIMEOUT,
        profile_size: int = 1000,
        search_options: Options = None,
    ) -> None:
        self._sdk = import_extra("memobase", self.extra)
        key = key_from_environment(self.key_variable)
        if type(profile_size) is not int or profile_size < 0:
            raise InputError(f"profile_size must be a number of tokens, and is {profile_size!r}.")
        self._profile_size = profile_size
        self._searching = {"similarity_threshold": 0.0} | passed_on(
            "search_options", search_options, ("query", "topk"), self._sdk.User.search_event_gist
        )
        super().__init__(base_url, wait_timeout, profile_size=profile_size, search_options=self._searching)
        self._client = self._sdk.MemoBaseClient(api_key=key, project_url=f"{self._base_url}/")
        # The SDK takes no HTTP client, and its own gives up on a flush after 60 s.
        self._http.base_url, self._http.headers = self._client.client.base_url, self._client.client.headers
        self._client.client.close()
        self._client._client = self._http
        self._accounts: dict[str, Any] = {}
        self._earlier: dict[str, _Earlier] = {}
        self._check_access()

    def add(self, user: str, session: Session) -> None:
        if not (parts := list(in_parts(session, _BLOB_BYTES))):
            return
        account = self._account(user)
        earlier = self._earlier.get(user) or (_earlier(account) if account else _Earlier())
        with self._http.writing():
            if account is None:
                self._client.add_user({"name": session.user_name} if session.user_name else None, id=user)
                account = self._accounts[user] = self._client.get_user(user, no_get=True)
            for part in parts:
                messages = [_message(message, session) for message in part.messages]
                # Without `sync` here too, a full buffer goes to the background and the flush returns at once.
                account.insert(self._sdk.ChatBlob(messages=messages), sync=True)
                self._requests["add_requests"] += 1
            account.flush(sync=True)
        self._earlier[user] = earlier

    def wait(self, user: str) -> None:
        if (earlier := self._earlier.pop(user, None)) is None or (account := self._account(user)) is None:
            return

        def state() -> tuple[str, object]:
            # In the order that a buffer passes through them, so that none slips between two looks.
            for status in ("idle", "processing", "failed"):
                if set(account.buffer("chat", status)) - earlier.failed_buffers:
                    return status, None
            return "done", None

        self._await("Memobase's buffer", state, done="done", failed=("failed",))
        for event in _events(account, since=earlier.newest_event):
            _check_searchable(account, event)

    def search(self, user: str, query: str, k: int) -> list[Memory]:
        """The profile as one item, as Memobase puts it before every prompt, then the nearest events."""
        if (account := self._account(user)) is None:
            return []
        slots = account.profile(max_token_size=self._profile_size) if self._profile_size else []
        profile = [Memory(text="\n".join(slot.describe for slot in slots), id="profile")] if slots else []
        gists = _search(account, query, topk=k, **self._searching)
        self._requests["search_requests"] += 1
        events = [_event_line(gist.gist_data.content, str(gist.id)) for gist in gists]
        return (profile + events)[:k]

    def memories(self, user: str) -> list[Memory]:
        if (account := self._account(user)) is None:
            return []
        slots = account.profile(max_token_size=_WHOLE_PROFILE)
        return [Memory(text=slot.describe, id=str(slot.id)) for slot in slots] + [
            _event_line(gist, f"{event.id}/{number}")
            for event in _events(account)
            for number, gist in enumerate(_gists(event))
        ]

    def forget(self, user: str) -> None:
        if self._account(own_user(user)) is not None:
            del self._accounts[user]
            self._client.delete_user(user)

    def _greet(self) -> None:
        self._http.get("/healthcheck")  # which needs no key, while an unknown user can be a 404
        super()._greet()

    def _account(self, user: str) -> Any:
        if user not in self._accounts:
            try:
                with unless_missing():
                    self._accounts[user] = self._client.get_user(user)
            except self._sdk.error.ServerError as error:  # most faults come in a reply with status 200
                if not _MISSING.search(str(error)):
                    raise ProductError(f"Memobase could not look up the user: {error}") from None
        return self._accounts.get(user)


def _message(message: Message, session: Session) -> dict[str, str | None]:
    time = message.time or session.time
    alias = message.speaker or {"user": session.user_name, "assistant": None}.get(message.role, message.role)
    return {
        "role": "assistant" if message.role == "assistant" else "user",
        "content": _defused(message.content),
        "alias": alias and _defused(alias),
        "created_at": f"{time:%Y/%m/%d %H:%M}" if time else None,
    }


def _defused(text: str) -> str:
    return _SPECIAL_TOKEN.sub(r"<| \1 |>", text)


def _search(account: Any, query: str, **settings: Any) -> Any:
    # The SDK pastes the query into the URL as it is.
    return account.search_event_gist(quote(cut_for_url(_defused(query)), safe=""), **settings)


def _earlier(account: Any) -> _Earlier:
    newest = next((event.id for event in account.event(topk=1)), None)
    return _Earlier(frozenset(account.buffer("chat", "failed")), newest)


def _events(account: Any, since: object = None) -> list[Any]:
    """The newest first, down to the one with this id. There are no pages, only a limit."""
    asked = _FIRST_EVENTS if since is None else 2
    while True:
        events = list(itertools.takewhile(lambda event: event.id != since, account.event(topk=asked)))
        if len(events) < asked:
            return events
        asked *= 4


def _check_searchable(account: Any, event: Any) -> None:
    """An event's lines are embedded together, so one of them speaks for all."""
    if not (line := max(_gists(event), key=len, default="").strip()):
        return
    found = _search(account, line, topk=_RIVALS, similarity_threshold=0)
    if all(gist.gist_data.content != line for gist in found):
        raise ProductError(
            "Memobase stored an event that its own words do not find, as it does when its embedder fails"
        )


def _gists(event: Any) -> list[str]:
    """The lines that the server makes searchable: the list items of the event's summary."""
    summary = event.event_data.event_tip if event.event_data else None
    return [line for line in (summary or "").split("\n") if line.strip().startswith("-")]


def _event_line(line: str, id: str) -> Memory:
    """Rows are stamped with the server's clock. The day of the conversation is noted in the text."""
    day = _MENTIONED.search(line)
    text = _TYPE_TAG.sub("", line.strip().removeprefix("-").strip())
    return Memory(text=text, id=id, time=time_if_any(day and day[1]))
