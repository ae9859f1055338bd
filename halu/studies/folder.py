"""A study's folder: a run for each cell at DATASET/SYSTEM, the record of them all, and a copy of the file."""

import json
import re
import unicodedata
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

from pydantic import ValidationError

from halu.config import Price
from halu.errors import InputError, first_problem
from halu.files import replacing, short_hash
from halu.files.locking import only_writer
from halu.records.base import Record

FORMAT_VERSION = 1
RECORD, COPY, PAGE, _LOCK = "study.json", "study.toml", "study.html", "study.lock"

# What some file system refuses, or would take for another place.
_UNSAFE = re.compile(r'[<>:"/\\|?*\x00-\x1f\x7f]|^[. ]|[. ]$')
_RESERVED = re.compile(r"(?i)(con|prn|aux|nul|com\d|lpt\d)(\..*)?|study\.(json|toml|html|lock)")
_LONGEST = 60  # characters, of up to four bytes each


def folder_name(name: str) -> str:
    """The name itself, if every file system takes it. Else its safe part, and a hash to tell it from others."""
    if len(name) <= _LONGEST and not _UNSAFE.search(name) and not _RESERVED.fullmatch(name):
        return name
    return f"{_UNSAFE.sub('_', name).replace('.', '_')[:_LONGEST]}-{short_hash(name)[:6]}"


def folder_key(name: str) -> str:
    """Two names with the same key share a folder on macOS or Windows."""
    return unicodedata.normalize("NFC", folder_name(name)).casefold()


class Cell(Record):
    """One system on one data set, under the names that the study gives them."""

    dataset: str
    system: str  # with the varied values, as in `bm25-k=5`
    family: str  # the NAME of its [systems.NAME], which the systems of one ablation share
    varied: dict[str, Any] = {}  # each option or setting under `vary`, with this cell's value
    # While it is waiting or failed, whatever its folder holds may be of an earlier set-up.
    state: Literal["waiting", "started", "failed"] = "waiting"
    error: str | None = None
    benchmark: str | None = None
    settings: dict[str, Any] = {}  # the keys of [run], seed included, without secrets
    data_sha256: str | None = None
    adapter_hash: str | None = None


class StudyRecord(Record):
    """study.json. It has the cells of the latest file only: a run that the file no longer names is not listed."""

    version: int = FORMAT_VERSION
    name: str
    home: str  # the folder that the file's paths start from
    halu: str
    judge: str
    prices: dict[str, Price] = {}
    cells: tuple[Cell, ...]


class StudyFolder:
    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)

    @property
    def started(self) -> bool:
        """Whether the folder is a study's."""
        return (self.path / RECORD).is_file()

    def read(self) -> StudyRecord:
        file = self.path / RECORD
        try:
            stored = json.loads(file.read_bytes())
            version = stored.get("version") if isinstance(stored, dict) else None
            if isinstance(version, int) and version > FORMAT_VERSION:
                raise InputError(f"{file} is from a later halu. Upgrade halu.")
            return StudyRecord.model_validate(stored)
        except ValueError as error:
            problem = first_problem(error) if isinstance(error, ValidationError) else str(error)
            raise InputError(f"{file} is damaged, or is not halu's: {problem}") from error

    def run_of(self, cell: Cell) -> Path:
        return self.path / folder_name(cell.dataset) / folder_name(cell.system)

    def cells(self) -> list[tuple[Cell, Path]]:
        """In the order of the file, each with its run folder. Only a `started` cell's run is to be read."""
        return [(cell, self.run_of(cell)) for cell in self.read().cells]

    def save(self, record: StudyRecord) -> None:
        self.write(RECORD, record.model_dump_json(indent=2) + "\n")

    def write(self, name: str, text: str) -> None:
        with replacing(self.path / name) as file:
            file.write(text)

    @contextmanager
    def writing(self, datasets: Collection[str]) -> Iterator[None]:
        """Be the only writer. A new study's folder may hold only runs that were made by hand in its places."""

        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"{self.path} is a file, and a study needs a folder.")
        names = {path.name for path in self.path.glob("[!.]*")}
        if self.started:
            self.read()  # says so if the record is somebody else's file
        elif names - {_LOCK, *map(folder_name, datasets)}:
            raise InputError(f"{self.path} holds other files. Choose a new or empty folder for the study.")
        with only_writer(self.path / _LOCK):
            yield
