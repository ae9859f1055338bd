"""Tells a status or ids, which many clients' `add` returns, from the memories that it made.

If `add` returns only a status or ids, such as `"ok"`, `True`, `3` or `["id-1", "id-2"]`, halu reads that as
`None` and warns. Extraction is then measured from `memories`, or not at all.
"""

import re
from enum import Enum
from typing import Any
from uuid import UUID

from halu.adapters.contract import Session
from halu.text.words import keywords

_STATUS_WORDS = re.compile(
    "ok(ay)?|success(ful(ly)?)?|succeeded|done|finished|completed?|ready|ack|true|false|none|null|noop|error|"
    "failed|status|result|add(ed)?|stored|saved|written|created|updated?|(in|up)serted|ingested|indexed|"
    "remembered|recorded|processed|processing|(en)?queued|pending|accepted|skipped|"
    "memory|memories|messages?|sessions?|facts?|items?|records?|documents?|episodes?|job|task|user|ids?|"
    "no|new|the|to|for|with|has|have|been|was|were"
)
_ID = re.compile(r"(?:(?:id|mem|memory|memories|doc|urn:uuid)[:/#])?[\w-]+", re.ASCII)
_LONGEST = 200
_MOST_WORDS = 8  # of a reply such as "Got it, I will keep that in mind"


def status_in(returned: Any, session: Session | None) -> str | None:
    """How to show it, if that is all that was returned. A store of whole turns may well return one that is "ok"."""
    values = returned if isinstance(returned, list | tuple) else [returned]
    if returned is None or not values:
        return None
    if not (all(map(_is_status, values)) or (session and _is_unrelated(returned, session))):
        return None
    said = {message.content.strip() for message in session.messages} if session else set()
    if any(isinstance(value, str) and value.strip() in said for value in values):
        return None
    return f"{returned!r:.60}"


def _is_status(value: Any) -> bool:
    if not isinstance(value, str) or isinstance(value, Enum):
        return value is None or isinstance(value, int | float | UUID | Enum)
    if len(value) > _LONGEST or not value.isascii():
        return False
    words = re.findall(r"[\w-]+", value)
    return _is_id(value) or (
        bool(words) and all(_STATUS_WORDS.fullmatch(word.lower()) or _is_id(word) for word in words)
    )


def _is_id(text: str) -> bool:
    looks_drawn = len(text) >= 16 and sum(map(str.isupper, text)) >= len(text) / 4
    return bool(_ID.fullmatch(text)) and (looks_drawn or any(map(str.isdigit, text)))


def _is_unrelated(returned: Any, session: Session) -> bool:
    """A few words, not in a list, of which the session has none. A note in another script is no such reply."""
    if not isinstance(returned, str) or not 0 < len(returned.split()) <= _MOST_WORDS:
        return False
    said = " ".join([session.user_name or "", *(message.content for message in session.messages)])
    same_script = returned.isascii() and sum(map(str.isascii, said)) > len(said) / 2
    return same_script and {"user", *keywords(said)}.isdisjoint(keywords(returned))
