"""Finds the class behind a registered name, `module:Class` or `file.py:Class`."""

import importlib
import importlib.util
import sys
from collections.abc import Sequence
from importlib.metadata import entry_points
from pathlib import Path
from types import ModuleType
from typing import Literal

from halu.errors import HaluError, InputError, suggest
from halu.files import short_hash
from halu.plugins.failures import explain

PluginKind = Literal["system", "judge", "reader"]


def entry_point_group(kind: PluginKind) -> str:
    return f"halu.{kind}s"


def registered_names(kind: PluginKind) -> list[str]:
    return sorted(entry_points(group=entry_point_group(kind)).names)


def stored_name(given: str) -> str:
    """A file's name and not its path, so that a run resumes from another folder."""
    where, _, name = given.rpartition(":")
    return f"{Path(where).name}:{name}" if where.endswith(".py") else given


def find_class(kind: PluginKind, given: str, built_in: Sequence[str] = ()) -> type:
    """`built_in` are the other values that the flag takes, for the error to offer."""
    where, _, name = given.rpartition(":")
    registered = entry_points(group=entry_point_group(kind))
    known = [*built_in, *registered_names(kind)]
    if given in registered.names:
        where, name = registered[given].module, registered[given].attr
    elif given.endswith(".py"):
        raise InputError(f"--{kind} {given}: name the class too, as in {given}:My{kind.title()}.")
    elif not where:
        raise InputError(
            f"There is no {kind} {given!r}.{suggest(given.lower(), known)} "
            f"Give one of {', '.join(known)}, or file.py:Class, or module:Class."
        )
    try:
        module = _import_file(Path(where)) if where.endswith(".py") else _import_module(where)
    except HaluError:
        raise
    except (Exception, SystemExit) as error:
        hint = suggest(given, (each.replace("MODEL", name) for each in built_in if ":" in each))
        mistyped = isinstance(error, ModuleNotFoundError) and error.name == where and hint
        raise InputError(
            f"{where} cannot be imported: {explain(error)}{f'.{hint}' if mistyped else ''}"
        ) from error
    found = getattr(module, name, None)
    if not isinstance(found, type):
        classes = [key for key, value in vars(module).items() if isinstance(value, type)]
        raise InputError(f"{where} has no class {name!r}.{suggest(name, classes)}")
    return found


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
    name = f"_halu_plugin_{short_hash(str(path))}"
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    # From source: cached bytecode can miss an edit, and the fingerprint must be that of the code that runs.
    exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), vars(module))
    return module
