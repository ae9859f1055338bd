"""Zep Cloud, through `zep-cloud` 4. A session is a thread, and a memory is an edge of the user's graph."""

from datetime import UTC, datetime
from itertools import islice
from typing import Any

from halu.adapters.contract import Session
from halu.adapters.products.common import (
    ProductError,
    batches,
    import_extra,
    key_from_environment,
    own_user,
    split_text,
)
from halu.adapters.products.hosted import (
    STAND_IN_ONLY,
    WAIT_TIMEOUT,
    Hosted,
    Options,
    passed_on,
    spoken,
    time_if_any,
    unless_missing,
)
from halu.records.memory import Memory

_MESSAGES_A_CALL = 30
_MESSAGE_CHARACTERS = 4096
_QUERY_CHARACTERS = 400
_SEARCH_PAGE = 50
_PAGE = 100
_ROLES = ("system", "assistant", "user", "function", "tool")


class Zep(Hosted):
    """Zep Cloud's temporal knowledge graph.

    Install with `pip install ".[zep]"`, and set `ZEP_API_KEY`. The adapter has not met the service. It has driven
    `zep-cloud` 4.0.1 against a stand-in whose replies are checked against that SDK's types. Page sizes are from
    Zep's reference for API v4. The limits on messages and queries are from its integration code, and are
    unconfirmed for v4.

    - `base_url`: `https://api.getzep.com/api/v4`.
    - `wait_timeout`: the seconds that one task may take; 600.
    - `add_options`: further arguments for `thread.add_messages`.
    - `search_options`: further arguments for `graph.search_edges`, such as `{"reranker": "cross_encoder"}`.

    A session is a thread, sent 30 messages at a time, and a message over 4,096 characters is split. A write is
    finished when every task is `succeeded`; `partial` is a failure. A query is cut to 400 characters. Results come
    50 to a page, from a ranked set whose size Zep does not state, so a k above 50 may get fewer than the graph has.

    Only facts (edges) are read: entity summaries, observations and the context block are not. A session's memories
    are the edges from its episodes. An edge's time is `valid_at`, and it is outdated when it has `expired_at`, or
    an `invalid_at` that the conversation has reached. Spending is counted in `messages` and `search_requests`.
    """

    extra = "zep"
    requires = ("zep_cloud",)
    package = "zep-cloud"
    key_variable = "ZEP_API_KEY"
    untested = STAND_IN_ONLY

    def __init__(
        self,
        base_url: str = "https://api.getzep.com/api/v4",
        wait_timeout: float = WAIT_TIMEOUT,
        add_options: Options = None,
        search_options: Options = None,
    ) -> None:
        self._sdk = import_extra("zep_cloud", self.extra)
        key = key_from_environment(self.key_variable)
        super().__init__(base_url, wait_timeout)
        self._client = import_extra("zep_cloud.client", self.extra).Zep(
            api_key=key, base_url=self._base_url, httpx_client=self._http, max_retries=0
        )
        self._adding = passed_on(
            "add_options",
            add_options,
            ("thread_uuid", "messages", "idempotency_key"),
            self._client.thread.add_messages,
        )
        self._searching = passed_on(
            "search_options",
            search_options,
            ("graph_uuid", "query", "page_size", "cursor"),
            self._client.graph.search_edges,
        )
        self._settings = {"add_options": self._adding, "search_options": self._searching}
        self._accounts: dict[str, Any] = {}
        self._threads: dict[str, str] = {}  # the one that each user's next `wait` reports on
        self._latest: dict[str, datetime] = {}
        self._check_access()

    def add(self, user: str, session: Session) -> None:
        messages = self._messages(session)
        if not messages:
            return
        account = self._account(user)
        with self._http.writing():
            if account is None:
                first, _, last = (session.user_name or "").partition(" ")
                names = {key: name for key, name in (("first_name", first), ("last_name", last)) if name}
                account = self._accounts[user] = self._client.user.create(user_id=user, **names)
            thread = self._threads[user] = self._client.thread.create(user_uuid=account.uuid_).uuid_
            for batch in batches(messages, _MESSAGES_A_CALL):
                task = self._client.thread.add_messages(thread, messages=batch, **self._adding).task
                self._requests["messages"] += len(batch)
                if task is None:
                    raise ProductError("Zep took the messages and gave no task to wait for")
                self._unfinished[user].append(task.uuid_)
        times = (self._latest.get(user), session.time, *(message.time for message in session.messages))
        if latest := max(filter(None, times), default=None):
            self._latest[user] = latest

    def wait(self, user: str) -> list[Memory]:
        for task in self._unfinished.pop(user, ()):
            self._await_task(task)
        if not (thread := self._threads.pop(user, None)):
            return []
        episodes = [episode.uuid_ for episode in self._client.thread.list_episodes(thread, page_size=_PAGE)]
        edges = {
            edge.uuid_: edge
            for some in batches(episodes, _PAGE)
            for edge in self._client.graph.edge.list(
                self._accounts[user].graph_uuid,
                page_size=_PAGE,
                filters=self._sdk.EdgeListFilters(episode_uuids=some),
            )
        }
        return [self._memory(user, edge) for edge in edges.values()]

    def search(self, user: str, query: str, k: int) -> list[Memory]:
        if (account := self._account(user)) is None:
            return []
        found = self._client.graph.search_edges(
            account.graph_uuid,
            query=split_text(query, _QUERY_CHARACTERS)[0],
            page_size=min(k, _SEARCH_PAGE),
            **self._searching,
        )
        self._requests["search_requests"] += 1
        return [self._memory(user, edge) for edge in islice(found, k)]

    def memories(self, user: str) -> list[Memory]:
        if (account := self._account(user)) is None:
            return []
        edges = self._client.graph.edge.list(account.graph_uuid, page_size=_PAGE)
        return [self._memory(user, edge) for edge in edges]

    def forget(self, user: str) -> None:
        if (account := self._account(own_user(user))) is None:
            return
        del self._accounts[user]
        with unless_missing():
            if task := self._client.user.delete(account.uuid_).task:
                self._await_task(task.uuid_)

    def _greet(self) -> None:
        self._client.user.list(page_size=1)

    def _account(self, user: str) -> Any:
        """Zep's own record of the user, which holds the ids that its calls take. None if there is none."""
        if user not in self._accounts:
            with unless_missing():
                account = self._client.user.lookup(user_id=user)
                if account.user_id == user and account.uuid_:
                    self._accounts[user] = account
        return self._accounts.get(user)

    def _messages(self, session: Session) -> list[Any]:
        messages = []
        for message in spoken(session):
            time = message.time or session.time
            fields = {
                "role": message.role if message.role in _ROLES else "user",
                "name": message.speaker or (session.user_name if message.role == "user" else message.role),
                "reference_time": time and time.isoformat(),
            }
            given = {key: value for key, value in fields.items() if value}
            parts = split_text(message.content, _MESSAGE_CHARACTERS)
            messages += [self._sdk.AddMessage(content=part, **given) for part in parts if part.strip()]
        return messages

    def _await_task(self, id: str) -> None:
        def state() -> tuple[str, object]:
            task = self._client.task.get(id)
            return task.status, task.error and task.error.message

        # A partial task lost some messages, and that outage must not be scored as poor extraction.
        self._await(f"Zep's task {id}", state, done="succeeded", failed=("failed", "partial"))

    def _memory(self, user: str, edge: Any) -> Memory:
        # A fact can be given an end that the conversation has not reached.
        ended = time_if_any(edge.invalid_at)
        over = ended is not None and ended <= self._latest.get(user, datetime.now(UTC))
        return Memory(
            text=edge.fact or "",
            id=edge.uuid_,
            time=time_if_any(edge.valid_at),
            outdated=over or bool(edge.expired_at),
        )
