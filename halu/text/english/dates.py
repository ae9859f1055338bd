"""Dates in running text, as intervals of days.

Date libraries give one instant for one string. A judge needs what they drop: how precise the writer was
("spring 2023", "the week before 9 June"), and whether a year was given at all.
"""

import re
from calendar import monthrange
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import date, timedelta

from dateutil.relativedelta import relativedelta

from halu.text.english.quantities import COUNT, ORDINAL_WORD, read_count, read_ordinal

_FLAGS = re.IGNORECASE | re.ASCII  # else a Turkish dotless i would match, and be in none of the tables
_NO_YEAR = 1004  # a leap year, far from any that is written


@dataclass(frozen=True)
class Period:
    """The days from `first` to `last`, both included."""

    first: date
    last: date
    swappable: bool = False  # 03/04/2025: day and month could be the other way round
    span: tuple[int, int] = field(default=(0, 0), compare=False)

    @property
    def has_year(self) -> bool:
        return self.first.year > _NO_YEAR + 200

    @property
    def days(self) -> int:
        return (self.last - self.first).days + 1

    def gap(self, other: "Period") -> int:
        """Days between the two: 0 if they overlap."""
        return min(max(0, (a.first - b.last).days, (b.first - a.last).days) for a, b in self._pairs(other))

    def within(self, other: "Period") -> bool:
        """Whether this is `other` or a part of it. A year that one of them leaves out is no objection."""
        return any(b.first <= a.first and a.last <= b.last for a, b in self._pairs(other))

    def _pairs(self, other: "Period") -> Iterator[tuple["Period", "Period"]]:
        for a in self._readings(other):
            for b in other._readings(self):
                yield a, b

    def _readings(self, other: "Period") -> list["Period"]:
        if self.swappable:
            swapped = self.first.replace(month=self.first.day, day=self.first.month)
            return [self, Period(swapped, swapped)]
        if self.has_year or not other.has_year:
            return [self]
        if other.days > 300:  # "in May" says nothing about "in 2021"
            return [self]
        shifts = (relativedelta(years=other.first.year - _NO_YEAR + step) for step in (-1, 0, 1))
        return [Period(self.first + shift, self.last + shift) for shift in shifts]


_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_SEASONS = {"spring": 3, "summer": 6, "autumn": 9, "fall": 9, "winter": 12}

_MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t(?:ember)?)?"
    r"|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)(?![a-z])"
)
_DAY = rf"(?:(?:3[01]|[12]\d|0?[1-9])(?:st|nd|rd|th)?(?![\d:]\d|\d)|{ORDINAL_WORD})"
_YEAR = r"(?:19|20)\d\d(?!\d)"
_THEN_YEAR = rf"(?:\.?(?:, ?| of | |-)?(?P<year>{_YEAR}))?"
_TO = r"(?: ?[-–—] ?| to | and | through | until )"
_WEEKDAY = "|".join(_WEEKDAYS)

# The most precise spelling first: each takes its characters away from those after it. Each is
# tried only on a text that has its sign, since most have none.
_SPELLINGS = [
    (sign, re.compile(rf"(?<![\w$€£#])(?<!\d[.,]){pattern}", _FLAGS))
    for sign, pattern in (
        (
            "year",
            rf"(?P<year>{_YEAR})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)(?:T[\d:.]+(?:Z|[+-][\d:]+)?)?(?!\d)",
        ),
        ("year", rf"(?P<either>\d\d?)[-/.](?P<other>\d\d?)[-/.](?P<year>{_YEAR})"),
        ("slash", r"(?P<either>\d\d?)/(?P<other>\d\d?)/(?P<year>\d\d)\b"),
        (
            "month",
            rf"(?P<day>{_DAY})(?:{_TO}(?P<until>{_DAY}))?(?: of |[ -]?)"
            rf"(?P<month>{_MONTH})(?! \d\d?\b){_THEN_YEAR}",
        ),
        (
            "month",
            rf"(?P<month>{_MONTH})\.? (?:the )?(?P<day>{_DAY})"
            rf"(?:{_TO}(?P<until>{_DAY})(?! {_MONTH}))?\b{_THEN_YEAR}",
        ),
        ("year", rf"(?P<year>{_YEAR})-(?P<month>0[1-9]|1[0-2])\b"),
        ("year", rf"(?P<month>\d\d?)/(?P<year>{_YEAR})"),
        ("month", rf"(?P<month>{_MONTH}){_THEN_YEAR}"),
        ("season", rf"(?P<season>{'|'.join(_SEASONS)})\b{_THEN_YEAR}"),
        ("year", rf"q(?P<quarter>[1-4]),? (?P<year>{_YEAR})"),
        ("year", rf"(?P<decade>{_YEAR})'?s\b"),
        (
            "year",
            rf"(?P<year>{_YEAR})(?![.,]\d|\w|%| (?:dollars|euros|pounds|points|steps|words|miles|calories)\b)",
        ),
    )
]
_LEADS_TO_TIME = re.compile(
    r"\b(?:in|of|by|since|until|during|last|next|this|early|mid|late|before|after|around|from|to)"
    r"(?: the)?[ -]$",
    _FLAGS,
)
_PART = re.compile(
    r"\b(?:the )?(?:(?P<third>early|earlier in|beginning|start|mid|middle|late|later in|end)(?: of| in)?"
    r"|(?P<nth>first|second|third|fourth|last|final) (?P<unit>week|weekend|half|two weeks) (?:of|in))"
    r"(?: the)?[ -]$",
    _FLAGS,
)
_RELATIVE = re.compile(
    rf"\b(?:the |last |on )?(?:(?P<count>{COUNT}|(?:a )?few|several|some) )?"
    rf"(?P<unit>{_WEEKDAY}|day|night|weekend|week|month|year|summer)(?P<plural>s)? "
    r"(?P<way>before|prior to|preceding|leading up to|after|following|of)(?: the)? $",
    _FLAGS,
)
_RANGE = re.compile(rf",?{_TO}", re.IGNORECASE)
_MOVED = re.compile(r"\b(?:moved|changed|postponed|pushed|rescheduled|shifted)(?: \w+){0,3} from $")
_SIGNS = {
    "year": re.compile(_YEAR),
    "slash": re.compile(r"/\d\d\b", re.ASCII),
    "month": re.compile(_MONTH),
    "season": re.compile("|".join(_SEASONS)),
}
_MAY_HOLD_DATE = re.compile(rf"\d\d|\d/\d|\b{_MONTH}|{'|'.join(_SEASONS)}", re.IGNORECASE)


