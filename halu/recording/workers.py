"""The recording pass: hands users to workers, each with its own instance of the system."""

import logging
import queue
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from typing import TypeVar

from halu.adapters.host import Host
from halu.adapters.registry import Adapter
from halu.config import Hook
from halu.errors import InputError
from halu.files.journal import Journal
from halu.progress import Advance
from halu.recording.protocol import Sink, new_start, record_history
from halu.records import events
from halu.runs.folder import RunFolder, UserFolder

log = logging.getLogger("halu")
T = TypeVar("T")

_MOST_FAILED_USERS_IN_A_ROW = 3  # then the system is down, and the rest would only fail too


class _Stopped(Exception):
    """Another worker failed, or Ctrl-C was pressed."""


class Hosts:
    """Builds instances as workers need them, each with a numbered work folder, and closes them at the end."""

    def __init__(self, adapter: Adapter, folder: RunFolder, timeouts: Mapping[Hook, float]) -> None:
        self.adapter, self._folder, self._timeouts = adapter, folder, timeouts
        self._idle: dict[int, Host] = {}
        self._lent: set[Host] = set()
        self._built: set[int] = set()
        self._is_closed = False
        self._lock = threading.Lock()

    @contextmanager
    def lend(self, wanted: int | None = None) -> Iterator[tuple[int, Host]]:
        """Any instance, or that of the `wanted` folder unless it has timed out."""
        with self._lock:
            if wanted and (wanted in self._idle or wanted not in self._built):
                number = wanted
            else:
                number = min(self._idle, default=max(self._built, default=0) + 1)
            self._built.add(number)
            host = self._idle.pop(number, None)
        host = host or Host(self.adapter, self._folder.workdir(number), self._timeouts)
        self._lent.add(host)
        try:
            if self._is_closed:
                raise _Stopped
            yield number, host
        finally:
            with self._lock:
                self._lent.remove(host)
                if is_kept := not (host.abandoned or self._is_closed):
                    self._idle[number] = host
            if not is_kept:
                host.close()

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
        for host in list(self._lent):  # after Ctrl-C, other threads are still in their calls
            host.kill()
        while self._idle:
            self._idle.popitem()[1].close()


class Outcomes:
    """Keeps count of how users ended, however they were recorded."""

    def __init__(self, on_finished: Callable[[UserFolder], None]) -> None:
        self.finished: list[str] = []
        self._on_finished = on_finished
        self._failed_in_a_row = 0

    @property
    def system_is_down(self) -> bool:
        return self._failed_in_a_row >= _MOST_FAILED_USERS_IN_A_ROW

    def note(self, user: UserFolder, failure: events.Failed | None) -> None:
        if failure:
            self._failed_in_a_row += 1
            log.warning(
                "User %s is unfinished. In session %d, %s", user.id, failure.session + 1, failure.error
            )
        else:
            self._failed_in_a_row = 0
            self.finished.append(user.id)
            self._on_finished(user)


def in_background(work: Callable[[], T]) -> Future[T]:
    """Not on an executor's thread, for which Ctrl-C would have to wait."""
    outcome: Future[T] = Future()

    def run() -> None:
        try:
            outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=run, name="halu-worker", daemon=True).start()
    return outcome


class Recorder:
    def __init__(self, folder: RunFolder, hosts: Hosts, outcomes: Outcomes, advance: Advance) -> None:
        self._folder, self._hosts, self._outcomes, self._advance = folder, hosts, outcomes, advance
        self._waiting: queue.SimpleQueue[UserFolder] = queue.SimpleQueue()
        self._stopping = threading.Event()

    def record(self, users: Sequence[UserFolder], jobs: int) -> None:
        # Those that carry on go first and alone, since each needs the instance whose folder holds its store.
        for user in users:
            if self._hosts.adapter.durable and (logged := _resumable(user)):
                self._record_user(user, logged)
            else:
                self._waiting.put(user)
        helpers = [in_background(self._work) for _ in range(jobs - 1)]
        with suppress(_Stopped):  # the worker that stopped the others raises below
            self._work()
        try:
            for helper in helpers:
                with suppress(_Stopped):
                    helper.result()
        finally:
            self._stopping.set()

    def _work(self) -> None:
        try:
            while not self._outcomes.system_is_down:
                self._record_user(self._waiting.get_nowait())
        except queue.Empty:
            return
        except BaseException:
            self._stopping.set()
            raise

    def _record_user(self, user: UserFolder, logged: Sequence[events.Event] = ()) -> None:
        history = user.read_gold()
        workdir = next((event.workdir for event in logged if isinstance(event, events.Started)), None)
        with self._hosts.lend(workdir) as (number, host), Journal(user.new_attempt().events) as journal:

            def sink(event: events.Event) -> None:
                if self._stopping.is_set():
                    raise _Stopped
                self._folder.require_format(events.format_of(event))
                journal.write(
                    event, durable=isinstance(event, events.Started | events.Adding | events.Finished)
                )
                if isinstance(event, events.Added):
                    self._advance(1)

            if number == workdir:
                log.info("User %s carries on where it stopped, as the system is durable.", user.id)
                journal.write_all(logged)
                self._advance(sum(isinstance(event, events.Added) for event in logged))
            else:
                logged = [new_start(number)]
                sink(logged[0])
            failure = record_history(
                history, host, self._folder.manifest.setup, with_misreports(host, sink), logged
            )
        self._outcomes.note(user, failure)


def with_misreports(host: Host, sink: Sink) -> Sink:
    """Logs each of the host's misreports once, with the next call, so that it stays with the attempt."""
    logged: set[str] = set()

    def log_event(event: events.Event) -> None:
        if isinstance(event, events.Call) and (new := host.misreports.keys() - logged):
            logged.update(new)
            event = event.model_copy(
                update={"misreports": {key: host.misreports[key] for key in sorted(new)}}
            )
        sink(event)

    return log_event


def _resumable(user: UserFolder) -> list[events.Event]:
    """The last attempt's events, if it was cut short or ended at a write that may safely be sent again."""
    attempts = user.attempts()
    try:
        logged = list(attempts[-1].read_events()) if attempts and not attempts[-1].finished else []
    except InputError:  # damaged: a fresh attempt needs nothing from it
        return []
    if logged and isinstance(failure := logged[-1], events.Failed):
        return logged[:-1] if failure.hook in ("add", "wait") and not failure.timed_out else []
    return logged
