"""Append-only JSON Lines that survive a kill at any moment."""

import os
import threading
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import BinaryIO, Self, TypeVar, cast

from pydantic import BaseModel, TypeAdapter, ValidationError

from halu.errors import InputError, first_problem

T = TypeVar("T")

_BLOCK = 1 << 16


class Journal:
    """Each record reaches the operating system before `write` returns."""

    def __init__(self, path: Path) -> None:
        import jsonlines

        with path.open("a+b") as file:
            if (whole := _whole_lines_size(file)) < file.seek(0, os.SEEK_END):
                file.truncate(whole)  # a line torn by a kill or a full disk
        self._file = path.open("ab")
        self._lines = jsonlines.Writer(self._file, dumps=bytes, flush=True)  # it is given finished JSON
        self._lock = threading.Lock()  # a line and its end are two writes

    def write(self, record: BaseModel, *, durable: bool = False) -> None:
        """`durable` also waits for the disk, for a record that must outlive a power cut."""
        defaults = {name for name, default in _defaults(type(record)) if getattr(record, name) == default}
        line = record.__pydantic_serializer__.to_json(record, exclude=defaults or None, exclude_none=True)
        try:
            with self._lock:
                self._lines.write(line)
        except OSError as error:
            error.filename = self._file.name  # a failed write does not say where
            raise
        if durable:
            os.fsync(self._file.fileno())

    def write_all(self, records: Iterable[BaseModel]) -> None:
        for record in records:
            self.write(record)
        os.fsync(self._file.fileno())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._file.raw.close()  # with no flush: only a write that has failed leaves anything in the buffer


@cache
def _defaults(model: type[BaseModel]) -> list[tuple[str, object]]:
    """They are left out to save space, as None is, but the field that tells the kind of record is not."""
    return [
        (name, field.default)
        for name, field in model.model_fields.items()
        if name != "event" and not field.is_required() and field.default is not None
    ]


def _whole_lines_size(file: BinaryIO) -> int:
    for start in reversed(range(0, file.seek(0, os.SEEK_END), _BLOCK)):
        file.seek(start)
        if size := file.read(_BLOCK).rfind(b"\n") + 1:
            return start + size
    return 0


def read_journal(path: Path, reader: TypeAdapter[T]) -> Iterator[T]:
    """The whole lines of a journal, or nothing if there is none yet. A torn last line is passed over."""
    import jsonlines

    if not path.exists():
        return
    with path.open(encoding="utf-8", errors="surrogateescape", newline="\n") as file:  # a letter may be torn
        whole = (line for line in file if line[-1] == "\n")
        lines = jsonlines.Reader(whole, loads=reader.validator.validate_json)
        try:
            while True:  # quicker than `iter`
                yield cast(T, lines.read(skip_empty=True))
        except EOFError:
            return
        except jsonlines.InvalidLineError as error:
            problem = first_problem(cast(ValidationError, error.__cause__))
            raise InputError(
                f"{path}, line {error.lineno} is damaged: {problem}. "
                "Restore the file, or delete it and run the same command to make it again."
            ) from error


def last_line(path: Path, longest: int = 4096) -> bytes:
    """The last whole line, read without the rest of the file. A longer one comes back cut."""
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - longest))
        return b"".join(file.read().split(b"\n")[-2:-1])
