"""Work for several cores."""

import os
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, as_completed
from contextlib import suppress
from typing import TypeVar

from halu.collector import collect_rarely
from halu.errors import IncompleteError
from halu.files.limits import Limit

Input = TypeVar("Input")
Output = TypeVar("Output")

PROCESSES = Limit("HALU_PROCESSES", 64, "processes")


def process_count(tasks: int, megabytes: int) -> int:
    """As many as there are cores and free memory for. `HALU_PROCESSES` sets a lower limit."""
    import loky
    import psutil

    fitting = psutil.virtual_memory().available // (megabytes << 20)
    return int(max(1, min(tasks, loky.cpu_count(), fitting, PROCESSES.setting)))


class Processes:
    """Unlike multiprocessing, loky does not run the caller's script again."""

    def __init__(self, count: int) -> None:
        import loky

        one_thread = dict.fromkeys(("POLARS_MAX_THREADS", "OPENBLAS_NUM_THREADS"), "1")
        self._pool = loky.ProcessPoolExecutor(
            count, initializer=_follow_parent, initargs=(os.getpid(),), env=one_thread
        )

    def results(
        self, work: Callable[[Input], Output], inputs: Sequence[Input]
    ) -> Iterator[tuple[Input, Output]]:
        """Each as it is ready."""
        try:
            tasks = {self._pool.submit(work, each): each for each in inputs}
            for task in as_completed(tasks):
                yield tasks.pop(task), task.result()
        except BrokenExecutor as error:
            raise IncompleteError(
                "A judging process was killed, perhaps for lack of memory. What was finished is kept: "
                f"run the same command again, with {PROCESSES.variable}=1."
            ) from error

    def close(self) -> None:
        self._pool.shutdown(kill_workers=True)


def _follow_parent(parent: int) -> None:
    """Only the parent holds the run's lock, so no process may write on without it. Ctrl-C is the parent's too."""
    import psutil

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            while psutil.Process(parent).status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.1)
        os._exit(1)

    collect_rarely()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
