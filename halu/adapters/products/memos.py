"""MemOS over HTTP, as its package cannot share an environment with halu. Its server and cloud differ in API."""

import itertools
import os
import re
from collections.abc import Iterable
from datetime import datetime
from functools import partial
from typing import Any

from halu.adapters.contract import Session
from halu.adapters.products import memos_replies as replies
from halu.adapters.products.common import ProductError, import_extra, key_from_environment, own_user
from halu.adapters.products.hosted import (
    WAIT_TIMEOUT,
    Hosted,
    Options,
    chat_turn,
    in_parts,
    passed_on,
    split_bytes,
    spoken,
    unless_missing,
)
from halu.adapters.products.memos_replies import Row
from halu.errors import InputError
from halu.records.memory import Memory

_CLOUD = "https://memos.memtensor.cn/api/openmem/v1"
_GLOBAL_CLOUD = "https://api.memt.ai/platform/api/openmem/v1"
_CLOUD_PAGE = 50
_CLOUD_RESULTS = 25
_CLOUD_BYTES = 39_000  # it takes 40,000 tokens a call
_CLOUD_KINDS = ("detail_factual", "preference", "event", "profile")
# How the server writes out a chat for its LLM.
_TRANSCRIPT = re.compile(r"^(user|assistant): \[[^\]\n]+\]: ", re.MULTILINE)
_LONG_MEMORY = 500  # characters
_NONSENSE = "qzxv"
_FAILED = ("failed", "cancelled")
_IDS = ("user_id", "agent_id", "mem_cube_id", "writable_cube_ids", "readable_cube_ids", "allow_public")
_ADD_FIELDS = ("messages", "async_mode", "session_id", "conversation_id", "task_id")
_SEARCH_FIELDS = ("query", "top_k", "memory_limit_number", "reference_time")


