"""Memobase, through its client. A memory is a slot of the user's profile, or a line of an event."""

import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote

from halu.adapters.contract import Session
from halu.adapters.products.common import (
    ProductError,
    import_extra,
    key_from_environment,
    own_user,
    split_text,
)
from halu.adapters.products.hosted import (
    WAIT_TIMEOUT,
    Hosted,
    Options,
    passed_on,
    spoken,
    time_if_any,
    unless_missing,
)
from halu.errors import InputError
from halu.records.memory import Memory

# The server drops what lies beyond 16,384 tokens of one flush, of which 1,024 may be waiting already.
# A token is at least a byte.
_BLOB_BYTES = 15_000
_HEADING_BYTES = 40  # the time and name that it puts before each message
_FIRST_EVENTS = 200
_WHOLE_PROFILE = 10**9
_MENTIONED = re.compile(r"\[mention (?:in |at )?(\d{4}/\d\d?/\d\d?)")
_MISSING = re.compile(r"\b404\b|not found", re.IGNORECASE)


class Memobase(Hosted):
    """Memobase's user profiles and events, hosted or on your own server."""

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
        self._check_access()

    def add(self, user: str, session: Session) -> None:
        if not spoken(session):
            return
        account = self._account(user)
        with self._http.writing():
            if account is None:
                self._client.add_user({"name": session.user_name} if session.user_name else None, id=user)
                account = self._accounts[user] = self._client.get_user(user, no_get=True)
            for messages in _blobs(session):
                # Without `sync` here too, a full buffer goes to the background and the flush returns at once.
                account.insert(self._sdk.ChatBlob(messages=messages), sync=True)
                self._requests["add_requests"] += 1
            account.flush(sync=True)

    def wait(self, user: str) -> None:
        if (account := self._account(user)) is None:
            return

        def state() -> tuple[str, object]:
            # In the order that a buffer passes through them, so that none slips between two looks.
            held = (status for status in ("idle", "processing", "failed") if account.buffer("chat", status))
            return next(held, "done"), None

        self._await("Memobase's buffer", state, done="done", failed=("failed",))

    def search(self, user: str, query: str, k: int) -> list[Memory]:
        """The profile as one item, as Memobase puts it before every prompt, then the nearest events."""
        if (account := self._account(user)) is None:
            return []
        slots = account.profile(max_token_size=self._profile_size) if self._profile_size else []
        profile = [Memory(text="\n".join(slot.describe for slot in slots), id="profile")] if slots else []
        # The SDK pastes the query into the URL as it is.
        gists = account.search_event_gist(quote(query, safe=""), topk=k, **self._searching)
        self._requests["search_requests"] += 1
        events = [_event_line(gist.gist_data.content, str(gist.id)) for gist in gists]
        return (profile + events)[:k]

    def memories(self, user: str) -> list[Memory]:
        if (account := self._account(user)) is None:
            return []
        slots = account.profile(max_token_size=_WHOLE_PROFILE)
        asked = _FIRST_EVENTS
        while len(events := account.event(topk=asked)) >= asked:  # there are no pages
            asked *= 4
        return [Memory(text=slot.describe, id=str(slot.id)) for slot in slots] + [
            _event_line(gist, f"{event.id}/{number}")
            for event in events
            for number, gist in enumerate(_gists(event))
        ]

    def forget(self, user: str) -> None:
        if self._account(own_user(user)) is not None:
            del self._accounts[user]
            self._client.delete_user(user)

    def _account(self, user: str) -> Any:
        if user not in self._accounts:
            try:
                with unless_missing():
                    self._accounts[user] = self._client.get_user(user)
            except self._sdk.error.ServerError as error:  # most faults come in a reply with status 200
                if not _MISSING.search(str(error)):
                    raise ProductError(f"Memobase could not look up the user: {error}") from None
        return self._accounts.get(user)


def _blobs(session: Session) -> Iterator[list[dict[str, str | None]]]:
    blob: list[dict[str, str | None]] = []
    size = 0
    for message in spoken(session):
        time = message.time or session.time
        role = "assistant" if message.role == "assistant" else "user"
        alias = message.speaker or {"user": session.user_name, "assistant": None}.get(
            message.role, message.role
        )
        said_at = f"{time:%Y/%m/%d %H:%M}" if time else None
        fits = len(message.content.encode()) <= _BLOB_BYTES
        for part in [message.content] if fits else split_text(message.content, _BLOB_BYTES // 4):
            needed = len(part.encode()) + _HEADING_BYTES
            if blob and size + needed > _BLOB_BYTES:
                yield blob
                blob, size = [], 0
            blob.append({"role": role, "content": part, "alias": alias, "created_at": said_at})
            size += needed
    yield blob


def _gists(event: Any) -> list[str]:
    """The lines that the server makes searchable: the list items of the event's summary."""
    summary = event.event_data.event_tip if event.event_data else None
    return [line for line in (summary or "").split("\n") if line.strip().startswith("-")]


def _event_line(line: str, id: str) -> Memory:
    """Rows are stamped with the server's clock. The day of the conversation is noted in the text."""
    day = _MENTIONED.search(line)
    return Memory(text=line.strip().removeprefix("-").strip(), id=id, time=time_if_any(day and day[1]))
