"""Which of one text's dates, quantities and names another has."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from halu.text.english.dates import Period
from halu.text.english.quantities import Quantity
from halu.text.english.values import find_values, is_negated
from halu.text.words import stem, terms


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
