"""The retrieval parts that all designs share: rankings by meaning and by words, and their fusion."""

from collections.abc import Sequence
from typing import Any, Generic, TypeVar

import numpy as np

from halu.encoders.encoder import Floats
from halu.encoders.local import LocalModels
from halu.text.keyword_index import KeywordIndex
from halu.text.rank_fusion import fuse
from halu.text.words import sentences

T = TypeVar("T")
Ranking = list[int]  # positions in order of arrival, the best first

_DEPTH = 100
_PIECE, _PIECES = 800, 4  # the embedder reads about 1,000 characters


class Embedder:
    """The local embedding model, loaded up front so that no call's latency includes it."""

    def __init__(self) -> None:
        self._models = LocalModels()
        self(["Ready."])

    def __call__(self, texts: Sequence[str]) -> Floats:
        return self._models.embed(texts)

    def describe(self) -> dict[str, Any]:
        return {"embedding": self._models.describe()["embedding"]}


class MeaningIndex:
    """An entry is any number of passages, and is as near to a query as the nearest of them."""

    def __init__(self, embed: Embedder) -> None:
        self._embed = embed
        self._blocks: list[Floats] = []
        self._owners: list[int] = []
        self._size = 0

    def extend(self, entries: Sequence[Sequence[str]]) -> None:
        self._blocks.append(self._embed([passage for entry in entries for passage in entry]))
        self._owners += [self._size + n for n, entry in enumerate(entries) for _ in entry]
        self._size += len(entries)

    def closeness(self, query: str) -> Floats:
        """Each entry's cosine, or -1 for one with no passage."""
        best = np.full(self._size, -1, dtype=np.float32)
        if self._owners:
            if len(self._blocks) > 1:
                self._blocks = [np.vstack(self._blocks)]
            # Rounded, so that the order does not hang on a processor's last bit.
            np.maximum.at(best, self._owners, (self._blocks[0] @ self._embed([query])[0]).round(4))
        return best

    def search(self, query: str, k: int) -> Ranking:
        closeness = self.closeness(query)
        return [n for n in np.argsort(-closeness, kind="stable")[:k].tolist() if closeness[n] > -1]


class Pool(Generic[T]):
    """Things that are found through a text, by its meaning, its words or both."""

    def __init__(self, embed: Embedder) -> None:
        self.items: list[T] = []
        self.meaning = MeaningIndex(embed)
        self.words = KeywordIndex()

    def extend(self, items: Sequence[T], texts: Sequence[str]) -> None:
        self.meaning.extend([_pieces(text) for text in texts])
        self.items += items
        for text in texts:
            self.words.add(text)

    def rank(self, query: str, depth: int = _DEPTH) -> Ranking:
        if not query.strip():
            return []
        return fuse([self.meaning.search(query, depth), self.words.search(query, depth)])

    def search(self, query: str, k: int) -> list[T]:
        return [self.items[position] for position in self.rank(query, max(k, _DEPTH))[:k]]


def passages(text: str, size: int) -> list[str]:
    """Whole sentences, joined while they stay under `size` characters."""
    found: list[str] = []
    for sentence in sentences(text):
        if found and len(found[-1]) + len(sentence) < size:
            found[-1] += " " + sentence
        else:
            found.append(sentence)
    return found


def _pieces(text: str) -> list[str]:
    """A few pieces, spread over the text. Embedding all of a long page would take too long."""
    found = passages(text, _PIECE)
    if len(found) <= _PIECES:
        return found
    return [found[n * (len(found) - 1) // (_PIECES - 1)] for n in range(_PIECES)]
