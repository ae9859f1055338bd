"""A chart that is filled from the top down.

Every text is measured before it is placed, and the chart grows to fit, so no label is clipped or overlaps.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import inf
from typing import Any

from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle
from matplotlib.text import Text
from matplotlib.transforms import Bbox

from halu.reports.charts.lettering import LEADING, SIZE, SMALL, family_with, font_for, width_of, wrapped
from halu.reports.charts.palette import INK, QUIET, Paint
from halu.reports.charts.rendering import ChartFigure, Picture, figure_of, file_of, picture_of
from halu.reports.charts.sheets import PHONE, Band, Size, height_of, shared_out
from halu.reports.document import Table
from halu.reports.links import Link

_TITLE, _SHEET_NUMBER = 14.0, 34.0
_MOST_LINES = 20
_FOOT = 0.25  # the share of a sheet that the notes may take


Filters = Mapping[str, str | Sequence[str]]


@dataclass(frozen=True)
class Chart:
    name: str
    title: str
    size: Size
    sheets: Sequence[Sequence[Band]]  # one, unless the size limits the height
    characters: frozenset[str]
    tables: Sequence[Table]
    links: Sequence[Link]
    resized: Callable[[Size], "Chart"]

    @property
    def undrawable(self) -> set[str]:
        """Characters that no installed font has."""
        return {each for each in self.characters if family_with(each) is None}

    def render(self, format: str, sheet: int = 0) -> bytes:
        return file_of(self.sheets[sheet], self.size, format)

    def figure(self) -> ChartFigure:
        """All of it. What would take several sheets is one taller figure."""
        endless = replace(self.size, height=inf, fixed_height=False)
        whole = self if len(self.sheets) == 1 else self.resized(endless)
        return figure_of(whole.sheets[0], whole.size)

    def pictures(self) -> list[Picture]:
        """For a wide screen, and for a phone."""
        return [picture_of(chart.sheets[0], chart.size) for chart in (self, self.resized(PHONE))]


class Canvas:
    """What is drawn before the first `section` heads every sheet. `y` is how far down the band in hand is filled."""

    def __init__(self, size: Size) -> None:
        self.size, self.y = size, 0.0
        self.left, self.right = size.margin, size.width - size.margin
        self.tables: list[Table] = []  # what is drawn, for those who cannot see it
        self.notes: list[str] = []
        self.links: dict[str, Filters] = {}  # to the failures behind it
        self.characters: set[str] = set()
        self._top = self._band = Band()
        self._sections: list[list[Band]] = []
        self._titled = False  # only a title leaves room for the sheet's number

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def room(self) -> float:
        """Of a sheet, between its top and the notes so far."""
        top = self.y if self._band is self._top else self._top.height
        return self.size.height - 2 * self.size.margin - top - self._foot_height()

    def section(self, heading: str = "") -> None:
        """What is drawn before its first `row` is repeated on each sheet that the section runs on to."""
        self._sections.append([self._new_band()])
        if heading:
            self.y += 7 if self.size.fixed_height else 12
            self.paragraph(heading, size=SIZE if self.size.narrow else 10.5, colour=INK, bold=True)

    def row(self) -> None:
        self._sections[-1].append(self._new_band())

    def _new_band(self) -> Band:
        self._band.height, self.y = self.y, 0
        self._band = Band()
        return self._band

    def write(
        self,
        x: float,
        middle: float,
        text: str | Sequence[str],
        *,
        size: float = SIZE,
        colour: str = INK,
        bold: bool = False,
        align: str = "left",
    ) -> None:
        """One line, or several around `middle`. Text from data comes through `wrapped` first."""
        lines = [text] if isinstance(text, str) else text
        for number, line in enumerate(lines):
            baseline = middle + (number - (len(lines) - 1) / 2) * size * LEADING + 0.35 * size
            font = font_for(line, size * self.size.zoom, bold)
            if line:
                self._band.marks.append(partial(Text, x, baseline, line, font=font, color=colour, ha=align))
            self.characters.update(line)

    def label(self, x: float, middle: float, text: str | Sequence[str], align: str = "left") -> None:
        self.write(x, middle, text, size=SMALL, colour=QUIET, align=align)

    def paragraph(
        self, text: str, *, size: float = SIZE, colour: str = QUIET, bold: bool = False, spare: float = 0
    ) -> None:
        """`spare` is left free on the right."""
        lines = wrapped(text, self.width - spare, size=size, bold=bold, most=_MOST_LINES)
        height = len(lines) * size * LEADING
        self.write(self.left, self.y + height / 2, lines, size=size, colour=colour, bold=bold)
        self.y += height + 3

    def title(self, title: str, subtitle: str) -> None:
        self._titled = True
        spare, narrow = _SHEET_NUMBER * (self.size.height < inf), self.size.narrow
        self.paragraph(title, size=11.5 if narrow else _TITLE, colour=INK, bold=True, spare=spare)
        self.paragraph(subtitle, size=SMALL if self.size.height < inf or narrow else SIZE)

    def box(self, x: float, top: float, width: float, height: float, paint: Paint) -> None:
        if width and height:
            self._band.marks.append(partial(Rectangle, (x, top), width, height, **paint.style))

    def line(
        self,
        xs: Sequence[float],
        ys: Sequence[float],
        colour: str,
        marker: str = "",
        dot: float = 5,
        **rest: Any,
    ) -> None:
        """`marker`, of the size `dot`, and the `rest` are as matplotlib has them."""
        zoom = self.size.zoom
        style: dict[str, Any] = {"color": colour, "marker": marker, "ms": dot * zoom, "lw": zoom, "mew": zoom}
        self._band.marks.append(partial(Line2D, xs, ys, **style, **rest))

    def plot(self, x: float, top: float, width: float, height: float, fill: Callable[[Axes], None]) -> None:
        """Axes of matplotlib's own, which whoever has the figure can go on with. Their ticks lie outside."""
        self._band.plots.append((Bbox.from_bounds(x, top + height, width, -height), fill))

    def legend(self, paints: Mapping[str, Paint]) -> None:
        x, self.y = self.left, self.y + 4
        for name, paint in paints.items():
            width = 21 + width_of(name, SMALL)
            if x + width > self.right:
                x, self.y = self.left, self.y + 14
            self.box(x, self.y, 16, 10, paint)
            self.write(x + 21, self.y + 5, name, size=SMALL)
            x += width + 14
        self.y += 14

    def sheets(self) -> list[list[Band]]:
        """Ends the drawing. The notes stand at the foot of every sheet, or if they are too long, at the end."""
        room, margin = self.room, Band(height=self.size.margin)
        fits = bool(self._foot_height())
        if self.notes and not fits:
            self.section("Notes")
            for note in dict.fromkeys(self.notes):
                self.row()
                self.paragraph(note, size=SMALL)
        foot = self._new_band()
        self.y += 8 * fits
        for note in self._footnotes() if fits else []:
            self.paragraph(note, size=SMALL)
        foot.height = self.y
        bodies, sheets = shared_out(self._sections, room), []
        for number, body in enumerate(bodies, 1):
            corner = self._new_band()
            if len(bodies) > 1 and self._titled:
                self.label(self.right, 9, f"{number}/{len(bodies)}", "right")
            gap = Band(height=max(0, room - height_of(body)) if self.size.fixed_height else 0)
            sheets.append([margin, corner, self._top, *body, gap, foot, margin])
        return sheets

    def _footnotes(self) -> list[str]:
        notes = list(dict.fromkeys(self.notes))
        return [" ".join(notes)] if notes and self.size.fixed_height else notes

    def _foot_height(self) -> float:
        """Nothing, if the notes are too long to stand there."""
        lines = [len(wrapped(note, self.width, size=SMALL, most=_MOST_LINES)) for note in self._footnotes()]
        height = 8 + sum(count * SMALL * LEADING + 3 for count in lines)
        return height if lines and height <= _FOOT * self.size.height else 0
