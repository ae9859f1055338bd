"""Runs one instance of a memory system on a thread or in a process of its own, and times every call.

Each of the `--jobs` workers builds its own instance, and calls it from one thread with one event loop. Whatever
the system prints goes to standard error. It may change the working directory, and close or replace `sys.stdout`
and `sys.stderr`: the run's files and the command's output stay where they belong.

`sys.exit()` in a hook leaves that user unfinished. `os._exit(0)` ends the command with exit code 3 and names
the line, and the same command then carries on. halu cannot see an `exit(0)` in compiled code, so run such a
system with `--python`.

Python cannot stop a call that hangs, so an instance that has timed out is left behind and never called again.
With `--python`, its process is killed.
"""

import asyncio
import inspect
import logging
import queue
import threading
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future, wait
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any, Generic, TypeVar

from halu.adapters.contract import ContractError, hooks_of
from halu.adapters.descriptions import as_description
from halu.adapters.failures import Crash, HookError, how_to_install
from halu.adapters.isolated.worker import finished
from halu.adapters.meter import Meter
from halu.adapters.registry import Adapter
from halu.adapters.statuses import status_in
from halu.config import DEFAULT_TIMEOUTS, Hook
from halu.errors import HaluError, IncompleteError, InputError
from halu.files import well_formed
from halu.plugins.failures import explain
from halu.plugins.process import fill_closed_descriptors, no_silent_exit, working_in
from halu.records.memory import Memory
from halu.records.misreports import DESCRIPTION, STATUS, TOKENS, Misreports, warnings_from
from halu.records.usage import Usage
from halu.redaction import scrub

log = logging.getLogger("halu")
T = TypeVar("T")

_PLAIN: set[type] = {str, dict, Memory}


@dataclass(frozen=True)
class HookResult(Generic[T]):
    value: T
    seconds: float  # without the time that the system says it waited on rate limits
    usage: Usage | None = None


