"""One writer for a folder."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from halu.errors import InputError


@contextmanager
def only_writer(lock_file: Path) -> Iterator[None]:
    """The operating system drops the lock if the process is killed."""
    import filelock  # slow to import, and a reader needs no lock

    (folder := lock_file.parent).mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(lock_file, timeout=0)
    try:
        lock.acquire()
    except filelock.Timeout:
        raise InputError(
            f"Another halu process is writing to {folder}. Wait for it, or choose another folder."
        ) from None
    try:
        yield
    finally:
        lock.release()
