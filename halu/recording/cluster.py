"""Records users on a Dask cluster. Histories go out and events come back, so no disk is shared.

With `--cluster`, workers need the same halu, the system's own dependencies and any `env:` variables. An adapter's
file is sent to them, but files beside it and images are not. Options travel as they are, so use a cluster that you
trust.

- If a worker dies, its user starts again under a fresh id.
- If the cluster has no worker, halu says so at once, and carries on when one joins. After 60 seconds with none, it
  exits 3.
- If the scheduler stops, or gives no answer for 60 seconds, halu says so and exits 3.

`HALU_CLUSTER_WAIT=SECONDS` changes both limits, so raise it for a cluster that starts workers on demand. Finished
users are kept, and the same command continues, with `--cluster` or without it. `--debug` shows Dask's own log.
"""

import inspect
import logging
import tempfile
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, wait
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from time import monotonic
from typing import Any

from halu.adapters.host import Host
from halu.adapters.registry import Adapter, find_adapter
from halu.config import Hook
from halu.errors import HaluError, IncompleteError, InputError, UnavailableError
from halu.files.journal import Journal
from halu.files.limits import Limit
from halu.memory_points.history import History
from halu.progress import Advance
from halu.recording.protocol import new_start, record_history
from halu.recording.workers import Outcomes, in_background, with_misreports
from halu.records import events
from halu.records.manifest import Setup
from halu.runs.folder import Attempt, RunFolder, UserFolder
from halu.version import __version__

log = logging.getLogger("halu")

_MOST_TRIES = 3  # of one user whose workers keep dying
_SECONDS_TO_CONNECT = 10
_SECONDS_BETWEEN_LOOKS = 1
_PATIENCE = Limit("HALU_CLUSTER_WAIT", 60, "seconds")  # for a worker to join, or the scheduler to answer
_WAY_ON = "Finished users are kept: run the same command again, with --cluster or without it."
_DASK_LOGGERS = ("distributed", "tornado", "asyncio")


@dataclass(frozen=True)
class _WorkerSetup:
    """All that a worker needs to build the system. An adapter's file travels as text."""

    system: str | Callable[..., Any]
    source: bytes | None
    options: Mapping[str, Any]
    setup: Setup
    timeouts: Mapping[Hook, float]
    python: str | None = None  # at the same path on every machine
    version: str = __version__

    def unpack(self, folder: Path) -> Adapter:
        if self.version != __version__:
            raise InputError(f"A worker has halu {__version__}, and this is {self.version}.")
        system = self.system
        if self.source is not None:
            file, _, name = str(system).rpartition(":")
            (copy := folder / Path(file).name).write_bytes(self.source)
            system = f"{copy}:{name}"
        return find_adapter(system, self.options, python=self.python, timeouts=self.timeouts)


def record_on_cluster(
    address: str,
    adapter: Adapter,
    folder: RunFolder,
    users: Sequence[UserFolder],
    timeouts: Mapping[Hook, float],
    outcomes: Outcomes,
    advance: Advance,
) -> None:
    system: str | Callable[..., Any]
    if adapter.remote:
        system = adapter.remote.path
        source = adapter.remote.place["source"] if ".py:" in system else None
    else:
        system = adapter.build if adapter.name == adapter.build.__name__ else adapter.name
        source = Path(inspect.getfile(adapter.build)).read_bytes() if ".py:" in adapter.name else None
    worker_setup = _WorkerSetup(
        system, source, adapter.options, folder.manifest.setup, timeouts, adapter.python
    )
    waiting = deque((user, 1) for user in users)
    running: dict[Future[list[events.Event]], tuple[UserFolder, Attempt, int]] = {}
    with _dask_log_as_debug(), closing(_Cluster(address)) as cluster:
        while running or (waiting and not outcomes.system_is_down):
            # Few at a time, so that only their histories are in memory. The cluster may grow or shrink,
            # and one that starts workers on demand must be given a task while it has none.
            threads = cluster.threads()
            slots = 1 if adapter.shared else max(1, threads)
            while waiting and len(running) < slots and not outcomes.system_is_down:
                user, tries = waiting.popleft()
                attempt, start = user.new_attempt(), new_start()
                with Journal(attempt.events) as journal:
                    journal.write(start, durable=True)
                running[cluster.record(worker_setup, user.read_gold(), start)] = user, attempt, tries
            folder.change(jobs=max(len(running), folder.manifest.jobs))
            done = wait(running, _SECONDS_BETWEEN_LOOKS, FIRST_COMPLETED).done
            for task in sorted(done, key=lambda task: bool(task.exception())):  # keep what came, then raise
                user, attempt, tries = running.pop(task)
                if recorded := task.result():
                    folder.require_format(max(map(events.format_of, recorded)))
                    with Journal(attempt.events) as journal:
                        journal.write_all(recorded)
                    advance(sum(isinstance(event, events.Added) for event in recorded))
                    outcomes.note(user, recorded[-1] if isinstance(recorded[-1], events.Failed) else None)
                elif tries < _MOST_TRIES:
                    log.info("A worker was lost. User %s starts again under a fresh id.", user.id)
                    waiting.appendleft((user, tries + 1))
                else:
                    outcomes.note(
                        user,
                        events.Failed(hook="worker", session=0, error=f"its worker was lost {tries} times"),
                    )


