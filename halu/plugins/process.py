"""A user's code runs in halu's process, so it can end it, move it to another folder or close its streams."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NoReturn

from halu.errors import IncompleteError

_OWNERS = [os, sys.modules[os.name]]  # `os` has its `_exit` from `posix` or `nt`


@contextmanager
def no_silent_exit() -> Iterator[None]:
    """Meanwhile `os._exit(0)` ends the process with exit code 3 and says why, since CI would take 0 for a pass.

    It raises nothing and runs no handler, so the only way to see it is to stand in for it.
    """
    before = os._exit
    if isinstance(before, _Exit) and before.is_guarding:
        yield
        return
    _install(guard := _Exit(before))
    try:
        yield
    finally:
        guard.is_guarding = False
        _install(before)


def settle_exit_code(code: int) -> None:
    """The work is over. A thread or an `atexit` handler that still calls `os._exit` cannot change the outcome."""
    _Exit.settled = os.getpid(), code
    _install(_Exit(os._exit))


class _Exit:
    settled: tuple[int, int] | None = None  # a process, and its exit code

    def __init__(self, real: Callable[[int], NoReturn]) -> None:
        self._real, self._process, self.is_guarding = real, os.getpid(), True

    def __call__(self, status: int) -> NoReturn:
        if self.settled and self.settled[0] == os.getpid():
            status = self.settled[1]
        elif self.is_guarding and self._process == os.getpid():  # a forked child's exit is its own affair
            caller = sys._getframe(1)
            place = f"{Path(caller.f_code.co_filename).name}, line {caller.f_lineno}"
            message = f"Error: os._exit({status}) ended the process ({place}). What was finished is kept.\n"
            with suppress(OSError):
                os.write(2, message.encode(errors="replace"))
            status = status if status % 256 else IncompleteError.exit_code
        self._real(status)


def _install(function: Callable[[int], NoReturn]) -> None:
    for module in _OWNERS:
        vars(module)["_exit"] = function


@contextmanager
def working_in(folder: Path) -> Iterator[None]:
    """As `contextlib.chdir`, but the folder that it leaves may have been deleted."""
    before = None
    with suppress(OSError):
        before = Path.cwd()
    os.chdir(folder)
    try:
        yield
    finally:
        with suppress(OSError):
            os.chdir(before or folder)


def fill_closed_descriptors() -> None:
    """Or the next file that halu opens would become standard output, and get whatever is printed."""
    for descriptor in (1, 2):
        try:
            os.fstat(descriptor)
        except OSError:
            if (opened := os.open(os.devnull, os.O_WRONLY)) != descriptor:
                os.dup2(opened, descriptor)
                os.close(opened)
