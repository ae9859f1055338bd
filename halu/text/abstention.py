"""Telling "I don't know" from an answer."""

import re

NO_ANSWER = "I don't know."

_DECLINES = re.compile(
    r"\b(unknown|(do not|don't) know|not (provided|mentioned|specified|stated|known)|no information)\b", re.I
)


def abstains(response: str) -> bool:
    """Whether the response declines to answer."""
    return not response.strip() or bool(_DECLINES.search(response.replace("’", "'")))
