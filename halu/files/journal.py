"""Append-only JSON Lines that survive a kill at any moment."""

import os
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from types import TracebackType
from typing import Self, TypeVar

from pydantic import BaseModel, TypeAdapter, ValidationError

from halu.errors import InputError, first_problem

T = TypeVar("T")


class Journal:
    """Each record reaches the operating system before `write` returns."""

    def __init__(self, path: Path) -> None:
        self._file = path.open("a+b", buffering=0)
        self._file.seek(0)
        written = self._file.readall()
        if not written.endswith(b"\n"):
            self._file.truncate(written.rfind(b"\n") + 1)  # a line torn by a kill or a full disk

    def write(self, record: BaseModel, *, durable: bool = False) -> None:
        """`durable` also waits for the disk, for a record that must outlive a power cut."""
        defaults = {name for name, default in _defaults(type(record)) if getattr(record, name) == default}
        line = memoryview(record.model_dump_json(exclude=defaults, exclude_none=True).encode() + b"\n")
        try:
            while line:
                line = line[self._file.write(line) :]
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

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        self._file.close()


@cache
def _defaults(model: type[BaseModel]) -> list[tuple[str, object]]:
    """They are left out to save space, but the field that tells the kind of record is not."""
    return [(name, field.default) for name, field in model.model_fields.items() if name != "event"]


def read_journal(path: Path, reader: TypeAdapter[T]) -> Iterator[T]:
    """The whole lines of a journal, or nothing if there is none yet. A torn last line is passed over."""
    if not path.exists():
        return
    with path.open("rb") as file:
        for number, line in enumerate(file, 1):
            if not line.endswith(b"\n") or not line.strip():
                continue
            try:
                yield reader.validate_json(line)
            except ValidationError as error:
                raise InputError(
                    f"{path}, line {number} is damaged: {first_problem(error)}. "
                    "Restore the file, or delete it and run the same command to make it again."
                ) from error


def last_line(path: Path, longest: int = 4096) -> bytes:
    """The last whole line, read without the rest of the file. A longer one comes back cut."""
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - longest))
        return b"".join(file.read().split(b"\n")[-2:-1])
