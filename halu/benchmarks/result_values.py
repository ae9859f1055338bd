"""Contexts, memories and failed answers, as evaluation scripts write them into a result file."""

import json
import math
import re
from contextlib import suppress
from typing import Any

from halu.files import well_formed
from halu.files.field_names import field_name
from halu.records.memory import Memory
from halu.redaction import scrub
from halu.text.english.abstention import abstains
from halu.text.stamps import parse_time, stamp_in_front

OUTDATED = " [outdated]"
FAILED = "the imported answer failed"  # starts the reason why such an answer is unscored

_BULLET = re.compile(r"^\s*[-*•]\s+")
_TAG = re.compile(r"\s*<(/?)\w+>\s*")
_HEADING = re.compile(r"\s*(?:#.*|[^.]*:|-{3,}|[\[\],]+)\s*")
_TEXT_FIELDS = ("memory", "text", "content", "memory_content", "fact", "page_content", "summary", "chunk")
_TIME_FIELDS = ("timestamp", "time", "event_time", "valid_at", "date", "created_at")
_ERROR_MESSAGE = re.compile(
    r"""\W{0,3}(?:
        (?:(?:api|llm|http|server|connection|generation|search|internal\ server)[\ _])?(?:error|exception)
        (?:_*\s*[:\])>"]|\W*$|\ -\ |\ code\b|\ (?:occurred|during|while|calling|generating|processing|getting)\b)
      | (?:\w+\.)*\w+(?-i:Error|Exception|Timeout)\s*[:(]
      | traceback\ \(most\ recent
      | (?:http(?:\ error)?|status(?:\ code)?):?\ [45]\d\d\b
      | [45]\d\d:?\ (?:too\ many|bad\ (?:request|gateway)|unauthori[sz]ed|internal\ server|service\ unav|\w+\ error)
      | (?:(?:the\ )?(?:request|connection|read)\ )?(?:timeout|timed\ out)(?:\W*$|:|\ after\b)
      | rate[\ _]limit(?:ed|[\ _](?:exceeded|reached|error))
      | (?:failed|unable)\ to\ (?:generate|get)\ (?:an?\ |the\ )?(?:answer|response)
      | (?:sorry,\ )?(?:an\ (?:unexpected\ )?error\ (?:has\ )?occurred|i\ encountered\ an\ error)
    )""",
    re.IGNORECASE | re.VERBOSE,
)
_ABOUT_ERRORS = re.compile(r"error|exception|time[d ]*out|rate limit|\b[45]\d\d\b", re.IGNORECASE)


def failure_of(response: str, error: str | None, reference: str) -> str | None:
    """Why this is no answer of the system's, if it isn't. `error` is what the script noted beside it."""
    if not response.strip():
        cause = error or "it is empty"
    elif _ERROR_MESSAGE.match(response.strip()) and not _ABOUT_ERRORS.search(reference):
        cause = response
    elif error and (error in response or abstains(response)):  # what a script falls back on
        cause = error
    else:
        return None
    return f"{FAILED}: {scrub(' '.join(cause.split())):.200}"


def duration_in(value: Any) -> float | None:
    """None where a script wrote an error in its place."""
    try:
        return number if math.isfinite(number := float(value)) and number >= 0 else None
    except (TypeError, ValueError, OverflowError):
        return None


def memories_in(value: Any) -> tuple[Memory, ...]:
    """Of a context as a reader saw it, or of a list of texts or objects. Raises `ValueError`."""
    rows = split_context(value) if isinstance(value, str) else value if isinstance(value, list) else [value]
    return tuple(memory for row in rows for memory in _memories_of(row) if memory.text.strip())


def _memories_of(row: Any) -> tuple[Memory, ...]:
    if row is None or isinstance(row, list):
        return memories_in(row or [])
    if not isinstance(row, dict):
        return (_memory(str(row), None),)
    fields = {field_name(name): value for name, value in row.items()}
    if texts := [fields[name] for name in _TEXT_FIELDS if isinstance(fields.get(name), str)]:
        return (_memory(texts[0], next(filter(None, map(fields.get, _TIME_FIELDS)), None)),)
    if relation := fields.get("relationship") or fields.get("relation"):
        parts = (fields.get("source"), relation, fields.get("target") or fields.get("destination"))
        return (_memory(" ".join(str(part) for part in parts if part).replace("_", " "), None),)
    if row and not any(isinstance(value, list) for value in row.values()):
        raise ValueError(f"a memory has no text, under a name such as memory or text: {row!r:.80}")
    return memories_in([value for value in row.values() if isinstance(value, list)])


def _memory(spelt: str, given_time: Any) -> Memory:
    time, text = stamp_in_front(well_formed(spelt).removesuffix(OUTDATED))
    with suppress(ValueError):
        time = parse_time(given_time) if given_time else time
    return Memory(text=text, time=time, outdated=spelt.endswith(OUTDATED))


def split_context(context: str) -> list[Any]:
    """A reader's context as its memories. Scripts write a JSON list under a heading, or a memory a line."""
    start, end = context.find("["), context.rfind("]")
    with suppress(ValueError, RecursionError):
        listed = json.loads(context[start : end + 1])
        heading = context[:start].strip() or ":"
        if all(isinstance(row, str | dict) for row in listed) and _HEADING.fullmatch(heading):
            return list(listed)
    lines = context.splitlines()
    tags = [_TAG.fullmatch(line) for line in lines]
    # Beside blocks such as <FACTS> ... </FACTS>, prose is the prompt's own.
    has_blocks, depth, memories = any(tag and tag[1] for tag in tags), 0, []
    for line, tag in zip(lines, tags, strict=True):
        if tag:
            depth += -1 if tag[1] else 1
        is_memory = line.strip() and not tag and not _HEADING.fullmatch(line)
        if is_memory and (depth > 0 or not has_blocks or _BULLET.match(line)):
            memories.append(_unquoted(_BULLET.sub("", line)))
    return memories


def _unquoted(line: str) -> str:
    """A line of one of several JSON lists."""
    if line.startswith(" ") and line.lstrip().startswith('"'):
        with suppress(ValueError):
            return str(json.loads(line.rstrip(", ")))
    return line
