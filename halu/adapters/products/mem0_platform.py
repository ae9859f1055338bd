"""The Mem0 platform, through `mem0.MemoryClient`."""

import itertools
import os
from datetime import datetime
from pathlib import Path
from time import monotonic
from typing import Any

from halu.adapters.contract import Session
from halu.adapters.products.common import ProductError, import_extra, key_from_environment, own_user
from halu.adapters.products.hosted import (
    STAND_IN_ONLY,
    WAIT_TIMEOUT,
    Hosted,
    Options,
    chat_turn,
    passed_on,
    spoken,
    start_of,
    time_if_any,
)
from halu.errors import InputError
from halu.records.memory import Memory

_PAGE = 200
_LONGEST_SETTLE = 60  # it is part of a search, which has 120 s
_SESSION_TAG = "halu_session"
# Any other id would put memories where `forget` does not look.
_IDS = ("user_id", "agent_id", "app_id", "run_id", "filters")


class Mem0Platform(Hosted):
    """Mem0's hosted platform.

    Install with `pip install ".[mem0-platform]"`, and set `MEM0_API_KEY`. The adapter has not met the service. It
    has driven `mem0ai` 2.2.1 against a stand-in whose replies and limits follow Mem0's API description.

    - `base_url`: `https://api.mem0.ai`.
    - `wait_timeout`: the seconds that one event may take; 600.
    - `add_options`: further arguments for `add`, such as `custom_instructions`. The project's own settings are
      never changed.
    - `search_options`: further arguments for `search`. `threshold` is 0. `{"latest_only": true}` leaves superseded
      memories out.
    - `settle`: the least seconds between the end of a write and that user's next search; 0. Mem0 says that the
      dates in new memories affect ranking "within a few seconds", and nothing tells when they do, so give 5 or so
      for questions about time. Latency leaves this pause out.

    A search gives at most 1,000 results, whatever k is. A write is finished when its event is `SUCCEEDED`, and the
    session's memories are the change in the store. The session's start goes in as `timestamp`, which backdates
    `created_at`, and the question's time as `reference_date`. Speakers are named in the text.

    A memory is outdated when it has `replaced_by`. Search returns such memories, but only the listing is
    documented to have that field, so results are marked from the listing, by id. The graph variant is not
    offered. Spending is counted in `add_requests` and `search_requests`.
    """

    extra = "mem0-platform"
    requires = ("mem0",)
    package = "mem0ai"
    key_variable = "MEM0_API_KEY"
    untested = STAND_IN_ONLY
    max_k = 1000

    def __init__(
        self,
        workdir: Path,
        base_url: str = "https://api.mem0.ai",
        wait_timeout: float = WAIT_TIMEOUT,
        add_options: Options = None,
        search_options: Options = None,
        settle: float = 0,
    ) -> None:
        if type(settle) not in (int, float) or not 0 <= settle <= _LONGEST_SETTLE:
            raise InputError(f"settle must be from 0 to {_LONGEST_SETTLE} seconds, and is {settle!r}.")
        # Importing the SDK starts its telemetry and writes a file into the home folder.
        os.environ["MEM0_TELEMETRY"] = "False"
        os.environ["MEM0_DIR"] = str(workdir)
        sdk = import_extra("mem0", self.extra)
        # In case the caller's program imported it first.
        vars(import_extra("mem0.memory.telemetry", self.extra))["MEM0_TELEMETRY"] = False
        key = key_from_environment(self.key_variable)
        self._adding = passed_on("add_options", add_options, (*_IDS, "messages", "timestamp", "metadata"))
        self._searching = {"threshold": 0.0} | passed_on(
            "search_options", search_options, (*_IDS, "query", "top_k", "reference_date")
        )
        super().__init__(
            base_url, wait_timeout, add_options=self._adding, search_options=self._searching, settle=settle
        )
        self._settle = settle
        self._settled_at: dict[str, float] = {}
        self._outdated: dict[str, set[str | None]] = {}  # ids by user, from a listing since the last write
        with self._naming_the_setting():
            self._client = sdk.MemoryClient(api_key=key, host=self._base_url, client=self._http)

    def add(self, user: str, session: Session) -> None:
        if not (messages := spoken(session)):
            return
        time = start_of(session)
        with self._http.writing():
            reply = self._client.add(
                [chat_turn(message) for message in messages],
                user_id=user,
                timestamp=int(time.timestamp()) if time else None,
                metadata={_SESSION_TAG: session.id},
                **self._adding,
            )
        self._requests["add_requests"] += 1
        if event := reply.get("event_id"):
            self._unfinished[user].append(event)
        elif "results" not in reply:  # with infer=False it is done at once
            raise ProductError(f"Mem0 gave neither an event to wait for nor results: {reply}")

    def wait(self, user: str) -> None:
        for event in self._unfinished.pop(user, ()):
            self._await_event(event)
        self._outdated.pop(user, None)
        self._settled_at[user] = monotonic() + self._settle

    def search(self, user: str, query: str, k: int, time: datetime | None = None) -> list[Memory]:
        if (early := self._settled_at.pop(user, 0) - monotonic()) > 0:
            self._http.rate_limit_waits.pause(early)
        reply = self._client.search(
            query,
            filters={"user_id": user},
            top_k=self._capped(k),
            reference_date=int(time.timestamp()) if time else None,
            **self._searching,
        )
        self._requests["search_requests"] += 1
        found = [_memory(row) for row in reply["results"]]
        if found and user not in self._outdated:  # a run has mostly listed the store by now
            self.memories(user)
        outdated = self._outdated.get(user, ())
        return [row.model_copy(update={"outdated": True}) if row.id in outdated else row for row in found]

    def memories(self, user: str) -> list[Memory]:
        rows: dict[str, Any] = {}
        for page in itertools.count(1):
            reply = self._client.get_all(filters={"user_id": user}, page=page, page_size=_PAGE)
            rows |= {row["id"]: row for row in reply["results"]}
            if not reply.get("next") or not reply["results"]:
                break
        store = [_memory(row) for row in rows.values()]
        self._outdated[user] = {row.id for row in store if row.outdated}
        return store

    def forget(self, user: str) -> None:
        if not self._client.get_all(filters={"user_id": own_user(user)}, page=1, page_size=1)["results"]:
            return
        # Not `delete_users`, which takes a missing id to mean the whole project.
        if event := self._client.delete_all(user_id=user).get("event_id"):
            self._await_event(event)

    def _await_event(self, id: str) -> None:
        def state() -> tuple[str, object]:
            event = self._http.get(f"/v1/event/{id}/").json()  # the SDK has no method for this
            return event["status"], event.get("error")

        self._await(f"Mem0's event {id}", state, done="SUCCEEDED", failed=("FAILED",))


def _memory(row: dict[str, Any]) -> Memory:
    session = (row.get("metadata") or {}).get(_SESSION_TAG)
    return Memory(
        text=row["memory"] or "",
        id=row["id"],
        time=time_if_any(row.get("created_at")),  # `timestamp` backdates it
        outdated=bool(row.get("replaced_by")) or row.get("lifecycle_state") in ("superseded", "merged"),
        sources=(session,) if session else (),
    )
