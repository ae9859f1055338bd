"""What the local judges measure about a case, before weights turn it into a label."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Evidence:
    features: dict[str, float]  # by name; one that is absent counts as 0
    quote: str = ""
    sources: tuple[int, ...] = ()
