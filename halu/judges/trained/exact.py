"""What must be exact, and so is not left to a model: numbers, units, currencies, dates and identifiers.

The rules for exact values know digits and currency signs in any language, but only English number words, units
and dates.
"""

import math
import re
from collections.abc import Iterable, Sequence
from datetime import date
from itertools import product, starmap
from operator import ne

from halu.judges.cases import Case, CoverageCase, MemoriesCase, StaleCase, SupportCase, UpdateCase
from halu.judges.trained.passages import unnamed
from halu.records.verdicts import LABELS, Verdict
from halu.text.english.dates import Period
from halu.text.english.quantities import Quantity
from halu.text.english.values import Values, find_values
from halu.text.stamps import split_stamp
from halu.text.words import terms

# A long number, however it is grouped, or letters and digits that belong together.
_IDENTIFIER = re.compile(r"(?<![\w.,])(?:\d(?:[ -]?\d){6,}|[A-Z]+-?\d[A-Z\d-]*)(?![\w]|[.,]\d)")
_BOUND = re.compile(r"\b(?:over|under|than|least|most|about|around|nearly|almost|roughly)\b", re.IGNORECASE)
_TO_WORK_OUT = re.compile(r"\b(?:yesterday|tomorrow|last|next|ago|half|quarters?|times)\b", re.IGNORECASE)
_BARE = 2  # the most other words that a bare value has around it
_ROUGHLY = 0.2  # how far off an amount with "about" may be
_ALIKE = 0.75  # the share of their other words that two texts need, to be about the same value


def verdict_on(case: Case) -> Verdict | None:
    """Where the very words settle it."""
    if isinstance(case, SupportCase):
        said = (*case.points, *(turn.content for turn in case.dialogue if turn.role != "assistant"))
        copied = _plain(case.memory) in map(_plain, said)
        return Verdict(label="full", confidence=1.0, quote=case.memory) if copied else None
    if isinstance(case, CoverageCase | UpdateCase):
        fact = case.point if isinstance(case, CoverageCase) else case.new
        return _citing(case, [fact], LABELS[case.task][0])
    return None


def stale_copies(case: StaleCase) -> Verdict | None:
    """The memories that are an old fact word for word, where the new fact only has another value in it."""
    return _citing(case, [old for old in case.old if _has_another_value(case.new, old, case.user)], "stale")


def copies_of_new(case: StaleCase) -> tuple[int, ...]:
    """The memories that are the new fact word for word, however like the old one it may read."""
    found = _citing(case, [case.new], "clear")
    return found.sources if found else ()


def _citing(case: MemoriesCase, facts: Iterable[str], label: str) -> Verdict | None:
    wanted = set(map(_plain, facts))
    sources = tuple(n for n, memory in enumerate(case.memories) if _plain(memory) in wanted)
    return (
        Verdict(label=label, confidence=1.0, quote=case.memories[sources[0]], sources=sources)
        if sources
        else None
    )


def _plain(text: str) -> str:
    return " ".join(split_stamp(text)[1].casefold().split()).rstrip(".")


def contradicts(claim: str, evidence: Sequence[str], user: str | None) -> bool:
    """Whether some passage has another value in the place of the claim's, and none has the claim's own."""
    if _BOUND.search(claim):
        return False
    our_ids, ours = _identifiers(claim)
    if not (our_ids or (wanted := find_values(ours)).quantities or wanted.dates):
        return False
    their_ids, theirs = _identifiers(" | ".join(evidence))
    wanted, found = find_values(ours), find_values(theirs)
    other_id = len(their_ids) >= len(our_ids) and _lacking_ids(our_ids, their_ids)
    if other_id or _has_look_alike(wanted, found):
        return True
    lacks_one = _lacking(wanted, found) or _lacking_dates(wanted, found)
    return bool(lacks_one) and any(_has_another_value(claim, passage, user) for passage in evidence)


