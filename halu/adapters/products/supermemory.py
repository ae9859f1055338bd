"""Supermemory, through `supermemory` 5. A user is a namespace, and a session is a document."""

import itertools
import os
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from halu.adapters.contract import Session
from halu.adapters.products.common import dated_dialogue, import_extra, key_from_environment, own_user
from halu.adapters.products.hosted import (
    STAND_IN_ONLY,
    WAIT_TIMEOUT,
    Hosted,
    Options,
    in_parts,
    passed_on,
    start_of,
    time_if_any,
    unless_missing,
)
from halu.records.memory import Memory

_PAGE = 100
_DOCUMENT_BYTES = 1_000_000


class Supermemory(Hosted):
    """Supermemory's hosted memory service.

    Install with `pip install ".[supermemory]"`, and set `SUPERMEMORY_API_KEY`. The adapter has not met the
    service. It has driven `supermemory` 5.0.1 against a stand-in whose replies are checked against that SDK's
    types, and whose limits come from Supermemory's docs and its v3 and v4 schemas.

    - `base_url`: `SUPERMEMORY_BASE_URL`, else `https://api.supermemory.ai`.
    - `wait_timeout`: the seconds that one document may take; 600.
    - `add_options`: further arguments for `add`. `dreaming` is `instant`, which Supermemory bills as one more
      operation a document; its own default can take minutes a session.
    - `search_options`: further arguments for `search`. `threshold` is 0, and `search_mode` is `memories`;
      `hybrid` also finds chunks of the text.

    A search gives at most 100 results, whatever k is. A user is a namespace, and a session is one dated
    document, or several if it is over 1 MB. A write is finished when `status` and `dreaming_status` are both
    `done`, and the session's memories are then the document's. A memory is outdated when it is not `is_latest`,
    or `is_forgotten`. Its time is `temporalContext.documentDate`, which the SDK's types do not describe.
    Spending is counted in `add_requests` and `search_requests`.
    """

    extra = "supermemory"
    requires = ("supermemory",)
    package = "supermemory"
    key_variable = "SUPERMEMORY_API_KEY"
    untested = STAND_IN_ONLY
    max_k = 100

    def __init__(
        self,
        base_url: str | None = None,
        wait_timeout: float = WAIT_TIMEOUT,
        add_options: Options = None,
        search_options: Options = None,
    ) -> None:
        sdk = import_extra("supermemory", self.extra)
        key = key_from_environment(self.key_variable)
        super().__init__(
            base_url or os.environ.get("SUPERMEMORY_BASE_URL") or "https://api.supermemory.ai", wait_timeout
        )
        self._client = sdk.Supermemory(
            api_key=key, base_url=self._base_url, http_client=self._http, max_retries=0
        )
        # By default the service gathers documents for minutes before it forms memories from them.
        self._adding = {"dreaming": "instant"} | passed_on(
            "add_options", add_options, ("namespace", "content", "id", "date"), self._client.add
        )
        self._searching = {"search_mode": "memories", "threshold": 0.0} | passed_on(
            "search_options", search_options, ("namespace", "query", "limit"), self._client.search
        )
        self._settings = {"add_options": self._adding, "search_options": self._searching}
        self._written: set[str] = set()
        self._check_access()

    def add(self, user: str, session: Session) -> None:
        for part in in_parts(session, _DOCUMENT_BYTES):
            dated = {"date": time.isoformat()} if (time := start_of(part)) else {}
            with self._http.writing():
                document = self._client.add(user, content=dated_dialogue(part), **dated, **self._adding)
            self._requests["add_requests"] += 1
            self._unfinished[user].append(document.id)
            self._written.add(user)

    def wait(self, user: str) -> list[Memory]:
        return [_memory(row) for id in self._unfinished.pop(user, ()) for row in self._formed(user, id)]

    def search(self, user: str, query: str, k: int) -> list[Memory]:
        self._requests["search_requests"] += 1
        with self._unless_new(user):
            reply = self._client.search(user, query=query, limit=self._capped(k), **self._searching)
            return [_memory(row) for row in reply.results]
        return []

    def memories(self, user: str) -> list[Memory]:
        rows: dict[str, Any] = {}
        for page in itertools.count(1):
            if (reply := self._page(user, page)) is None:
                break
            rows |= {row.id: row for row in reply.memories}
            if page >= reply.pagination.total_pages:
                break
        return [_memory(row) for row in rows.values()]

    def forget(self, user: str) -> None:
        with unless_missing():
            self._client.namespaces.delete(own_user(user))
        self._written.discard(user)

    def _greet(self) -> None:
        self._client.namespaces.list(limit=1)

    def _unless_new(self, user: str) -> AbstractContextManager[None]:
        """A 404 means an empty store only until something has been written to it."""
        return nullcontext() if user in self._written else unless_missing()

    def _page(self, user: str, page: int) -> Any:
        """None for a namespace that does not exist. A later page that is missing is an error."""
        with self._unless_new(user) if page == 1 else nullcontext():
            return self._client.list(user, "memories", page=page, limit=_PAGE, include={"forgotten": True})
        return None

    def _formed(self, user: str, id: str) -> list[Any]:
        """The document's memories, once there are no more to come."""
        formed: list[Any] = []

        def state() -> tuple[str, object]:
            document = self._client.documents.get(user, id, include="memories")
            formed[:] = document.memories or ()
            # `status` is done once the text is indexed, which can be minutes before there are memories.
            system = document.system
            return system.dreaming_status if system.status == "done" else system.status, None

        self._await(f"Supermemory's document {id}", state, done="done", failed=("failed",))
        return formed


def _memory(row: Any) -> Memory:
    """From a listed memory or a search result. Hybrid search also finds chunks, which have no versions."""
    context = (row.metadata or {}).get("temporalContext")
    superseded = row.is_latest is False or getattr(row, "is_forgotten", None) is True
    return Memory(
        text=row.memory or getattr(row, "chunk", None) or "",
        id=row.id,
        time=time_if_any(context.get("documentDate")) if isinstance(context, dict) else None,
        outdated=bool(row.memory) and superseded,
    )
