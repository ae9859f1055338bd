"""One colour for each stage, in every chart and page: Okabe and Ito's, which are safe for the colour-blind."""

from typing import Any, NamedTuple

PAPER, INK, QUIET, RULE, PALE = "#ffffff", "#1c2430", "#586273", "#d9dde3", "#f1f3f6"


class Paint(NamedTuple):
    colour: str
    hatch: str = ""  # for where paints meet with no label of their own, so that colour is never the only sign

    @property
    def plain(self) -> "Paint":
        return Paint(self.colour)

    @property
    def style(self) -> dict[str, Any]:
        return {"facecolor": self.colour, "hatch": self.hatch or None, "edgecolor": PAPER, "linewidth": 0}


GOOD, PALE_GOOD = Paint("#009E73"), Paint("#8fd3bf")
DARK, GREY, NEUTRAL, LIGHT = Paint("#4a5361"), Paint("#7d8694"), Paint("#9aa3b0"), Paint("#d3d8df")
STAGE_PAINTS = {
    "extraction": Paint("#E69F00", "\\\\\\\\"),
    "update": Paint("#CC79A7", "////"),
    "retrieval": Paint("#56B4E9", "xxx"),
    "reasoning": Paint("#D55E00"),
}
CAUSE_PAINTS = STAGE_PAINTS | {
    "isolation": Paint("#0072B2", "+++"),
    "system_error": Paint(DARK.colour, "---"),
    "dataset": Paint(GREY.colour, "|||"),
    "undetermined": Paint("#b4bbc6", "..."),
}
# For lines that are told apart by a key. Seven colours and eight markers give 56 that differ.
LINE_COLOURS = ("#0072B2", "#D55E00", GOOD.colour, "#CC79A7", "#E69F00", "#56B4E9", DARK.colour)
MARKERS = "os^DvPX*"
# Shades of the update stage's colour.
FAINT_UPDATE, DEEP_UPDATE = Paint("#ebc9dc"), Paint("#8a3d68", "..")

# What a colour becomes on a dark page. Bars are dimmed, so that a pale whisker shows on them.
IN_THE_DARK = {
    PAPER: "#1b212b",
    INK: "#e8ebf0",
    QUIET: "#a7b0be",
    RULE: "#39424f",
    PALE: "#272e3a",
    DARK.colour: "#8791a0",
    GREY.colour: "#737d8c",
    NEUTRAL.colour: "#687281",
    LIGHT.colour: "#414a58",
    PALE_GOOD.colour: "#33695b",
    FAINT_UPDATE.colour: "#634157",
    DEEP_UPDATE.colour: "#e6b3d0",
    STAGE_PAINTS["extraction"].colour: "#c98a00",
    STAGE_PAINTS["update"].colour: "#bd6b99",
    STAGE_PAINTS["retrieval"].colour: "#3f9bd0",
    CAUSE_PAINTS["undetermined"].colour: "#5d6675",
}
