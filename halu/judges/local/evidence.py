"""What the local judges measure about a case, before weights turn it into a label."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Evidence:
    features: dict[str, float]  # by name, each of the order of 1; one that is absent counts as 0
    quote: str = ""
    sources: tuple[int, ...] = ()
    on_target: bool | None = None
    # Where a case gets the best label only if each of several things holds, the evidence on each.
    # The weakest then decides, and `features` is not used.
    parts: tuple["Evidence", ...] = ()
