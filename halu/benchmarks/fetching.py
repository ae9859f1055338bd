"""Downloading the public data sets. Nothing else in halu ever does.

`halu data fetch` lists the public data sets. `halu data fetch NAME` downloads one from its official source, shows
its licence, and checks its hash where one is known. `--dataset NAME` then finds it. `--dataset` also takes the path
of a file that you got yourself.

Nothing else in halu downloads a data set. Files go into `datasets/` in halu's cache folder (`HALU_CACHE_DIR`).
`HF_ENDPOINT` names a mirror of Hugging Face, and `--mirror URL` names any folder with the same files. A download
that breaks off starts again from its beginning. Downloading is tested against a local server, and not against the
official ones.
"""

import logging
import shutil
import tarfile
from http.client import HTTPException
from math import ceil
from pathlib import Path
from urllib.error import HTTPError
from urllib.parse import quote
from urllib.request import Request, urlopen

import pooch
from filelock import FileLock

from halu.benchmarks.registry import SOURCES
from halu.benchmarks.sources import Source
from halu.errors import IncompleteError, InputError, suggest
from halu.files import sha256_of
from halu.progress import Progress, silent
from halu.version import __version__

log = logging.getLogger("halu")
pooch.get_logger().setLevel(logging.WARNING)  # it would tell of each of hundreds of images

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
        if not self._download(name, self._progress):
            log.info("%s is already here.", name)
        elif name in self._hashes:
            log.info("%s has the expected SHA-256.", name)
        else:
            digest = sha256_of(self._folder / name)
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
        # Not pooch.Untar: a half-unpacked folder would stay, and on Python 3.11 it lets paths lead outside.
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

    def _download(self, name: str, progress: Progress) -> bool:
        """Whether it was needed. The file appears only once it is whole and has passed its check."""
        known = self._hashes.get(name)
        try:
            action: str = pooch.retrieve(
                f"{self._url}/{quote(name)}",
                known,
                name,
                self._folder,
                downloader=lambda url, draft, _: _receive(url, Path(draft), f"{name} (MB)", progress),
                processor=lambda path, action, _: action,
            )
        except ValueError:
            raise InputError(
                f"{name} has another SHA-256 than {known}, which was expected, so it was not kept. "
                "If its authors have changed it, download it yourself and give --dataset its path."
            ) from None
        return action != "fetch"


def _receive(url: str, draft: Path, label: str, progress: Progress) -> None:
    """pooch's own downloader takes a proxy's page for the file, and ignores the system's certificates."""
    draft.unlink()  # pooch made it for its owner alone, and a cache may be shared
    try:
        request = Request(url, headers={"User-Agent": f"halu/{__version__}"})
        with urlopen(request, timeout=_SECONDS_OF_SILENCE) as response, draft.open("xb") as file:
            if response.headers.get_content_type() == "text/html":
                raise IncompleteError(f"{url} gave a web page, not the file. Is a proxy in the way?")
            size = response.length or 0
            with progress(label, ceil(size / _MEGABYTE)) as advance:
                while block := response.read(_MEGABYTE):
                    file.write(block)
                    advance(1)
    except HTTPError as error:
        kind = _NotPublishedError if error.code == 404 else IncompleteError
        raise kind(f"{url} cannot be downloaded: HTTP {error.code}.") from None
    except (OSError, HTTPException) as error:
        raise IncompleteError(f"{url} cannot be downloaded: {getattr(error, 'reason', error)}.") from None
    except ValueError as error:
        raise InputError(f"{url} is not an address to fetch from: {error}.") from None
    if (received := draft.stat().st_size) < size:
        raise IncompleteError(f"{url} broke off after {received:,} of {size:,} bytes. Try again.")
