"""Python's garbage collector, in the processes that are halu's own."""

import gc


def collect_rarely() -> None:
    """A loaded user is many small objects with few cycles. By default, walking them is a fifth of all time."""
    gc.set_threshold(700_000, 10, 10)
