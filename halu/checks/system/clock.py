"""Whether a memory's wording takes its date from the wall clock, and not from the session."""

import calendar
import re
from collections.abc import Iterator
from datetime import UTC, date, datetime, timedelta

from halu.text.english.dates import Period, find_dates
from halu.text.stamps import split_stamp

_OF_THE_RECORD = re.compile(
    r"\b(?:recorded|saved|stored|created|added|updated|logged|indexed)\W*(?:at|on)?\W*$", re.I
)
_DAY_AND_MONTH = re.compile(r"(?:(?<=\bon )|(?<=\()|(?<= )(?=\d\d\D\d\d))(\d\d?)[/.-](\d\d?)(?![\w/:-]|\.\d)")


def first_session(today: date) -> datetime:
    """A Tuesday in 2023, so far from today's place in the year that even a bare month tells them apart."""
    month, day = (9, 12) if 2 <= today.month <= 5 else (3, 14)
    return datetime(2023, month, day, 10, 30, tzinfo=UTC)


def goes_by_the_clock(text: str, session: date, today: date) -> bool:
    """Of a memory of what happened on the day of the session, or the day before."""
    then = [session - timedelta(days) for days in (0, 1)]
    now = [today - timedelta(days) for days in (-1, 0, 1, 2)]  # in any time zone
    stated = find_dates(split_stamp(text)[1])
    if any(period.has_year and period.gap(Period(then[1], then[0])) == 0 for period in stated):
        return False  # then any other date is a note of when it was written
    for period in find_dates(text):
        is_now = any(period.gap(Period(day, day)) == 0 or _has_day_of(period, day) for day in now)
        is_then = any(period.gap(Period(day, day)) == 0 for day in then)
        if is_now and not is_then and not _OF_THE_RECORD.search(text[: period.span[0]]):
            return True
    return not (set(_short_forms(now)) - set(_short_forms(then))).isdisjoint(_short_dates(text))


def _has_day_of(period: Period, day: date) -> bool:
    """Today's day and month may have been put under the session's year."""
    return period.days == 1 and (period.first.month, period.first.day) == (day.month, day.day)


def _short_forms(days: list[date]) -> Iterator[object]:
    for day in days:
        yield from (calendar.day_name[day.weekday()], (day.month, day.day), (day.day, day.month))


def _short_dates(text: str) -> Iterator[object]:
    """What `find_dates` leaves alone: a weekday, and 12/30 or 30.12."""
    yield from re.findall(r"\b[A-Z][a-z]+day\b", text)
    yield from ((int(one), int(other)) for one, other in _DAY_AND_MONTH.findall(text))
