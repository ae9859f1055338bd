"""One finished attempt's events, arranged for looking things up."""

from collections.abc import Iterable
from functools import cached_property

from halu.records.events import Added, Answered, Asked, Call, Event, Finished, Listed, Searched, Started
from halu.records.memory import Memory
from halu.records.read_times import makes_up_times, undated
from halu.records.store import StoreHistory


class Trace:
    def __init__(self, events: Iterable[Event]) -> None:
        self.added: dict[int, Added] = {}
        self.listed: dict[int, Listed] = {}
        self.searched: dict[tuple[str, int, int], Searched] = {}  # by purpose, session and position
        self.answered: dict[tuple[int, int], Answered] = {}
        self.end: Finished | None = None
        self.imported = True  # recorded by another harness, which logged no start
        self.misreports: dict[str, str] = {}
        for event in events:
            self.misreports |= getattr(event, "misreports", {})
            match event:
                case Started():
                    self.imported = False
                case Asked(setting=str()):
                    pass  # belongs to a child run
                case Added():
                    self.added[event.session] = event
                case Listed():
                    self.listed[event.session] = event
                case Searched():
                    self.searched[event.purpose, event.session, event.position] = event
                case Answered():
                    self.answered[event.session, event.position] = event  # a reader's later try wins
                case Finished():
                    self.end = event
        self.store = StoreHistory(self.listed.values())
        written = (memory for add in self.added.values() for memory in add.extracted or ())
        self.made_up_times = not self.imported and makes_up_times(self.searched.values(), written)
        if self.made_up_times:
            self.searched = {place: undated(search) for place, search in self.searched.items()}

    @property
    def calls(self) -> list[Call]:
        return [*self.added.values(), *self.listed.values(), *self.searched.values(), *self.answered.values()]

    @property
    def system_errors(self) -> list[Call]:
        return [
            call for call in self.calls if call.error and (not isinstance(call, Answered) or call.by_system)
        ]

    @cached_property
    def has_actions(self) -> bool:
        """Then a fact that `add` did not return was not extracted, since a skipped one would be there."""
        return any(memory.action for add in self.added.values() for memory in add.extracted or ())

    def extracted(self) -> dict[int, tuple[Memory, ...]]:
        """Each session's memories, from `add` or else from how the store changed. Absent where unknown."""
        found = {
            session: tuple(memory for memory in add.extracted if memory.action != "deleted")
            for session, add in self.added.items()
            if add.extracted is not None
        }
        for session in sorted(self.listed.keys() - found.keys()):
            # After a failed listing the difference spans two sessions, and belongs to neither.
            if self.store.seen(session) and (not session or self.store.seen(session - 1)):
                found[session] = self.store.written(session)
        return found
