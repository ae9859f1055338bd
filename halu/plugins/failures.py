"""Says in one line how a user's own code failed."""

import sysconfig
import traceback
from pathlib import Path

from halu.files import well_formed
from halu.redaction import scrub

_LONGEST = 300
_NOT_THE_USERS = (sysconfig.get_path("stdlib"), str(Path(__file__).parents[1]), "<")


class RaisedElsewhere:
    """Marks the likeness of an error from another process, which has no traceback here."""

    lines: list[tuple[str, int | None]]  # the files and line numbers that it passed through


def explain(error: BaseException) -> str:
    """The error, and the deepest line of the user's own code that it passed through."""
    message = " ".join(scrub(well_formed(_message_of(error))).split())
    if len(message) > _LONGEST:
        message = message[:_LONGEST] + "…"
    lines = [(frame.filename, frame.lineno) for frame in traceback.extract_tb(error.__traceback__)]
    places = [
        f" ({Path(file).name}, line {number})"
        for file, number in (error.lines if isinstance(error, RaisedElsewhere) else lines)
        if not file.startswith(_NOT_THE_USERS) and "site-packages" not in file
    ]
    return f"{type(error).__name__}{': ' if message else ''}{message}{places[-1] if places else ''}"


def _message_of(error: BaseException) -> str:
    try:
        return str(error)
    except (Exception, SystemExit):  # its `__str__` is the user's code too
        return ""
