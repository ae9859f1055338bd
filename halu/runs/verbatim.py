"""Rulings that need no judge, because the gold says which turns state a point and a memory is such a turn.

A store of whole turns makes tens of thousands of items, and for these, comparing texts is exact.
"""

from collections.abc import Sequence
from functools import cache

from halu.memory_points.history import History, Point
from halu.records.memory import Memory
from halu.records.verdicts import Ruling

_SAID = {on_target: Ruling(label="full", confidence=1.0, on_target=on_target) for on_target in (True, False)}
_ONLY_THE_ASSISTANTS = Ruling(label="none", confidence=1.0, on_target=False)
_BLANK = Memory(text="")  # keeps the positions by which a ruling cites memories


class Verbatim:
    def __init__(self, history: History) -> None:
        self._history = history
        self._support = cache(self._support_by_turn)

    def holding(self, point: Point, memories: Sequence[Memory], label: str) -> Ruling | None:
        """`label`, if the memories have every turn that states this true point."""
        if not point.turns:
            return None
        sources: list[int] = []
        for turn in point.turns:
            said = self._history.messages[turn].content.strip()
            found = [position for position, memory in enumerate(memories) if memory.text.strip() == said]
            if not found:
                return None
            sources += found
        return Ruling(
            label=label,
            confidence=1.0,
            quote=memories[sources[0]].text,
            sources=tuple(dict.fromkeys(sources)),
        )

    def bearing_on(self, false: Point, memories: Sequence[Memory]) -> Sequence[Memory]:
        """With the session's other turns blanked, since only its own can state a distractor."""
        session = next(session for session in self._history.sessions if session.id == false.session)
        others = {m.content for m in session.messages} - {
            self._history.messages[id].content for id in false.turns
        }
        return (
            [_BLANK if memory.text in others else memory for memory in memories] if false.turns else memories
        )

    def support(self, session: int, memory: Memory) -> Ruling | None:
        return self._support(session).get(memory.text.strip())

    def _support_by_turn(self, number: int) -> dict[str, Ruling]:
        session = self._history.sessions[number]
        true = [point for point in session.points if point.is_true]
        if not true or not all(point.turns for point in true):
            return {}  # then nothing says which turns are on target
        cited = {turn for point in true for turn in point.turns}
        false = {turn for point in session.points if point.distractor for turn in point.turns}
        values = [value.casefold() for point in true for value in point.values]
        knows_values, telling = all(point.values for point in true), cited | false
        rulings = {}
        # The user's last, since a text that both sides said is the user's.
        for message in sorted(session.messages, key=lambda message: message.role == "user"):
            text, folded = message.content.strip(), message.content.casefold()
            if message.role == "user":
                rulings[text] = _SAID[message.id in cited]
            elif knows_values and message.id not in telling and not any(value in folded for value in values):
                rulings[text] = _ONLY_THE_ASSISTANTS  # it is not saying a true fact back
        return rulings
