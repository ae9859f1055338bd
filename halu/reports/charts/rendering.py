"""A sheet as a file, and as a picture for a page."""

import base64
import io
from collections.abc import Sequence
from typing import Any, NamedTuple

from matplotlib import rc_context, rcParams
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.transforms import Affine2D

from halu.reports.charts.lettering import beyond_true_type, own_settings
from halu.reports.charts.palette import IN_THE_DARK
from halu.reports.charts.sheets import POINTS_PER_INCH, Band, Size, height_of

_SCREEN_DOTS = 96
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


class ChartFigure(Figure):
    """A figure that is saved with the settings that it was laid out for, and shows in a notebook without pyplot."""

    dots_per_inch = 170

    def savefig(self, fname: Any, **options: Any) -> None:
        from matplotlib.backends.backend_pdf import PdfPages

        # Publishers refuse Type 3 fonts. But not every installed font can be embedded as TrueType.
        kind = 3 if beyond_true_type("".join(text.get_text() for text in self.findobj(Text))) else 42
        if isinstance(fname, PdfPages):  # it embeds its fonts when it is closed, by the caller's settings
            kind = rcParams["pdf.fonttype"]
        with own_settings(), rc_context({"pdf.fonttype": kind, "savefig.dpi": self.dots_per_inch}):
            super().savefig(fname, **options)

    def _repr_mimebundle_(self, **_: Any) -> tuple[dict[str, str], dict[str, Any]]:
        """At twice the size that it is shown in, for dense screens."""
        output, shown = io.BytesIO(), {"width": round(self.get_figwidth() * _SCREEN_DOTS)}
        self.savefig(output, format="png", dpi=2 * _SCREEN_DOTS)
        return {"image/png": base64.b64encode(output.getvalue()).decode()}, {"image/png": shown}


def figure_of(sheet: Sequence[Band], size: Size) -> ChartFigure:
    below, inch = height_of(sheet), POINTS_PER_INCH / size.zoom
    with own_settings():
        # A hair over, or a size of whole pixels may be rounded down.
        figure = ChartFigure((size.width / inch + 1e-9, below / inch + 1e-9))
        figure.dots_per_inch = size.dots_per_inch
        for band in sheet:
            place = Affine2D().scale(1, -1).translate(0, below).scale(1 / inch) + figure.dpi_scale_trans
            for mark in band.marks:
                figure.add_artist(mark(transform=place))
            for box, fill in band.plots:
                fill(figure.add_axes(box.transformed(place - figure.transFigure).bounds))
            below -= band.height
    return figure


def file_of(sheet: Sequence[Band], size: Size, format: str) -> bytes:
    output = io.BytesIO()
    figure_of(sheet, size).savefig(output, format=format, metadata=_UNDATED.get(format))
    return output.getvalue()


def picture_of(sheet: Sequence[Band], size: Size) -> Picture:
    """It follows the viewer's colour scheme by itself."""
    svg = file_of(sheet, size, "svg").replace(b"</svg>", _DARK_STYLE + b"</svg>")
    address = f"data:image/svg+xml;base64,{base64.b64encode(svg).decode()}"
    return Picture(address, round(size.width), round(height_of(sheet)))
