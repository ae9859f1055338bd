"""A memory, as a system returned it."""

from datetime import datetime

from halu.records.base import Record
from halu.text.stamps import split_stamp


class Memory(Record):
    text: str
    id: str | None = None
    time: datetime | None = None
    outdated: bool = False
    sources: tuple[str, ...] = ()  # ids of the sessions or messages it came from
    images: tuple[str, ...] = ()

    @property
    def shown_time(self) -> datetime | None:
        """The time that a reader can see: the `time` field, or else a stamp in front of the text."""
        return self.time or split_stamp(self.text)[0]

    @property
    def dated_text(self) -> str:
        """The text with its day in front, unless it has a stamp of its own."""
        return (
            f"[{self.time:%Y-%m-%d}] {self.text}"
            if self.time and not split_stamp(self.text)[0]
            else self.text
        )

    def __str__(self) -> str:
        return self.text
