"""Runs a user's command so that nothing that it starts outlives it."""

import atexit
import os
import signal
import subprocess
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryFile

import psutil

from halu.adapters.commands import last_words
from halu.adapters.isolated.guard import kill_each

_MOST_OUTPUT = 16 << 20  # bytes
_WATCH_EVERY = 0.25  # seconds


class CommandError(Exception):
    """The command failed, or what it handed over cannot be used."""


def run_command(
    words: Sequence[str], folder: Path, env: Mapping[str, str], stdin: str, timeout: float
) -> str:
    """Returns what it printed. Its streams are files, since a child could hold a pipe open for ever."""
    with TemporaryFile() as given, TemporaryFile() as stdout, TemporaryFile() as stderr:
        given.write(stdin.encode())
        given.seek(0)
        process = subprocess.Popen(
            words, cwd=folder, env=env, stdin=given, stdout=stdout, stderr=stderr, start_new_session=True
        )
        family = {psutil.Process(process.pid)}
        # Ctrl-C ends halu without this thread, and does not reach a process in a session of its own.
        kill = atexit.register(partial(_kill, process.pid, family))
        try:
            code = _wait(process, family, timeout)
        finally:
            kill()
            atexit.unregister(kill)
            process.wait()
        if code is None:
            limit = f"{timeout:g} s (--option timeout=SECONDS allows more)"
            raise TimeoutError(f"the command was killed after {limit}.{last_words(stderr)}")
        if code:
            ending = f"exited with {code}" if code > 0 else f"was ended by signal {-code}"
            raise CommandError(f"the command {ending}.{last_words(stderr)}")
        stdout.seek(0)
        return stdout.read(_MOST_OUTPUT).decode(errors="replace")


def _wait(process: subprocess.Popen[bytes], family: set[psutil.Process], timeout: float) -> int | None:
    """Notes descendants meanwhile: one in a session of its own cannot be traced once its parent is gone."""
    deadline = time.monotonic() + timeout
    while (left := deadline - time.monotonic()) > 0:
        with suppress(subprocess.TimeoutExpired):
            return process.wait(min(left, _WATCH_EVERY))
        _note_descendants(family)
    return None


def _note_descendants(family: set[psutil.Process]) -> None:
    for member in list(family):
        try:
            family.update(member.children(recursive=True))
        except psutil.Error:
            family.discard(member)


def _kill(group: int, family: set[psutil.Process]) -> None:
    _note_descendants(family)
    if os.name == "posix":
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(group, signal.SIGKILL)
    kill_each(list(family))
