"""Limits on what is read. Each is far above real data, and an environment variable raises it."""

import os
from dataclasses import dataclass

from halu.errors import InputError

_MB = 1 << 20
PACKING_RATIO = 100  # text packs to a third or a tenth of its size, and a bomb to a thousandth


@dataclass(frozen=True)
class Limit:
    variable: str
    default: int
    unit: str = "MB"

    @property
    def setting(self) -> int:
        given = os.environ.get(self.variable, "").strip() or str(self.default)
        if not (given.isdecimal() and len(given) < 10 and int(given)):
            raise InputError(f"{self.variable} must be a whole number of {self.unit}, not {given!r:.40}.")
        return int(given)

    @property
    def most(self) -> int:
        return self.setting * (_MB if self.unit == "MB" else 1)

    def passed(self, what: str) -> str:
        return (
            f"{what} more than {self.setting} {self.unit}. If that is as it should be, raise {self.variable}."
        )


LINE = Limit("HALU_MAX_LINE_MB", 256)
CELL = Limit("HALU_MAX_CELL_MB", 4)
DEPTH = Limit("HALU_MAX_DEPTH", 64, "levels")
UNPACKED = Limit("HALU_MAX_UNPACKED_MB", 100)


def check_unpacked(name: object, packed: int, unpacked: int) -> None:
    if unpacked > packed * PACKING_RATIO and unpacked > UNPACKED.most:
        raise InputError(
            UNPACKED.passed(f"{name}: it unpacks to over {PACKING_RATIO} times its size, and to")
        )
