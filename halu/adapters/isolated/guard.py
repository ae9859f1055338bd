"""Ends a worker and all that it started. As a program, it does so when halu tells it to, or is gone.

It is a process of its own because a killed halu runs no code, nor does a worker whose hook holds the interpreter.
"""

import os
import signal
import sys
from collections.abc import Iterable
from contextlib import suppress
from threading import Thread

import psutil
from psutil import Process


def family_of(worker: int) -> list[Process]:
    try:
        return [Process(worker), *Process(worker).children(recursive=True)]
    except psutil.Error:
        return []


def kill(worker: int) -> None:
    """The family has those that left the worker's process group, and the group has those that lost their parent."""
    family = family_of(worker)
    if sys.platform != "win32":
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(worker, signal.SIGKILL)
    kill_each(family)


def kill_each(processes: Iterable[Process]) -> None:
    for process in processes:
        with suppress(psutil.Error):
            process.kill()


def _watch(worker: int) -> None:
    """A worker that has crashed has no children any more, so who they were is noted every second."""
    (told := Thread(target=sys.stdin.buffer.read, args=(1,))).start()
    family: list[Process] = []
    while told.is_alive():
        family = family_of(worker) or family
        told.join(1)
    kill(worker)
    kill_each(family)


if __name__ == "__main__":
    _watch(int(sys.argv[1]))
