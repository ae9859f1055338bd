"""LAFS, LongMemEval-V2's one figure for accuracy and query latency together."""

from collections.abc import Sequence
from itertools import pairwise
from math import log

OperatingPoint = tuple[float, float]  # accuracy in percent, mean seconds a query

# The authors' figures for RAG slices with notes, AgentRunbook-R, AgentRunbook-C and Codex.
REFERENCE: dict[str, tuple[OperatingPoint, ...]] = {
    "small": ((51.0, 0.2), (58.6, 26.9), (74.9, 108.3), (69.9, 177.2)),
    "medium": ((45.9, 0.3), (57.0, 25.8), (70.1, 139.9), (68.7, 185.8)),
}
_SHORTEST, _LONGEST = 1.0, 200.0


def lafs(points: Sequence[OperatingPoint]) -> float:
    """The best accuracy to be had within a time limit, averaged over the limit's logarithm."""
    limits = sorted({_SHORTEST, _LONGEST, *(time for _, time in points if _SHORTEST < time < _LONGEST)})
    return sum(
        max((accuracy for accuracy, time in points if time <= limit), default=0.0) * log(following / limit)
        for limit, following in pairwise(limits)
    ) / log(_LONGEST / _SHORTEST)


def gain(tier: str, point: OperatingPoint) -> float:
    """The leaderboard's score: what the point adds to the reference points."""
    return max(0.0, round(lafs([*REFERENCE[tier], point]) - lafs(REFERENCE[tier]), 10))
