"""Chooses the few pairs of a user's rows that are worth a judge's reading."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from halu.checks.store.claims import ATTRIBUTES, Claim, names_in
from halu.checks.store.nearness import Embed, groups
from halu.checks.store.statements import statement
from halu.inputs.stores import StoredRow
from halu.text.stamps import split_stamp

_NEIGHBOURS = 4  # on each side in time, whose wording is looked at
_RIVALS = 2  # of those, the later rows that a judge reads
_SAME_ATTRIBUTE = 0.3  # what that adds to the nearness of two rows
_ALIKE = 0.42  # the nearness from which one row may repeat another
_UNRELATED = 1.0  # the log odds against a conflict where nothing in the wording points to one
_TOGETHER = 1.0  # seconds. Rows that one call wrote have no order
_THE_USER = re.compile(r"\bUser(?:'s)? ?")


@dataclass(frozen=True, eq=False)
class Entry:
    """One text of a user's store, and the rows that have it, the oldest first."""

    claim: Claim
    rows: list[StoredRow]
    name: str | None  # the user's

    @property
    def last(self) -> StoredRow:
        return self.rows[-1]


class Pair(NamedTuple):
    older: Entry
    newer: Entry
    ordered: bool  # if not, `older` and `newer` only say which way round a judge reads them
    odds: float = 0.0  # the log odds of a conflict, going by the wording alone
    alike: bool = True  # near enough that one may repeat the other


def entries_of(rows: Sequence[StoredRow], name: str | None) -> list[Entry]:
    """In the order in which they were last written. Rows with no time come first, as they are listed."""
    copies: defaultdict[str, list[StoredRow]] = defaultdict(list)
    for row in sorted(rows, key=_when):
        copies[" ".join(split_stamp(row.text)[1].casefold().split()).rstrip(".!")].append(row)
    texts = [statement(same[0].text, name) for same in copies.values()]
    names = names_in(texts)
    found = [Entry(Claim(text, names), same, name) for text, same in zip(texts, copies.values(), strict=True)]
    return sorted(found, key=lambda entry: _when(entry.last))


def _when(row: StoredRow) -> tuple[float, ...]:
    return tuple(time.timestamp() if time else -math.inf for time in (row.time, row.created))


def is_before(one: StoredRow, other: StoredRow) -> bool:
    """Where a migration gave two rows one time, their first writing still tells."""
    for ours, theirs in ((one.time, other.time), (one.created, other.created)):
        if not ours or not theirs or ours != theirs:
            return bool(ours and theirs and (theirs - ours).total_seconds() >= _TOGETHER)
    return False


