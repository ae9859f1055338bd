"""Measuring text, breaking it into lines, and finding a font for it.

Text in other scripts uses any font that matplotlib knows. If none has a character, PNG and PDF show a box, and
`halu plot` warns. After installing a font, delete `fontlist-*.json` in matplotlib's cache folder. SVG and HTML use
the viewer's fonts. A PDF embeds its font as TrueType, or as Type 3 if it needs one of those other fonts.
"""

import threading
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache, lru_cache
from typing import Any

from matplotlib import style
from matplotlib.font_manager import FontProperties, findfont, fontManager, get_font
from matplotlib.textpath import text_to_path

from halu.reports.wording import inert

SIZE, SMALL = 9.5, 8.5  # no type is smaller, so a size's zoom says how small it gets
LEADING = 1.3
FONT = "DejaVu Sans"  # comes with matplotlib
_SETTINGS: dict[Any, Any] = {
    "font.sans-serif": [FONT, "Helvetica", "Arial"],
    "text.parse_math": False,
    "text.hinting": "no_hinting",  # hinted text is wider than it was measured to be
    "hatch.linewidth": 0.7,
    "svg.fonttype": "none",  # text stays text, and the viewer's fonts fill any gaps in ours
    "svg.hashsalt": "halu",
}
_LOCK = threading.RLock()


@contextmanager
def own_settings() -> Iterator[None]:
    """matplotlib reads these only from its globals. The caller's own neither reach a chart nor are changed."""
    with _LOCK, style.context(["default", _SETTINGS]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not support")
        yield


@lru_cache(maxsize=4096)
def width_of(text: str, size: float = SIZE, bold: bool = False) -> float:
    text = text if text.isprintable() else inert(text)  # as it will be drawn
    return float(
        text_to_path.get_text_width_height_descent(text, font_for(text, size, bold), ismath=False)[0]
    )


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


def font_for(text: str, size: float, bold: bool) -> FontProperties:
    fallbacks = sorted({family for character in set(text) if (family := family_with(character))} - {FONT})
    return FontProperties(family=["sans-serif", *fallbacks], size=size, weight="bold" if bold else "normal")


@cache
def family_with(character: str) -> str | None:
    """An installed font that can draw it."""
    if get_font(findfont(FontProperties(family=[FONT]))).get_char_index(ord(character)):
        return FONT
    # Colour and placeholder fonts claim characters that matplotlib cannot draw from them.
    usable = (
        font
        for font in fontManager.ttflist
        if font.style == "normal" and not any(word in font.name for word in ("Color", "Last", "cm"))
    )
    others = []
    for font in sorted(usable, key=lambda font: ("Sans" not in font.name, font.weight != 400, font.name)):
        try:
            if not get_font(font.fname).get_char_index(ord(character)):
                continue
        except (OSError, RuntimeError):  # removed or damaged since matplotlib listed it
            continue
        if _is_true_type(font.name):
            return font.name
        others.append(font.name)
    return next(iter(others), None)


def beyond_true_type(characters: Iterable[str]) -> set[str]:
    """The fonts that these need, and that a PDF can hold only as Type 3."""
    return {family for family in map(family_with, set(characters)) if family and not _is_true_type(family)}


@cache
def _is_true_type(family: str) -> bool:
    """A font with PostScript outlines has version 0.5 of this table."""
    profile = get_font(findfont(FontProperties(family=[family]))).get_sfnt_table("maxp")
    return profile is not None and profile["version"] == (1, 0)
