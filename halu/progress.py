"""How the passes tell of their progress. The command line draws bars; a program may pass nothing."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager

Advance = Callable[[int], None]
AdvanceShare = Callable[[float], None]  # by a part of one whole
Progress = Callable[[str, int], AbstractContextManager[Advance]]  # given a label and a total


@contextmanager
def silent(label: str, total: int) -> Iterator[Advance]:
    yield lambda steps: None


@contextmanager
def in_percent(progress: Progress, label: str, wholes: int) -> Iterator[AdvanceShare]:
    """For work whose steps cannot be counted without doing it."""
    done = 0.0

    def advance_share(share: float) -> None:
        nonlocal done
        before, done = done, done + 100 * share / wholes
        if steps := round(done) - round(before):
            advance(steps)

    with progress(label, 100 if wholes else 0) as advance:
        yield advance_share
