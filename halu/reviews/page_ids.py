"""What ties a label from the HTML report to its case. The page has no time to make the cases themselves."""

import hashlib
from collections.abc import Mapping, Sequence

from halu.records.memory import Memory
from halu.records.verdicts import VerdictKey
from halu.runs.items import Item, MemoryItem, PointItem, QuestionItem, UpdateItem
from halu.runs.recorded_user import RecordedUser

PAGE_PREFIX = "page-"


class PageIds:
    """Together with a verdict's key, such an id stands for one case.

    A case is made of the gold, which `gold` is a hash of, and of what the system gave for the item. Where
    it reads more than that, as one on the store does, its id fits this very recording only.
    """

    def __init__(self, recorded: RecordedUser, gold: str, items: Mapping[str, Item]) -> None:
        self._gold, self._items = gold, items
        self._of_recording = self._hash(str(recorded.trace.end and recorded.trace.end.time))
        self._of_lists: dict[int, str] = {}  # by identity: many verdicts are on the same list

    def of(self, key: VerdictKey) -> str:
        id, _, scope = key
        item = self._items.get(id.rpartition(".")[0] if scope == "context" else id)
        match item, scope:
            case MemoryItem(memory=memory), None:
                return self._hash(memory.text)
            case ((PointItem(extracted=memories) | UpdateItem(extracted=memories)), "extracted"):
                return self._of_list(memories or ())
            case UpdateItem(probe=probe), None | "current":
                return self._of_list(probe.memories)
            case QuestionItem(search=search), "context":
                return self._of_list(search.memories)
            case QuestionItem(response=response), None:
                return self._hash(response or "")
        return self._of_recording

    def _of_list(self, memories: Sequence[Memory]) -> str:
        if id(memories) not in self._of_lists:
            texts = [f"{m.text}\0{m.time and m.time.toordinal()}\0{m.outdated}" for m in memories]
            self._of_lists[id(memories)] = self._hash("\0".join(texts))
        return self._of_lists[id(memories)]

    def _hash(self, text: str) -> str:
        content = f"{self._gold}\0{text}".encode(errors="surrogatepass")
        return PAGE_PREFIX + hashlib.sha256(content).hexdigest()[:12]
