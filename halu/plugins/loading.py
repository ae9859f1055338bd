"""Finds the class behind a registered name, `module:Class` or `file.py:Class`."""

import importlib
import importlib.util
import sys
from collections.abc import Mapping, Sequence
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from types import ModuleType
from typing import Literal

from halu.errors import HaluError, InputError, suggest
from halu.files import short_hash
from halu.plugins.failures import explain

PluginKind = Literal["system", "judge", "reader"]


def entry_point_group(kind: PluginKind) -> str:
    return f"halu.{kind}s"


def registered_classes(kind: PluginKind) -> dict[str, str]:
    """Each name with its `module:Class`. Of two with one name, the first on the path counts."""
    points = entry_points(group=entry_point_group(kind))
    return {name: points[name].value for name in points.names}


def registered_names(kind: PluginKind) -> list[str]:
    return sorted(registered_classes(kind))


def stored_name(given: str) -> str:
    """A file's name and not its path, so that a run resumes from another folder."""
    where, _, name = given.rpartition(":")
    return f"{Path(where).name}:{name}" if where.endswith(".py") else given


def place_of(
    kind: PluginKind, given: str, registered: Mapping[str, str], built_in: Sequence[str] = ()
) -> tuple[str, str]:
    """The file or module, and the class's name."""
    if given in registered:
        point = EntryPoint(given, registered[given], entry_point_group(kind))
        return point.module, point.attr
    where, _, name = given.rpartition(":")
    if given.endswith(".py"):
        raise InputError(f"--{kind} {given}: name the class too, as in {given}:My{kind.title()}.")
    if not where:
        known = [*built_in, *sorted(registered)]
        raise InputError(
            f"There is no {kind} {given!r}.{suggest(given.lower(), known)} "
            f"Give one of {', '.join(known)}, or file.py:Class, or module:Class."
        )
    return where, name


def module_name_of(file: Path) -> str:
    """A name of its own, so that it never replaces an installed module."""
    return f"_halu_plugin_{short_hash(str(file))}"


def find_class(kind: PluginKind, given: str, built_in: Sequence[str] = ()) -> type:
    """`built_in` are the other values that the flag takes, for the error to offer."""
    where, name = place_of(kind, given, registered_classes(kind), built_in)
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
    name = module_name_of(path)
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    # From source: cached bytecode can miss an edit, and the fingerprint must be that of the code that runs.
    exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), vars(module))
    return module