def find_dates(text: str) -> list[Period]:
    """Every date in the text, in order. "Yesterday" and the like need `anchor_dates` first."""
    lower = text.lower()
    signs = [name for name, sign in _SIGNS.items() if sign.search(lower)]
    if not signs or not _MAY_HOLD_DATE.search(text):
        return []
    found, rest = [], text
    for sign, spelling in _SPELLINGS:
        for match in spelling.finditer(rest) if sign in signs else ():
            if period := _read(match):
                found.append(period)
                rest = rest[: match.start()] + "\0" * len(match[0]) + rest[match.end() :]
    found.sort(key=lambda period: period.span)
    return _join_ranges([_qualify(period, text) for period in found], text)


def _read(match: re.Match[str]) -> Period | None:
    parts = {name: part.lower() for name, part in match.groupdict().items() if part}
    year = int(parts.get("year", _NO_YEAR))
    year += 2000 if year < 100 else 0
    try:
        if "decade" in parts:
            period = _months(int(parts["decade"]), 1, 120)
        elif "quarter" in parts:
            period = _months(year, 3 * int(parts["quarter"]) - 2, 3)
        elif "either" in parts:
            month, day = int(parts["either"]), int(parts["other"])
            month, day = (day, month) if month > 12 else (month, day)
            period = Period(date(year, month, day), date(year, month, day), swappable=day <= 12)
        elif "year" not in parts and _is_ordinary_word(match, parts):
            return None
        elif "season" in parts:
            period = _months(year, _SEASONS[parts["season"]], 3)
        elif "month" not in parts:
            period = _months(year, 1, 12)
        else:
            name = parts["month"]
            month = int(name) if name.isdigit() else _MONTHS.index(name[:3]) + 1
            period = _months(year, month, 1)
            if "day" in parts:
                days = [read_ordinal(parts[end]) for end in ("day", "until") if end in parts]
                period = Period(date(year, month, min(days)), date(year, month, max(days)))
    except ValueError:  # 30 February, or a version number
        return None
    return replace(period, span=match.span())


def _is_ordinary_word(match: re.Match[str], parts: dict[str, str]) -> bool:
    """Words such as "May" and "fall" are also verbs and people, so with no year they need some other sign."""
    if "day" in parts:
        return match["month"] == "may" and match.start("day") < match.start("month")
    if not match.string.replace(match[0], "", 1).strip(" .\n"):
        return False
    return match.string.startswith(("'s", "’s"), match.end()) or not _LEADS_TO_TIME.search(
        match.string[max(0, match.start() - 16) : match.start()]
    )


def _months(year: int, month: int, count: int) -> Period:
    first = date(year, month, 1)
    return Period(first, first + relativedelta(months=count, days=-1))


def _qualify(period: Period, text: str) -> Period:
    """Apply what stands in front of a date: "late", "the first week of", "two days before"."""
    start, end = period.span
    if period.days >= 28 and (part := _PART.search(text, max(0, start - 40), start)):
        period, start = _part_of(period, part), part.start()
    relative = _RELATIVE.search(text, max(0, start - 60), start)
    if relative and (moved := _relative_to(period, relative)):
        period, start = moved, relative.start()
    return replace(period, span=(start, end))


