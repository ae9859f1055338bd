"""Failures that the user can act on. The command line prints their message, and no traceback."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError


class HaluError(Exception):
    """Base of every error that halu raises on purpose."""

    exit_code = 2


class InputError(HaluError):
    """A flag, file or setting is wrong. Running the same command again will not help."""


class IncompleteError(HaluError):
    """The work stopped part-way. What was done is kept, and the same command continues it."""

    exit_code = 3


class UnavailableError(IncompleteError):
    """A model or an endpoint cannot be used at all, so there is no point in trying the next item."""


def suggest(name: str, known: Iterable[str]) -> str:
    """A ' Did you mean ...?' sentence for a mistyped name, or '' when nothing is near."""
    near = get_close_matches(name, list(known), n=3, cutoff=0.5)
    return f" Did you mean {', '.join(near)}?" if near else ""


def first_problem(error: "ValidationError") -> str:
    """One line that names the field at fault, such as `field sessions[3].dialogue: is missing`."""
    problem = error.errors()[0]
    path = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in problem["loc"])
    if problem["type"] == "missing":
        message = "is missing"
    elif problem["type"] == "extra_forbidden":
        message = "is not a known field"
    elif problem["type"] == "value_error":
        message = problem["msg"].removeprefix("Value error, ")
    else:
        message = f"{problem['msg'][0].lower()}{problem['msg'][1:]}, not {problem['input']!r:.60}"
    more = f" (and {error.error_count() - 1} more)" if error.error_count() > 1 else ""
    return f"field {path.lstrip('.')}: {message}{more}" if path else message + more
