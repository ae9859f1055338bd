"""What the local judges measure about a case, before weights turn it into a label."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Features:
    features: dict[str, float]  # by name, each of the order of 1; one that is absent counts as 0
    quote: str = ""
    sources: tuple[int, ...] = ()
    on_target: bool | None = None
    ruled_out: bool = False  # something that the best label needs is missing, whatever else is there
    # Where a case gets the best label only if each of several things holds, the evidence on each.
    # The weakest then decides, and `features` is not used.
    parts: tuple["Features", ...] = ()


def log_odds(chance: float) -> float:
    """Scaled to lie between about -1 and 1."""
    return math.log((chance + 5e-4) / (1 - chance + 5e-4)) / 6
