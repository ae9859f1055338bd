"""The sizes that a chart comes in, and sharing it out among sheets of that size.

Type is never shrunk to fit. What is too tall goes on in `NAME-2.png`, `NAME-3.png` and so on, each with the title
and the key. The bars of one label stay together, so many runs side by side can make a slide taller than 16:9.

Files are always light. In an HTML page, the charts follow the browser's light or dark scheme.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from math import inf

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.transforms import Bbox

POINTS_PER_INCH = 72


@dataclass(frozen=True)
class Size:
    """Lengths are in the units that charts are laid out in."""

    width: float
    margin: float
    height: float = inf  # what is taller goes on to another sheet
    zoom: float = 1  # points to a unit
    dots_per_inch: int = 170
    fixed_height: bool = False

    @property
    def narrow(self) -> bool:
        return self.width < 400


# The zooms make the smallest type 14 points on a slide, and 7 in a column.
SIZES = {
    "page": Size(680, margin=20),
    "slide": Size(576, margin=16, height=324, zoom=5 / 3, dots_per_inch=144, fixed_height=True),
    "column": Size(3.3 * POINTS_PER_INCH / 0.825, margin=4, height=740, zoom=0.825, dots_per_inch=300),
}
PHONE = Size(296, margin=8)


@dataclass
class Band:
    """A strip across the chart that is never cut. Each mark makes its artist, once it is given a transform."""

    marks: list[Callable[..., Artist]] = field(default_factory=list)
    height: float = 0
    plots: list[tuple[Bbox, Callable[[Axes], None]]] = field(default_factory=list)  # where, and what fills it


def height_of(bands: Sequence[Band]) -> float:
    return sum(band.height for band in bands)


def shared_out(sections: Sequence[Sequence[Band]], room: float) -> list[list[Band]]:
    """A section is a head and rows. One that is too tall for any sheet is cut, and its head repeated."""
    sheets: list[list[Band]] = [[]]
    for head, *rows in sections:
        whole = height_of([head, *rows])
        needed = whole if whole <= room else height_of([head, *rows[:1]])
        if sheets[-1] and height_of(sheets[-1]) + needed > room:
            sheets.append([])
        sheets[-1] += [head, *rows[:1]]
        for row in rows[1:]:
            if height_of(sheets[-1]) + row.height > room:
                sheets.append([head])
            sheets[-1].append(row)
    return sheets
