"""Joins several rankings of the same entries into one."""

from collections import defaultdict
from collections.abc import Iterable

_DAMPING = 20  # the larger, the less a first place counts over a tenth


def fuse(rankings: Iterable[Iterable[int]], *, later_wins: bool = True) -> list[int]:
    """Reciprocal rank fusion. A tie goes to the later entry, or else to the one that was ranked first."""
    scores: defaultdict[int, float] = defaultdict(float)
    for ranking in rankings:
        for rank, position in enumerate(ranking):
            scores[position] += 1 / (_DAMPING + rank)
    return sorted(scores, key=lambda position: (-scores[position], -position if later_wins else 0))
