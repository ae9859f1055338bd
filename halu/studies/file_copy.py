"""The copy of a study's file that goes with its results, and so to readers."""

import re
from pathlib import Path

import tomli_w

from halu.files.opening import read_text
from halu.files.toml import read_toml
from halu.redaction import scrub_settings

# Also one that is commented out, which no parser sees.
_ASSIGNMENT = re.compile(r"""([\w-]+)["']?\s*[=:]\s*["']?(?=([^\s"']+))""")
_HEADING = (
    "# Written again without its comments, and with [hidden] for secrets. Put env:NAME in their place.\n\n"
)


def copy_of(path: Path) -> str:
    """The file as it was written, unless anything in it looks like a secret."""
    text, written = read_text(path), read_toml(path)
    safe = scrub_settings(written)
    comments = "\n".join(line.partition("#")[2] for line in text.splitlines())
    in_comments = any(scrub_settings(value, name) != value for name, value in _ASSIGNMENT.findall(comments))
    if safe == written and not in_comments and scrub_settings(text) == text:
        return text
    return _HEADING + tomli_w.dumps(safe)
