"""Times as data sets spell them, and the time stamps that stores put in front of a memory."""

import re
from datetime import UTC, date, datetime
from functools import lru_cache

from dateutil import parser, tz

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAY = r"\d{1,2}(?:st|nd|rd|th)?"
_DATE = (
    rf"(?:\d{{4}}[-/.]\d\d?[-/.]\d\d?|\d\d?[/.]\d\d?[/.]\d{{4}}"
    rf"|{_MONTH} {_DAY},? \d{{4}}|{_DAY} {_MONTH},? \d{{4}})"
)
_CLOCK = r"\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[ap]m)?(?: ?(?:Z|UTC)\b|[+-]\d\d:?\d\d)?"
_STAMP = rf"(?:{_CLOCK} on {_DATE}|{_DATE}(?: \(\w{{3}}\))?(?:(?:T|,? (?:at )?){_CLOCK})?)"
_LEADING_STAMP = re.compile(
    rf"\s*(?:[-*•]\s+)?(?:[\[(]({_STAMP})[\])]\s*[:|–—-]?|({_STAMP})\s*(?::(?!\d)|[\]|\t–—]|-\s))\s*",
    re.IGNORECASE,
)
_DAY_AND_MONTH = re.compile(r"\s*(\d\d?)[-/.](\d\d?)[-/.]\d{2,4}\b")
_WEEKDAY = re.compile(r"\(\w{3}\)")


def parse_time(value: object) -> datetime:
    """A zone-aware time. One with no zone is taken as UTC; one that could mean two days is refused."""
    if isinstance(value, str):
        time = _parse_text(value.strip())
    elif isinstance(value, datetime):
        time = value
    elif isinstance(value, date):
        time = datetime(value.year, value.month, value.day)
    elif isinstance(value, int | float) and 1e8 < value < 1e14:
        time = datetime.fromtimestamp(value / 1000 if value > 1e11 else value, UTC)
    else:
        raise ValueError(f"{value!r:.40} is not a time; write it as 2025-03-04 or 2025-03-04T09:30:00Z")
    return time if time.tzinfo else time.replace(tzinfo=UTC)


@lru_cache(maxsize=4096)
def _parse_text(text: str) -> datetime:
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        pass
    if (
        (pair := _DAY_AND_MONTH.match(text))
        and int(pair[1]) != int(pair[2])
        and max(map(int, pair.groups())) <= 12
    ):
        raise ValueError(f"{text!r} could be day first or month first; write it as year-month-day")
    try:
        # dateutil fills what is missing from its default, so two defaults show whether anything was.
        one, other = (
            parser.parse(_WEEKDAY.sub("", text), default=default, tzinfos=_zone)
            for default in (datetime(2000, 1, 1), datetime(2004, 3, 3))
        )
    except (ValueError, OverflowError):
        raise ValueError(
            f"{text!r:.40} is not a time; write it as 2025-03-04 or 2025-03-04T09:30:00Z"
        ) from None
    if one != other:
        raise ValueError(f"{text!r:.40} lacks a year, month or day; write it as 2025-03-04")
    return one


def _zone(name: str | None, offset: int | None) -> tz.tzoffset | None:
    if name and offset is None:
        raise ValueError(f"the zone {name} is ambiguous")
    return None if offset is None else tz.tzoffset(name, offset)


@lru_cache(maxsize=20_000)
def split_stamp(text: str) -> tuple[datetime | None, str]:
    """`[2025-03-04] likes tea` as its time and its words. The time is None if absent or ambiguous."""
    match = _LEADING_STAMP.match(text)
    if not match or match.end() == len(text):
        return None, text
    try:
        return parse_time(match[1] or match[2]), text[match.end() :]
    except ValueError:
        return None, text[match.end() :]


def without_dates(text: str) -> str:
    return re.sub(_DATE, " ", text, flags=re.IGNORECASE)
