"""Says in one line how a user's own code failed."""

import sysconfig
import traceback
from pathlib import Path

from halu.files import well_formed
from halu.redaction import scrub

_LONGEST = 300
_NOT_THE_USERS = (sysconfig.get_path("stdlib"), str(Path(__file__).parents[1]), "<")


def explain(error: BaseException) -> str:
    """The error, and the deepest line of the user's own code that it passed through."""
    message = " ".join(scrub(well_formed(_message_of(error))).split())
    if len(message) > _LONGEST:
        message = message[:_LONGEST] + "…"
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if not frame.filename.startswith(_NOT_THE_USERS) and "site-packages" not in frame.filename
    ]
    place = f" ({Path(frames[-1].filename).name}, line {frames[-1].lineno})" if frames else ""
    return f"{type(error).__name__}{': ' if message else ''}{message}{place}"


def _message_of(error: BaseException) -> str:
    try:
        return str(error)
    except (Exception, SystemExit):  # its `__str__` is the user's code too
        return ""
