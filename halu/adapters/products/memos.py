"""MemOS over HTTP, as its package cannot share an environment with halu. Its server and cloud differ in API."""

import heapq
import itertools
import os
from collections.abc import Iterable
from datetime import datetime
from functools import partial
from typing import Any

from halu.adapters.contract import Session
from halu.adapters.products.common import ProductError, import_extra, key_from_environment, own_user
from halu.adapters.products.hosted import (
    WAIT_TIMEOUT,
    Hosted,
    Options,
    chat_turn,
    passed_on,
    spoken,
    time_if_any,
    unless_missing,
)
from halu.errors import InputError
from halu.records.memory import Memory

Row = dict[str, Any]

_CLOUD = "https://memos.memtensor.cn/api/openmem/v1"
_GLOBAL_CLOUD = "https://api.memt.ai/platform/api/openmem/v1"
_CLOUD_PAGE = 50
_FAILED = ("failed", "cancelled")
_IDS = ("user_id", "agent_id", "mem_cube_id", "writable_cube_ids", "readable_cube_ids", "allow_public")
_ADD_FIELDS = ("messages", "async_mode", "session_id", "conversation_id", "task_id")
_SEARCH_FIELDS = ("query", "top_k", "memory_limit_number", "reference_time")


class MemOS(Hosted):
    """MemTensor's MemOS, on your own server or in its cloud."""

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
        self._check_access()

    def add(self, user: str, session: Session) -> None:
        messages = []
        for message in spoken(session):
            time = message.time or session.time
            messages.append(chat_turn(message) | ({"chat_time": f"{time:%Y-%m-%d %H:%M:%S}"} if time else {}))
        if not messages:
            return
        fields = self._adding | {"user_id": user, "messages": messages}
        with self._http.writing():
            if self._cloud:
                reply = self._post("/add/message", **fields, conversation_id=session.id, async_mode=True)
                if not reply.get("success"):
                    raise ProductError(f"MemOS did not take the messages: {reply}")
                task = reply["task_id"]
            else:
                task = session.id
                self._post(
                    "/product/add",
                    **fields,
                    writable_cube_ids=[user],
                    session_id=session.id,
                    task_id=task,
                    async_mode="sync",
                )
        self._requests["add_requests"] += 1
        self._unfinished[user].append(task)

    def wait(self, user: str) -> None:
        for task in self._unfinished.pop(user, ()):
            state = (
                partial(self._cloud_state, task) if self._cloud else partial(self._server_state, user, task)
            )
            self._await(f"MemOS's task {task}", state, done="completed", failed=_FAILED)

    def search(self, user: str, query: str, k: int, time: datetime | None = None) -> list[Memory]:
        if self._cloud:
            path = "/search/memory"
            fields = {"preference_limit_number": min(k, 6)} | self._searching | {"memory_limit_number": k}
        else:
            path = "/product/search"
            fields = {"search_tool_memory": False, "include_skill_memory": False} | self._searching
            fields |= {"top_k": k, "readable_cube_ids": [user], "reference_time": time and time.isoformat()}
        reply = self._post(path, **fields, query=query, user_id=user)
        self._requests["search_requests"] += 1
        # Preferences come on top of k, in a list of their own.
        ranked = heapq.merge(*_facts_and_preferences(reply), key=lambda row: -(row.get("relativity") or 0))
        return [_memory(row) for row in itertools.islice(ranked, k)]

    def memories(self, user: str) -> list[Memory]:
        if self._cloud:
            return [_memory(row) for row in self._cloud_rows(user)]
        reply = self._post(  # with no page named, it gives everything
            "/product/get_memory",
            mem_cube_id=user,
            user_id=user,
            include_tool_memory=False,
            include_skill_memory=False,
        )
        rows = list(itertools.chain(*_facts_and_preferences(reply)))
        # Working memory is a cache, and its copies would count as extracted twice.
        kept = {row["memory"] for row in rows if row.get("memory_type") != "WorkingMemory"}
        return [
            _memory(row)
            for row in rows
            if row.get("memory_type") != "WorkingMemory" or row["memory"] not in kept
        ]

    def forget(self, user: str) -> None:
        if not self.memories(own_user(user)):
            return
        if self._cloud:
            reply = self._post("/delete/memory", user_id=user)
        else:
            reply = self._post("/product/delete_memory", user_id=user, writable_cube_ids=[user])
        if reply.get("status") == "failure" or reply.get("success") is False:
            raise ProductError(f"MemOS did not delete the user's memories: {reply}")

    def _version(self) -> str:
        if self._cloud:
            return "cloud API v1"
        with unless_missing():
            return str(self._http.get("/health").json().get("version", "unknown"))
        return "unknown"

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
            )
            known = len(rows)
            rows |= {
                row.get("id") or _text(row): row for row in itertools.chain(*_facts_and_preferences(reply))
            }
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
        return _data(self._http.get("/product/scheduler/status", params=query))

    def _post(self, path: str, /, **fields: Any) -> Any:
        return _data(self._http.post(path, json=fields))


def _data(response: Any) -> Any:
    """MemOS reports many faults inside a reply with status 200."""
    reply = response.json()
    if reply.get("code") not in (0, 200):
        raise ProductError(
            f"{response.url.path} answered with code {reply.get('code')}: {reply.get('message')}"
        )
    return reply.get("data") or {}


def _facts_and_preferences(reply: Row) -> list[list[Row]]:
    """The server groups rows by cube and nests their metadata; the cloud does neither."""
    return [
        [(row.get("metadata") or {}) | row for cube in reply.get(grouped) or () for row in cube["memories"]]
        + (reply.get(flat) or [])
        for grouped, flat in (("text_mem", "memory_detail_list"), ("pref_mem", "preference_detail_list"))
    ]


def _text(row: Row) -> str:
    for field in ("preference", "memory_value", "memory"):
        if isinstance(row.get(field), str):
            return str(row[field])
    raise ProductError(f"MemOS gave a memory with no text. Its fields are {', '.join(row)}")


def _memory(row: Row) -> Memory:
    said = (
        time_if_any(source.get("chat_time"))
        for source in row.get("sources") or ()
        if isinstance(source, dict)
    )
    session = row.get("session_id") or row.get("conversation_id")
    return Memory(
        text=_text(row),
        id=row.get("id"),
        time=max(filter(None, said), default=None),
        outdated=row.get("status") in ("archived", "deleted"),
        sources=(session,) if session else (),
    )
