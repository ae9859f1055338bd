"""What every command shares: `--debug`, and errors as one short message with the right exit code."""

import gc
import logging
import os
import sys
import threading
import traceback
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cached_property, wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

import click

from halu.errors import HaluError, IncompleteError, InputError
from halu.plugins.process import no_silent_exit, settle_exit_code
from halu.redaction import scrub

if TYPE_CHECKING:
    from halu.benchmarks.contract import Benchmark

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]

_SECONDS_TO_EXIT = 3

PATH = click.Path(path_type=Path, readable=False)  # halu checks paths itself, with better messages
run_argument = click.argument("run", type=PATH)
config_option = click.option(
    "--config", type=PATH, metavar="FILE", help="Settings file. [default: ./halu.toml]"
)
verdicts_option = click.option(
    "--judge", metavar="JUDGE", help="Whose verdicts to use. [default: the judge that finished last]"
)
out_option = click.option("--out", type=PATH, metavar="FILE", help="Write here, and not to standard output.")
encoding_option = click.option(
    "--encoding", metavar="NAME", help="Of the data files, as windows-1250. [default: told by content]"
)


def reads_data(function: Callable[..., Any]) -> Callable[..., Any]:
    """Gives a command `--encoding`, which holds until the command ends."""

    @wraps(function)
    def reading(encoding: str | None, **flags: Any) -> Any:
        from halu.files import reading_as

        with reading_as(encoding):
            return function(**flags)

    return encoding_option(reading)


def format_option(*formats: str) -> Decorator:
    return click.option(
        "--format", type=click.Choice(formats, case_sensitive=False), default=formats[0], show_default=True
    )


class BenchmarkChoice(click.Choice[str]):
    """Values that the benchmarks supply. They are loaded on first use, so that `halu --help` need not wait."""

    case_sensitive = False

    def __init__(self, offered: Callable[["Benchmark"], Iterable[str | None]], *fixed: str) -> None:
        self._offered, self._fixed = offered, fixed

    @cached_property
    def choices(self) -> tuple[str, ...]:  # type: ignore[override]
        from halu.benchmarks.registry import BENCHMARKS

        return (*self._fixed, *(name for each in BENCHMARKS for name in self._offered(each) if name))


def options(*decorators: Decorator) -> Decorator:
    def apply(function: Callable[..., Any]) -> Callable[..., Any]:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return apply


reading_options = options(
    out_option,
    click.option("--redact", is_flag=True, help="Keep the conversations' text out of the output."),
    verdicts_option,
    config_option,
)


def pairs(flag: str, given: Iterable[str], shape: str) -> dict[str, str] | None:
    """`NAME=VALUE` flags. The name may hold a `=`, as a slice does."""
    found: dict[str, str] = {}
    for pair in given:
        name, _, value = (part.strip() for part in pair.rpartition("="))
        if not name or not value or value.endswith("]"):
            raise InputError(f"{flag} takes {shape}, not {pair!r}.")
        if found.setdefault(name, value) != value:
            raise InputError(f"{flag} is given twice for {name}.")
    return found or None


def _debug_option() -> click.Option:
    def remember(context: click.Context, _: click.Parameter, value: bool) -> None:
        context.meta["debug"] = context.meta.get("debug") or value

    return click.Option(
        ["--debug"], is_flag=True, expose_value=False, callback=remember, help="Show tracebacks."
    )


class _Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = "Warning: " if record.levelno >= logging.WARNING else ""
        say(prefix + self.format(record))


def say(message: str) -> None:
    """To standard error, with no key and no terminal escape in it."""
    shown = "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in scrub(message))
    print(shown, file=sys.stderr, flush=True)


class Command(click.Command):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.params.append(_debug_option())

    def invoke(self, context: click.Context) -> Any:
        debug = context.meta.get("debug")
        log = logging.getLogger("halu")
        log.handlers, log.propagate = [_Messages()], False
        log.setLevel(logging.DEBUG if debug else logging.INFO)
        try:
            with no_silent_exit():
                return super().invoke(context)
        except (click.ClickException, click.exceptions.Exit, BrokenPipeError):
            raise
        except (Exception, KeyboardInterrupt, SystemExit) as error:
            if isinstance(error, SystemExit) and error.code:
                raise
            if debug:
                say(traceback.format_exc())
            problem = _as_halu_error(error)
            say(f"Error: {problem}")
            context.exit(problem.exit_code)


def _as_halu_error(error: BaseException) -> HaluError:
    if isinstance(error, HaluError):
        return error
    if isinstance(error, KeyboardInterrupt):
        return IncompleteError("Interrupted. What was finished is kept, and the same command continues.")
    if isinstance(error, SystemExit):  # as from a signal handler that a system has set
        return IncompleteError("Your code called sys.exit(0). What was finished is kept.")
    if isinstance(error, OSError):
        problem = f"{error.filename}: {error.strerror}" if error.filename else error.strerror or str(error)
        if isinstance(
            error,
            PermissionError | FileNotFoundError | FileExistsError | NotADirectoryError | IsADirectoryError,
        ):
            return InputError(f"{problem}.")
        return IncompleteError(
            f"{problem}. What was finished is kept: mend that, and run the same command again."
        )
    # Not exit code 1, which CI would read as a gate that failed.
    return IncompleteError(f"halu itself failed ({type(error).__name__}: {error}). --debug shows where.")


class Group(click.Group):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.params.append(_debug_option())

    def list_commands(self, context: click.Context) -> list[str]:
        return list(self.commands)  # in the order of use, not of the alphabet


def command(name: str) -> Callable[[Callable[..., Any]], click.Command]:
    return click.command(name, cls=Command)


def leave(end: SystemExit) -> NoReturn:
    """Exit, and by force if Python is kept waiting by threads that a system has left behind."""
    code = end.code if isinstance(end.code, int) else int(bool(end.code))
    settle_exit_code(code)

    def force() -> None:
        with suppress(OSError, ValueError):
            sys.stdout.flush()
        os._exit(code)

    watchdog = threading.Timer(_SECONDS_TO_EXIT, force)
    watchdog.daemon = True
    watchdog.start()
    gc.freeze()  # or Python would walk every module's objects on its way out
    raise end
