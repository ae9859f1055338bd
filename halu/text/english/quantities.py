"""Numbers in running text, with their units: 11,800, twelve, $12k, 40%, 3rd, two weeks, 7:30 pm."""

import math
import re
from dataclasses import dataclass, field, replace


@dataclass(frozen=True)
class Quantity:
    number: float  # as written: 2 for "two weeks"
    kind: str = "count"  # or money, percent, duration, length, weight, clock, ordinal
    unit: str = ""  # "week", "$"
    span: tuple[int, int] = field(default=(0, 0), compare=False)

    @property
    def size(self) -> float:
        """In the kind's base unit."""
        return self.number * _SIZES.get(self.unit, 1.0)

    def comparable(self, other: "Quantity") -> bool:
        """A bare number may be the amount of anything, but a price is never a duration."""
        return self.kind == other.kind or "count" in (self.kind, other.kind)

    def equals(self, other: "Quantity") -> bool:
        if "clock" in (self.kind, other.kind) and self.comparable(other):
            hours = 24 if self.unit == other.unit == "24h" else 12  # "7:30" may be morning or evening
            return (
                math.isclose(self.number % hours, other.number % hours)
                and max(self.number, other.number) < 24
            )
        if self.kind != other.kind:
            return self.comparable(other) and math.isclose(self.number, other.number)
        if self.unit == other.unit or self.kind == "money":
            same_unit = self.unit == other.unit or not (self.unit and other.unit)
            return same_unit and math.isclose(self.number, other.number)
        # Months have no one length, and people round when they convert.
        exact = self.kind == "duration" and not {self.unit, other.unit} & {"month", "year"}
        return math.isclose(self.size, other.size, rel_tol=1e-6 if exact else 0.02)


