"""Opens a text file whatever its encoding, line ends and packing."""

import codecs
import gzip
import io
import json
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

from halu.errors import InputError
from halu.files import limits

GZIP, ZIP = b"\x1f\x8b", b"PK\x03\x04"
_NOT_TEXT = {
    ZIP: "a workbook or a zip archive. Unpack an archive; `halu data convert` reads sheets",
    b"\xd0\xcf\x11\xe0": "an old or password-protected Office file. Save it as XLSX or CSV",
    b"PAR1": "a Parquet file. Save it as JSON Lines",
    b"%PDF": "a PDF",
    b"\xfd7zXZ": "packed with xz. Unpack it, or use gzip",
    b"\x28\xb5\x2f\xfd": "packed with zstd. Unpack it, or use gzip",
    b"BZh91AY": "packed with bzip2. Unpack it, or use gzip",
    b"version https://git-lfs": "a Git LFS pointer. Run `git lfs pull`",
}


def _as_windows_1252(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error("halu.cp1252", _as_windows_1252)


class _Metered(io.RawIOBase):
    """Counts the bytes that pass, since a pipe cannot tell its position."""

    def __init__(self, source: io.BufferedIOBase, check: Callable[[int], None] | None = None) -> None:
        self._source, self._check = source, check
        self.count = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        size = self._source.readinto(buffer)
        self.count += size
        if self._check:
            self._check(self.count)
        return size


@contextmanager
def open_bytes(path: Path) -> Iterator[io.BufferedReader]:
    """Open a user's file, gzipped or not. A failure to read it becomes an `InputError`."""
    try:
        with path.open("rb") as raw:
            if not raw.peek(2).startswith(GZIP):
                yield raw
                return
            packed = _Metered(raw)
            unpacked = gzip.GzipFile(fileobj=io.BufferedReader(packed))
            yield io.BufferedReader(
                _Metered(unpacked, lambda size: limits.check_unpacked(path, packed.count, size))
            )
    except FileNotFoundError:
        raise InputError(f"{path}: no such file.") from None
    except IsADirectoryError:
        raise InputError(f"{path}: this is a folder, and a file is needed.") from None
    except (OSError, EOFError, zlib.error, UnicodeError) as error:
        raise InputError(f"{path}: cannot be read: {error}") from error


@contextmanager
def open_text(path: Path) -> Iterator[TextIO]:
    """Open a user's file: UTF-8, UTF-16 or Windows-1252, with any line ends, gzipped or not."""
    with open_bytes(path) as stream:
        start = stream.peek(32)[:32]
        if kind := next((kind for mark, kind in _NOT_TEXT.items() if start.startswith(mark)), None):
            raise InputError(f"{path}: this is {kind}.")
        encoding = json.detect_encoding(start[:4])
        errors = "halu.cp1252" if encoding.startswith("utf-8") else "strict"
        yield io.TextIOWrapper(stream, encoding=encoding, errors=errors)


def read_text(path: Path) -> str:
    """All of a small file that a person wrote, such as settings, less a code fence that was copied with it."""
    most = limits.CELL.most
    with open_text(path) as file:
        text = file.read(most + 1)
    if len(text) > most:
        raise InputError(limits.CELL.passed(f"{path}: the file holds"))
    lines = text.rstrip("\x1a").split("\n")
    filled = [number for number, line in enumerate(lines) if line.strip()]
    if filled and all(lines[filled[end]].startswith("```") for end in (0, -1)):
        lines[filled[0]] = lines[filled[-1]] = ""  # not removed, so that errors name the right line
    return "\n".join(lines)
