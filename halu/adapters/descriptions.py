"""Reads what `describe` returned into settings that a manifest can hold.

What `describe()` returns goes into the run's manifest, which is the record of how the run was made. A value
that JSON cannot hold is stored as `null`, with a warning. Two keys have a meaning:

- `version`: a run does not resume under another version of the system.
- `max_k`: the most memories that one search can give. If a run asks for more, its report, `halu compare` and
  `halu gate` say so.
"""

from collections.abc import Callable, Mapping
from math import isfinite
from typing import Any

from halu.files import well_formed
from halu.redaction import scrub_settings

_DEEPEST = 20  # which also ends a mapping that contains itself
_MOST_BITS = 256


def as_description(returned: Any, misreport: Callable[[str], None]) -> dict[str, Any]:
    """A value that JSON cannot hold becomes None. Anything but a mapping is taken for the version."""

    def storable(value: Any, name: str, within: tuple[int, ...]) -> Any:
        if id(value) in within or len(within) > _DEEPEST:
            problem = "is nested without end"
        elif isinstance(value, Mapping):
            keys = {key: well_formed(str(key)) for key in value}
            return {text: storable(value[key], text, (*within, id(value))) for key, text in keys.items()}
        elif isinstance(value, list | tuple):
            return [storable(each, name, (*within, id(value))) for each in value]
        elif isinstance(value, str) and well_formed(value) != value:
            problem = "is not valid Unicode"
        elif isinstance(value, float) and not isfinite(value):
            problem = f"is {value}"
        elif isinstance(value, int) and value.bit_length() > _MOST_BITS:
            problem = "is a huge number"
        else:
            return value
        misreport(f"{name:.60} {problem}")
        return None

    if not isinstance(returned, Mapping | str | int | float | None):
        misreport(f"it is a value of type {type(returned).__name__}, and a mapping is needed")
        return {}
    settings = returned if isinstance(returned, Mapping) else {"version": returned}
    return dict(scrub_settings(storable(settings, "", ())))
