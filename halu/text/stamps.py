"""Times as data sets spell them, and the time stamps that stores put in front of a memory or behind it."""

import re
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from datetime import UTC, date, datetime, timedelta, timezone, tzinfo
from functools import lru_cache
from typing import Literal

from dateutil import parser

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
# Labels of the time at which a memory was made or became true. "Due" or "born" makes a date part of the fact.
_LABEL = (
    r"(?:(?:event|session|reference|document|conversation|memory)[ _]?(?:time|date)|time(?:stamp)?|ts|when"
    r"|date(?:d|time|[ _]range)?|as of|valid(?:[ _]?(?:at|from))?|on|at"
    r"|(?:last[ _])?(?:mention(?:ed)?|created|updated|recorded|noted|saved|stored|added|said|observed|learned)"
    r"(?:[ _]?(?:at|on|in|time|date))?)(?: ?[:=] ?| )"
)
_NO_TIME = r"(?:none|null|(?:date )?unknown)"
_BRACKETED_STAMP = re.compile(
    rf"[\[(](?P<label>{_LABEL})?(?:(?P<stamp>{_STAMP})|{_NO_TIME})"
    rf"(?P<range> (?:[-–—]|to) (?:(?P<end>{_STAMP})|present|now|{_NO_TIME}))?(?:[,;] (?P<more>[^\[\]()]+))?[\])]"
    r"(?P<after>\.?(?: ?// ?\w+)?)\s*$",
    re.IGNORECASE,
)
_SEPARATED_STAMP = re.compile(
    rf"(?:\t| [-–—|@] |(?<=[.,;]) (?=[a-z_ ]+[:=]))(?P<label>{_LABEL})?(?P<stamp>{_STAMP})\.?\s*$",
    re.IGNORECASE,
)
_ASKS_FOR_A_DATE = re.compile(
    r"(?:\d{4}|\b(?:birthday|birth|born|date|anniversary|deadline|due|on|from|since|until|is|was)\b\W*)$",
    re.IGNORECASE,
)
_MAY_END_IN_A_STAMP = re.compile(r"[\d\])]")  # most memories fail this quick test
_LONGEST_TRAILING = 200
_DAY_AND_MONTH = re.compile(r"(?<![\w:./-])(\d\d?)([-/.]| ) ?(\d\d?)\2 ?(\d{4}|\d\d)(?![\d:])")
_EPOCH = re.compile(r"\d{10}(?:\d{3}|\.\d+)?")
# A weekday or a zone's name in brackets, and the GMT of GMT+2, which dateutil would read as GMT-2.
_ASIDE = re.compile(r"\(\w{3}\)|(?<=\d{4}) \([A-Za-z ]+ Time\)|(?:UTC|GMT)(?=[+-]\d)")
_ADVICE = "write it as 2025-03-04 or 2025-03-04T09:30:00Z"

DateOrder = Literal["dmy", "mdy"]
_HABITS: ContextVar[tuple[DateOrder | None, tzinfo]] = ContextVar("habits", default=(None, UTC))


@contextmanager
def reading_times(order: DateOrder | None = None, zone: tzinfo = UTC) -> Iterator[None]:
    """Meanwhile `parse_time` reads 03/04/2025 in this order, and a time with no zone in this zone."""
    token = _HABITS.set((order, zone))
    try:
        yield
    finally:
        _HABITS.reset(token)


def parse_time(value: object) -> datetime:
    """A zone-aware time. One with no zone is taken as UTC; one that could mean two days is refused.

    A time may be in ISO 8601, or be written as `4 March 2025`, `Mar 4, 2025 9:30 AM` or `14.03.2025`. It may also
    be Unix seconds or milliseconds or, in a sheet, a spreadsheet's count of days. A time with no zone is UTC,
    unless `--timezone` names another, such as `Europe/Lisbon`.

    An ambiguous time is refused, with its place. For `03/04/2025`, give `--date-order dmy` or `mdy` to
    `halu data convert`, and run on the file that it writes. For a zone such as `CST`, write the offset.
    """
    return _parse(value, *_HABITS.get())


def _parse(value: object, order: DateOrder | None, zone: tzinfo) -> datetime:
    if isinstance(value, str):
        time = _parse_text(value.strip(), order)
    elif isinstance(value, datetime):
        time = value
    elif isinstance(value, date):
        time = datetime(value.year, value.month, value.day)
    elif isinstance(value, int | float) and 1e8 < value < 1e14:
        time = datetime.fromtimestamp(value / 1000 if value > 1e11 else value, UTC)
    else:
        raise ValueError(f"{value!r:.40} is not a time; {_ADVICE}")
    if time.tzinfo:
        return time
    return time.replace(tzinfo=UTC if zone is UTC else timezone(zone.utcoffset(time) or timedelta()))