def _part_of(period: Period, part: re.Match[str]) -> Period:
    if part["third"]:
        word, length = part["third"].lower(), period.days * 2 // 5
        place = 0.5 if word.startswith("mid") else 1 if word.startswith(("late", "end")) else 0
        offset = int(place * (period.days - length))
    else:
        length = {"half": period.days // 2 + 1, "two weeks": 14}.get(part["unit"].lower(), 7)
        last = part["nth"].lower() in ("last", "final")
        offset = min(period.days - length, period.days if last else length * (read_ordinal(part["nth"]) - 1))
    first = period.first + timedelta(offset)
    return Period(first, first + timedelta(length - 1))


def _relative_to(anchor: Period, phrase: re.Match[str]) -> Period | None:
    unit, way = phrase["unit"].lower(), phrase["way"].lower()
    if way == "of":
        near = anchor.days <= 3 and unit in ("week", "weekend")
        reach = timedelta(6 if unit == "week" else 2)
        return Period(anchor.first - reach, anchor.last + reach) if near else None
    sign = 1 if way in ("after", "following") else -1
    origin = anchor.last if sign > 0 else anchor.first
    count = read_count(phrase["count"] or "") or (None if phrase["plural"] else 1)
    if count is not None and count > 150:
        return None
    low, high = (1, 6) if count is None else (int(count), int(count))  # "a few"

    def days(near: int, far: int) -> Period:
        ends = origin + timedelta(sign * near), origin + timedelta(sign * far)
        return Period(min(ends), max(ends))

    if unit in _WEEKDAYS or unit == "weekend":
        if not anchor.has_year:  # so the day of the week is unknown
            return days(7 * low - 6, 7 * high + 1)
        weekday = _WEEKDAYS.index(unit) if unit in _WEEKDAYS else 5 if sign > 0 else 6
        step = (sign * (weekday - origin.weekday()) - 1) % 7 + 1
        return days(step + 7 * (low - 1), step + 7 * (high - 1) + (unit == "weekend"))
    if unit in ("day", "night"):
        return days(low, high)
    if unit == "week":  # seven days back, or any day of that calendar week
        return days(7 * low - 6, 7 * high + 6)
    if unit == "summer":
        return _months(origin.year + (origin.month >= 6 if sign > 0 else -(origin.month <= 8)), 6, 3)
    stride = sign * (12 if unit == "year" else 1)
    early, late = sorted(origin + relativedelta(months=stride * count) for count in (low, high))
    if unit == "year":
        return Period(date(early.year, 1, 1), date(late.year, 12, 31))
    return Period(early.replace(day=1), late.replace(day=monthrange(late.year, late.month)[1]))


def _join_ranges(periods: list[Period], text: str) -> list[Period]:
    """One period for "between 3 May and 9 June 2023", but two for "in 2019 and 2021"."""
    joined: list[Period] = []
    for period in periods:
        if joined and (link := _RANGE.fullmatch(text, joined[-1].span[1], period.span[0])):
            before = joined[-1]
            first = before.first
            if period.has_year and not before.has_year:
                first += relativedelta(years=period.first.year - first.year)
            lead = text[max(0, before.span[0] - 40) : before.span[0]].lower()
            is_range = lead.endswith("between ") if "and" in link[0].lower() else not _MOVED.search(lead)
            alike = (first.year > _NO_YEAR + 200) == period.has_year
            if is_range and alike and first <= period.last:
                joined[-1] = Period(first, period.last, span=(before.span[0], period.span[1]))
                continue
        joined.append(period)
    return joined


_UNANCHORED = re.compile(
    rf"\b(?:(?P<day>yesterday|last night|today|tonight|this (?:morning|afternoon|evening)|tomorrow)"
    rf"|(?P<way>last|next) (?P<unit>{_WEEKDAY}|weekend|week|month|year|summer)(?! (?:of|before|in)\b)"
    rf"|(?P<ago>(?:{COUNT}|a few) (?:day|weekend|week|month|year)s?) ago)\b",
    _FLAGS,
)


def anchor_dates(text: str, today: date) -> str:
    """The text with "yesterday", "last week" and "two years ago" spelt so that `find_dates` reads them."""

    def spell(match: re.Match[str]) -> str:
        if match["day"]:
            step = {"yesterday": -1, "last night": -1, "tomorrow": 1}.get(match["day"].lower(), 0)
            return f"{today + timedelta(step):%Y-%m-%d}"
        way = "after" if (match["way"] or "").lower() == "next" else "before"
        return f"{match['ago'] or 'the ' + match['unit']} {way} {today:%Y-%m-%d}"

    return _UNANCHORED.sub(spell, text) if 1900 < today.year < 2100 else text
