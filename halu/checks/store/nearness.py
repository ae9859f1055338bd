"""Which texts are about the same thing, so that a judge need read only a few pairs."""

import logging
from collections.abc import Callable, Iterator, Sequence
from zlib import crc32

import numpy as np

from halu.encoders.encoder import Floats
from halu.encoders.local import LocalModels
from halu.errors import UnavailableError
from halu.judges.trained.judge import design_of
from halu.text.english.vocabulary import meaning
from halu.text.words import keywords

log = logging.getLogger("halu")

Embed = Callable[[Sequence[str]], Floats]

_WIDTH = 512  # of a vector of words
_UNRELATED = 0.25  # the nearness of texts that share no word, which puts it on about the scale of a model's
_LARGEST_GROUP = 1000  # texts whose vectors are all compared with one another
_GROUPINGS = 4  # of a larger set, since each may part two texts that belong together


def by_words(texts: Sequence[str]) -> Floats:
    rows = np.zeros((len(texts), _WIDTH), dtype=np.float32)
    for row, text in zip(rows, texts, strict=True):
        for code in (crc32(word.encode()) for word in set(map(meaning, keywords(text)))):
            row[code % _WIDTH] += 1 if code >> 31 else -1  # so that words which share a place cancel out
    rows /= np.linalg.norm(rows, axis=1, keepdims=True) + 1e-9
    return np.hstack([rows * (1 - _UNRELATED) ** 0.5, np.full((len(rows), 1), _UNRELATED**0.5, np.float32)])


def embedder_for(judge: str) -> Embed:
    """The model that this judge downloads anyway. Any other judge gets the small English one, if it can be had."""
    name = judge.partition("@")[0]
    if name == "lexical":
        return by_words
    embedder = design_of(name).embedder if name == "multilingual" else LocalModels()
    try:
        embedder.fetch_embedder()
    except UnavailableError as error:
        log.warning("Rows are paired by their shared words alone, which finds less. %s", error)
        return by_words
    return embedder.embed


def groups(vectors: Floats) -> Iterator[Sequence[int]]:
    """Positions of texts that may be near one another. A large set is halved along random directions."""
    if len(vectors) <= _LARGEST_GROUP:
        yield range(len(vectors))
        return
    random = np.random.default_rng(0)
    waiting = [np.arange(len(vectors))] * _GROUPINGS
    while waiting:
        if len(group := waiting.pop()) <= _LARGEST_GROUP:
            yield sorted(group.tolist())
        else:
            one, other = vectors[random.choice(group, 2, replace=False)]
            waiting += np.array_split(group[np.argsort(vectors[group] @ (one - other), kind="stable")], 2)
