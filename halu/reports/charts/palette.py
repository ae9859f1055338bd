"""One colour for each stage, in every chart and page: Okabe and Ito's, which are safe for the colour-blind."""

from typing import Any, NamedTuple

INK, QUIET, RULE, PALE = "#1c2430", "#586273", "#d9dde3", "#f1f3f6"


class Paint(NamedTuple):
    colour: str
    hatch: str = ""  # for where paints meet with no label of their own, so that colour is never the only sign

    @property
    def plain(self) -> "Paint":
        return Paint(self.colour)

    @property
    def style(self) -> dict[str, Any]:
        return {"facecolor": self.colour, "hatch": self.hatch or None, "edgecolor": "white", "linewidth": 0}


GOOD, NEUTRAL = Paint("#009E73"), Paint("#9aa3b0")
STAGE_PAINTS = {
    "extraction": Paint("#E69F00", "\\\\\\\\"),
    "update": Paint("#CC79A7", "////"),
    "retrieval": Paint("#56B4E9", "xxx"),
    "reasoning": Paint("#D55E00"),
}
CAUSE_PAINTS = STAGE_PAINTS | {
    "isolation": Paint("#0072B2", "+++"),
    "system_error": Paint("#4a5361", "---"),
    "dataset": Paint("#7d8694", "|||"),
    "undetermined": Paint("#b4bbc6", "..."),
}
