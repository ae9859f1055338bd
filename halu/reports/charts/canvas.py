"""A figure that is filled from the top down, in points.

Every text is measured before it is placed, and the figure grows to fit, so no label is clipped or overlaps.
"""

import io
import threading
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache, lru_cache
from typing import Any

from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, fontManager, get_font
from matplotlib.patches import Rectangle
from matplotlib.textpath import text_to_path
from matplotlib.transforms import Affine2D, ScaledTranslation

from halu.reports.charts.palette import INK, QUIET, RULE, Paint
from halu.reports.document import Table
from halu.reports.wording import inert

WIDTH, MARGIN = 680.0, 20.0
LEFT, RIGHT = MARGIN, WIDTH - MARGIN
SIZE, SMALL = 9.5, 8.5
LEADING = 1.3
_POINTS_PER_INCH, _DOTS_PER_INCH = 72, 170
_FONT = "DejaVu Sans"  # comes with matplotlib
_SETTINGS: dict[Any, Any] = {
    "font.sans-serif": [_FONT, "Helvetica", "Arial"],
    "text.parse_math": False,
    "text.hinting": "no_hinting",  # hinted text is wider than it was measured to be
    "hatch.linewidth": 0.7,
    "svg.fonttype": "none",  # text stays text, and the viewer's fonts fill any gaps in ours
    "svg.hashsalt": "halu",
}
_UNDATED: dict[str, dict[str, None]] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}
_LOCK = threading.RLock()