class Host:
    """The instance is built and called on one thread with one event loop, as many clients require.

    Python cannot stop a call that hangs. So the thread is a daemon, and a host that has timed out is
    left behind with its instance and never called again. Under `--python` the thread only waits for a
    worker process, which is killed.
    """

    def __init__(self, adapter: Adapter, workdir: Path, timeouts: Mapping[Hook, float]) -> None:
        self.adapter = adapter
        self.abandoned = False
        self.misreports: Misreports = {}
        self._timeouts = DEFAULT_TIMEOUTS | dict(timeouts)
        self._jobs: queue.SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None] = queue.SimpleQueue()
        self._loop = asyncio.new_event_loop()
        self._parameters: dict[str, frozenset[str]] = {}
        self._meter = Meter(self._misreport)
        self._process = adapter.remote.start() if adapter.remote else None
        threading.Thread(target=self._serve, name="halu-system", daemon=True).start()
        try:
            self.instance: Any = self._run("init", lambda: self._build(workdir))
            # A system whose calls are slow by design sets other defaults.
            self._timeouts |= inspect.getattr_static(self.instance, "hook_timeouts", {}) | dict(timeouts)
            # Of the instance: one that fronts a service knows only now which hooks the service has.
            self.hooks = frozenset(self._run("init", lambda: hooks_of(self.instance)))
            self._spending()
        except BaseException as error:
            cause = error.__cause__
            outage = self.abandoned or isinstance(cause, ConnectionError | TimeoutError)
            self._stop()
            if not isinstance(error, HookError):
                raise
            if isinstance(cause, HaluError):
                raise cause from None
            raise (IncompleteError if outage else InputError)(
                f"{adapter.name} could not start: {error}"
            ) from cause

    def call(self, hook: Hook, read: Callable[[Any], T], *arguments: Any, **offered: Any) -> HookResult[T]:
        """Call a hook, with those `offered` keywords that its signature names, and `read` what it returns."""
        if hook not in self._parameters:
            self._parameters[hook] = _parameter_names(getattr(self.instance, hook))
        keywords = {name: value for name, value in offered.items() if name in self._parameters[hook]}

        def timed() -> tuple[T, float]:
            returned, seconds = self._timed(hook, *arguments, **keywords)
            return read(None if self._is_status(hook, returned, arguments) else returned), seconds

        try:
            value, seconds = self._run(hook, timed)
        except HookError:
            if not self.abandoned:
                self._spending()  # or the next call would be charged for this one
            raise
        usage = self._spending(seconds)
        return HookResult(value, seconds - (usage.wait_seconds if usage else 0.0), usage)

    def describe(self) -> dict[str, Any]:
        if "describe" not in self.hooks:
            return {}
        read = partial(as_description, misreport=partial(self._misreport, DESCRIPTION))
        try:
            return self.call("describe", read).value
        except HookError as error:
            raise InputError(f"{self.adapter.name}: {error}") from error.__cause__

    def close(self) -> None:
        try:
            if "close" in self.hooks and not self.abandoned:
                self._run("close", lambda: self._timed("close"))
        except HookError as error:
            log.warning("%s: %s", self.adapter.name, error)
        finally:
            self._stop()

    def kill(self) -> None:
        """From any thread: ends the worker process, if there is one, and with it the call that is under way."""
        if self._process:
            self._process.kill()

    def _stop(self) -> None:
        closed: Future[None] = Future()
        self._jobs.put((self._process.close if self._process else lambda: None, closed))
        self._jobs.put(None)
        if not self.abandoned:
            wait([closed])
        self.abandoned = True
        self.kill()

    def _timed(self, hook: Hook, *arguments: Any, **keywords: Any) -> tuple[Any, float]:
        method, start = getattr(self.instance, hook), perf_counter()
        if self._process:
            returned, seconds = method(*arguments, **keywords)
            return returned, seconds
        return finished(hook, method(*arguments, **keywords), self._loop, _PLAIN), perf_counter() - start

    def _build(self, workdir: Path) -> Any:
        arguments = self.adapter.arguments()
        if "workdir" in _parameter_names(self.adapter.build) and "workdir" not in arguments:
            workdir.mkdir(parents=True, exist_ok=True)
            arguments["workdir"] = workdir.resolve()
        if self.adapter.remote and self._process:
            return self.adapter.remote.build(self._process, arguments)
        return self.adapter.build(**arguments)

    def _is_status(self, hook: Hook, returned: Any, arguments: tuple[Any, ...]) -> bool:
        """Scored as a memory, an "ok" would give 0% recall. From `wait` it means only that the wait is over."""
        if hook not in ("add", "wait"):
            return False
        status = status_in(returned, arguments[1] if hook == "add" else None)
        if status and hook == "add":
            self._misreport(STATUS, f"it gave {status}")
        return bool(status)

    def _spending(self, seconds: float | None = None) -> Usage | None:
        """What was spent since the last look at the system's running totals."""
        if "usage" not in self.hooks:
            return None
        try:
            return self._run("usage", lambda: self._meter.spent(self._timed("usage")[0], seconds))
        except HookError as error:
            if self.abandoned:
                raise
            self._misreport(TOKENS, str(error))
            self.hooks -= {"usage"}
            return None

    def _misreport(self, topic: str, problem: str) -> None:
        if topic not in self.misreports:
            self.misreports[topic] = scrub(well_formed(problem))
            log.warning("%s", *warnings_from({topic: self.misreports[topic]}))

    def _run(self, hook: Hook, job: Callable[[], T]) -> T:
        future: Future[T] = Future()
        self._jobs.put((job, future))
        limit = self._timeouts[hook]
        self.abandoned = True  # stays so if the wait ends by a time-out or by Ctrl-C
        if not wait([future], limit).done:
            self.kill()
            raise HookError(
                hook, f"took over {limit:g} s (--timeout {hook}=SECONDS allows more)", timed_out=True
            )
        self.abandoned = False
        fill_closed_descriptors()
        match future.exception():
            case None:
                return future.result()
            case ContractError() as error:
                raise HookError(hook, str(error)) from error
            case Crash() as error:
                self.abandoned = True
                raise HookError(hook, str(error)) from error
            case KeyboardInterrupt() as error:
                raise error
            case error:
                log.debug("%s raised", hook, exc_info=error)
                install = getattr(self.adapter.build, "install", None)
                advice = how_to_install(error, self.adapter.name, install, self.adapter.python)
                raise HookError(hook, f"raised {explain(error)}{advice}") from error

    def _serve(self) -> None:
        asyncio.set_event_loop(self._loop)
        while entry := self._jobs.get():
            job, future = entry
            try:
                future.set_result(job())
            except BaseException as error:  # sys.exit() in a system must not end the run silently
                future.set_exception(error)
        self._loop.close()


def _parameter_names(function: Callable[..., Any]) -> frozenset[str]:
    try:
        return frozenset(inspect.signature(function).parameters)
    except ValueError:
        return frozenset()


@contextmanager
def hosted(adapter: Adapter, workdir: Path | None, timeouts: Mapping[Hook, float]) -> Iterator[Host]:
    """An instance that may be asked to `forget`, in a passing folder unless one is given."""
    with (
        no_silent_exit(),
        working_in(Path.cwd()),
        TemporaryDirectory(prefix="halu-", ignore_cleanup_errors=True) as passing,
        closing(Host(adapter, workdir or Path(passing), timeouts)) as host,
    ):
        yield host
