"""Replies under a good status that are not what they seem: a failure, or a part of a listing."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from halu.text.words import word_set

CURSOR = "next_cursor"

_FAILED = word_set("error errored fail failed failure rejected denied")
# Names are compared by their letters alone, so `has_more`, `hasMore` and `Has-More` are one.
_HOLDERS = word_set("pagination paging page pageinfo meta metadata responsemetadata links cursor cursors")
_MORE = re.compile(r"(has|is)?(more|next|truncated|partial|incomplete)(pages?|results|items|data|available)?")
_LAST = re.compile(r"(is)?(last|lastpage|done|complete)")
_POINTER = re.compile(
    r"(odata)?(next|continuation)(page)?(cursor|token|url|uri|link|offset|key|marker|id)?"
    r"|(end|page)?cursor|pagetoken|after|scrollid|lastevaluatedkey"
)
_ROWS = re.compile(r"total(count|size|items|results|elements|rows|records|entries|memories|hits)?|count")
_PAGES = re.compile(r"(total|num)?pages|pagecount|lastpage")


def failure_in(reply: Mapping[str, Any]) -> str | None:
    """What the reply says went wrong. An `error` that is null, false or empty says that nothing did."""
    for name in ("error", "errors", "error_message", "errorMessage"):
        problem = reply.get(name)
        if any(problem.values()) if isinstance(problem, dict) else problem:
            return problem if isinstance(problem, str) else _shown(name, problem)
    for name, value in reply.items():
        denies = name in ("ok", "success") and value is False
        is_status = _letters(name) in ("status", "statuscode", "code")
        if denies or (is_status and (str(value).lower() in _FAILED or 400 <= _number(value) < 600)):
            reason = reply.get("message") or reply.get("detail")
            return _shown(name, value) + (f", {reason}" if reason else "")
    return None


def sign_of_more(reply: Mapping[str, Any], headers: Mapping[str, str], rows: int, pages: int) -> str | None:
    """What, in the reply that ended a listing of so many rows and pages, shows that the store has more.

    It also fails if the last reply shows in another spelling that there is more. halu looks for `has_more`,
    `next`, `nextPageToken`, `total_pages`, a `total` or `count` above the rows given, and the like. It looks
    inside `pagination`, `meta` and `links` too, and at headers such as `Link` and `X-Total-Count`. A server
    that cuts its listing with no sign at all cannot be told from one that forgets.
    """
    fields = list(_fields(reply))
    for name, value in headers.items():
        if name.lower() == "link" and re.search(r'rel="?next', value):
            return "a Link header with rel=next"
        if name.lower() == "content-range" and _number(value.rpartition("/")[2]) > rows:
            return _shown(name, value)
        if name.lower().startswith(("x-total", "x-next", "x-has", "x-continuation")):
            fields.append((name[2:], {"true": True, "false": False}.get(value.lower(), value)))
    # Some servers give a cursor with the last page too, and say in another field that it is the last.
    ended = any(
        not value and (name == CURSOR or _letters(name).startswith(("hasmore", "hasnext")))
        for name, value in fields
    )
    for name, value in fields:
        plain = _letters(name)
        if isinstance(value, bool):
            shows = bool((_MORE if value else _LAST).fullmatch(plain))
        elif _POINTER.fullmatch(plain):
            shows = bool(value) and not ended
        elif _MORE.fullmatch(plain):
            shows = str(value).lower() in ("1", "true")
        else:
            most = rows if _ROWS.fullmatch(plain) else pages if _PAGES.fullmatch(plain) else None
            shows = most is not None and _number(value) > most
        if shows:
            return _shown(name, value)
    return None


def _fields(reply: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    for name, value in reply.items():
        if _letters(name) in _HOLDERS and isinstance(value, dict):
            yield from _fields(value)
        else:
            yield name, value


def _letters(name: str) -> str:
    return re.sub("[^a-z]", "", name.lower())


def _number(value: Any) -> float:
    """0 for anything else."""
    if isinstance(value, str) and value.isdecimal():
        return float(value)
    return value if isinstance(value, int | float) else 0


def _shown(name: str, value: Any) -> str:
    return f'"{name}": {json.dumps(value, ensure_ascii=False)}'
