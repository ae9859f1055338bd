"""An adapter's class and instances as its workers report them. halu's own process imports none of its code."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib.util import find_spec
from inspect import Signature
from pathlib import Path
from threading import Timer
from time import monotonic
from types import SimpleNamespace
from typing import Any

from halu.adapters.contract import OPTIONAL_HOOKS, REQUIRED_HOOKS
from halu.adapters.failures import Crash, how_to_install
from halu.adapters.isolated.interpreters import find_interpreter
from halu.adapters.isolated.messages import RECORDS, as_signature
from halu.adapters.isolated.process import WorkerProcess
from halu.adapters.revisions import REVISIONS
from halu.errors import HaluError, IncompleteError, InputError, suggest
from halu.files import sha256_of, short_hash
from halu.plugins.failures import explain
from halu.plugins.loading import module_name_of, place_of, registered_classes
from halu.version import __version__

_HOOKS = REQUIRED_HOOKS + OPTIONAL_HOOKS


@dataclass(frozen=True)
class RemoteClass:
    python: str
    python_version: str
    path: str  # what `--system` would take from any folder
    source_hash: str | None
    outline: type  # has the class's signature, hooks and attributes, and none of its code
    folder: Path  # where its workers start
    place: Mapping[
        str, Any
    ]  # what a worker loads. A file's text is in it, so that an edit changes no running run

    def start(self) -> WorkerProcess:
        return WorkerProcess(self.python, self.folder)

    def build(self, process: WorkerProcess, arguments: Mapping[str, Any]) -> Any:
        """Each hook of what this returns gives the adapter's result, and the seconds that the worker measured."""
        process.ask("load", self.place, RECORDS, _HOOKS)
        built = process.ask("build", arguments, _HOOKS)
        hooks = {hook: _hook(process, hook, as_signature(given)) for hook, given in built["hooks"].items()}
        return SimpleNamespace(**built["declared"], **hooks)


def _hook(process: WorkerProcess, hook: str, signature: Signature | None) -> Callable[..., Any]:
    def call(*arguments: Any, **keywords: Any) -> Any:
        return process.ask("call", hook, arguments, keywords)

    vars(call)["__signature__"] = signature
    return call


def find_remote_class(system: str, python: str, seconds: float) -> RemoteClass:
    """A worker imports the class, says what it has, and exits."""
    process = WorkerProcess(find_interpreter(python), Path.cwd())
    start, limit = monotonic(), Timer(seconds, process.kill)
    limit.start()
    try:
        return _inspect(system, process)
    except KeyboardInterrupt:
        process.kill()
        raise
    except HaluError:
        if monotonic() - start >= seconds:
            raise IncompleteError(
                f"{system} took over {seconds:g} s to import (--timeout init=SECONDS allows more)."
            ) from None
        raise
    finally:
        limit.cancel()
        process.close()


def _inspect(system: str, process: WorkerProcess) -> RemoteClass:
    registered, where = registered_classes("system"), system
    try:
        if ":" not in system and system not in registered:  # a product's package may register its own adapter
            registered |= process.ask("registered")
        where, name = place_of("system", system, registered)
        is_built_in = where.startswith("halu.")
        place = _place(where, name)
        loaded = process.ask("load", place, RECORDS, _HOOKS)
    except HaluError:
        raise
    except Crash as error:
        raise InputError(f"{where} cannot be imported: it {error}") from None
    except (Exception, SystemExit) as error:
        advice = how_to_install(error, system, None, process.python)
        raise InputError(
            f"{system} cannot be imported by {process.python}: {explain(error)}{advice}"
        ) from error
    if "classes" in loaded:
        raise InputError(f"{where} has no class {name!r}.{suggest(name, loaded['classes'])}")
    if is_built_in and loaded["halu"] not in (None, __version__):
        raise InputError(f"{system} needs halu {__version__}, and {process.python} has {loaded['halu']}.")
    # As `source_hash` would in process, so that a run resumes with --python and without.
    modules = {place["module"]: where}
    hashes = [
        REVISIONS.get(modules.get(module, module)) or sha256_of(Path(file))
        for module, file in loaded["files"]
        if Path(file).is_file()
    ]
    members = {
        **loaded["declared"],
        **dict.fromkeys(loaded["hooks"], lambda *_: None),
        "__signature__": as_signature(loaded["parameters"]),
        "__init__": lambda *_, **__: None,
    }
    return RemoteClass(
        python=process.python,
        python_version=process.version,
        path=f"{place['file']}:{name}" if where.endswith(".py") else system,
        source_hash=short_hash(list(dict.fromkeys(hashes))) if hashes else None,
        outline=type(name, (), members),
        folder=Path.cwd(),
        place=place,
    )


def _place(where: str, name: str) -> dict[str, Any]:
    if where.endswith(".py"):
        if not Path(where).is_file():
            raise InputError(f"{where}: no such file.")
        file = Path(where).resolve()
        folders = [str(file.parent)]
    elif where.startswith("halu.") and (spec := find_spec(where)) and spec.origin:
        file, folders = Path(spec.origin), []  # beside a built-in are files named as the products are
    else:
        return {"module": where, "name": name, "file": None, "folders": [str(Path.cwd())]}
    source = file.read_bytes()
    return {
        "module": module_name_of(file),
        "name": name,
        "file": str(file),
        "source": source,
        "folders": folders,
    }