class MemOS(Hosted):
    """MemTensor's MemOS, on your own server or in its cloud.

    Install with `pip install ".[memos]"`. The adapter speaks HTTP, as MemOS's package needs an older `openai` than
    halu does. It has met the real server, `MemoryOS` 2.0.33 on PostgreSQL, with a scripted LLM and embedder behind
    it. It has not met the cloud, whose stand-in follows MemOS's client and docs.

    - `base_url`: your server, without `/product`. Set `MEMOS_API_KEY` if it wants a key.
    - `cloud`: true for the cloud, which needs that key. `base_url` is then `MEMOS_BASE_URL`, else the Chinese site,
      or the global one with `MEMOS_IS_GLOBAL=true`.
    - `add_options`, `search_options`: further fields for those requests. `relativity` is 0.
    - `wait_timeout`: the seconds that one write may take; 600.

    Facts, preferences, and the cloud's events and profile fields share the k places, by relevance. Tool and skill
    memories are left out. A session's memories are the change in the store. One is outdated when `archived` or
    `deleted`. Its time is its source's `chat_time`, and in the cloud it has none. Spending is counted in
    `add_requests` and `search_requests`.

    The cloud gives at most 25 results, whatever k is, and takes 40,000 tokens a call: a session over 39 kB goes in
    parts, and a query is cut to that. Its rate limit (code 40300) is waited out. A write is finished when its task
    is `completed`.

    On your server each user has a cube, and a write is finished when the sync add has returned. Work left with the
    scheduler is awaited too, but the server shows it only with `MEMSCHEDULER_USE_REDIS_QUEUE=true`. The manifest has
    the API's version, as the server does not tell its release. 2.0.33 ignores the question's time. On PostgreSQL its
    default search always fails: give `--option 'search_options={"dedup": "no"}'`.

    The server reports success when its LLM, embedder or search has failed. So an add fails here if the transcript
    itself was stored, and after an empty add or search, the adapter looks for a stored memory by its own words and
    fails if nothing comes back. An embedder's fault goes unseen while the user has no memory, or if it has passed by
    then, or costs only some of a session's memories.
    """

    extra = "memos"
    requires = ("httpx",)
    key_variable = "MEMOS_API_KEY"

    def __init__(
        self,
        base_url: str | None = None,
        cloud: bool = False,
        wait_timeout: float = WAIT_TIMEOUT,
        add_options: Options = None,
        search_options: Options = None,
    ) -> None:
        import_extra("httpx", self.extra)
        if not isinstance(cloud, bool):
            raise InputError(f"cloud must be true or false, and is {cloud!r}.")
        if cloud:
            is_global = os.environ.get("MEMOS_IS_GLOBAL", "").lower() in ("true", "1", "yes")
            base_url = (
                base_url or os.environ.get("MEMOS_BASE_URL") or (_GLOBAL_CLOUD if is_global else _CLOUD)
            )
        elif not base_url:
            raise InputError("memos needs --option base_url=URL for your own server, or --option cloud=true.")
        key = key_from_environment(self.key_variable, None if cloud else "")
        self._cloud = cloud
        self._adding = passed_on("add_options", add_options, _IDS + _ADD_FIELDS)
        self._searching = {"relativity": 0} | passed_on(
            "search_options", search_options, _IDS + _SEARCH_FIELDS
        )
        super().__init__(
            base_url, wait_timeout, cloud=cloud, add_options=self._adding, search_options=self._searching
        )
        if key:
            self._http.headers["Authorization"] = f"Token {key}" if cloud else f"Bearer {key}"
        self._http.refusal_in_body = replies.refusal
        self.max_k = _CLOUD_RESULTS if cloud else None
        self._check_access()

    def add(self, user: str, session: Session) -> None:
        if self._cloud:
            for part in in_parts(session, _CLOUD_BYTES):
                self.wait(user)  # so that the parts are read in order
                self._add_to_cloud(user, part)
        elif spoken(session):
            self._add_to_server(user, session)

    def wait(self, user: str) -> None:
        for task in self._unfinished.pop(user, ()):
            state = (
                partial(self._cloud_state, task) if self._cloud else partial(self._server_state, user, task)
            )
            self._await(f"MemOS's task {task}", state, done="completed", failed=_FAILED)

    def search(self, user: str, query: str, k: int, time: datetime | None = None) -> list[Memory]:
        k = self._capped(k)
        if self._cloud:
            fields = {"preference_limit_number": min(k, 6), "include_memory_view": _CLOUD_KINDS}
            fields |= self._searching | {"memory_limit_number": k}
            query = split_bytes(query, _CLOUD_BYTES)[0]
            rows = replies.ranked(self._post("/search/memory", **fields, query=query, user_id=user))
        else:
            rows = self._search_server(user, query, k, time) or self._search_again(user, query, k, time)
        self._requests["search_requests"] += 1
        return [replies.memory(row) for row in rows[:k]]

    def memories(self, user: str) -> list[Memory]:
        rows = self._cloud_rows(user) if self._cloud else self._server_rows(user)
        return [replies.memory(row) for row in rows]

    def forget(self, user: str) -> None:
        if not self.memories(own_user(user)):
            return
        if self._cloud:
            reply = self._post("/delete/memory", user_id=user)
        else:
            reply = self._post("/product/delete_memory", user_id=user, writable_cube_ids=[user])
        # 2.0.33 reports a failure even when it has deleted everything.
        if (reply.get("status") == "failure" or reply.get("success") is False) and self.memories(user):
            raise ProductError(f"MemOS did not delete the user's memories: {reply}")

    def _version(self) -> str:
        if self._cloud:
            return "cloud API v1"
        with unless_missing():
            return f"server API {self._http.get('/health').json().get('version', 'unknown')}"
        return "unknown"

    def _write(self, path: str, user: str, session: Session, **fields: Any) -> Any:
        messages = []
        for message in spoken(session):
            time = message.time or session.time
            messages.append(chat_turn(message) | ({"chat_time": f"{time:%Y-%m-%d %H:%M:%S}"} if time else {}))
        with self._http.writing():
            reply = self._post(path, **self._adding, **fields, user_id=user, messages=messages)
        self._requests["add_requests"] += 1
        return reply

    def _add_to_cloud(self, user: str, session: Session) -> None:
        reply = self._write("/add/message", user, session, conversation_id=session.id, async_mode=True)
        if not reply.get("success"):
            raise ProductError(f"MemOS did not take the messages: {reply}")
        self._unfinished[user].append(reply["task_id"])

    def _add_to_server(self, user: str, session: Session) -> None:
        ids = {"writable_cube_ids": [user], "session_id": session.id, "task_id": session.id}
        made = self._write("/product/add", user, session, **ids, async_mode="sync")
        self._unfinished[user].append(session.id)
        if not made:  # nothing to remember, or it dropped what it could not embed
            self._check_search(user)
        elif self._adding.get("mode") != "fast" and self._stored_raw(user, [row["memory"] for row in made]):
            raise ProductError("MemOS stored the transcript itself, as it does when its LLM fails")

    def _stored_raw(self, user: str, texts: list[str]) -> bool:
        if any(map(_TRANSCRIPT.search, texts)):
            return True
        # The middle of a long message names no speaker, so only its stored row can tell.
        long = {text for text in texts if len(text) > _LONG_MEMORY}
        return bool(long) and any(
            row["memory"] in long and replies.is_raw(row) for row in self._server_rows(user)
        )

    def _search_server(self, user: str, query: str, k: int, time: datetime | None = None) -> list[Row]:
        fields = {"search_tool_memory": False, "include_skill_memory": False} | self._searching
        fields |= {"top_k": k, "readable_cube_ids": [user], "reference_time": time and time.isoformat()}
        return replies.ranked(self._post("/product/search", **fields, query=query, user_id=user))

    def _search_again(self, user: str, query: str, k: int, time: datetime | None) -> list[Row]:
        """An empty result is also how the server answers when a search fails."""
        if not self._check_search(user):
            return []
        rows = self._search_server(user, query, k, time)  # the fault may have passed
        if not rows and not self._searching["relativity"] and self._search_server(user, _NONSENSE, 1):
            raise ProductError("MemOS has results even for nonsense, and none for this query: see its log")
        return rows

    def _check_search(self, user: str) -> bool:
        """Raises if search is broken. False if there is no telling, as it may rightly find nothing at all."""
        if self._searching.keys() & {"filter", "search_memory_type"}:
            return False
        if not (fact := next(filter(replies.is_live_fact, self._server_rows(user)), None)):
            return False
        if not self._search_server(user, fact["memory"], 1):
            raise ProductError(
                "MemOS cannot find a stored memory by its own words, so its embedder or search has failed: see "
                """its log. On PostgreSQL it needs --option 'search_options={"dedup": "no"}'"""
            )
        return True

    def _server_rows(self, user: str) -> list[Row]:
        left_out = {"include_tool_memory": False, "include_skill_memory": False}
        # With no page named, it gives everything.
        rows = replies.listed(self._post("/product/get_memory", mem_cube_id=user, user_id=user, **left_out))
        # Working memory is a cache, and its copies would count as extracted twice.
        kept = {row["memory"] for row in rows if row.get("memory_type") != "WorkingMemory"}
        return [row for row in rows if row.get("memory_type") != "WorkingMemory" or row["memory"] not in kept]

    def _cloud_rows(self, user: str) -> Iterable[Row]:
        rows: dict[str, Row] = {}
        for page in itertools.count(1):
            reply = self._post(
                "/get/memory",
                user_id=user,
                page=page,
                size=_CLOUD_PAGE,
                include_preference=True,
                include_tool_memory=False,
                include_memory_view=_CLOUD_KINDS,
            )
            known = len(rows)
            rows |= {replies.identity(row): row for row in replies.listed(reply)}
            if len(rows) == known or page == reply.get("pages"):
                break
        return rows.values()

    def _cloud_state(self, task: str) -> tuple[str, object]:
        reply = self._post("/get/status", task_id=task)
        return (reply[0] if isinstance(reply, list) else reply).get("status", ""), None

    def _server_state(self, user: str, task: str) -> tuple[str, object]:
        """A sync add leaves work with the scheduler. Its own `wait` call would take a failure for done."""
        if any(row["status"] in ("waiting", "in_progress") for row in self._tasks(user_id=user)):
            return "in_progress", None
        with unless_missing():  # the add may have scheduled nothing
            for row in self._tasks(user_id=user, task_id=task):
                return row["status"], None
        return "completed", None

    def _tasks(self, **query: str) -> Any:
        return self._http.get("/product/scheduler/status", params=query).json().get("data") or ()

    def _post(self, path: str, /, **fields: Any) -> Any:
        reply = self._http.post(path, json=fields).json()
        if "code" not in reply:
            raise ProductError(f"{path} gave a reply that is not MemOS's: {reply}")
        return reply.get("data") or {}