class Neighbours:
    """For each entry, the nearest of those before it and of those after it."""

    def __init__(self, entries: Sequence[Entry], embed: Embed) -> None:
        self._entries = entries
        # Nearly every row is about the user, which would make them all look alike.
        self._vectors = embed([_THE_USER.sub("", entry.claim.text) for entry in entries])
        self._earlier: list[dict[int, float]] = [{} for _ in entries]
        self._later: list[dict[int, float]] = [{} for _ in entries]
        attributes = np.array(
            [[name in e.claim.attributes for name in ATTRIBUTES] for e in entries], np.float32
        )
        for group in map(list, groups(np.hstack([self._vectors, attributes * _SAME_ATTRIBUTE**0.5]))):
            vectors, own = self._vectors[group], attributes[group]
            closeness = np.round(vectors @ vectors.T + _SAME_ATTRIBUTE * (own @ own.T > 0), 4)
            for place, position in enumerate(group):
                for found, start, end in ((self._earlier, 0, place), (self._later, place + 1, len(group))):
                    nearest = start + np.argsort(-closeness[place, start:end], kind="stable")[:_NEIGHBOURS]
                    found[position].update((group[n], float(closeness[place, n])) for n in nearest)

    def repeats(self) -> Iterator[Pair]:
        """Each entry with the earlier one that it most likely repeats."""
        for position, newer in enumerate(self._entries):
            for other in sorted(self._earlier[position], key=lambda n: -self._nearness(position, n)):
                older = self._entries[other]
                if self._nearness(position, other) >= _ALIKE and _may_repeat(older.claim, newer.claim):
                    yield Pair(older, newer, is_before(older.last, newer.last))
                    break

    def rivals(self) -> Iterator[Pair]:
        """Each entry with the later ones that most likely end it."""
        for position in range(len(self._entries)):
            pairs = filter(None, (self._rival(position, other) for other in self._later[position]))
            yield from sorted(pairs, key=lambda pair: -pair.odds)[:_RIVALS]

    def _nearness(self, one: int, other: int) -> float:
        return round(float(self._vectors[one] @ self._vectors[other]), 4)

    def _rival(self, position: int, other: int) -> Pair | None:
        older, newer = self._entries[position], self._entries[other]
        ordered = is_before(older.last, newer.last)
        together = not ordered and bool(older.last.time and newer.last.time)
        if not ordered and older.claim.tells_of_change != newer.claim.tells_of_change:
            older, newer = (newer, older) if older.claim.tells_of_change else (older, newer)
            ordered = not together
        elif not ordered and older.claim.denies and not newer.claim.denies:
            older, newer = newer, older  # judges see that "never smoked" ends "smokes", but not the reverse
        if not _may_conflict(older, newer, ordered):
            return None
        # A row that is much nearer to a third one is more likely about that.
        closeness = self._later[position][other]
        behind = sum(max(each.values()) - closeness for each in (self._later[position], self._earlier[other]))
        odds = 6 * (min(self._nearness(position, other), 0.7) - 0.45) - 2 * behind - 2.0 * together
        odds += _odds_by_wording(older.claim, newer.claim)
        return Pair(older, newer, ordered, odds, self._nearness(position, other) >= _ALIKE)


def _may_repeat(older: Claim, newer: Claim) -> bool:
    same_subject = older.subject.may_be(newer.subject) or bool(
        newer.subject.name and newer.subject.name in older.text
    )
    return same_subject and not older.has_another_value(newer) and bool(older.present) == bool(newer.present)


def _may_conflict(older: Entry, newer: Entry, ordered: bool) -> bool:
    """Not if they are about two people. Nor if one is about the past, unless the other denies it."""
    old, new = older.claim, newer.claim
    if (
        not old.subject.may_be(new.subject)
        or old.is_wish != new.is_wish
        or (new.adds and not new.tells_of_change)
    ):
        return False
    if not ordered and old.denies != new.denies:
        return True
    if _are_halves_of_a_job(old, new) and not new.tells_of_change:
        return False
    if old.is_one_occasion or new.is_one_occasion or (ordered and new.is_dated_before(older.last.time)):
        return False
    # "Used to live in Porto" ends "Lives in Porto", and says nothing against "Lives in Berlin".
    ends_it = new.tells_of_change or 2 * len(old.terms & new.terms) > len(old.terms)
    return bool(old.present and (new.present or ends_it))


def _are_halves_of_a_job(old: Claim, new: Claim) -> bool:
    halves = [claim.attributes & {"trade", "employer"} for claim in (old, new)]
    return all(halves) and halves[0].isdisjoint(halves[1])


def _odds_by_wording(old: Claim, new: Claim) -> float:
    same_attribute, other_value = bool(old.attributes & new.attributes), old.has_another_value(new)
    reversed_ = old.denies != new.denies and bool(old.terms & new.terms or same_attribute)
    open_ended = (old.is_open_ended or new.is_open_ended) and not (reversed_ or new.tells_of_change)
    unrelated = not (same_attribute or other_value or reversed_ or new.tells_of_change)
    return (
        2.0 * same_attribute
        - _UNRELATED * unrelated
        + 1.0 * min(max(len(old.attributes & new.attributes) - 1, 0), 2)
        - 1.0 * (not same_attribute and bool(old.attributes or new.attributes))
        - 2.0 * _are_halves_of_a_job(old, new)
        + 1.5 * other_value
        + 1.5 * new.tells_of_change
        + 1.0 * reversed_
        - 4.0 * (open_ended and not (other_value and old.terms & new.terms))
        - 3.0 * (old.is_aim != new.is_aim)
    )
