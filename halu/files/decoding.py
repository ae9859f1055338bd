"""Bytes into text, in the encoding that chardet finds or that the user names.

halu tells each file's encoding with chardet, from the first part that is not plain ASCII:

| Script | Encodings that are found by content |
|---|---|
| Any | UTF-8, UTF-16 and UTF-32, with or without a byte order mark |
| Latin | Windows-1252 |
| Cyrillic | Windows-1251, KOI8-R |
| Greek, Hebrew, Arabic, Thai | Windows-1253, 1255, 1256 and 874 |
| Japanese, Chinese, Korean | Shift-JIS, EUC-JP, GBK and GB18030, Big5, EUC-KR |

If its choice is not Unicode, a warning names the file and the encoding. `--encoding NAME` overrules the choice,
with any name that Python knows. You need it for:

- other Latin code pages, such as Windows-1250 and 1254, which are taken for Windows-1252;
- some very short files, and files with only a word or two in another script;
- UTF-16 with no byte order mark, if its first 2,000 characters hold almost no ASCII.

The flag holds for all of a command's data sets, logs, sheets, errata, case files and results, and halu warns if one
of them looks like Unicode. If they differ in encoding, save them as UTF-8. It never applies to `halu.toml`,
prompts, weights, baselines or run folders. Bytes that do not fit a file's encoding are an error that names their
line.
"""

import codecs
import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import BinaryIO

from halu.errors import InputError

log = logging.getLogger("halu")

_CHUNK = 1 << 18
# One code page for the Latin alphabet: a few accented letters cannot tell Windows-1252 from its neighbours.
_CANDIDATES = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"),
    *("cp1252", "cp1251", "koi8-r", "cp1253", "cp1255", "cp1256", "cp874"),
    *("cp932", "euc_jis_2004", "gb18030", "big5hkscs", "cp949"),
)
# chardet weighs only the start of what it is given, so the middle of a long run of ASCII is left out.
# With much less context than this, it takes Italian for Cyrillic.
_ASCII_RUN = re.compile(rb"(?<=[\t-~]{32})(?:[\t-~]{4})+(?=[\t-~]{32})")

NAMED_ENCODING: ContextVar[str | None] = ContextVar("encoding", default=None)


@contextmanager
def reading_as(encoding: str | None) -> Iterator[None]:
    """Meanwhile the user's data is read in this encoding. None leaves the choice to chardet."""
    try:
        "".encode("utf-8" if encoding is None else encoding)
    except (LookupError, ValueError):
        raise InputError(
            f"--encoding {encoding}: no such encoding. Give one such as utf-8, windows-1250 or shift_jis."
        ) from None
    token = NAMED_ENCODING.set(encoding)
    try:
        yield
    finally:
        NAMED_ENCODING.reset(token)


def decoded(path: Path, stream: BinaryIO, named: str | None) -> Iterator[str]:
    """The text in pieces. chardet is asked where the bytes stop being plain ASCII, however late that is."""
    encoding, asked = named or "ascii", False
    decoder = codecs.getincrementaldecoder(encoding)()
    line, ended = 1, False
    while not ended:
        chunk = stream.read(_CHUNK)
        if not asked and (not chunk.isascii() or b"\0" in chunk):
            chunk += stream.read(_CHUNK)
            encoding, asked = _encoding_of(path, chunk, named), True
            decoder = codecs.getincrementaldecoder(encoding)()
        ended, (held, mode) = not chunk, decoder.getstate()
        try:
            text = decoder.decode(chunk, ended)
        except UnicodeDecodeError as error:
            decoder.setstate((b"", mode))
            line += decoder.decode((held + chunk)[: error.start - len(error.object)]).count("\n")
            raise InputError(
                f"{path}, line {line}: cannot be read as {encoding} ({error.reason}). Unless the file is "
                "cut off or damaged, give its encoding with --encoding NAME, or save it as UTF-8."
            ) from None
        line += text.count("\n")
        yield text


def _encoding_of(path: Path, sample: bytes, named: str | None) -> str:
    import chardet

    answer = chardet.detect(_ASCII_RUN.sub(b"", sample), include_encodings=_CANDIDATES, compat_names=False)
    found = answer["encoding"] or "utf-8"  # it names none for ASCII with many control characters
    if named and found.startswith("utf") and not codecs.lookup(named).name.startswith("utf"):
        _warn_once(path.absolute(), f"{path} looks like {found}, but is read as {named}, as --encoding says.")
    elif not named and not found.startswith("utf"):
        advice = "If that is wrong, give --encoding NAME, or save the file as UTF-8."
        _warn_once(path.absolute(), f"{path} is not UTF-8, and is read as {found}. {advice}")
    return named or found


@cache
def _warn_once(file: Path, message: str) -> None:
    """A file is opened several times: to recognise it, to check it, and to use it."""
    log.warning("%s", message)
