"""Listing, checking and starting memory systems."""

import inspect
import math
from collections.abc import Mapping
from importlib.metadata import EntryPoint, entry_points
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from halu.adapters.baselines.oracle import Oracle
from halu.adapters.contract import hooks_of
from halu.adapters.host import hosted
from halu.adapters.registry import find_adapter
from halu.checks.system.check import PATIENCE, STEPS, check_system
from halu.checks.system.findings import SystemCheck, SystemEntry, SystemList
from halu.config import ConfigLike, load_config
from halu.errors import InputError
from halu.plugins.failures import explain
from halu.plugins.loading import entry_point_group
from halu.progress import Progress, silent


def check(
    system: str | type | None = None,
    *,
    options: Mapping[str, Any] | None = None,
    python: str | Path | None = None,
    timeouts: Mapping[str, Any] | None = None,
    patience: float = PATIENCE,
    delete: bool = True,
    config: ConfigLike = None,
    progress: Progress = silent,
) -> SystemCheck:
    """Check a system's contract, and probe it for known faults. What is not given comes from `[run]`."""
    if not 0 <= patience < math.inf:
        raise InputError(f"--patience takes seconds, 0 or more, not {patience}.")
    settings = load_config(config).run.override(options=options, python=python, timeouts=timeouts)
    if not (system := system or settings.system):
        raise InputError("A check needs --system NAME, as a flag or under [run] in halu.toml.")
    adapter = find_adapter(system, settings.options, python=settings.python, timeouts=settings.timeouts)
    if adapter.kind and issubclass(adapter.kind, Oracle):
        raise InputError("The oracle works from a data set's gold, and a check has none.")
    with hosted(adapter, None, settings.timeouts) as host, progress("Probing", STEPS) as advance:
        return check_system(host, patience=patience, delete=delete, advance=advance)


def list_systems() -> SystemList:
    """Every registered system. No product's SDK is imported."""
    points = {point.name: point for point in entry_points(group=entry_point_group("system"))}
    return SystemList(systems=[_entry(points[name]) for name in sorted(points)])


def _entry(point: EntryPoint) -> SystemEntry:
    try:
        build = point.load()
        install, requires = getattr(build, "install", None), getattr(build, "requires", ())
        found = [find_spec(module.partition(".")[0]) for module in requires]
        return SystemEntry(
            name=point.name,
            summary=(inspect.getdoc(build) or "").partition("\n")[0],
            extra=getattr(build, "extra", None),
            installed=all(found) and bool(found or not install),
            install=install,
            untested=getattr(build, "untested", None),
            hooks=hooks_of(build),
        )
    except (Exception, SystemExit) as error:  # someone else's plug-in must not hide the rest
        return SystemEntry(name=point.name, problem=explain(error))


def new(file: str | Path) -> str:
    """Write a working adapter to start from. Returns its name for `--system`."""
    path = Path(file)
    if path.suffix != ".py":
        raise InputError(f"{path}: an adapter's name must end in .py, as in my_memory.py.")
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with path.open("xb") as written:
            written.write(files("halu.adapters").joinpath("template.py").read_bytes())
    except FileExistsError:
        raise InputError(f"{path} exists, and is left as it is. Choose another name.") from None
    return f"{path}:MyMemory"
