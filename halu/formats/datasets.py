"""Opens a data set, whatever its format."""

from collections.abc import Iterator
from functools import partial
from itertools import chain
from pathlib import Path

from halu.errors import InputError
from halu.files import Located, read_json_values
from halu.formats import halumem, locomo, longmemeval, longmemeval_v2, native
from halu.formats.images import located, with_images
from halu.formats.sources import path_of
from halu.memory_points.history import History

_FORMATS = (native, longmemeval, locomo, halumem, longmemeval_v2)


def read_histories(path: Path) -> Iterator[History]:
    """Stream a file's users. The format is told by content, never by the file's name."""
    first_line: dict[str, int] = {}
    path = path_of(path)
    for line, history in longmemeval_v2.read_folder(path) if path.is_dir() else _read_file(path):
        if history.id in first_line:
            raise line.error(f"the user id {history.id!r} is already used on line {first_line[history.id]}")
        if not history.sessions:
            raise line.error(f"the user {history.id!r} has no sessions")
        first_line[history.id] = line.line
        yield history
    if not first_line:
        raise InputError(f"{path}: the file has no users.")


def _read_file(path: Path) -> Iterator[tuple[Located, History]]:
    lines = read_json_values(path)
    first = next(lines, None)
    if first is None:
        raise InputError(f"{path}: the file is empty.")
    format = next((format for format in _FORMATS if format.recognises(first.value)), None)
    if format is None:
        raise first.error(
            'this is not a data set: halu\'s format starts with {"kind": "halu", "version": 1}, '
            "HaluMem's has the fields uuid and sessions, LongMemEval's haystack_sessions, "
            "LoCoMo's qa, and LongMemEval-V2's eval_function. `halu data convert` reads chat logs and sheets."
        )
    for line, history in format.read(chain([first], lines)):
        yield line, _with_images_found(history, line) if format is native else history


def _with_images_found(history: History, line: Located) -> History:
    try:
        return with_images(history, partial(located, folder=line.path.parent))
    except ValueError as error:
        raise line.error(f"the user {history.id!r}: {error}") from None