class _Cluster:
    """A Dask client that never waits without end, and whose failures are halu's errors."""

    def __init__(self, address: str) -> None:
        self._address, self._patience = address, _PATIENCE.setting
        self._empty_since: float | None = None
        try:
            self._client = _dask().Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
        except (OSError, ValueError) as error:
            raise UnavailableError(f"No Dask scheduler answers at {address}: {error}. {_WAY_ON}") from error

    def threads(self) -> int:
        """How many the workers have. With none, it is left to later calls to find one or give up."""
        with self._failures():
            count: int = sum(self._client.nthreads(callback_timeout=self._patience).values())
        if count:
            if self._empty_since is not None:
                log.info("A worker has joined.")
            self._empty_since = None
        elif self._empty_since is None:
            log.warning(
                "The cluster at %s has no worker. Waiting up to %d s for one (%s sets how long).",
                self._address,
                self._patience,
                _PATIENCE.variable,
            )
            self._empty_since = monotonic()
        elif monotonic() - self._empty_since > self._patience:
            raise UnavailableError(
                f"No worker joined the cluster at {self._address} in {self._patience} s. {_WAY_ON}"
            )
        return count

    def record(
        self, worker_setup: _WorkerSetup, history: History, start: events.Started
    ) -> Future[list[events.Event]]:
        """The user's events to come, or none if its worker is lost."""
        with self._failures():
            task = self._client.submit(
                _record, worker_setup, _Opaque(history), start, key=f"halu-{start.user}"
            )

        def fetch() -> list[events.Event]:
            with self._failures(), suppress(_dask().KilledWorker):
                return list(task.result())
            return []

        # Even a finished task's result can keep Dask waiting, if the last worker goes with it.
        return in_background(fetch)

    def close(self) -> None:
        with suppress(OSError, CancelledError):  # a scheduler that is gone takes no leave
            self._client.close(timeout=_SECONDS_TO_CONNECT)

    @contextmanager
    def _failures(self) -> Iterator[None]:
        try:
            yield
        except HaluError:
            raise
        except Exception as error:
            lost = isinstance(error, CancelledError | TimeoutError | _dask().comm.CommClosedError)
            problem = (
                f"The Dask scheduler at {self._address} was lost."
                if lost or self._client.status != "running"
                else f"The cluster at {self._address} failed ({type(error).__name__}: {error})."
            )
            raise IncompleteError(f"{problem} {_WAY_ON}") from error


@contextmanager
def _dask_log_as_debug() -> Iterator[None]:
    """Dask logs a traceback for each broken connection. halu says once what is wrong, and --debug shows the rest."""

    class AsDebug(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            log.debug("%s: %s", record.name, self.format(record))

    _dask()  # importing it gives several of its loggers a handler of their own
    names = [
        name for name in list(logging.root.manager.loggerDict) if name.partition(".")[0] in _DASK_LOGGERS
    ]
    loggers = [(each, each.handlers, each.propagate) for each in map(logging.getLogger, names)]
    for logger, _, _ in loggers:
        logger.handlers, logger.propagate = [AsDebug()], False
    try:
        yield
    finally:
        for logger, handlers, propagate in loggers:
            logger.handlers, logger.propagate = handlers, propagate


def _dask() -> Any:
    try:
        import distributed
    except ImportError:
        raise InputError(
            '--cluster needs Dask. Install it from halu\'s folder: pip install ".[cluster]"'
        ) from None
    return distributed


class _Opaque:
    """Keeps Dask from walking a history's every message in search of tasks."""

    def __init__(self, history: History) -> None:
        self.history = history


def _record(worker_setup: _WorkerSetup, sealed: _Opaque, start: events.Started) -> list[events.Event]:
    """Runs on a worker. Empty if this attempt was begun before."""
    # Dask runs a dead worker's task again, which would send every `add` twice under one id.
    begun = _dask().Event(f"halu-{start.user}")
    if begun.is_set():
        return []
    begun.set()
    recorded: list[events.Event] = []
    with tempfile.TemporaryDirectory(prefix="halu-", ignore_cleanup_errors=True) as scratch:
        adapter = worker_setup.unpack(Path(scratch))
        with closing(Host(adapter, Path(scratch) / "work", worker_setup.timeouts)) as host:
            sink = with_misreports(host, recorded.append)
            record_history(sealed.history, host, worker_setup.setup, sink, [start])
    return recorded
