"""Chance that comes out the same on every Python: only `Random.random()` is promised not to change."""

from collections.abc import Iterable, Iterator, Sequence
from hashlib import sha256
from random import Random
from typing import TypeVar

T = TypeVar("T")


class SeededRandom:
    def __init__(self, *name: object) -> None:
        """Generators with different names are independent, so one part of the data never shifts another."""
        self._random = Random(int.from_bytes(sha256(repr(name).encode()).digest())).random
        self._decks: dict[object, list[int]] = {}

    def chance(self, probability: float) -> bool:
        return self._random() < probability

    def between(self, low: int, high: int) -> int:
        """Both ends are included."""
        return low + int(self._random() * (high - low + 1))

    def pick(self, options: Sequence[T]) -> T:
        return options[int(self._random() * len(options))]

    def weighted(self, options: Sequence[T], weights: Sequence[int]) -> T:
        """Weights are whole numbers, because Python versions add up floats differently."""
        left = self.between(1, sum(weights))
        for option, weight in zip(options, weights, strict=True):
            left -= weight
            if left <= 0:
                return option
        raise ValueError("no option has any weight")

    def shuffled(self, options: Iterable[T]) -> list[T]:
        return sorted(options, key=lambda _: self._random())

    def sample(self, options: Iterable[T], count: int) -> list[T]:
        return self.shuffled(options)[:count]

    def glances(self, options: Sequence[T]) -> Iterator[Sequence[T]]:
        """A few of the options, then more, then all: a search can mostly stop before it has weighed them all."""
        for count in (16, 48):
            yield [self.pick(options) for _ in range(count)]
        yield options

    def deal(self, options: tuple[T, ...], name: str = "") -> T:
        """Like `pick`, but an option rests until half the others have had a turn. A name saves hashing them."""
        deck = self._decks.get(name or options)
        if deck is None:
            deck = self._decks[name or options] = self.shuffled(range(len(options)))
        deck.append(deck.pop(self.between(0, (len(deck) - 1) // 2)))
        return options[deck[-1]]