@contextmanager
def own_settings() -> Iterator[None]:
    """matplotlib reads these only from its globals. The caller's own neither reach a chart nor are changed."""
    with _LOCK, style.context(["default", _SETTINGS]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not support")
        yield


@dataclass(frozen=True)
class Chart:
    name: str
    title: str
    figure: Figure
    tables: Sequence[Table]  # what is drawn, for those who cannot see it
    undrawable: frozenset[str]  # characters that no installed font has

    def render(self, format: str) -> bytes:
        output = io.BytesIO()
        with own_settings():
            self.figure.savefig(output, format=format, dpi=_DOTS_PER_INCH, metadata=_UNDATED.get(format))
        return output.getvalue()


@dataclass
class Canvas:
    """`y` is how far down it is filled."""

    figure: Figure = field(default_factory=Figure)
    y: float = MARGIN
    tables: list[Table] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        from_top = ScaledTranslation(0, 1, self.figure.transFigure)  # type: ignore[arg-type]
        inches = Affine2D().scale(1 / _POINTS_PER_INCH, -1 / _POINTS_PER_INCH)
        self.transform = inches + self.figure.dpi_scale_trans + from_top
        self._axes: list[tuple[Axes, float, float, float, float]] = []
        self._characters: set[str] = set()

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
            font = _font(line, size, bold)
            self.figure.text(x, baseline, line, font=font, color=colour, ha=align, transform=self.transform)
            self._characters.update(line)

    def paragraph(self, text: str, *, size: float = SIZE, colour: str = QUIET, bold: bool = False) -> None:
        lines = wrapped(text, RIGHT - LEFT, size=size, bold=bold, most=12)
        height = len(lines) * size * LEADING
        self.write(LEFT, self.y + height / 2, lines, size=size, colour=colour, bold=bold)
        self.y += height + 3

    def heading(self, text: str) -> None:
        self.y += 12
        self.paragraph(text, size=10.5, colour=INK, bold=True)

    def box(self, x: float, top: float, width: float, height: float, paint: Paint) -> None:
        self.figure.add_artist(Rectangle((x, top), width, height, transform=self.transform, **paint.style))

    def legend(self, paints: Mapping[str, Paint]) -> None:
        x, self.y = LEFT, self.y + 6
        for name, paint in paints.items():
            width = 21 + width_of(name, SMALL)
            if x + width > RIGHT:
                x, self.y = LEFT, self.y + 15
            self.box(x, self.y, 16, 10, paint)
            self.write(x + 21, self.y + 5, name, size=SMALL)
            x += width + 14
        self.y += 16

    def axes(self, left: float, right: float, height: float) -> Axes:
        """Bare axes from `y` down. It is for the caller to move `y` on, past their tick labels."""
        axes = self.figure.add_axes((0, 0, 1, 1), facecolor="none", axisbelow=True)
        axes.spines[:].set_visible(False)
        axes.tick_params(length=0, labelsize=SMALL, labelcolor=QUIET, grid_color=RULE, grid_linewidth=0.6)
        axes.set(xticks=[], yticks=[])
        self._axes.append((axes, left, self.y, right - left, height))
        return axes

    def finish(self, name: str, title: str) -> Chart:
        self.y += 8
        for note in dict.fromkeys(self.notes):
            self.paragraph(note, size=SMALL)
        total = self.y + MARGIN - 6
        self.figure.set_size_inches(WIDTH / _POINTS_PER_INCH, total / _POINTS_PER_INCH)
        for axes, left, top, width, height in self._axes:
            axes.set_position((left / WIDTH, 1 - (top + height) / total, width / WIDTH, height / total))
        undrawable = frozenset(each for each in self._characters if _family_with(each) is None)
        return Chart(name, title, self.figure, self.tables, undrawable)


@lru_cache(maxsize=4096)
def width_of(text: str, size: float = SIZE, bold: bool = False) -> float:
    text = text if text.isprintable() else inert(text)  # as it will be drawn
    return float(text_to_path.get_text_width_height_descent(text, _font(text, size, bold), ismath=False)[0])


def wrapped(text: str, width: float, *, size: float = SIZE, bold: bool = False, most: int = 2) -> list[str]:
    """At most `most` lines. What is too long loses its middle, since names often differ only at the end."""

    def fitting(text: str, room: float, *, from_end: bool = False) -> int:
        low, high = 1, min(len(text), int(room))
        if len(text) == high and width_of(text, size, bold) <= room:
            return high
        while low < high:
            count = (low + high + 1) // 2
            fits = width_of(text[-count:] if from_end else text[:count], size, bold) <= room
            low, high = (count, high) if fits else (low, count - 1)
        return low

    rest, lines = inert(text), list[str]()
    while rest and (count := fitting(rest, width)) < len(rest):
        if len(lines) == most - 1:
            half = (width - size) / 2
            head, tail = rest[: fitting(rest, half)], rest[-fitting(rest, half, from_end=True) :]
            rest = f"{head.rpartition(' ')[0] or head}…{tail.partition(' ')[2] or tail}"
            break
        gap = max(rest.rfind(" ", 0, count + 1), *(rest.rfind(mark, 0, count) for mark in "-_/")) + 1
        count = gap if gap > count / 2 else count
        lines.append(rest[:count].rstrip())
        rest = rest[count:].lstrip()
    return [*lines, rest] if rest else lines or [""]


def _font(text: str, size: float, bold: bool) -> FontProperties:
    fallbacks = sorted({family for character in set(text) if (family := _family_with(character))} - {_FONT})
    return FontProperties(family=["sans-serif", *fallbacks], size=size, weight="bold" if bold else "normal")


@cache
def _family_with(character: str) -> str | None:
    """An installed font that can draw it."""
    if get_font(findfont(FontProperties(family=[_FONT]))).get_char_index(ord(character)):
        return _FONT
    # Colour and placeholder fonts claim characters that matplotlib cannot draw from them.
    usable = (
        font
        for font in fontManager.ttflist
        if font.style == "normal" and not any(word in font.name for word in ("Color", "Last", "cm"))
    )
    for font in sorted(usable, key=lambda font: ("Sans" not in font.name, font.weight != 400, font.name)):
        try:
            if get_font(font.fname).get_char_index(ord(character)):
                return font.name
        except (OSError, RuntimeError):  # removed or damaged since matplotlib listed it
            continue
    return None
