"""Random samples. Each item's place in the order comes from the seed and its id, and never from its content.

So the first items of the order are a random sample of any run, of any metric and of any slice, and a
larger sample starts with the smaller one.
"""

import hashlib
import re
import unicodedata
from dataclasses import dataclass
from typing import Self

_WRITTEN = re.compile(r"(?P<metric>.+) \(seed (?P<seed>\d{1,20})\)", re.IGNORECASE | re.DOTALL)


@dataclass(frozen=True)
class RandomSample:
    metric: str
    seed: int

    def __str__(self) -> str:
        return f"{self.metric} (seed {self.seed})"

    @classmethod
    def read(cls, cell: str) -> Self | None:
        found = _WRITTEN.fullmatch(cell)
        return cls(found["metric"], int(found["seed"])) if found else None

    def place(self, item: str) -> bytes:
        return hashlib.sha256(f"{self.seed} {as_read(item)}".encode()).digest()


def as_read(item: str) -> str:
    """An id as it comes back from a sheet."""
    return unicodedata.normalize("NFC", item).strip()
