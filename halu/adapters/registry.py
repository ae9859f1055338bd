"""Finds the class that `--system` names, and prepares its options."""

import importlib
import importlib.util
import inspect
import json
import os
import sys
import sysconfig
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import entry_points
from pathlib import Path
from types import ModuleType
from typing import Any

from halu.adapters.contract import REQUIRED_HOOKS, hooks_of
from halu.adapters.failures import explain
from halu.errors import HaluError, InputError, suggest
from halu.files import sha256_of, short_hash
from halu.redaction import keep_secret, scrub_settings

ENTRY_POINTS = "halu.systems"
_STANDARD_LIBRARY = sysconfig.get_path("stdlib")


@dataclass(frozen=True)
class Adapter:
    """A memory system's class and options: all that is needed to build instances of it."""

    name: str
    build: type
    options: Mapping[str, Any]

    @property
    def hooks(self) -> tuple[str, ...]:
        return hooks_of(self.build)

    @property
    def shared(self) -> bool:
        return getattr(self.build, "shared", False) is True

    @property
    def durable(self) -> bool:
        return getattr(self.build, "durable", False) is True

    @property
    def source_hash(self) -> str | None:
        """Of the files that define the class and its bases."""
        files = []
        for each in self.build.__mro__:
            with suppress(OSError, TypeError):  # built in, or defined in a notebook or at the prompt
                if (
                    not (file := inspect.getfile(each)).startswith(_STANDARD_LIBRARY)
                    or "site-packages" in file
                ):
                    files.append(sha256_of(Path(file)))
        return short_hash(list(dict.fromkeys(files))) if files else None

    @property
    def recorded_options(self) -> dict[str, Any]:
        return dict(scrub_settings(self.options))

    def arguments(self) -> dict[str, Any]:
        return dict(_from_environment(self.options))


def registered_names() -> list[str]:
    return sorted(entry_points(group=ENTRY_POINTS).names)


def find_adapter(system: str | type, options: Mapping[str, Any], *, to_build: bool = True) -> Adapter:
    if not isinstance(system, str | type):
        raise InputError(
            f"Pass the class {type(system).__name__}, not an instance: each worker builds its own."
        )
    adapter = Adapter(*((system.__name__, system) if isinstance(system, type) else _load(system)), options)
    for hook in REQUIRED_HOOKS:
        if hook not in adapter.hooks:
            raise InputError(
                f"{adapter.name} has no `{hook}` method. A system needs add(user, session) and search(user, query, k)."
            )
    scrub_settings(options)  # from now on, every message hides the secrets among them
    if to_build:
        _check_options(adapter)
    return adapter


def parse_options(pairs: Iterable[str]) -> dict[str, Any]:
    """`key=value` flags. A value is JSON if it can be, and else text."""
    options = {}
    for pair in pairs:
        key, separator, value = pair.partition("=")
        if not separator or not key.strip():
            raise InputError("--option takes KEY=VALUE.")  # not echoed: it may be a key
        try:
            options[key.strip()] = json.loads(value)
        except ValueError:
            options[key.strip()] = value
    return options


def _load(system: str) -> tuple[str, type]:
    where, _, name = system.rpartition(":")
    registered = entry_points(group=ENTRY_POINTS)
    if system in registered.names:
        where, name = registered[system].module, registered[system].attr
    elif system.endswith(".py"):
        raise InputError(f"--system {system}: name the class too, as in {system}:MyMemory.")
    elif not where:
        raise InputError(
            f"There is no system {system!r}.{suggest(system, registered.names)} "
            f"Give one of {', '.join(registered_names())}, or file.py:Class, or module:Class."
        )
    try:
        module = _import_file(Path(where)) if where.endswith(".py") else _import_module(where)
    except HaluError:
        raise
    except (Exception, SystemExit) as error:
        raise InputError(f"{where} cannot be imported: {explain(error)}") from error
    found = getattr(module, name, None)
    if not isinstance(found, type):
        classes = [key for key, value in vars(module).items() if isinstance(value, type)]
        raise InputError(f"{where} has no class {name!r}.{suggest(name, classes)}")
    # The file's name and not its path, so that a run resumes from another folder.
    return (f"{Path(where).name}:{name}" if where.endswith(".py") else system), found


def _import_module(name: str) -> ModuleType:
    if (here := str(Path.cwd())) not in sys.path:
        sys.path.append(here)  # `python -m` would find it there, and a console script would not
    return importlib.import_module(name)


def _import_file(path: Path) -> ModuleType:
    if not path.is_file():
        raise InputError(f"{path}: no such file.")
    path = path.resolve()
    if str(path.parent) not in sys.path:
        sys.path.insert(0, str(path.parent))
    # A name of its own, so that it never replaces an installed module.
    name = f"_halu_system_{short_hash(str(path))}"
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    # From source: cached bytecode can miss an edit, and the fingerprint must be that of the code that runs.
    exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), vars(module))
    return module


def _check_options(adapter: Adapter) -> None:
    """Refuse wrong or missing options before anything is built."""
    try:
        signature = inspect.signature(adapter.build)
    except ValueError:  # a class written in C
        return
    accepts_any = any(p.kind is p.VAR_KEYWORD for p in signature.parameters.values())
    for key in adapter.options:
        if key not in signature.parameters and not accepts_any:
            raise InputError(f"{adapter.name} has no option {key!r}.{suggest(key, signature.parameters)}")
    for name, parameter in signature.parameters.items():
        required = parameter.default is parameter.empty and parameter.kind not in (
            parameter.VAR_KEYWORD,
            parameter.VAR_POSITIONAL,
        )
        if required and name not in adapter.options and name != "workdir":
            raise InputError(f"{adapter.name} needs --option {name}=VALUE.")
    adapter.arguments()


def _from_environment(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _from_environment(inner) for key, inner in value.items()}
    if not isinstance(value, str) or not value.startswith("env:"):
        return value
    name = value.removeprefix("env:")
    if name not in os.environ:
        raise InputError(f"An option names the environment variable {name}, which is not set.")
    keep_secret(os.environ[name])
    return os.environ[name]
