"""The control: no memory, only as much of the latest history as the context holds."""

from collections.abc import Iterator, Sequence
from typing import Any

from halu.adapters.baselines.per_user import PerUser
from halu.adapters.contract import Message, Session
from halu.adapters.designs.transcript import heading, spoken
from halu.records.memory import Memory

_WITHOUT_A_BUDGET = 20_000  # characters, for an update probe


class Window:
    """Returns the last part of the history that fits the context budget, whatever the question.

    This is the control with no memory. It gives the end of the history in order, with dates and speakers, as
    far as `--context-chars` allows, and `--k` changes nothing in that text. A search that tests an update has
    no budget, and gets the last 20,000 characters. It extracts nothing and has no store to list, so extraction
    is not measured.
    """

    def __init__(self) -> None:
        self._users: PerUser[list[Session]] = PerUser(list)

    def describe(self) -> dict[str, Any]:
        return {"version": "1"}

    def add(self, user: str, session: Session) -> None:
        self._users[user].append(session)

    def search(self, user: str, query: str, k: int | None, context_chars: int | None = None) -> list[Memory]:
        """A memory a session, oldest first. The oldest are joined where k would cut the window short."""
        parts = list(_latest(self._users[user], context_chars or _WITHOUT_A_BUDGET))[::-1]
        surplus = len(parts) - k if k else 0
        return [_joined(parts[: surplus + 1]), *parts[surplus + 1 :]] if surplus > 0 else parts

    def forget(self, user: str) -> None:
        self._users.forget(user)


def _latest(sessions: Sequence[Session], room: int) -> Iterator[Memory]:
    """Sessions from the last one back, until the room is used. The first turn shown may lack its start."""
    for session in reversed(sessions):
        turns = [message for message in session.messages if message.content.strip() or message.images]
        if not turns:
            continue
        # In the text, so that joined sessions keep their dates. It must not crowd out what was said.
        title = heading(session)
        head = [title] if 0 < len(title) < room // 2 else []
        room -= sum(len(line) + 1 for line in head)
        shown: list[tuple[Message, str]] = []
        for message in reversed(turns):
            line = _ending(message, room)
            if line:
                shown.append((message, line))
            room -= len(spoken(message)) + 1
            if room <= 0:
                break
        shown.reverse()
        if shown:
            yield Memory(
                text="\n".join([*head, *(line for _, line in shown)]),
                time=session.time,
                sources=tuple(message.id for message, _ in shown),
                images=tuple(image for message, _ in shown for image in message.images),
            )
        if room <= 0:
            return


def _ending(message: Message, room: int) -> str:
    """As much of the turn's end as fits, still under its speaker's name."""
    line = spoken(message)
    if len(line) <= room:
        return line
    label = line.removesuffix(message.content) + "…"
    return label + message.content[len(label) - room :] if room > len(label) else ""


def _joined(parts: Sequence[Memory]) -> Memory:
    return Memory(
        text="\n".join(part.text for part in parts),
        sources=tuple(source for part in parts for source in part.sources),
        images=tuple(image for part in parts for image in part.images),
    )
