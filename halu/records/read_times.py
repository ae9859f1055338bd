"""Times that a system makes up as it is read. They say nothing of which value is the newer, so they count as none."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable
from datetime import datetime
from functools import cache, partial

from halu.records.events import Searched
from halu.records.memory import Memory
from halu.text.stamps import split_stamp

_WORD = re.compile(r"\w+(?:\.\d+)?")
_UNSTEADY = 0.1  # of the sightings. Below it, they may be different rows with the same text


def makes_up_times(searches: Collection[Searched], written: Iterable[Memory]) -> bool:
    """Whether the same rows come back with other times, though nothing was added in between."""
    texts = [memory.text for memory in written]
    row_of = cache(
        partial(_underlying, texts=set(texts), words=cache(lambda: set(_WORD.findall(" ".join(texts)))))
    )
    seen: dict[tuple[int, str], set[datetime]] = {}
    steady, unsteady = 0, Counter[str]()
    with_decoys = {
        search.session for search in searches if search.purpose == "echo"
    }  # which find the same rows
    for search in (search for search in searches if search.session in with_decoys):
        times = defaultdict(set)
        for memory in search.memories:
            if time := memory.shown_time:
                times[search.session, row_of(memory.text)].add(time)
        for row, own in times.items():
            if row in seen and own.isdisjoint(seen[row]):
                unsteady[row[-1]] += 1
            elif row in seen:
                steady += 1
            seen[row] = own
    if not unsteady:
        return False
    copies = Counter(map(row_of, texts))
    count = sum(times for text, times in unsteady.items() if copies[text] < 2)
    return count > 1 and count >= _UNSTEADY * (count + steady)


def _underlying(text: str, texts: set[str], words: Callable[[], set[str]]) -> str:
    """Without a stamp, score or number that search has put on it."""
    bare = split_stamp(text)[1]
    if text in texts:
        return bare
    found = _WORD.findall(bare)
    known = [word for word in found if word in words()]
    return " ".join(known) if 2 * len(known) >= len(found) else bare


def undated(search: Searched) -> Searched:
    memories = (m.model_copy(update={"time": None, "text": split_stamp(m.text)[1]}) for m in search.memories)
    return search.model_copy(update={"memories": tuple(memories)})
