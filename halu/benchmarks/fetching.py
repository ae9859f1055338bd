"""Downloading the public data sets. Nothing else in halu ever does."""

import hashlib
import logging
import shutil
import tarfile
from http.client import HTTPException
from math import ceil
from pathlib import Path
from typing import BinaryIO
from urllib.error import HTTPError
from urllib.parse import quote
from urllib.request import Request, urlopen

from filelock import FileLock

from halu.benchmarks.registry import SOURCES
from halu.benchmarks.sources import Source
from halu.errors import IncompleteError, InputError, suggest
from halu.files import sha256_of
from halu.progress import Progress, silent
from halu.version import __version__

log = logging.getLogger("halu")

_MEGABYTE = 1_000_000
_SECONDS_OF_SILENCE = 60


class _NotPublishedError(InputError):
    """The server has no such file."""


def fetch(
    name: str, *, mirror: str | None = None, screenshots: bool = True, progress: Progress = silent
) -> Path:
    """Download a data set into halu's cache, unless it is there. `mirror` is a folder's URL with its files."""
    if not (source := SOURCES.get(name.lower())):
        raise InputError(
            f"There is no data set {name!r}.{suggest(name, SOURCES)} There are: {', '.join(SOURCES)}."
        )
    publication = source.publication
    url = (mirror or publication.url).rstrip("/")
    if not url.startswith(("http://", "https://")):
        raise InputError(f"The address to fetch from must start with https:// or http://, not {url!r}.")
    log.info("%s. Licence: %s.", publication.credit, publication.licence)
    source.folder.mkdir(parents=True, exist_ok=True)
    with FileLock(source.folder / ".lock"):
        downloads = _Downloads(source, url, progress)
        for file in source.companions:
            downloads.data(file)
        for image in source.images(source.folder):
            downloads.image(image)
        for folder in source.screenshots if screenshots else ():
            downloads.archive(folder)
        downloads.data(source.file)
    return source.path


class _Downloads:
    def __init__(self, source: Source, url: str, progress: Progress) -> None:
        self._folder, self._hashes = source.folder, source.publication.sha256
        self._url, self._progress = url, progress

    def data(self, name: str) -> None:
        path, known = self._folder / name, self._hashes.get(name)
        if path.is_file() and (not known or sha256_of(path) == known):
            log.info("%s is already here.", name)
            return
        digest = self._download(name, self._progress)
        if known:
            log.info("%s has the expected SHA-256.", name)
        else:
            log.info("No hash is known for %s, so it was not verified. Its SHA-256 is %s.", name, digest)

    def image(self, name: str) -> None:
        if not (self._folder / name).is_file():
            self._download(name, silent)

    def archive(self, name: str) -> None:
        folder, packed = self._folder / name, f"{name}.tar.gz"
        if folder.is_dir():
            return
        try:
            self._download(packed, self._progress)
        except _NotPublishedError:
            log.warning("The source has no %s, so its screenshots will be missing.", packed)
            return
        draft = folder.with_suffix(".part")
        try:
            draft.mkdir(exist_ok=True)
            with tarfile.open(self._folder / packed) as archive:
                archive.extractall(draft, filter="data")  # refuses paths and links that lead outside
            draft.rename(folder)
        except (tarfile.TarError, EOFError) as error:
            raise InputError(f"{packed} cannot be unpacked: {error}.") from None
        finally:
            shutil.rmtree(draft, ignore_errors=True)
            (self._folder / packed).unlink()

    def _download(self, name: str, progress: Progress) -> str:
        """Gives the file's hash. The file appears only once it is whole and has passed its check."""
        path = self._folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_name(f"{path.name}.part")
        try:
            with draft.open("wb") as file:
                digest = self._receive(name, file, progress)
            if self._hashes.get(name, digest) != digest:
                raise InputError(
                    f"{name} has the SHA-256 {digest}, and {self._hashes[name]} was expected, so it was not kept. "
                    "If its authors have changed it, download it yourself and give --dataset its path."
                )
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
        return digest

    def _receive(self, name: str, file: BinaryIO, progress: Progress) -> str:
        url, digest = f"{self._url}/{quote(name)}", hashlib.sha256()
        request = Request(url, headers={"User-Agent": f"halu/{__version__}"})
        try:
            with urlopen(request, timeout=_SECONDS_OF_SILENCE) as response:
                if response.headers.get_content_type() == "text/html":
                    raise IncompleteError(f"{url} gave a web page, not the file. Is a proxy in the way?")
                size = response.length or 0
                with progress(f"{name} (MB)", ceil(size / _MEGABYTE)) as advance:
                    while block := response.read(_MEGABYTE):
                        file.write(block)
                        digest.update(block)
                        advance(1)
        except HTTPError as error:
            kind = _NotPublishedError if error.code == 404 else IncompleteError
            raise kind(f"{url} cannot be downloaded: HTTP {error.code}.") from None
        except (OSError, HTTPException) as error:
            raise IncompleteError(f"{url} cannot be downloaded: {getattr(error, 'reason', error)}.") from None
        if file.tell() < size:
            raise IncompleteError(f"{url} broke off after {file.tell():,} of {size:,} bytes. Try again.")
        return digest.hexdigest()
