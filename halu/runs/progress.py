"""How the passes tell of their progress. The command line draws bars; a program may pass nothing."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager

Advance = Callable[[int], None]
Progress = Callable[[str, int], AbstractContextManager[Advance]]  # given a label and a total


@contextmanager
def silent(label: str, total: int) -> Iterator[Advance]:
    yield lambda steps: None
