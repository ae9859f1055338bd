"""The result of checking a data set, and what is wrong with one as a whole."""

from collections import Counter
from math import ceil, sqrt
from statistics import NormalDist

from pydantic import computed_field

from halu.formats.problems import Problem
from halu.inputs.contents import Statistics
from halu.records.base import Record

MARGIN = 0.05  # the loosest margin that still makes a useful gate
_FLIPS = 0.1  # the share of verdicts that differ between two runs of one system, as a rule of thumb
# The gate's one-sided 95% bound must lie within the margin in nine runs out of ten.
_ERRORS_IN_MARGIN = NormalDist().inv_cdf(0.95) + NormalDist().inv_cdf(0.9)
ENOUGH_UPDATES = ceil(_FLIPS * (_ERRORS_IN_MARGIN / MARGIN) ** 2)


class DataCheck(Record):
    version: int = 1
    dataset: str
    errors: list[Problem]
    warnings: list[Problem]
    statistics: Statistics

    @computed_field  # type: ignore[prop-decorator]
    @property
    def passed(self) -> bool:
        return not self.errors


def whole_set_warnings(dataset: str, held: Statistics) -> list[Problem]:
    found = []
    if held.users and not held.updates:
        found.append(
            ("few-updates", "there are no updates, so update.* will not be measured and cannot be gated on")
        )
    elif 0 < held.updates < ENOUGH_UPDATES:
        message = (
            f"too few updates to gate on: with {held.updates}, update.accuracy holds a margin of about "
            f"{min(1, _ERRORS_IN_MARGIN * sqrt(_FLIPS / held.updates)):.2f} at best, if one verdict in ten "
            f"differs between two runs. A margin of {MARGIN} takes {ENOUGH_UPDATES} or more"
        )
        found.append(("few-updates", message))
    if held.users and not held.questions:
        found.append(("no-questions", "there are no questions, so qa.* and retrieval.* will not be measured"))
    for types in (held.point_types, held.question_types):
        spellings = Counter(name.casefold() for name in types)
        if twins := [name for name in types if spellings[name.casefold()] > 1]:
            found.append(("type-spelling", f"these types differ only in letter case: {', '.join(twins)}"))
    return [Problem(severity="warning", code=code, message=message, place=dataset) for code, message in found]
