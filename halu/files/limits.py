"""Limits on what is read. Each is far above real data, and an environment variable raises it.

Data sets are read one user at a time, so a file may be of any size. Logs and sheets are held in memory. These
limits stop a damaged or hostile file, and you can raise each with its environment variable.
"""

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
    covers: str = ""  # for the reference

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


LINE = Limit(
    "HALU_MAX_LINE_MB",
    256,
    covers="One JSON line or element of the outer array, one line of a sheet, or one XLSX file",
)
CELL = Limit(
    "HALU_MAX_CELL_MB", 4, covers="One cell of a CSV or TSV file, and how far an unclosed quote is followed"
)
DEPTH = Limit("HALU_MAX_DEPTH", 64, "levels", covers="The nesting of JSON")
UNPACKED = Limit(
    "HALU_MAX_UNPACKED_MB",
    100,
    covers=f"What gzip, XLSX or a file in a zip unpacks to, if over {PACKING_RATIO} times its packed size",
)


def check_unpacked(name: object, packed: int, unpacked: int) -> None:
    if unpacked > packed * PACKING_RATIO and unpacked > UNPACKED.most:
        raise InputError(
            UNPACKED.passed(f"{name}: it unpacks to over {PACKING_RATIO} times its size, and to")
        )
