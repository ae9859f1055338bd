"""Hindsight, through `hindsight-client`. A user is a bank, and a session is a document."""

import asyncio
import re
from collections import defaultdict
from collections.abc import Callable, Coroutine
from datetime import datetime
from functools import partial
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

from halu.adapters.contract import Session
from halu.adapters.products.common import (
    ProductError,
    dated_dialogue,
    import_extra,
    key_from_environment,
    own_user,
)
from halu.adapters.products.hosted import (
    WAIT_TIMEOUT,
    Hosted,
    Options,
    passed_on,
    spoken,
    start_of,
    time_if_any,
    unless_missing,
)
from halu.records.memory import Memory
from halu.records.usage import Tokens, Usage

if TYPE_CHECKING:
    import httpx

_PAGE = 500
_TOKEN_BUDGET = 4096
_TOKENS_A_MEMORY = 256  # several times a usual fact, so that k ends the list and the budget does not


class Hindsight(Hosted):
    """Hindsight's memory server, your own or the hosted one.

    Install the client with `pip install ".[hindsight]"`. The server needs an environment of its own, and
    its embedded database does not start as root:

        pip install "hindsight-api-slim[embedded-db]==1.2.0" "openai<3"
        HINDSIGHT_API_LLM_API_KEY=$OPENAI_API_KEY HINDSIGHT_API_EMBEDDINGS_PROVIDER=openai \\
            HINDSIGHT_API_RERANKER_PROVIDER=rrf hindsight-api --host 127.0.0.1

    It does not start with openai 3. Without `--host` it listens on every interface, and it asks for no key.
    `rrf` does without the reranker, whose default model needs torch, and so may rank worse. The models are
    the server's settings: a run's token counts name them, and its manifest does not.

    - `base_url`: the server, by default `http://127.0.0.1:8888`. A key is read from `HINDSIGHT_API_KEY`.
    - `wait_timeout`: the seconds that one session may take to be extracted, and again to be consolidated.
    - `bank_options`: settings of each user's bank, such as `{"enable_observations": false}`.
    - `search_options`: arguments of `recall`, such as `{"budget": "high", "types": ["world"]}`.

    Hindsight extracts facts, and then consolidates them into observations in the background. halu waits for
    that, and takes both as memories, so most things are stored twice. An update rewrites the observation and
    leaves the old fact as it is: only a fact that someone has invalidated by hand is flagged outdated.
    A fact that is said again is stored again. So it fails the probes `contradiction` and `duplicates`.
    `recall` has a token budget and no k, so halu sets a budget that holds k memories and takes the first k.
    The server ranks at most 300 candidates, and reads only the first 500 tokens of a query. Images are not sent.
    Tokens are read from the server's log of model calls, and are not measured where that is switched off.

    It has run against the real server 1.2.0 on its embedded database, with client 1.1.0 and a scripted LLM.
    It has not met the hosted service.
    """

    extra = "hindsight"
    requires = ("hindsight_client",)
    package = "hindsight-client"
    key_variable = "HINDSIGHT_API_KEY"
    max_k = 300  # the candidates that a server ranks, by default

    def __init__(
        self,
        base_url: str = "http://127.0.0.1:8888",
        wait_timeout: float = WAIT_TIMEOUT,
        bank_options: Options = None,
        search_options: Options = None,
    ) -> None:
        sdk = import_extra("hindsight_client", self.extra)
        api = import_extra("hindsight_client_api", self.extra)
        key = key_from_environment(self.key_variable, default="")
        banking = passed_on("bank_options", bank_options, (), api.CreateBankRequest)
        self._bank = api.CreateBankRequest(**banking)
        self._searching = passed_on(
            "search_options", search_options, ("bank_id", "query", "query_timestamp"), sdk.Hindsight.arecall
        )
        super().__init__(base_url, wait_timeout, bank_options=banking, search_options=self._searching)
        self._client = sdk.Hindsight(self._base_url, api_key=key or None)
        self._client.memory.api_client.rest_client = _Transport(self._http)
        self._model_calls = api.LLMTracesApi(self._client.memory.api_client)
        self._loop = asyncio.new_event_loop()  # the client is async only
        self._counted: defaultdict[str, dict[str, str]] = defaultdict(
            dict
        )  # each user's calls, to their times
        self._to_count: set[str] = set()
        self._timeless: dict[str, bool] = {}  # by user: whether no session has had a time
        with self._naming_the_setting():
            self._server = self._run(self._client.aget_version())
        self._check_access()

    def add(self, user: str, session: Session) -> None:
        if not spoken(session):
            return
        if user not in self._timeless:  # the first session
            self._run(self._client.banks.create_or_update_bank(user, self._bank))
        self._to_count.add(user)
        self._timeless[user] = self._timeless.get(user, True) and not start_of(session)
        with self._http.writing():
            retaining = self._client.aretain(
                user,
                dated_dialogue(session),
                timestamp=start_of(session) or "unset",  # left out, it would be the server's clock
                context="a conversation",
                document_id=session.id,
            )
            if not self._run(retaining).success:
                raise ProductError(f"Hindsight did not retain the session {session.id}")
        self._requests["add_requests"] += 1
        self._unfinished[user].append(session.id)

    def wait(self, user: str) -> None:
        if self._unfinished.pop(user, None):
            self._to_count.add(user)
            self._await("Hindsight's consolidation", partial(self._state, user), "done", ("failed",))

    def search(self, user: str, query: str, k: int, time: datetime | None = None) -> list[Memory]:
        if not re.search(r"\w", query):  # it refuses these
            return []
        k = self._capped(k)
        options = {"max_tokens": max(_TOKEN_BUDGET, k * _TOKENS_A_MEMORY)} | self._searching
        asked = time.isoformat() if time else None
        self._requests["search_requests"] += 1
        self._to_count.add(user)
        with unless_missing():
            reply = self._run(self._client.arecall(user, query, query_timestamp=asked, **options))
            return [self._memory(row, user) for row in reply.results[:k]]
        return []

    def memories(self, user: str) -> list[Memory]:
        listing = partial(self._client.memory.list_memories, user)
        return [
            self._memory(row, user, outdated=state == "invalidated")
            for state in ("valid", "invalidated")
            for row in self._all(partial(listing, state=state))
        ]

    def usage(self) -> Usage:
        """`retain` reports only its extraction. The log has consolidation and embeddings too, by model."""
        while self._to_count and self._server.features.llm_trace:
            counted = self._counted[user := self._to_count.pop()]
            since = max(counted.values(), default=None)
            for call in self._all(partial(self._model_calls.list_llm_requests, user, start_date=since)):
                if call.id not in counted and (call.input_tokens or call.output_tokens):
                    output = (call.output_tokens or 0) + (call.thoughts_tokens or 0)
                    self._spent(
                        call.model or "hindsight", Tokens(input=call.input_tokens or 0, output=output)
                    )
                counted[call.id] = call.started_at
        return super().usage()

    def describe(self) -> dict[str, Any]:
        return super().describe() | {
            "version": self._server.api_version,
            "client": self._version(),
            "observations": self._observes(),
        }

    def forget(self, user: str) -> None:
        with unless_missing():
            self._run(self._client.banks.delete_bank(own_user(user)))
        self._timeless.pop(user, None)

    def close(self) -> None:
        self._loop.close()
        super().close()

    def _run(self, call: Coroutine[Any, Any, Any]) -> Any:
        return self._loop.run_until_complete(call)

    def _observes(self) -> bool:
        chosen = self._bank.enable_observations
        return bool(self._server.features.observations if chosen is None else chosen)

    def _state(self, user: str) -> tuple[str, object]:
        stats = self._run(self._client.banks.get_agent_stats(user, refresh=True))  # or they come from a cache
        if stats.failed_operations:
            failed = self._run(self._client.operations.list_operations(user, status="failed"))
            return "failed", "; ".join(filter(None, (job.error_message for job in failed.operations)))
        if stats.failed_consolidation:  # the job itself counts as completed
            return "failed", f"its LLM gave no usable reply for {stats.failed_consolidation} of the facts"
        jobs = stats.pending_operations + (stats.operations_by_status or {}).get("processing", 0)
        return "running" if jobs or (self._observes() and stats.pending_consolidation) else "done", None

    def _all(self, page: Callable[..., Coroutine[Any, Any, Any]]) -> list[Any]:
        """Nothing for a bank that does not exist. A later page that is missing is an error."""
        rows: list[Any] = []
        with unless_missing():
            reply = self._run(page(limit=_PAGE))
            rows += reply.items
        while rows and len(rows) < reply.total:
            if not (reply := self._run(page(limit=_PAGE, offset=len(rows)))).items:
                break
            rows += reply.items
        return rows

    def _memory(self, row: Any, user: str, outdated: bool = False) -> Memory:
        return Memory(
            text=row.text or "",
            id=row.id,
            # An observation of undated facts has the time of the server's clock.
            time=None if self._timeless.get(user) else time_if_any(row.mentioned_at),
            outdated=outdated,
            sources=(row.document_id,) if row.document_id else (),
        )


class _Transport:
    """Stands in for the client's own aiohttp session, so that faults are handled as for every hosted product."""

    def __init__(self, http: "httpx.Client") -> None:
        self._http = http

    async def request(self, method: str, url: str, headers: Any = None, body: Any = None, **_: Any) -> Any:
        response = self._http.request(method, url, headers=headers, json=body)

        async def read() -> bytes:
            return response.content

        return SimpleNamespace(
            status=response.status_code,
            reason=response.reason_phrase,
            data=response.content,
            read=read,
            getheader=response.headers.get,
            getheaders=lambda: dict(response.headers),
        )
