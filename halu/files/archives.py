"""Zip files: what one is, and the files in it. Nothing is unpacked to disk."""

import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from halu.errors import InputError
from halu.files import limits

WORKBOOK = "an XLSX workbook"
_DOCUMENTS = {
    "xl/": WORKBOOK,
    "word/": "a Word document",
    "ppt/": "a PowerPoint file",
    "META-INF/manifest.xml": "an OpenDocument file. Save a sheet as XLSX or CSV",
    "Index/Document.iwa": "a Numbers or Pages file. Export a sheet as XLSX or CSV",
}


def members(path: Path) -> list[str] | None:
    """The names of its files. None if it is no zip file that can be read."""
    try:
        if not path.is_file():
            return None
        with zipfile.ZipFile(path) as archive:
            return [name for name in archive.namelist() if not name.endswith("/") and "__MACOSX/" not in name]
    except (OSError, ValueError, NotImplementedError, zipfile.BadZipFile):
        return None


def kind_of(names: list[str]) -> str:
    """What a zip file with these files is, to follow "this is"."""
    for start, kind in _DOCUMENTS.items():
        if any(name.startswith(start) for name in names):
            return kind
    shown = ", ".join(f"{name!r:.80}" for name in names[:3]) or "no file"
    more = f" and {len(names) - 3:,} more" if len(names) > 3 else ""
    return f"a zip archive, with {shown}{more} in it. Unpack it, and give the file to read"


def archive_of(path: Path) -> Path | None:
    """For `export.zip/conversations.json`, the zip file."""
    return None if path.exists() else next((parent for parent in path.parents if parent.is_file()), None)


@contextmanager
def open_member(archive: Path, path: Path) -> Iterator[IO[bytes]]:
    name = path.relative_to(archive).as_posix()
    try:
        with zipfile.ZipFile(archive) as opened:
            member = next((each for each in opened.infolist() if archive / each.filename == path), None)
            if not member:
                raise InputError(f"{archive}: it has no file {name}.")
            if member.flag_bits & 1:
                raise InputError(f"{archive}: it is protected by a password. Unpack it first.")
            # zipfile gives no more of a file than the size that it declares.
            limits.check_unpacked(path, member.compress_size, member.file_size)
            with opened.open(member) as file:
                yield file
    except (zipfile.BadZipFile, NotImplementedError) as error:
        raise InputError(f"{path}: cannot be read: {error}") from error
