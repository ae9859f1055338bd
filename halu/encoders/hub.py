"""Pinned files from the Hugging Face Hub, kept in its own cache."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from halu.errors import UnavailableError
from halu.files.storing import replacing_bytes
from halu.redaction import scrub

_PROBE_SECONDS = 15
_ALTERNATIVES = (
    "Run `halu models fetch` where there is a network and copy Hugging Face's cache (HF_HOME) here, "
    "or do without local models: `--judge lexical` or `--judge llm:MODEL`, "
    "and `--system bm25` in place of a built-in system that needs them."
)


@dataclass(frozen=True)
class Pinned:
    """One revision of a model, and the file that holds its weights."""

    name: str
    revision: str
    weights: str
    megabytes: int

    def file(self, filename: str) -> Path:
        """Where the file is on disk. The network is used only when it is not there yet."""
        from huggingface_hub import try_to_load_from_cache

        cached = try_to_load_from_cache(self.name, filename, revision=self.revision)
        if isinstance(cached, str):
            return Path(cached)
        try:
            return self._download(filename)
        except Exception as error:  # the hub's errors have no common base, and differ by its version
            raise self.unavailable("downloaded", error) from error

    def _download(self, filename: str) -> Path:
        from huggingface_hub import constants, get_hf_file_metadata, hf_hub_download, hf_hub_url

        if constants.HF_HUB_OFFLINE:
            raise ConnectionError("HF_HUB_OFFLINE is set and the model is not in the cache")
        # A download retries for a long time, so first ask once whether the hub answers at all.
        get_hf_file_metadata(hf_hub_url(self.name, filename, revision=self.revision), timeout=_PROBE_SECONDS)
        if filename == self.weights:
            print(f"Downloading {self.name} ({self.megabytes} MB). This happens once.", file=sys.stderr)
        return Path(hf_hub_download(self.name, filename, revision=self.revision))

    def derived(self, filename: str, build: Callable[[], bytes]) -> Path:
        """A file made from this model: built once, by one process, and never seen half-written."""
        from filelock import FileLock
        from huggingface_hub import cached_assets_path

        try:
            path = cached_assets_path("halu", self.name, self.revision) / filename
            if path.exists():  # checked before locking, since a cache baked into an image may be read-only
                return path
            with FileLock(path.with_suffix(".lock")):
                if not path.exists():
                    with replacing_bytes(path) as file:
                        file.write(build())
        except OSError as error:
            raise self.unavailable("stored", error) from error
        return path

    def unavailable(self, step: str, error: Exception) -> UnavailableError:
        cause = scrub(str(error)).strip().partition("\n")[0][:240].rstrip(".") or type(error).__name__
        return UnavailableError(f"The local model {self.name} cannot be {step}: {cause}. {_ALTERNATIVES}")
