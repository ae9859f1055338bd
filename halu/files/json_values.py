"""Streams the JSON values of a file, each with its place.

Not with ijson, which tells no line numbers, refuses NaN, and garbles the text beside half an emoji.
"""

import json
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from pydantic import BaseModel, ValidationError

from halu.errors import InputError, first_problem
from halu.files import limits
from halu.files.opening import open_text

Model = TypeVar("Model", bound=BaseModel)

# Blank space, commas, comment lines, and a code fence that was copied along.
_BETWEEN_VALUES = re.compile(r"(?:[\s,\ufeff\x1a]++|(?://|#|```)[^\n]*+\n)*+")
_ODD_ESCAPE = re.compile(r"\\u(?:[dD][89a-fA-F]|03[0-6]|11|309[9aA])")  # surrogates, and combining marks
# A line that is cut short takes the next one for its missing value, so the parser stops only after that.
_CUT_LINE = re.compile(r"([^\n]*+)(?:\s*\n[ \t]*+[{\[][^\n]*[}\]])?\s*+")
_NEXT_LINE = re.compile(r"[{\[]|(?<=\n)(?://|#|```)|[\ufeff\x1a]|\Z")
_CHUNK = 1 << 20


class Located(NamedTuple):
    """A JSON value or a sheet's row, and the place to name when something is wrong with it."""

    value: Any
    path: Path
    line: int
    tab: str | None = None  # of a workbook

    @property
    def place(self) -> str:
        within = f"line {self.line}" if self.tab is None else f"sheet {self.tab!r}, row {self.line}"
        return f"{self.path}, {within}" if self.line else str(self.path)

    def error(self, message: str) -> InputError:
        return InputError(f"{self.place}: {message}")

    def parse(self, model: type[Model]) -> Model:
        if not isinstance(self.value, dict):
            raise self.error(f"expected a JSON object, not {self.value!r:.40}")
        try:
            return model.model_validate(self.value)
        except ValidationError as error:
            raise self.error(first_problem(error)) from error


def read_json_values(path: Path, *, data: bool = True) -> Iterator[Located]:
    """Stream the values of a JSON Lines file, a JSON array, or pretty-printed objects one after another."""
    decoder = json.JSONDecoder()
    longest, deepest = limits.LINE.most, limits.DEPTH.most
    with open_text(path, data=data) as file:
        text, position, line, exhausted = "", 0, 1, False
        in_array: bool | None = None

        def refusal(message: str) -> InputError:
            return InputError(f"{path}, line {line}: {message}")

        def read_more() -> None:
            nonlocal text, position, exhausted
            held = len(text) - position
            if held > longest:
                raise refusal(limits.LINE.passed("one JSON value holds"))
            # Doubling keeps the re-parsing of one large value linear.
            more = file.read(min(max(_CHUNK, held), longest + 1 - held))
            text, position, exhausted = text[position:] + more, 0, not more

        while True:
            gap = _BETWEEN_VALUES.match(text, position)
            assert gap
            line += text.count("\n", position, gap.end())
            position = gap.end()
            if position == len(text) or text.startswith(("//", "#", "```"), position):  # with no end yet
                if exhausted:
                    break
                read_more()
                continue
            if in_array is None or (in_array and text[position] == "]"):
                opens = in_array is None and text[position] == "["
                position += opens or bool(in_array)
                in_array = opens
                continue
            try:
                value, end = decoder.raw_decode(text, position)
                source = text[position:end]
                if source.count("{") + source.count("[") > deepest and _depth(value) > deepest:
                    raise RecursionError
                if _ODD_ESCAPE.search(source) or not unicodedata.is_normalized("NFC", source):
                    value = _composed(value)
            except RecursionError:
                raise refusal(limits.DEPTH.passed("the JSON is nested too deeply:")) from None
            except json.JSONDecodeError as error:
                cut_off = error.msg.startswith("Unterminated") or len(text) - error.pos < 16
                if cut_off and not exhausted:
                    read_more()
                    continue
                raise _syntax_error(path, line, text[position:], error.pos - position, error.msg) from None
            except ValueError:
                raise refusal("a number has thousands of digits.") from None
            yield Located(value, path, line)
            line += source.count("\n")
            position = end
        if in_array:
            raise refusal("the file ends before its JSON array does. Is it cut off?")


def _depth(value: Any) -> int:
    depth, level = 0, [value]
    while level := [each for each in level if type(each) is dict or type(each) is list]:
        depth += 1
        level = [inner for each in level for inner in (each.values() if type(each) is dict else each)]
    return depth


def _composed(value: Any) -> Any:
    """An accent saved as a character of its own, as macOS does, must not make another id or text."""
    if isinstance(value, str):
        return unicodedata.normalize("NFC", well_formed(value))
    if isinstance(value, dict):
        return {_composed(name): _composed(inner) for name, inner in value.items()}
    return list(map(_composed, value)) if isinstance(value, list) else value


def _syntax_error(path: Path, line: int, text: str, offset: int, message: str) -> InputError:
    found = text[offset : offset + 1]
    # What a line lacks is only noticed on the next one.
    before = text[:offset].rstrip() if found in ("{", "") else text[:offset]
    cut = _NEXT_LINE.match(text, offset) and _CUT_LINE.fullmatch(text, 0, offset)
    if cut and cut[1].rstrip() != "{" and (cut.end(1) < offset or not found):
        before, message = cut[1], "the line ends before its value does"
    column = len(before) - before.rfind("\n")
    message = message.removesuffix(" at").removesuffix(" starting").lower()
    if found in ("}", "]") and before.rstrip().endswith(","):
        message = f"JSON allows no comma before {found}"
    elif "trailing comma" in message:  # from Python 3.13, the error points at the comma itself
        message = f"JSON allows no comma before {text[offset + 1 :].lstrip()[:1]}"
    elif found in ("'", "“", "”", "„"):
        message = f'JSON takes plain double quotes ("), not {found}'
    elif found == "\n":
        message = "a text lacks its closing quote, or holds a line break that should be written \\n"
    elif not offset and line == 1 and "," in (first := text[:1000].partition("\n")[0]) and "{" not in first:
        message = "it looks like a sheet, which `halu data convert` joins with its chat logs"
    return InputError(
        f"{path}, line {line + before.count(chr(10))}: not valid JSON at column {column}: {message}."
    )


def well_formed(text: str) -> str:
    """The text with any half of a cut-off emoji replaced, since UTF-8 cannot hold one."""
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
