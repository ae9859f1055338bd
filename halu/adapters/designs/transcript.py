"""Sessions as plain text."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime

from halu.adapters.contract import Message, Session

_GAP = "\n[…]\n"


def spoken(message: Message) -> str:
    """The turn under its speaker's name, without which a reader cannot tell whose "I" it is."""
    return f"{message.speaker or message.role}: {message.content}"


def heading(session: Session) -> str:
    """The session's date and, for an agent's run, its goal. Empty if it has neither."""
    goal = session.metadata.get("goal")
    parts = [f"[{session.time:%Y-%m-%d %H:%M}]" if session.time else "", f"Goal: {goal}" if goal else ""]
    return " ".join(filter(None, parts))


@dataclass(frozen=True)
class Page:
    """A stretch of a session that a model can read at once."""

    lines: tuple[str, ...]
    sources: tuple[str, ...]  # for each line, the id of its message

    @property
    def text(self) -> str:
        return "\n".join(self.lines)


def pages(session: Session, size: int) -> Iterator[Page]:
    """Whole turns up to `size` characters a page. Only a turn that is longer than a page is split."""
    held: list[tuple[str, str]] = []
    used = 0
    for message in session.messages:
        for start in range(0, len(message.content.strip()) and len(message.content), size):
            line = spoken(replace(message, content=message.content[start : start + size]))
            if held and used + len(line) > size:
                yield Page(*zip(*held, strict=True))
                held, used = [], 0
            held.append((line, message.id))
            used += len(line) + 1
    if held:
        yield Page(*zip(*held, strict=True))


def clipped(text: str, size: int) -> str:
    """The text within `size` characters. It loses its middle, as pages and turns say most at their ends."""
    if len(text) <= size:
        return text
    kept = size - len(_GAP)
    if kept < 2:
        return text[: max(size, 0)]
    return text[: kept - kept // 2] + _GAP + text[-(kept // 2) :]


def when(time: datetime | None) -> str | None:
    """For a prompt. With the weekday, which "last Friday" needs and which models work out badly."""
    return f"{time:%Y-%m-%d %H:%M (%A)}" if time else None