@lru_cache(maxsize=4096)
def _parse_text(text: str, order: DateOrder | None) -> datetime:
    if _EPOCH.fullmatch(text):
        return _parse(float(text), order, UTC)
    with suppress(ValueError):
        return datetime.fromisoformat(text)
    if len(text) > 100:
        raise ValueError(f"{text!r:.40} is not a time; {_ADVICE}")
    plain = _ASIDE.sub(" ", unicodedata.normalize("NFKC", text))
    day_first = False
    if pair := _DAY_AND_MONTH.search(plain):
        day_first = _is_day_first(text, int(pair[1]), int(pair[3]), order)
        plain = plain.replace(pair[0], f"{pair[1]}/{pair[3]}/{pair[4]}")
    try:
        # dateutil fills what is missing from its default, so two defaults show whether anything was.
        one, other = (
            parser.parse(plain, default=default, dayfirst=day_first, tzinfos=_zone)
            for default in (datetime(2000, 1, 1), datetime(2004, 3, 3))
        )
    except _NamedZone as zone:
        raise ValueError(
            f"{text!r:.40} has a zone, {zone}, that is ambiguous; write its offset, as +01:00"
        ) from None
    except (ValueError, ArithmeticError):
        raise ValueError(f"{text!r:.40} is not a time; {_ADVICE}") from None
    if one != other:
        raise ValueError(f"{text!r:.40} lacks a year, month or day; write it as 2025-03-04")
    return one


def _is_day_first(text: str, first: int, second: int, order: DateOrder | None) -> bool:
    if order and (second if order == "dmy" else first) > 12:
        raise ValueError(f"{text!r} does not fit --date-order {order}")
    if not order and first != second and max(first, second) <= 12:
        raise ValueError(
            f"{text!r} could be day first or month first; write it as year-month-day, "
            "or have `halu data convert` do that with --date-order dmy or --date-order mdy"
        )
    return order == "dmy" or first > 12


class _NamedZone(Exception):
    """Such as CST or IST, each of which names three zones."""


def _zone(name: str | None, offset: int | None) -> timezone | None:
    if name and offset is None:
        raise _NamedZone(name)
    return None if offset is None else timezone(timedelta(seconds=offset))


@lru_cache(maxsize=8_000)
def split_stamp(text: str) -> tuple[datetime | None, str]:
    """`[2025-03-04] likes tea` as its time and its words. The time is None if absent or ambiguous."""
    match = _LEADING_STAMP.match(text)
    if not match or match.end() == len(text):
        return None, text
    try:
        return _parse(match[1] or match[2], None, UTC), text[match.end() :]
    except ValueError:
        return None, text[match.end() :]


def stamp_in_front(text: str) -> tuple[datetime | None, str]:
    """`likes tea (event_time: 2025-03-04)` as its time and `[2025-03-04] likes tea`. Other texts stay as they are.

    A date in a memory's text tells a reader which of two values is the later one, so it counts the same in front of
    the text and behind it. halu moves a date that stands behind to the front, and makes it the memory's `time`.
    That holds for imported results, and for a system's memories that have no `time` of their own.

    - In front: `[2025-03-04] …`, `2025-03-04T10:00:00Z: …` or `1:56 pm on 4 March, 2025: …`
    - Behind: `… (event_time: 2025-03-04T10:00:00Z)`, `… (Date range: 2025-03-04 - present)`,
      `… [mention 2025/03/04]`, `… (4 March 2025)` or `… — 2025-03-04`

    A date that is part of the fact stays where it is, as in `moved on 2025-03-04` or `(due 2025-03-04)`.
    """
    # The stamp is moved and not dropped, since a system's own `answer` may read nothing but the text.
    last = text.rstrip().rpartition("\n")[2]
    if not _MAY_END_IN_A_STAMP.search(last[-24:]) or _line_with_stamp_in_front(last) == last:
        return None, text
    moved = "\n".join(map(_line_with_stamp_in_front, text.split("\n")))
    return split_stamp(moved)[0], moved


@lru_cache(maxsize=50_000)  # a store is listed again after every session
def _line_with_stamp_in_front(line: str) -> str:
    start = max(0, len(line) - _LONGEST_TRAILING)
    match = _BRACKETED_STAMP.search(line, start) or _SEPARATED_STAMP.search(line, start)
    if not match or _LEADING_STAMP.match(line):
        return line
    words, found = line[: match.start()].rstrip(" ,;"), match.groupdict()
    if not words.strip() or not _is_a_stamp(words, found):
        return line
    kept = [found.get("more"), found.get("end") and f"until {found['end']}"]
    words += f" ({', '.join(filter(None, kept))})" if any(kept) else ""
    words += found.get("after") or ""
    return f"[{found['stamp']}] {words.strip()}" if found["stamp"] else words


def _is_a_stamp(words: str, found: dict[str, str | None]) -> bool:
    """And not a part of the fact, as in `was in Rome (2025-03-04 - 2025-03-09)` or `birthday - 1990-03-04`."""
    label, stamp = found["label"], found["stamp"]
    if label and label.lower().startswith("mention") and "[mention" in words.lower():
        return False  # each of several values has its own
    if label or (stamp and ":" in stamp):
        return True
    if found.get("range"):
        return not (stamp and found["end"])
    return bool(stamp) and not found.get("more") and not _ASKS_FOR_A_DATE.search(words[-40:])


def with_stamp(text: str, day: date | None) -> str:
    return f"[{day.isoformat()}] {text}" if day else text


def without_dates(text: str) -> str:
    return re.sub(_DATE, " ", text, flags=re.IGNORECASE)
