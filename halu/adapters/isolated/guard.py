"""Ends a worker and all that it started. As a program, it does so when halu's end of its input closes.

It is a process of its own because a killed halu runs no code, nor does a worker whose hook holds the interpreter.
"""

import os
import signal
import sys
from collections.abc import Iterable
from contextlib import suppress
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from psutil import Process


def family_of(worker: int) -> list["Process"]:
    import psutil

    try:
        return [process := psutil.Process(worker), *process.children(recursive=True)]
    except psutil.Error:
        return []


def kill(worker: int) -> None:
    """The family has those that left the worker's process group, and the group has those that lost their parent."""
    family = family_of(worker)
    if sys.platform != "win32":
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(worker, signal.SIGKILL)
    kill_each(family)


def kill_each(processes: Iterable["Process"]) -> None:
    import psutil

    for process in processes:
        with suppress(psutil.Error):
            process.kill()


if __name__ == "__main__":
    sys.stdin.buffer.read()
    kill(int(sys.argv[1]))