def gives_another_value(reference: str, response: str) -> bool:
    """Where the reference is little but a date or an amount: whether the response has only others of its kind."""
    wanted, found = _bare_value(reference), find_values(response)
    if wanted is None or _TO_WORK_OUT.search(found.rest):
        return False
    if isinstance(wanted, Period):
        return bool(found.dates) and not found.quantities and all(map(wanted.gap, found.dates))
    if any(map(wanted.equals, found.quantities)) or (
        wanted.kind == "count" and len(terms(found.rest)) > _BARE
    ):
        return False  # in a longer response, a bare number may count anything
    rivals = [each.size for each in found.quantities if each.kind == wanted.kind]
    slack = _ROUGHLY if _BOUND.search(f"{reference} {response}") else 0
    return len(rivals) == 1 and not math.isclose(wanted.size, rivals[0], rel_tol=slack)


def gives_a_vaguer_date(reference: str, response: str) -> bool:
    """Such as only the month, where the reference is a day or a week."""
    wanted, found = _bare_value(reference), find_values(response)
    if (
        not isinstance(wanted, Period)
        or not found.dates
        or found.quantities
        or _TO_WORK_OUT.search(found.rest)
    ):
        return False
    return all(each.days > 2 * wanted.days + 5 for each in found.dates)


def _bare_value(text: str) -> Period | Quantity | None:
    found = find_values(text)
    values: list[Period | Quantity] = [*found.dates, *found.quantities]
    return values[0] if len(values) == 1 and len(terms(found.rest)) <= _BARE else None


def _has_look_alike(wanted: Values, found: Values) -> bool:
    """A missing value's double, which a model would take for it in any wording: another unit, digit or year."""
    amounts = product(_lacking(wanted, found), _lacking(found, wanted))
    days = product(_unmatched_days(wanted, found), _unmatched_days(found, wanted))
    return any(starmap(_look_alike, amounts)) or any((a.month, a.day) == (b.month, b.day) for a, b in days)


def _look_alike(one: Quantity, other: Quantity) -> bool:
    if one.number == other.number:
        return bool(one.kind == other.kind and one.unit and other.unit)
    ours, theirs = f"{one.number:.12g}", f"{other.number:.12g}"
    if (one.kind, one.unit, len(ours)) != (other.kind, other.unit, len(theirs)) or len(ours.rstrip("0")) < 3:
        return False
    return sum(map(ne, ours, theirs)) == 1 or sorted(ours) == sorted(theirs)


def _unmatched_days(wanted: Values, found: Values) -> list[date]:
    return [own.first for own in wanted.dates if own.first == own.last and all(map(own.gap, found.dates))]


def _has_another_value(claim: str, evidence: str, user: str | None) -> bool:
    """Whether the evidence is worded like the claim, and has a different value in the place of one of its own."""
    (our_ids, ours), (their_ids, theirs) = (_identifiers(unnamed(text, user)) for text in (claim, evidence))
    wanted, found = find_values(ours), find_values(theirs)
    our_words, their_words = (set(terms(each.rest)) - {"user"} for each in (wanted, found))
    if len(our_words & their_words) < _ALIKE * max(len(our_words), len(their_words)):
        return False
    # As many on each side, or the evidence may give the claim's value as a sum or a range.
    missing, extra = _lacking(wanted, found), _lacking(found, wanted)
    return bool(
        (len(our_ids) == len(their_ids) and _lacking_ids(our_ids, their_ids))
        or (len(wanted.dates) == len(found.dates) and _lacking_dates(wanted, found))
        or (len(missing) == len(extra) and any(a.kind == b.kind for a, b in zip(missing, extra, strict=True)))
    )


def _lacking(wanted: Values, found: Values) -> list[Quantity]:
    return [own for own in wanted.quantities if not any(map(own.equals, found.quantities))]


def _lacking_dates(wanted: Values, found: Values) -> bool:
    return any(all(map(own.gap, found.dates)) for own in wanted.dates)


def _lacking_ids(wanted: Sequence[str], found: Sequence[str]) -> bool:
    """A telephone number is the same with its country's code as with a leading zero."""
    ours, theirs = ([id.lstrip("0") for id in ids] for ids in (wanted, found))
    return not all(any(own.endswith(other) or other.endswith(own) for other in theirs) for own in ours)


def _identifiers(text: str) -> tuple[list[str], str]:
    """Those in the text, without separators, and the text without them. A date is none."""
    found = [match for match in _IDENTIFIER.finditer(text) if not find_values(match[0]).dates]
    for match in found:
        text = text.replace(match[0], " ")
    return [re.sub(r"\W", "", match[0]) for match in found], text
