"""Records users on a Dask cluster. Histories go out and events come back, so no disk is shared."""

import inspect
import logging
import tempfile
from collections import deque
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from halu.adapters.host import Host
from halu.adapters.registry import Adapter, find_adapter
from halu.config import Hook
from halu.errors import HaluError, IncompleteError, InputError, UnavailableError
from halu.files.journal import Journal
from halu.memory_points.history import History
from halu.progress import Advance
from halu.recording.protocol import new_start, record_history
from halu.recording.workers import Outcomes
from halu.records import events
from halu.records.manifest import Setup
from halu.runs.folder import Attempt, RunFolder, UserFolder
from halu.version import __version__

log = logging.getLogger("halu")

_MOST_TRIES = 3  # of one user whose workers keep dying
_SECONDS_TO_CONNECT = 10


@dataclass(frozen=True)
class _WorkerSetup:
    """All that a worker needs to build the system. An adapter's file travels as text."""

    system: str | type
    source: bytes | None
    options: Mapping[str, Any]
    setup: Setup
    timeouts: Mapping[Hook, float]
    version: str = __version__

    def unpack(self, folder: Path) -> Adapter:
        if self.version != __version__:
            raise InputError(f"A worker has halu {__version__}, and this is {self.version}.")
        if self.source is None:
            return find_adapter(self.system, self.options)
        file, _, name = str(self.system).rpartition(":")
        (folder / file).write_bytes(self.source)
        return find_adapter(f"{folder / file}:{name}", self.options)


def record_on_cluster(
    address: str,
    adapter: Adapter,
    folder: RunFolder,
    users: Sequence[UserFolder],
    timeouts: Mapping[Hook, float],
    outcomes: Outcomes,
    advance: Advance,
) -> int:
    """Returns how many users were recorded side by side at most."""
    distributed = _dask()
    source = Path(inspect.getfile(adapter.build)).read_bytes() if ".py:" in adapter.name else None
    is_class = adapter.name == adapter.build.__name__
    worker_setup = _WorkerSetup(
        adapter.build if is_class else adapter.name, source, adapter.options, folder.manifest.setup, timeouts
    )
    try:
        client = distributed.Client(address, timeout=_SECONDS_TO_CONNECT)
    except (OSError, ValueError) as error:
        raise UnavailableError(f"No Dask scheduler answers at {address}: {error}") from error
    waiting, most = deque((user, 1) for user in users), 1
    running: dict[Any, tuple[UserFolder, Attempt, int]] = {}
    with client:
        while running or (waiting and not outcomes.system_is_down):
            # Few at a time, so that only their histories are in memory. The cluster may grow or shrink.
            slots = 1 if adapter.shared else max(1, sum(client.nthreads().values()))
            while waiting and len(running) < slots and not outcomes.system_is_down:
                user, tries = waiting.popleft()
                attempt, start = user.new_attempt(), new_start()
                with Journal(attempt.events) as journal:
                    journal.write(start, durable=True)
                task = client.submit(
                    _record, worker_setup, _Opaque(user.read_gold()), start, key=f"halu-{start.user}"
                )
                running[task] = user, attempt, tries
            most = max(most, len(running))
            for task in distributed.wait(list(running), return_when="FIRST_COMPLETED").done:
                user, attempt, tries = running.pop(task)
                if recorded := _result(task, distributed):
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
    return most


def _dask() -> Any:
    try:
        import distributed
    except ImportError:
        raise InputError(
            '--cluster needs Dask. Install it from halu\'s folder: pip install ".[cluster]"'
        ) from None
    return distributed


def _result(task: Any, distributed: Any) -> list[events.Event]:
    try:
        recorded: list[events.Event] = task.result()
    except distributed.KilledWorker:
        return []
    except HaluError:
        raise
    except Exception as error:
        raise IncompleteError(f"The cluster failed: {type(error).__name__}: {error}") from error
    return recorded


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
            record_history(sealed.history, host, worker_setup.setup, recorded.append, [start])
    return recorded
