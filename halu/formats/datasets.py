"""Opens a data set, whatever its format."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from halu.errors import InputError
from halu.files import read_json_values
from halu.formats import halumem, locomo, longmemeval, native
from halu.memory_points.history import History

_FORMATS = (native, longmemeval, locomo, halumem)


def read_histories(path: Path) -> Iterator[History]:
    """Stream a file's users. The format is told by content, never by the file's name."""
    lines = read_json_values(path)
    first = next(lines, None)
    if first is None:
        raise InputError(f"{path}: the file is empty.")
    format = next((format for format in _FORMATS if format.recognises(first.value)), None)
    if format is None:
        raise first.error(
            'this is not a data set: halu\'s format starts with {"kind": "halu", "version": 1}, '
            "and HaluMem's has the fields uuid and sessions."
        )
    first_line: dict[str, int] = {}
    for line, history in format.read(chain([first], lines)):
        if history.id in first_line:
            raise line.error(f"the user id {history.id!r} is already used on line {first_line[history.id]}")
        if not history.sessions:
            raise line.error(f"the user {history.id!r} has no sessions")
        first_line[history.id] = line.line
        yield history
    if not first_line:
        raise InputError(f"{path}: the file has no users.")
