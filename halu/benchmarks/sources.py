"""Where a public data set is published, and where `halu data fetch` keeps it."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path

from halu.files import cache_folder

HUB = "https://huggingface.co"


@dataclass(frozen=True)
class Publication:
    folder: str
    host: str
    path: str
    credit: str
    licence: str
    sha256: dict[str, str] = field(default_factory=dict)  # of the files whose hash is known

    @property
    def url(self) -> str:
        host = (os.environ.get("HF_ENDPOINT") or HUB) if self.host == HUB else self.host
        return f"{host.rstrip('/')}/{self.path}"


@dataclass(frozen=True)
class Source:
    publication: Publication
    file: str  # the one that `--dataset` opens. It is fetched last, so that its being there means all is
    companions: tuple[str, ...] = ()
    images: Callable[[Path], Iterable[str]] = lambda folder: ()  # further files, which the companions name
    screenshots: tuple[str, ...] = ()  # folders that are published as NAME.tar.gz, and may be left out

    @property
    def folder(self) -> Path:
        return cache_folder() / "datasets" / self.publication.folder

    @property
    def path(self) -> Path:
        return self.folder / self.file
