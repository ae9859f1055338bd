"""TOML as people type it.

`halu.toml` may have any encoding that halu detects, `True` or `yes` for `true`, and a decimal comma.
"""

import re
import tomllib
from pathlib import Path
from typing import Any

from halu.errors import InputError
from halu.files.opening import read_text

_PLACE = re.compile(r"at line (\d+), column (\d+)")
_MOST_SLIPS = 200
# Each is tried only at the character where the parser stopped, so none can change a valid file.
_SLIPS = [
    (re.compile(slip, re.IGNORECASE), meant)
    for slip, meant in (
        (r"(?:true|yes|on)(?=\s*(?:[,}\]#]|$))", "true"),
        (r"(?:false|no|off)(?=\s*(?:[,}\]#]|$))", "false"),
        (r"(?<=\d),(?=\d\d?\s*(?:#|$))|(?<=\b0),(?=\d+\s*(?:#|$))", "."),
        (r"[\u00a0\u2007\u202f\u3000\ufeff]", " "),
        (r"[“„”]([^“”\"]*)[“”\"]", r'"\1"'),
    )
]


def read_toml(path: Path) -> dict[str, Any]:
    """Takes `True` and `yes`, a decimal comma, and the spaces and quotes of a word processor."""
    lines = [*read_text(path).split("\n"), ""]
    for _ in range(_MOST_SLIPS):
        try:
            return tomllib.loads("\n".join(lines))
        except RecursionError:
            raise InputError(f"{path}: the TOML is nested too deeply.") from None
        except ValueError as error:
            problem = str(error)
        if not (place := _PLACE.search(problem)):
            break
        number, column = int(place[1]) - 1, int(place[2]) - 1
        line = lines[number]
        if not (slip := next(((m, meant) for s, meant in _SLIPS if (m := s.match(line, column))), None)):
            if "\\" in line:
                problem += ". A Windows path needs single quotes, as in 'C:\\data\\gold.jsonl'"
            break
        lines[number] = line[:column] + slip[0].expand(slip[1]) + line[slip[0].end() :]
    raise InputError(f"{path}: not valid TOML: {problem}")
