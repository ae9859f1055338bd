"""What a figure is measured in, and which way is good."""

from typing import Literal

Unit = Literal["rate", "ratio", "characters", "count", "seconds", "tokens", "money"]
Better = Literal["higher", "lower"]
