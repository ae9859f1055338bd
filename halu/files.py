"""Reading files as people save them, and writing files so that a crash leaves no half of one."""

import codecs
import gzip
import hashlib
import io
import json
import os
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple, TextIO, TypeVar

from pydantic import BaseModel, ValidationError

from halu.errors import InputError, first_problem

Model = TypeVar("Model", bound=BaseModel)

_BETWEEN_VALUES = re.compile(r"[\s,\ufeff\x1a]*")
_CHUNK = 1 << 20


def _as_windows_1252(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error("halu.cp1252", _as_windows_1252)


@contextmanager
def open_text(path: Path) -> Iterator[TextIO]:
    """Open a user's file: UTF-8, UTF-16 or Windows-1252, with any line ends, gzipped or not."""
    try:
        with path.open("rb") as raw:
            stream = gzip.GzipFile(fileobj=raw) if raw.peek(2)[:2] == b"\x1f\x8b" else raw
            encoding = json.detect_encoding(stream.peek(4)[:4])
            errors = "halu.cp1252" if encoding.startswith("utf-8") else "strict"
            yield io.TextIOWrapper(stream, encoding=encoding, errors=errors)
    except FileNotFoundError:
        raise InputError(f"{path}: no such file.") from None
    except IsADirectoryError:
        raise InputError(f"{path}: this is a folder, and a file is needed.") from None
    except (OSError, EOFError, zlib.error, UnicodeDecodeError) as error:
        raise InputError(f"{path}: cannot be read: {error}") from error


class Located(NamedTuple):
    """A JSON value, and the place to name when something is wrong with it."""

    value: Any
    path: Path
    line: int

    def error(self, message: str) -> InputError:
        return InputError(f"{self.path}, line {self.line}: {message}")

    def parse(self, model: type[Model]) -> Model:
        if not isinstance(self.value, dict):
            raise self.error(f"expected a JSON object, not {self.value!r:.40}")
        try:
            return model.model_validate(self.value)
        except ValidationError as error:
            raise self.error(first_problem(error)) from error


def read_json_values(path: Path) -> Iterator[Located]:
    """Stream the values of a JSON Lines file, a JSON array, or pretty-printed objects one after another."""
    decoder = json.JSONDecoder()
    with open_text(path) as file:
        text, position, line, exhausted = "", 0, 1, False
        in_array: bool | None = None

        def read_more() -> None:
            nonlocal text, position, exhausted
            # Doubling keeps the re-parsing of one large value linear.
            more = file.read(max(_CHUNK, len(text) - position))
            text, position, exhausted = text[position:] + more, 0, not more

        while True:
            gap = _BETWEEN_VALUES.match(text, position)
            assert gap
            line += gap.group().count("\n")
            position = gap.end()
            if position == len(text):
                if exhausted:
                    break
                read_more()
                continue
            if in_array is None or (in_array and text[position] == "]"):
                opens = in_array is None and text[position] == "["
                position += opens or bool(in_array)
                in_array = opens
                continue
            try:
                value, end = decoder.raw_decode(text, position)
            except RecursionError:
                raise InputError(f"{path}, line {line}: the JSON is nested too deeply.") from None
            except json.JSONDecodeError as error:
                cut_off = error.msg.startswith("Unterminated") or len(text) - error.pos < 16
                if cut_off and not exhausted:
                    read_more()
                    continue
                raise _syntax_error(path, line, text[position:], error.pos - position, error.msg) from None
            if _has_surrogate_escape(text, position, end):
                value = json.loads(well_formed(json.dumps(value, ensure_ascii=False)))
            yield Located(value, path, line)
            line += text.count("\n", position, end)
            position = end
        if in_array:
            raise InputError(f"{path}, line {line}: the file ends before its JSON array does. Is it cut off?")


def _has_surrogate_escape(text: str, start: int, end: int) -> bool:
    return text.find("\\ud", start, end) >= 0 or text.find("\\uD", start, end) >= 0


def _syntax_error(path: Path, line: int, text: str, offset: int, message: str) -> InputError:
    # A line that lacks its closing brace is only noticed on the next one: blame the line it starts on.
    before = text[:offset].rstrip() if text[offset : offset + 1] in ("{", "") else text[:offset]
    column = len(before) - before.rfind("\n")
    message = message.removesuffix(" at").removesuffix(" starting")
    return InputError(
        f"{path}, line {line + before.count(chr(10))}: not valid JSON at column {column}: {message.lower()}."
    )


def well_formed(text: str) -> str:
    """The text with any half of a cut-off emoji replaced, since UTF-8 cannot hold one."""
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


@contextmanager
def replacing(path: Path) -> Iterator[TextIO]:
    """Write a UTF-8 file that appears whole or not at all."""
    if path.exists() and not path.is_file():  # a pipe or a device must be written to, never replaced
        with path.open("w", encoding="utf-8") as file:
            yield file
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    try:
        with draft.open("w", encoding="utf-8", newline="\n") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def short_hash(value: Any) -> str:
    """Twelve hex digits that change when this JSON value does."""
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()[:12]


def cache_folder() -> Path:
    """Where the verdict cache lives: `HALU_CACHE_DIR`, or else the user's cache folder."""
    import platformdirs

    return Path(os.environ.get("HALU_CACHE_DIR") or platformdirs.user_cache_path("halu"))
