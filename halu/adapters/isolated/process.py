"""halu's end of a worker: starts it, exchanges messages with it, passes on what it prints, and ends it."""

import codecs
import logging
import re
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path
from subprocess import DEVNULL, PIPE, Popen
from typing import IO, Any, cast

from halu.adapters.failures import Crash
from halu.adapters.isolated import guard, worker
from halu.adapters.isolated.messages import RequestPacker, as_error
from halu.errors import InputError
from halu.redaction import scrub, scrub_settings

log = logging.getLogger("halu")

_OLDEST = (3, 9)
_GREETING = "halu worker on Python "
# Any Python can run this, so one that is too old can say so. Under -c the worker's folder is not on sys.path,
# and the current folder is taken off. What a wrapper or a .pth file prints comes before the greeting.
_START = f"""import sys  # halu worker
sys.path[:] = [folder for folder in sys.path if folder]
sys.stdout.write("\\n{_GREETING}%d.%d.%d\\n" % sys.version_info[:3]); sys.stdout.flush()
if sys.version_info >= {_OLDEST}:
    import faulthandler, runpy
    faulthandler.enable()
    runpy.run_path(sys.argv.pop(), run_name="__main__")
"""
_MOST_LINES_BEFORE = 10_000
_SECONDS_TO_EXIT = 3  # for its `atexit` handlers. A thread that never ends gets no longer
_CHUNK = 1 << 16
_LAST_LINES, _LAST_CHARACTERS = 12, 1500
# The stacks that faulthandler prints are passed on, but would crowd the product's own words out of the last lines.
_STACK = re.compile(r'(Current thread|Thread) 0x|  File ".*", line \d+ in |Extension modules: ')
_CONTROLS = re.compile(r"\x1b\[[\d;?]*[A-Za-z]|[^\t\n\r -~\xa0-\U0010ffff]")


class WorkerProcess:
    """One thread makes the requests, which wait without limit. Any other may `kill`, and that ends the wait."""

    def __init__(self, python: str, folder: Path) -> None:
        self.python, self.version = python, ""
        self._printed = ""
        self._ending, self._is_ended = threading.Lock(), False
        command = [python, "-u", "-c", _START, worker.__file__]
        try:  # in a session of its own: Ctrl-C is for halu, and the session's group can be killed as one
            self._process = Popen(
                command, stdin=PIPE, stdout=PIPE, stderr=PIPE, cwd=folder, start_new_session=True
            )
        except OSError as error:
            raise InputError(f"--python {python} cannot be started: {error.strerror}.") from None
        self._requests = cast(IO[bytes], self._process.stdin)
        self._replies = cast(IO[bytes], self._process.stdout)
        watch = [sys.executable, "-P", guard.__file__, str(self._process.pid)]
        self._guard = Popen(watch, stdin=PIPE, stdout=DEVNULL, stderr=DEVNULL, start_new_session=True)
        self._relay = threading.Thread(target=self._pass_on_output, name="halu-output", daemon=True)
        self._relay.start()
        threading.Thread(target=self._outlive, name="halu-watch", daemon=True).start()

    def ask(self, request: str, *arguments: Any) -> Any:
        """Raises a likeness of what the adapter raised, or `Crash`."""
        message = worker.packed((request, *arguments), RequestPacker)
        self.version = self.version or self._greeting()
        try:
            self._requests.write(message)
            self._requests.flush()
            value, failure = worker.receive(self._replies)
        except (EOFError, OSError, ValueError):
            self.close()
            raise Crash(f"lost its worker process, which {self._how_it_ended()}") from None
        if failure:
            log.debug("In the worker:\n%s", failure["traceback"])
            raise as_error(failure)
        return value

    def close(self) -> None:
        """Lets the worker exit by itself first. For the thread that makes the requests, or once that is idle."""
        family = [] if self._is_ended else guard.family_of(self._process.pid)
        with suppress(OSError):
            self._requests.close()
        try:
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(_SECONDS_TO_EXIT)
        finally:
            self.kill()
            guard.kill_each(family)
        self._replies.close()

    def kill(self) -> None:
        with self._ending:
            if not self._is_ended:
                guard.kill(self._process.pid)
                self._guard.communicate(b"\n")
                self._process.wait()
                self._is_ended = True
        self._relay.join(1)  # a daemon that the product started may hold the pipe for ever

    def _outlive(self) -> None:
        self._process.wait()
        self.kill()  # its children, which might keep the pipes open

    def _greeting(self) -> str:
        for _ in range(_MOST_LINES_BEFORE):
            line = self._replies.readline(_CHUNK).decode(errors="replace")
            if found := re.fullmatch(rf"{_GREETING}((\d+)\.(\d+)\.\d+)\s+", line):
                if (int(found[2]), int(found[3])) < _OLDEST:
                    raise InputError(
                        f"--python {self.python} is Python {found[1]}, and 3.9 or later is needed."
                    )
                return found[1]
            if not line:
                break
        self.close()
        raise InputError(f"--python {self.python} did not start as Python does. It {self._how_it_ended()}")

    def _how_it_ended(self) -> str:
        code = self._process.returncode
        names = {-each.value: each.name for each in signal.Signals}
        ended = f"was ended by {names[code]}" if code in names else f"exited with code {code}"
        # Hidden before it is cut, since half a key may not be recognised.
        printed = scrub(_CONTROLS.sub("", self._printed)).splitlines()
        lines = [line for line in printed if line.strip() and not _STACK.match(line)]
        last = "\n".join(lines[-_LAST_LINES:])[-_LAST_CHARACTERS:]
        return f"{ended}. Its last output:\n{last}" if last else f"{ended} and printed nothing"

    def _pass_on_output(self) -> None:
        """In whole lines, so that a key is never split between two pieces."""
        decoder, waiting = codecs.getincrementaldecoder("utf-8")("replace"), ""
        with cast(Any, self._process.stderr) as stream:
            while chunk := stream.read1(_CHUNK):
                text = decoder.decode(chunk)
                self._printed = (self._printed + text)[-_CHUNK:]
                waiting += text
                end = max(waiting.rfind("\n"), waiting.rfind("\r")) + 1
                if len(waiting) - end > _CHUNK:
                    end = max(end, waiting.rfind(" ") + 1) or len(waiting)
                _show(waiting[:end])
                waiting = waiting[end:]
        _show(waiting and waiting + "\n")


def _show(text: str) -> None:
    with suppress(Exception):  # whatever became of halu's own stream, the worker's must still be read
        sys.stderr.write(scrub_settings(f" {text}")[1:])  # a setting that starts with "env:" is left as it is
        sys.stderr.flush()
