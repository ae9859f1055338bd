"""A session seen as an agent's run. In a chat, each turn is a state, and there is no goal or action."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, Self

from halu.adapters.contract import Message, Session
from halu.adapters.designs.transcript import clipped, spoken, when
from halu.records.memory import Memory

_LONGEST_ACTION = 200


@dataclass(frozen=True)
class State:
    id: str
    text: str
    images: tuple[str, ...]
    outline: str  # the text less the page's tree
    action: str | None  # the one that led here

    @classmethod
    def of(cls, message: Message) -> Self:
        images = tuple(message.images)
        if message.role != "tool":
            return cls(message.id, spoken(message), images, spoken(message), None)
        outline = message.content.partition("\n\n")[0]
        actions = (
            line.removeprefix("Action: ") for line in outline.splitlines() if line.startswith("Action: ")
        )
        return cls(message.id, message.content, images, outline, next(actions, None))


@dataclass(frozen=True)
class Trajectory:
    id: str
    time: datetime | None
    about: dict[str, str]  # those of time, goal, start URL and outcome that are known
    states: tuple[State, ...]

    @classmethod
    def of(cls, session: Session) -> Self:
        about: dict[str, Any] = {"time": when(session.time)}
        about |= {name: session.metadata.get(name) for name in ("goal", "start_url", "outcome")}
        known = {name: str(value) for name, value in about.items() if value not in (None, "")}
        return cls(session.id, session.time, known, tuple(map(State.of, session.messages)))

    @property
    def actions(self) -> list[str]:
        return [
            f"{number - 1} → {number}: {state.action[:_LONGEST_ACTION]}"
            for number, state in enumerate(self.states)
            if state.action
        ]

    @property
    def header(self) -> str:
        """Without the time, which a memory carries in a field of its own."""
        labels = {"goal": "Goal", "start_url": "Start URL", "outcome": "Outcome"}
        lines = [f"{label}: {self.about[name]}" for name, label in labels.items() if name in self.about]
        return "\n".join([*lines, "Actions:", *self.actions] if self.actions else lines)

    def memories(self) -> list[Memory]:
        """The states as they are stored."""
        return [
            Memory(text=state.text, id=state.id, time=self.time, sources=(state.id,), images=state.images)
            for state in self.states
        ]

    def span(self, first: int, last: int, room: int) -> str:
        """The header and these states, within `room` characters. Short parts leave their room to long ones."""
        parts = [self.header] if self.header else []
        for number in range(first, last + 1):
            parts.append(f"State {number}\n" * bool(self.header) + self.states[number].text)
        room -= 2 * (len(parts) - 1)
        for done, index in enumerate(sorted(range(len(parts)), key=lambda index: len(parts[index]))):
            parts[index] = clipped(parts[index], room // (len(parts) - done))
            room -= len(parts[index])
        return "\n\n".join(parts)