_SMALL = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen
    sixteen seventeen eighteen nineteen"""
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_ORDINALS = """first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth
    fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth twentieth"""
_WORD_VALUES = {word: value for value, word in enumerate(_SMALL.split())} | {
    word: 20 + 10 * step for step, word in enumerate(_TENS.split())
}
_ORDINAL_VALUES = {word: value for value, word in enumerate(_ORDINALS.split(), 1)} | {"thirtieth": 30}
_SCALES = {"dozen": 12, "hundred": 100, "thousand": 1e3, "grand": 1e3, "million": 1e6, "billion": 1e9}
_SUFFIXES = {"k": 1e3, "m": 1e6, "bn": 1e9, "b": 1e9}

# kind, unit, its size in the kind's base unit, its spellings
_UNITS = (
    ("duration", "second", 1 / 86400, "seconds?|secs?"),
    ("duration", "minute", 1 / 1440, "minutes?|mins?"),
    ("duration", "hour", 1 / 24, "hours?|hrs?|h"),
    ("duration", "day", 1, "days?"),
    ("duration", "week", 7, "weeks?|wks?"),
    ("duration", "month", 365.25 / 12, "months?"),
    ("duration", "year", 365.25, "years?|yrs?"),
    ("duration", "decade", 3652.5, "decades?"),
    ("length", "cm", 0.01, "cm|centimet(?:er|re)s?"),
    ("length", "inch", 0.0254, "inch(?:es)?"),
    ("length", "foot", 0.3048, "feet|foot|ft"),
    ("length", "metre", 1, "met(?:er|re)s?"),
    ("length", "km", 1000, "kms?|kilomet(?:er|re)s?"),
    ("length", "mile", 1609.344, "miles?|mi"),
    ("weight", "gram", 0.001, "grams?|g"),
    ("weight", "ounce", 0.02835, "ounces?|oz"),
    ("weight", "lb", 0.4536, "lbs?"),
    ("weight", "kg", 1, "kgs?|kilos?|kilograms?"),
    ("percent", "%", 1, "%|per ?cent"),
    ("money", "$", 1, r"\$|dollars?|usd|bucks"),
    ("money", "€", 1, "€|euros?|eur"),
    ("money", "£", 1, "£|gbp"),  # "pounds" may be money or weight, so it stays a bare number
    ("money", "¥", 1, "¥|yen|yuan|rmb|cny|jpy"),
    ("money", "₹", 1, "₹|rupees?|inr"),
)
_SIZES = {unit: float(size) for _, unit, size, _ in _UNITS}
_UNIT = "|".join(f"(?P<u{index}>{row[3]})" for index, row in enumerate(_UNITS))
_UNIT_AFTER = re.compile(rf"\+?[ -]?(?:(?:more|full|whole) )?(?:{_UNIT})(?![a-z])", re.IGNORECASE)
_UNIT_BEFORE = re.compile(r"([$€£¥₹]|\b(?:usd|eur|gbp|cny|rmb|jpy|inr)) ?$", re.IGNORECASE)

_DIGITS = r"(?:\d{1,3}(?:,\d{3})+(?!\d)|\d{1,18})(?:\.\d+)?"
_ONES = "|".join(_SMALL.split()[1:10])
_BELOW_100 = rf"(?:(?:{'|'.join(_TENS.split())})(?:[ -](?:{_ONES}))?|{'|'.join(_SMALL.split())})\b"
_SCALE = rf"(?:{'|'.join(_SCALES)})\b"
ORDINAL_WORD = rf"(?:(?:twenty|thirty)[ -])?(?:{'|'.join(_ORDINAL_VALUES)})\b"
COUNT = (
    rf"(?:(?:{_DIGITS}|{_BELOW_100}|an?(?= {_SCALE}))(?: {_SCALE}(?:(?: and)? {_BELOW_100})?){{0,6}}"
    r"|(?:a )?couple(?: of)?|half an?|an?\b)"
)
_QUANTITY = re.compile(
    r"(?<![^\W_])(?=\d|an?\b|co|ha|on|ze|t[we]|th[ri]|f[oi]|s[ie]|e[il]|ni)"  # how all of them start
    r"(?<!\d[.,])(?:"
    r"(?P<hour>\d\d?)(?:[:.](?P<minute>[0-5]\d)(?::\d\d)?)? ?(?P<half>[ap])\.?m\b"
    r"|(?P<hour24>[01]?\d|2[0-3]):(?P<minute24>[0-5]\d)(?::\d\d)?\b"
    rf"|(?P<ordinal>\d{{1,9}}(?:st|nd|rd|th)\b|{ORDINAL_WORD})"
    r"|(?P<times>once|twice|thrice)\b"
    rf"|(?P<count>{COUNT})(?P<suffix>(?<=\d)(?:k|m|bn|b)\b)?(?P<and_half> and a half)?)",
    re.IGNORECASE | re.ASCII,
)
# "One" is as often a pronoun as a number.
_BEFORE_PRONOUN = re.compile(r"(?:\b(?:the|no|any|every|this|that|which|each|new|old|a \w+) |-on-)$", re.I)
_AFTER_PRONOUN = re.compile(r" of\b| another|'s|-on-", re.IGNORECASE)
_DETERMINER = re.compile(r"(?:^|\b(?:the|my|your|his|her|our|their|in|came|finished|placed) |'s )$", re.I)
_MINUS = re.compile(r"(?:^|(?<!\d)[ (])(?:[-−]|minus )$")
_RATE = re.compile(
    r"(?:\d|\b(?:once|twice|times|hours|days|minutes|few|half|dollars|euros|pounds)) $", re.IGNORECASE
)


def read_count(text: str) -> float | None:
    """The value of something that `COUNT` matches; None for other text, such as "a few"."""
    total, current = 0.0, None
    for word in re.findall(rf"{_DIGITS}|[a-z]+", text.lower()):
        if word[0].isdigit():
            current = float(word.replace(",", ""))
        elif word in _WORD_VALUES:
            current = (current or 0) + _WORD_VALUES[word]
        elif word in _SCALES:
            current = (current or 1) * _SCALES[word]
            if _SCALES[word] >= 1000:
                total, current = total + current, 0
        elif word in ("couple", "half"):
            return 2 if word == "couple" else 0.5
        elif word not in ("a", "an", "and"):
            return None
    return total + current if current is not None else 1 if text else None


def read_ordinal(text: str) -> int:
    """3 for "3", "3rd" and "third"."""
    if digits := re.match(r"\d+", text):
        return int(digits[0])
    return sum(_ORDINAL_VALUES.get(word) or _WORD_VALUES[word] for word in re.split("[ -]", text.lower()))


def find_quantities(text: str) -> list[Quantity]:
    """Every quantity in the text, in order. Dates are not recognised: blank them out first."""
    found: list[Quantity] = []
    for match in _QUANTITY.finditer(text):
        if (found and match.start() < found[-1].span[1]) or not (quantity := _read(match)):
            continue
        if found and _continues(found[-1], quantity, text):
            before = found.pop()
            number = (before.size + quantity.size) / _SIZES[quantity.unit]
            quantity = replace(quantity, number=round(number, 6), span=(before.span[0], quantity.span[1]))
        found.append(quantity)
    return found


def _read(match: re.Match[str]) -> Quantity | None:
    text, (start, end) = match.string, match.span()
    if match[0] in ("a", "an") and not _UNIT_AFTER.match(text, end):  # by far the commonest match
        return None
    before = text[max(0, start - 16) : start]
    if match["hour"] or match["hour24"]:
        hour = int(match["hour24"] or int(match["hour"]) % 12 + 12 * (match["half"].lower() == "p"))
        minute = int(match["minute"] or match["minute24"] or 0)
        is_certain = match["half"] or hour > 12 or match[0].startswith("0")
        return Quantity(hour + minute / 60, "clock", "24h" if is_certain else "", (start, end))
    if match["ordinal"]:
        is_rank = match[0][0].isdigit() or _DETERMINER.search(before)
        return Quantity(read_ordinal(match[0]), "ordinal", span=(start, end)) if is_rank else None
    if match["times"]:
        number = ("once", "twice", "thrice").index(match[0].lower()) + 1
        counts = number > 1 or re.match(r" (?:a|per|every)\b|\W*$", text[end:])
        return Quantity(number, span=(start, end)) if counts else None
    return _read_amount(match, before)


def _read_amount(match: re.Match[str], before: str) -> Quantity | None:
    text, (start, end) = match.string, match.span()
    written = match["count"].lower()
    number = (read_count(written) or 0) + 0.5 * bool(match["and_half"])
    if _MINUS.search(before) and written[0].isdigit():
        number = -number
    kind, unit = "count", ""
    if sign := _UNIT_BEFORE.search(before):
        kind, unit = _unit(_UNIT_AFTER.match(sign[1]))
        start -= len(sign[0])
    elif after := _UNIT_AFTER.match(text, end):
        kind, unit = _unit(after)
        end = after.end()
        if kind == "duration" and text.startswith(" and a half", end):
            number, end = number + 0.5, end + len(" and a half")
    if suffix := match["suffix"]:
        if suffix == "m" and kind == "count":
            kind, unit = "length", "metre"
        else:
            number *= _SUFFIXES[suffix.lower()]
    if not written[0].isdigit():
        if written in ("a", "an", "half a", "half an", "couple", "a couple"):
            # Only "for a year" and the like count; "twice a week" and "a second job" do not.
            spaced = text.startswith(" ", match.end("count"))
            if kind != "duration" or unit == "second" or not spaced or _RATE.search(before):
                return None
        is_pronoun = _BEFORE_PRONOUN.search(before) or _AFTER_PRONOUN.match(text, end)
        if written == "one" and kind == "count" and is_pronoun:
            return None
    return Quantity(number, kind, unit, (start, end))


def _unit(match: re.Match[str] | None) -> tuple[str, str]:
    return _UNITS[int(match.lastgroup[1:])][:2] if match and match.lastgroup else ("count", "")


def _continues(before: Quantity, after: Quantity, text: str) -> bool:
    """Whether the two are one quantity, as in "4 hours and 20 minutes"."""
    return (
        before.kind == after.kind
        and before.kind in ("duration", "length")
        and _SIZES[before.unit] > _SIZES[after.unit]
        and after.size < _SIZES[before.unit]
        and text[before.span[1] : after.span[0]] in (" ", ", ", " and ")
    )
