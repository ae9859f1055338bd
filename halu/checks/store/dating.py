"""A good store writes "13 September 2025" where the user said "on Saturday". A small judge cannot work that out."""

import re
from collections.abc import Iterator
from datetime import date, datetime, timedelta

from dateutil.relativedelta import relativedelta

from halu.text.english.dates import Period, anchor_dates, find_dates
from halu.text.english.quantities import COUNT, read_count

_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_FROM_TODAY = re.compile(
    rf"\b(?:(?:(?P<way>last|next) )?(?P<weekday>{'|'.join(_WEEKDAYS)})"
    r"|the (?P<nth>\d\d?)(?:st|nd|rd|th)(?! of)"
    r"|(?:this|the(?= weekend)) (?P<current>weekend|week|month|year)"
    rf"|(?P<reach>in|for) (?P<count>{COUNT}) (?P<unit>day|week|month|year)s?"
    r"|yesterday|today|tonight|tomorrow|this (?:morning|afternoon|evening)"
    rf"|(?:last|next) (?:night|weekend|week|month|year|summer)|(?:{COUNT}|a few) (?:day|week|month|year)s? ago)\b",
    re.IGNORECASE | re.ASCII,
)
_A_YEAR = timedelta(366)


def dated(said: str, time: datetime | None, row: str) -> str:
    """What was said, with each date of the row beside the words that can mean it."""
    if not time or not 1900 < time.year < 2100:
        return said
    today, explained = time.date(), False
    for wanted in (each for each in find_dates(row) if each.has_year):
        spelt = row[slice(*wanted.span)]
        if span := next(_lacking_the_year(said, today, wanted), None):
            said, explained = f"{said[: span[0]]}{spelt}{said[span[1] :]}", True
        elif end := next(_counted_from(said, today, wanted), None):
            said, explained = f"{said[:end]} ({spelt}){said[end:]}", True
        elif wanted.first <= today <= wanted.last:
            return f"{said} (Said in {spelt}.)" if wanted.days > 1 else f"{said} (Said on {spelt}.)"
    is_relative = not explained and find_dates(row) and _FROM_TODAY.search(said)
    return f"{said} (Said on {today:%d %B %Y}.)" if is_relative else said


def _lacking_the_year(said: str, today: date, wanted: Period) -> Iterator[tuple[int, int]]:
    if abs(wanted.first - today) <= _A_YEAR:
        for found in find_dates(said):
            if not found.has_year and found.within(wanted) and wanted.within(found):
                yield found.span


def _counted_from(said: str, today: date, wanted: Period) -> Iterator[int]:
    """Where each phrase ends that can mean the wanted date."""
    for phrase in _FROM_TODAY.finditer(said):
        if not all(map(wanted.gap, _meanings(phrase, today))):
            yield phrase.end()


def _meanings(phrase: re.Match[str], today: date) -> list[Period]:
    def days(*steps: int) -> list[date]:
        return [today + timedelta(step) for step in steps]

    if phrase["weekday"]:
        reach = {"last": range(-13, 0), "next": range(1, 14), "": range(-7, 8)}[(phrase["way"] or "").lower()]
        weekday = _WEEKDAYS.index(phrase["weekday"].lower())
        return [Period(day, day) for day in days(*reach) if day.weekday() == weekday]
    if phrase["nth"]:
        return [Period(day, day) for day in days(*range(-31, 32)) if day.day == int(phrase["nth"])]
    if phrase["current"]:
        near = 6 if phrase["current"].lower().startswith("week") else 0
        return [Period(today - timedelta(near), today + timedelta(near))]
    if phrase["unit"]:
        count = min(int(read_count(phrase["count"]) or 1), 99) * (
            1 if phrase["reach"].lower() == "in" else -1
        )
        day = today + relativedelta(**{f"{phrase['unit'].lower()}s": count})  # type: ignore[arg-type]
        return [Period(day, day)]
    return find_dates(anchor_dates(phrase[0], today))
