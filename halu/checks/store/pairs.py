"""Chooses the few pairs of a user's rows that are worth a judge's reading."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from halu.checks.store.attributes import ATTRIBUTES
from halu.checks.store.claims import Claim, names_in
from halu.checks.store.nearness import Embed, groups
from halu.checks.store.signs import UNREAD, Signs, signs_of
from halu.checks.store.statements import statement
from halu.checks.store.turns import words_of
from halu.inputs.stores import StoredRow
from halu.text.stamps import split_stamp

_NEIGHBOURS = 4  # on each side in time, whose wording is looked at
_RIVALS = 2  # of those, the later rows that a judge reads
_SAME_ATTRIBUTE = 0.3  # what that adds to the nearness of two rows
_ALIKE = 0.42  # the nearness from which one row may repeat another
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


class Rivals(NamedTuple):
    """Two entries that may conflict."""

    older: Entry
    newer: Entry
    ordered: bool  # if not, `older` and `newer` only say which way round a judge reads them
    signs: Signs

    @property
    def odds(self) -> float:
        """Of a conflict, going by the wording alone."""
        return self.signs.odds(UNREAD)

    @property
    def alike(self) -> bool:
        """Whether they are near enough that one may repeat the other."""
        return self.signs.nearness >= _ALIKE

    @property
    def are_two_of_many(self) -> bool:
        """As "speaks Spanish" and "speaks French" are, which a small judge takes for a change."""
        old, new = self.older.claim, self.newer.claim
        differ = old.denies != new.denies or old.has_another_value(new) or new.tells_of_change
        return bool(old.open_ended & new.open_ended) and not differ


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
                    yield Pair(older, newer)
                    break

    def rivals(self, most: int | None = _RIVALS) -> Iterator[Rivals]:
        """Each entry with the later ones that most likely end it."""
        for position in range(len(self._entries)):
            pairs = filter(None, (self._rival(position, other) for other in self._later[position]))
            yield from sorted(pairs, key=lambda pair: -pair.odds)[:most]

    def _nearness(self, one: int, other: int) -> float:
        return round(float(self._vectors[one] @ self._vectors[other]), 4)

    def _rival(self, position: int, other: int) -> Rivals | None:
        older, newer = self._entries[position], self._entries[other]
        ordered = is_before(older.last, newer.last)
        together = not ordered and bool(older.last.time and newer.last.time)
        if not ordered and older.claim.tells_of_change != newer.claim.tells_of_change:
            older, newer = (newer, older) if older.claim.tells_of_change else (older, newer)
            ordered = not together
        elif not ordered and older.claim.denies and not newer.claim.denies:
            older, newer = newer, older  # judges see that "never smoked" ends "smokes", but not the reverse
        if not _may_conflict(older, newer, ordered) or (together and _are_apart(older.claim, newer.claim)):
            return None
        closeness = self._later[position][other]
        elsewhere = (
            max(self._later[position].values()) - closeness,
            max(self._earlier[other].values(), default=closeness) - closeness,
        )
        signs = signs_of(
            older.claim,
            newer.claim,
            self._nearness(position, other),
            elsewhere,
            ordered=ordered,
            together=together,
        )
        return Rivals(older, newer, ordered, signs)


def _may_repeat(older: Claim, newer: Claim) -> bool:
    same_subject = older.subject.may_be(newer.subject) or bool(
        newer.subject.name and newer.subject.name in older.text
    )
    return same_subject and not older.has_another_value(newer) and bool(older.present) == bool(newer.present)


def _may_conflict(older: Entry, newer: Entry, ordered: bool) -> bool:
    """Not if they are about two people. Nor if one is about the past, unless the other denies it."""
    old, new = older.claim, newer.claim
    if (
        not (old.subject.may_be(new.subject) or old.names(new.subject) or new.names(old.subject))
        or old.is_wish != new.is_wish
        or (new.adds and not new.tells_of_change)
    ):
        return False
    if not ordered and old.denies != new.denies:
        return True
    if _are_halves_of_a_job(old, new) and not new.tells_of_change:
        return False
    stays_true = old.is_one_occasion and old.attributes & new.attributes <= {"job"}
    if stays_true or (ordered and new.is_dated_before(older.last.time)):
        return False
    # "Used to live in Porto" ends "Lives in Porto", and says nothing against "Lives in Berlin".
    ends_it = new.tells_of_change or 2 * len(old.terms & new.terms) > len(old.terms)
    return bool(old.present and (new.present or ends_it))


def _are_apart(old: Claim, new: Claim) -> bool:
    """Whether nothing ties the two. One call writes many rows, and they seldom conflict."""
    in_common = old.attributes & new.attributes or words_of(old.text) & words_of(new.text)
    return not in_common and old.denies == new.denies and not old.has_another_value(new)


def _are_halves_of_a_job(old: Claim, new: Claim) -> bool:
    halves = [claim.attributes & {"trade", "employer"} for claim in (old, new)]
    return all(halves) and halves[0].isdisjoint(halves[1])
