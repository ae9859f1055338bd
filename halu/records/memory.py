"""A memory, as a system returned it."""

from datetime import date, datetime
from typing import Final, Literal

from halu.records.base import Record
from halu.text.stamps import split_stamp, with_stamp

Action = Literal["added", "updated", "deleted", "skipped"]

# A stored memory's fields, in order. A store is listed whole after every session, and tuples cost a fifth as much.
Row = tuple[str, str | None, datetime | None, bool, tuple[str, ...], tuple[str, ...]]
ROW_FIELDS = ("text", "id", "time", "outdated", "sources", "images")
TEXT: Final = 0
OUTDATED: Final = 3


class Memory(Record):
    text: str
    """What the memory says."""
    id: str | None = None
    """The system's own id for it."""
    time: datetime | None = None
    """When it was said. An old value is not stale if the new one comes back with a later time. A date in front
    of the text counts too.
    """
    outdated: bool = False
    """True if the system knows that it no longer holds."""
    sources: tuple[str, ...] = ()
    """The ids of the sessions or messages that it came from."""
    images: tuple[str, ...] = ()
    """The paths of its images. A reader is shown only the data set's images and those in the run's folder."""
    action: Action | None = None
    """Only on what `add` returns: `added`, `updated`, `deleted`, or `skipped` for a fact that was extracted and
    then not written. It tells a fault of extraction from one of updating, so give it only if you report the
    skipped facts too.
    """

    @classmethod
    def of(cls, row: Row) -> "Memory":
        text, id, time, outdated, sources, images = row
        return cls(text=text, id=id, time=time, outdated=outdated, sources=sources, images=images)

    @property
    def row(self) -> Row:
        return self.text, self.id, self.time, self.outdated, self.sources, self.images

    @property
    def shown_time(self) -> datetime | None:
        """The time that a reader can see: the `time` field, or else a stamp in front of the text."""
        return self.time or split_stamp(self.text)[0]

    @property
    def unstated_day(self) -> date | None:
        """The day of its `time`, unless the text has a stamp of its own."""
        return self.time.date() if self.time and not split_stamp(self.text)[0] else None

    @property
    def dated_text(self) -> str:
        return with_stamp(self.text, self.unstated_day)

    def __str__(self) -> str:
        return self.text
