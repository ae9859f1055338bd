"""What adapters that start a program share."""

import os
import shlex
import shutil
from pathlib import Path
from typing import IO

from halu.errors import InputError
from halu.redaction import scrub

_READ = 8_000  # bytes
_SHOWN = 200  # characters: a failed call's whole message has room for 300


def command_words(command: object) -> list[str]:
    """`--option command=` as arguments, with the program's full path. No shell ever sees them."""
    if isinstance(command, str) and os.name == "nt":  # there a backslash parts folders, and escapes nothing
        command = command.replace("\\", "\\\\")
    try:
        words = shlex.split(command) if isinstance(command, str) else command
    except ValueError as error:
        raise InputError(f"--option command cannot be split into words: {str(error).lower()}.") from None
    if not (
        isinstance(words, list | tuple) and words and all(isinstance(w, str | os.PathLike) for w in words)
    ):
        raise InputError("--option command takes a command line, or a JSON list of its words.")
    name, *arguments = map(os.fspath, words)
    if not (program := shutil.which(Path(name).expanduser() if name.startswith("~") else name)):
        raise InputError(f"--option command: {scrub(name)} is not on PATH, or cannot be run.")
    return [str(Path(program).absolute()), *arguments]


def last_words(stderr: IO[bytes] | IO[str]) -> str:
    """A sentence with the end of what a program wrote to this file, or "" if it wrote nothing."""
    with open(stderr.fileno(), "rb", closefd=False) as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - _READ))
        said = " ".join(scrub(file.read().decode(errors="replace")).split())
    return f" Its last stderr: {'…' * (len(said) > _SHOWN)}{said[-_SHOWN:]}" if said else ""
