"""Opens a text file whatever its encoding, line ends and packing."""

import gzip
import io
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO, cast

from halu.errors import InputError
from halu.files import archives, limits
from halu.files.decoding import NAMED_ENCODING, decoded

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


class _AsUtf8(io.RawIOBase):
    """Pieces of text as a file, so that `io` finds the lines in them."""

    def __init__(self, pieces: Iterator[str]) -> None:
        self._pieces, self._piece = filter(None, pieces), io.BytesIO()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if size := self._piece.readinto(buffer):
            return size
        self._piece = io.BytesIO(next(self._pieces, "").encode())
        return self._piece.readinto(buffer)


@contextmanager
def open_bytes(path: Path) -> Iterator[io.BufferedReader]:
    """Open a user's file, gzipped or not, or one in a zip file. A failure to read it becomes an `InputError`."""
    try:
        archive = archives.archive_of(path)
        with archives.open_member(archive, path) if archive else path.open("rb") as file:
            raw = cast(io.BufferedReader, file)  # a file in a zip can peek too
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
def open_text(path: Path, *, data: bool = True) -> Iterator[TextIO]:
    """Open a file in any encoding, with any line ends, gzipped or not.

    `--encoding` is about `data` only, and not about settings, prompts or what halu wrote.
    """
    with open_bytes(path) as stream:
        start = stream.peek(32)[:32]
        if kind := next((kind for mark, kind in _NOT_TEXT.items() if start.startswith(mark)), None):
            names = archives.members(path) if start.startswith(ZIP) else None
            if names is not None and (exactly := archives.kind_of(names)) != archives.WORKBOOK:
                kind = exactly
            raise InputError(f"{path}: this is {kind}.")
        pieces = decoded(path, stream, NAMED_ENCODING.get() if data else None)
        yield io.TextIOWrapper(io.BufferedReader(_AsUtf8(pieces)), encoding="utf-8-sig")


def read_text(path: Path) -> str:
    """All of a small file that a person wrote, such as settings, less a code fence that was copied with it."""
    most = limits.CELL.most
    with open_text(path, data=False) as file:
        text = file.read(most + 1)
    if len(text) > most:
        raise InputError(limits.CELL.passed(f"{path}: the file holds"))
    lines = text.rstrip("\x1a").split("\n")
    filled = [number for number, line in enumerate(lines) if line.strip()]
    if filled and all(lines[filled[end]].startswith("```") for end in (0, -1)):
        lines[filled[0]] = lines[filled[-1]] = ""  # not removed, so that errors name the right line
    return "\n".join(lines)
