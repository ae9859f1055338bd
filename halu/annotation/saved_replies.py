"""The model's replies, kept beside the draft."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pydantic import TypeAdapter

from halu.annotation.reply import Draft
from halu.files.journal import Journal, read_journal
from halu.records.base import Record


class SavedReply(Record):
    key: str = ""
    draft: Draft | None = None
    sheet: str | None = None  # the hash of a review sheet that was written


class SavedReplies:
    """Each reply is on disk when it arrives, so that running the command again pays for nothing twice."""

    def __init__(self, out: Path | None) -> None:
        self._path = out and beside(out, "replies.jsonl")
        saved = list(read_journal(self._path, TypeAdapter(SavedReply))) if self._path else []
        self._drafts = {each.key: each.draft for each in saved if each.key}
        self.sheets = {each.sheet for each in saved}
        self._lock = threading.Lock()
        self._journal: Journal | None = None

    @contextmanager
    def saving(self) -> Iterator[None]:
        assert self._path
        with Journal(self._path) as self._journal:
            yield

    def save(self, record: SavedReply) -> None:
        assert self._journal
        with self._lock:
            self._journal.write(record, durable=True)

    def __contains__(self, key: str) -> bool:
        return key in self._drafts

    def __getitem__(self, key: str) -> Draft | None:
        return self._drafts[key]

    def __setitem__(self, key: str, draft: Draft | None) -> None:
        self.save(SavedReply(key=key, draft=draft))
        self._drafts[key] = draft


def beside(out: Path, ending: str) -> Path:
    return out.with_name(f"{out.stem}.{ending}")
