"""A sheet as a file, and as a picture for a page."""

import base64
import io
from collections.abc import Sequence
from typing import NamedTuple

from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.transforms import Affine2D

from halu.reports.charts.lettering import own_settings
from halu.reports.charts.palette import IN_THE_DARK
from halu.reports.charts.sheets import POINTS_PER_INCH, Band, Size, height_of

_UNDATED: dict[str, dict[str, None]] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}
# matplotlib writes colours into `style`, except in a hatch. Selectors reach both, and never a user's text.
_DARK_RULES = "".join(
    f'[style*="{part}: {light.lower()}"],[{part}="{light.lower()}"]{{{part}:{dark}!important}}'
    for light, dark in IN_THE_DARK.items()
    for part in ("fill", "stroke")
)
_DARK_STYLE = f"<style>@media (prefers-color-scheme:dark){{{_DARK_RULES}}}</style>".encode()


class Picture(NamedTuple):
    address: str
    width: int
    height: int


def figure_of(sheet: Sequence[Band], size: Size) -> Figure:
    """Call it within `own_settings`."""
    below, inch = height_of(sheet), POINTS_PER_INCH / size.zoom
    # A hair over, or a size of whole pixels may be rounded down.
    figure = Figure((size.width / inch + 1e-9, below / inch + 1e-9))
    for band in sheet:
        place = Affine2D().scale(1, -1).translate(0, below).scale(1 / inch) + figure.dpi_scale_trans
        for mark in band.marks:
            figure.add_artist(mark(transform=place))
        below -= band.height
    return figure


def file_of(sheet: Sequence[Band], size: Size, format: str, *, own_font_only: bool = False) -> bytes:
    # Publishers refuse Type 3 fonts. But not every installed font can be embedded as TrueType.
    output, metadata = io.BytesIO(), _UNDATED.get(format)
    with own_settings(), rc_context({"pdf.fonttype": 42 if own_font_only else 3}):
        figure_of(sheet, size).savefig(output, format=format, dpi=size.dots_per_inch, metadata=metadata)
    return output.getvalue()


def picture_of(sheet: Sequence[Band], size: Size) -> Picture:
    """It follows the viewer's colour scheme by itself."""
    svg = file_of(sheet, size, "svg").replace(b"</svg>", _DARK_STYLE + b"</svg>")
    address = f"data:image/svg+xml;base64,{base64.b64encode(svg).decode()}"
    return Picture(address, round(size.width), round(height_of(sheet)))
