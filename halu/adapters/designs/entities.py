"""A ranking by the names and numbers that a text shares with a query. Rules find them, so it needs no model."""

import math
import re
from collections import defaultdict

from halu.text.words import terms

# A capital that neither a sentence's start nor a list's mark explains, a number, or words in quotation marks.
_ENTITY = re.compile(r"""(?<=[\w,;] )[A-Z][\w-]*|\b\d[\d.,]*|(?<!\w)['"‘“][^'"‘’“”\n]{2,60}['"’”](?!\w)""")


def entities(text: str) -> set[str]:
    return set(terms(" ".join(_ENTITY.findall(text))))


class EntityIndex:
    def __init__(self) -> None:
        self._holders: defaultdict[str, list[int]] = defaultdict(list)
        self._size = 0

    def add(self, text: str) -> None:
        for entity in entities(text):
            self._holders[entity].append(self._size)
        self._size += 1

    def shares(self, query: str) -> dict[int, float]:
        """For each text that has any of the query's entities, how rare they are together. One held once gives 1."""
        found: defaultdict[int, float] = defaultdict(float)
        for entity in sorted(entities(query) & self._holders.keys()):
            holders = self._holders[entity]
            for position in holders:
                found[position] += math.log((self._size + 1) / len(holders)) / math.log(self._size + 1)
        return found
