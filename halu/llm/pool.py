"""Several LLM calls in flight at once."""

import queue
import threading
import time
from collections import deque
from collections.abc import Callable, Collection, Iterator
from typing import TypeVar

from halu.llm.errors import LlmError

Job = TypeVar("Job")
Result = TypeVar("Result")

_GRACE_SECONDS = 3  # for replies that are already paid for, once the endpoint has become unavailable


def in_parallel(
    call: Callable[[Job, threading.Event], Result],
    jobs: deque[Job],
    width: int,
    may_start: Callable[[Job, Collection[Job]], bool] = lambda job, running: True,
) -> Iterator[tuple[Job, Result | LlmError]]:
    """Each job with its outcome, as it arrives. The caller may add to `jobs` between two outcomes.

    Jobs are left in `jobs` if the next may not start although none is running. Any error but an
    `LlmError` stops the calls, and is raised after the outcomes that still arrive.
    """
    outcomes: queue.SimpleQueue[tuple[threading.Thread, Result | Exception]] = queue.SimpleQueue()
    running: dict[threading.Thread, Job] = {}
    stop = threading.Event()
    fatal: list[Exception] = []

    def work(job: Job) -> None:
        outcome: Result | Exception
        try:
            outcome = call(job, stop)
        except Exception as error:
            outcome = error
            if not isinstance(error, LlmError):
                fatal.append(error)
                stop.set()
        outcomes.put((threading.current_thread(), outcome))

    deadline = None
    try:
        while True:
            while jobs and len(running) < width and not fatal and may_start(jobs[0], running.values()):
                # Daemon threads, because an executor would hold up Ctrl-C until every reply had come.
                thread = threading.Thread(target=work, args=(jobs[0],), daemon=True)
                running[thread] = jobs.popleft()
                thread.start()
            if fatal:
                deadline = deadline or time.monotonic() + _GRACE_SECONDS
            if not running or (deadline and time.monotonic() > deadline and outcomes.empty()):
                break
            try:
                thread, outcome = outcomes.get(timeout=0.2)  # Windows cannot interrupt an endless wait
            except queue.Empty:
                continue
            job = running.pop(thread)
            if isinstance(outcome, LlmError) or not isinstance(outcome, Exception):
                yield job, outcome
    finally:
        stop.set()
    if fatal:
        raise fatal[0]
