"""The two versions of the small memory that `halu demo` diagnoses. Neither uses a model or the gold."""

from collections import defaultdict

from halu.adapters.contract import Session
from halu.records.memory import Memory
from halu.text.keyword_index import KeywordIndex


class NotebookV1:
    """Writes down what the user says, with the date. A change is a later note, which a reader prefers."""

    def __init__(self) -> None:
        self._notes: defaultdict[str, list[Memory]] = defaultdict(list)

    def add(self, user: str, session: Session) -> list[Memory]:
        made = [Memory(text=m.content, time=session.time) for m in session.messages if m.role == "user"]
        self._notes[user] += made
        return made

    def search(self, user: str, query: str, k: int) -> list[Memory]:
        notes = self.memories(user)
        matching = KeywordIndex(note.text for note in notes).search(query, k)
        recent = reversed(range(len(notes)))
        return [notes[position] for position in dict.fromkeys([*matching, *recent])][:k]

    def memories(self, user: str) -> list[Memory]:
        return self._notes[user]


class NotebookV2(NotebookV1):
    """The bug: saving a session gives every note that session's date, so old values look as new as the new."""

    def add(self, user: str, session: Session) -> list[Memory]:
        self._notes[user] = [note.model_copy(update={"time": session.time}) for note in self._notes[user]]
        return super().add(user, session)
