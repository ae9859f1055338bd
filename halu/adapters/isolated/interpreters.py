"""Finds the program that `--python` names.

`PATH` is an interpreter, a name such as `python3.10`, or an environment's folder. On a cluster it must exist on
every machine. The manifest records the interpreter and its version, and a run resumes under another with a
warning. `halu whatif` and `halu systems clean` start the run's own interpreter only if you have given it to
halu on this machine before, and otherwise ask for the flag.
"""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from halu.errors import InputError
from halu.files import cache_folder, short_hash
from halu.records.manifest import SystemInfo


def find_interpreter(given: str) -> str:
    """A program, a name on PATH, or an environment's folder. A link is kept, since it is what makes a venv one."""
    path = Path(os.path.expanduser(given))  # noqa: PTH111 (Path's raises for an unknown user)
    if path.is_dir():
        inside = (path / "bin" / "python", path / "Scripts" / "python.exe", path / "python.exe")
        if not (found := next(filter(Path.is_file, inside), None)):
            raise InputError(f"--python {given}: this folder has no bin/python, so it is no environment.")
        path = found
    elif path.name == given and (on_path := shutil.which(given)):
        path = Path(on_path)
    elif not path.is_file():
        problem = "this link leads nowhere" if path.is_symlink() else "no such file"
        raise InputError(
            f"--python {given}: {problem}. Give an environment's interpreter, as in env/bin/python."
        )
    python = str(path.absolute())
    with suppress(OSError):
        _mark_of(python).parent.mkdir(parents=True, exist_ok=True)
        _mark_of(python).touch()
    return python


def recorded_interpreter(system: SystemInfo) -> str | None:
    """A run may come from anyone, so the program that it names is started only if this user has given it before."""
    if system.python and not _mark_of(system.python).exists():
        raise InputError(
            f"{system.name} was recorded under {system.python}. Say which interpreter to use, with --python."
        )
    return system.python


def _mark_of(python: str) -> Path:
    return cache_folder() / "interpreters" / short_hash(python)
