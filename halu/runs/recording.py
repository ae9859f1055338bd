"""The recording pass: hands users to workers, each with its own instance of the system."""

import itertools
import logging
import queue
import threading
from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from contextlib import suppress

from halu.adapters.host import Host
from halu.adapters.registry import Adapter
from halu.config import Hook
from halu.records import events
from halu.runs.folder import RunFolder, UserFolder
from halu.runs.journal import Journal
from halu.runs.progress import Advance
from halu.runs.protocol import record_history

log = logging.getLogger("halu")

_MOST_FAILED_USERS_IN_A_ROW = 3  # then the system is down, and the rest would only fail too


class _Stopped(Exception):
    """Another worker failed, or Ctrl-C was pressed."""


class Hosts:
    """Builds instances as workers need them, and closes them all at the end."""

    def __init__(self, adapter: Adapter, folder: RunFolder, timeouts: Mapping[Hook, float]) -> None:
        self.adapter, self._folder, self._timeouts = adapter, folder, timeouts
        self._idle: queue.SimpleQueue[Host] = queue.SimpleQueue()
        self._numbers = itertools.count(1)

    def take(self) -> Host:
        try:
            return self._idle.get_nowait()
        except queue.Empty:
            return Host(self.adapter, self._folder.workdir(next(self._numbers)), self._timeouts)

    def give_back(self, host: Host) -> None:
        if host.abandoned:
            host.close()
        else:
            self._idle.put(host)

    def close(self) -> None:
        while not self._idle.empty():
            self._idle.get().close()


class Recorder:
    def __init__(self, folder: RunFolder, hosts: Hosts, advance: Advance) -> None:
        self._setup, self._hosts, self._advance = folder.manifest.setup, hosts, advance
        self._waiting: queue.SimpleQueue[UserFolder] = queue.SimpleQueue()
        self._stopping = threading.Event()
        self._failed_in_a_row = 0
        self.finished: list[str] = []

    def record(self, users: Sequence[UserFolder], jobs: int) -> None:
        for user in users:
            self._waiting.put(user)
        helpers = [self._start_worker() for _ in range(min(jobs, len(users)) - 1)]
        try:
            self._work()
            for helper in helpers:
                helper.result()
        except _Stopped:
            for helper in helpers:
                with suppress(_Stopped):
                    helper.result()
        finally:
            self._stopping.set()

    def _start_worker(self) -> Future[None]:
        # Not an executor's thread, for which Ctrl-C would have to wait.
        outcome: Future[None] = Future()

        def work() -> None:
            try:
                outcome.set_result(self._work())  # type: ignore[func-returns-value]
            except BaseException as error:
                self._stopping.set()
                outcome.set_exception(error)

        threading.Thread(target=work, name="halu-recorder", daemon=True).start()
        return outcome

    def _work(self) -> None:
        while self._failed_in_a_row < _MOST_FAILED_USERS_IN_A_ROW:
            try:
                user = self._waiting.get_nowait()
            except queue.Empty:
                return
            host = self._hosts.take()
            try:
                self._record_user(user, host)
            finally:
                self._hosts.give_back(host)

    def _record_user(self, user: UserFolder, host: Host) -> None:
        history = user.read_gold()
        with Journal(user.new_attempt().events) as journal:

            def sink(event: events.Event) -> None:
                if self._stopping.is_set():
                    raise _Stopped
                journal.write(
                    event, durable=isinstance(event, events.Started | events.Adding | events.Finished)
                )
                if isinstance(event, events.Added):
                    self._advance(1)

            failure = record_history(history, host, self._setup, sink)
        if failure:
            self._failed_in_a_row += 1
            log.warning(
                "User %s is unfinished. In session %d, %s", user.id, failure.session + 1, failure.error
            )
        else:
            self._failed_in_a_row = 0
            self.finished.append(user.id)
