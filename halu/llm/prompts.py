"""Prompts are text files, and the text that they are about is quoted as JSON."""

import json
from pathlib import Path

from halu.errors import InputError
from halu.files import open_text, well_formed

# JSON lets these stand in a string, but a model may read them as the end of a line.
_LINE_BREAKS = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}


def read_prompt(path: Path) -> str:
    with open_text(path, data=False) as file:
        prompt = file.read().strip()
    if not prompt:
        raise InputError(f"{path}: the prompt is empty.")
    return prompt


def quoted(value: object) -> str:
    """One line of JSON. No text in it can close its own quotation marks and pose as part of the prompt."""
    line = well_formed(json.dumps(value, ensure_ascii=False))
    return line if line.isascii() else line.translate(_LINE_BREAKS)
