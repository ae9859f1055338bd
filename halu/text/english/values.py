"""Typed values in English text, and whether another text has the same ones.

Embeddings and entailment models find 11,800 much like 12,800, and 7 May much like 8 May, so these are
compared by value.

    >>> agreement = compare("Ines paid $12k on 3 May 2021", "On 2021-05-03 she paid 13,000 dollars")
    >>> agreement.dates, agreement.quantities
    (Tally(same=1, vaguer=0, different=0, absent=0), Tally(same=0, vaguer=0, different=1, absent=0))
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from halu.text.english.dates import Period, find_dates
from halu.text.english.quantities import Quantity, find_quantities
from halu.text.words import NEGATIONS, STOP_WORDS, sentences, stem, terms, word_set, words

__all__ = [
    "Period",
    "Quantity",
    "ValueComparison",
    "ValueCounts",
    "Values",
    "compare",
    "find_values",
    "is_negated",
]


@dataclass(frozen=True)
class Values:
    dates: tuple[Period, ...]
    quantities: tuple[Quantity, ...]  # counts, money, durations, measures, ordinals, times of day
    names: tuple[str, ...]  # capitalised words in lower case, one by one: ("new", "york")
    rest: str  # the text with its dates and quantities blanked out, for comparing by words


class ValueCounts(NamedTuple):
    """What became of each wanted value of one type."""

    same: int = 0
    vaguer: int = 0  # dates only: "May 2021" for "3 May 2021"
    different: int = 0  # not there, and a value of the same type that was not wanted is
    absent: int = 0  # not there, and nothing in its place

    @property
    def wanted(self) -> int:
        return sum(self)


@dataclass(frozen=True)
class ValueComparison:
    dates: ValueCounts
    quantities: ValueCounts
    names: ValueCounts
    negation_differs: bool

    @property
    def total(self) -> ValueCounts:
        return ValueCounts(*map(sum, zip(self.dates, self.quantities, self.names, strict=True)))


@lru_cache(maxsize=8_000)
def find_values(text: str) -> Values:
    """Spans refer to `text`. A time stamp in front counts as a date: take it off with `split_stamp`."""
    dates = find_dates(text)
    rest = _blank(text, dates)
    quantities = find_quantities(rest)
    rest = _blank(rest, quantities)
    return Values(tuple(dates), tuple(quantities), _names(rest), rest.replace("\0", " "))


def compare(wanted: str, found: str, *, ignore: str = "") -> ValueComparison:
    """Which of the values in `wanted` are in `found`.

    Values in `ignore`, such as the user's name or a question, are neither wanted nor taken for rivals.
    """
    ours, theirs, given = find_values(wanted), find_values(found), find_values(ignore)
    return ValueComparison(
        _tally_dates(ours.dates, theirs.dates, given.dates),
        _tally_quantities(ours.quantities, theirs.quantities, given.quantities),
        _tally_names(wanted, found, ignore),
        is_negated(wanted) != is_negated(found),
    )


_NOT_A_DENIAL = re.compile(
    r"\b(?:not (?:only|just)|no (?:doubt|matter)|(?:can't|cannot) wait|or not)\b|no\. ?\d"
)


@lru_cache(maxsize=8_000)
def is_negated(text: str) -> bool:
    """Whether the text denies something: "not", "never", "no longer", but not "not only"."""
    return not NEGATIONS.isdisjoint(words(_NOT_A_DENIAL.sub(" ", text.lower().replace("’", "'"))))


def _blank(text: str, values: Iterable[Period | Quantity]) -> str:
    for value in values:
        start, end = value.span
        text = text[:start] + "\0" * (end - start) + text[end:]
    return text


_TOKEN = re.compile(r"[^\W\d_]+(?:['’][^\W\d_]+)?|[:;|•\0]")
_NOT_NAMES = STOP_WORDS | NEGATIONS | word_set("user assistant yes ok okay mr mrs ms dr")


def _names(text: str) -> tuple[str, ...]:
    if (
        text[1:].islower() and text[1].islower() and "'s" not in text and "’s" not in text
    ):  # no capital but perhaps the first
        return ()
    names = []
    for sentence in sentences(text):
        tokens = _TOKEN.findall(sentence)
        for before, token, after in zip([":", *tokens], tokens, [*tokens[1:], ""], strict=False):
            if token.islower() or not token[0].isalpha() or token.lower() == token:
                continue
            # Any word is capitalised at the start, so there a name needs a second sign.
            goes_on = after.istitle() and _NOT_NAMES.isdisjoint(words(after))
            is_owner = token.endswith(("'s", "’s"))
            if before in ":;|•" and token[1:].islower() and not (goes_on or is_owner):
                continue
            names += [word for word in words(token)[:1] if word not in _NOT_NAMES and "n't" not in token]
    return tuple(dict.fromkeys(names))


def _tally_dates(wanted: Sequence[Period], found: Sequence[Period], given: Sequence[Period]) -> ValueCounts:
    rivals = [date for date in found if date not in given and all(date.gap(own) for own in wanted)]

    def outcome(date: Period) -> str:
        if any(other.within(date) for other in found):
            return "same"
        if any(not other.gap(date) for other in found):
            return "vaguer"
        return "different" if rivals else "absent"

    return ValueCounts(**Counter(outcome(date) for date in dict.fromkeys(wanted) if date not in given))


def _tally_quantities(
    wanted: Sequence[Quantity], found: Sequence[Quantity], given: Sequence[Quantity]
) -> ValueCounts:
    rivals = [amount for amount in found if amount not in given and not any(map(amount.equals, wanted))]

    def outcome(amount: Quantity) -> str:
        if any(map(amount.equals, found)):
            return "same"
        return "different" if any(map(amount.comparable, rivals)) else "absent"

    return ValueCounts(**Counter(outcome(amount) for amount in dict.fromkeys(wanted) if amount not in given))


def _tally_names(wanted: str, found: str, ignore: str) -> ValueCounts:
    # A name counts as present in any case, since many stores write in lower case.
    given, present = set(terms(ignore)), set(terms(found))
    known = given | set(terms(wanted))
    rivals = any(stem(name) not in known for name in find_values(found).names)
    names = {stem(name) for name in find_values(wanted).names} - given
    missing = len(names - present)
    return ValueCounts(len(names & present), 0, missing if rivals else 0, 0 if rivals else missing)
