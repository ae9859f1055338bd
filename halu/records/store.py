"""A system's store over time, kept as differences so that a long history stays small."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import chain, groupby, islice, repeat
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from halu.records.events import Changes, Listed, Span
from halu.records.memory import OUTDATED, ROW_FIELDS, TEXT, Memory, Row
from halu.text.keyword_index import KeywordIndex
from halu.text.words import keywords

# Fewer are written out in full, which every release can read.
_FEWEST_TO_PACK = 32
_NEVER = 1 << 62
_RANK = np.dtype([("row", np.int32), ("rank", np.float64)])


class Store:
    """The rows as they were last listed, by number."""

    def __init__(self) -> None:
        self._rows: dict[int, Row] = {}
        self._numbered = 0

    def apply(self, listing: Listed) -> None:
        new = _new_rows(listing, self._rows.__getitem__)
        for number in _numbers(listing.gone):
            del self._rows[number]
        self._rows.update(enumerate(new, self._numbered))
        self._numbered += len(new)

    def listing(self, rows: Sequence[Row], **call: Any) -> Listed:
        """How these rows differ from the last ones. A changed row is both gone and new."""
        known = list(self._rows.values())
        if list(rows[: len(known)]) == known:  # most sessions only append
            return _listing(rows[len(known) :], {}, call)
        unmatched = Counter(rows)
        gone = {}
        for number, row in self._rows.items():
            if unmatched.get(row):
                unmatched[row] -= 1
            else:
                gone[number] = row
        return _listing(list(unmatched.elements()), gone, call)


def _listing(new: Sequence[Row], gone: Mapping[int, Row], call: Mapping[str, Any]) -> Listed:
    """Where many texts come back, with another time or id, each is given by the number that it had."""
    with_text: defaultdict[str, list[int]] = defaultdict(list)
    for number in reversed(list(gone)):
        with_text[gone[number][TEXT]].append(number)
    entries = [numbers.pop() if (numbers := with_text.get(row[TEXT])) else row for row in new]
    after = [row for row, entry in zip(new, entries, strict=True) if isinstance(entry, int)]
    if len(after) < _FEWEST_TO_PACK:
        return Listed(**call, new=tuple(map(Memory.of, new)), gone=tuple(gone))
    before = [gone[entry] for entry in entries if isinstance(entry, int)]
    columns = zip(ROW_FIELDS, zip(*before, strict=True), zip(*after, strict=True), strict=True)
    changes = Changes.model_validate({field: _runs(now) for field, was, now in columns if was != now})
    packed = (entry if isinstance(entry, Span) else Memory.of(entry) for entry in _spans(entries))
    return Listed(**call, new=tuple(packed), gone=tuple(_spans(gone)), changes=changes)


def _spans(entries: Iterable[Any]) -> Iterator[Any]:
    """The entries, with each series of consecutive numbers as one span."""
    for start, group in groupby(enumerate(entries), lambda e: e[1] - e[0] if isinstance(e[1], int) else None):
        members = [entry for _, entry in group]
        yield from members if start is None else [Span(members[0], len(members))]


def _runs(values: Iterable[Any]) -> list[tuple[Any, int]]:
    # One instant in two zones is equal, but may fall on two days.
    groups = groupby(values, lambda value: (value, getattr(value, "tzinfo", None)))
    return [(value, len(list(same))) for (value, _), same in groups]


def _numbers(entries: Iterable[object]) -> Iterator[int]:
    for entry in entries:
        if isinstance(entry, Span):
            yield from range(entry.first, entry.first + entry.rows)
        elif isinstance(entry, int):
            yield entry


def _new_rows(listing: Listed, earlier: Callable[[int], Row]) -> list[Row]:
    columns: dict[str, Iterable[Any]] = dict(
        zip(ROW_FIELDS, zip(*map(earlier, _numbers(listing.new)), strict=True), strict=False)
    )
    for field, runs in listing.changes or ():
        if runs:
            columns[field] = chain.from_iterable(repeat(value, times) for value, times in runs)
    again = iter(list(zip(*columns.values(), strict=True)))
    rows: list[Row] = []
    for entry in listing.new:
        rows += islice(again, entry.rows) if isinstance(entry, Span) else [entry.row]
    return rows


def _texts(rows: Iterable[Row]) -> Counter[str]:
    return Counter([row[TEXT] for row in rows])


def _current_texts(rows: Iterable[Row]) -> Counter[str]:
    return Counter([row[TEXT] for row in rows if not row[OUTDATED]])


class Fate(NamedTuple):
    """What a store did with a text. Sessions count from 0."""

    written: int
    ended: int | None = None  # the session after which it was no longer current
    flagged: bool = False  # and was listed as outdated
    successor: Memory | None = None  # or its id had this text in its place


class StoreHistory:
    """Every row that a store ever had, so that any session's store can be searched without rebuilding it."""

    def __init__(self, listings: Iterable[Listed]) -> None:
        self._rows: list[Row] = []
        self._gone: list[int] = []  # for each row, the first session after which it was not listed
        self._listings: dict[int, Listed] = {}
        self._born: dict[int, range] = {}  # by session, the numbers of its new rows
        self._sizes: dict[int, int] = {}
        self._ranks: dict[str, NDArray[np.void]] = {}  # by term
        size = 0
        for listing in listings:
            new = _new_rows(listing, self._rows.__getitem__)
            for number in _numbers(listing.gone):
                self._gone[number] = listing.session
                size -= 1
            size += len(new)
            self._listings[listing.session], self._sizes[listing.session] = listing, size
            self._born[listing.session] = range(len(self._rows), len(self._rows) + len(new))
            self._rows += new
            self._gone += [_NEVER] * len(new)

    def seen(self, session: int) -> bool:
        return session in self._listings and not self._listings[session].error

    def size(self, session: int) -> int:
        return self._sizes[session]

    def written(self, session: int) -> tuple[Memory, ...]:
        """What the session's listing shows was extracted: new and rewritten texts, and revived ones.

        Texts are compared and not ids, which some stores renumber. Flagging a row is no extraction.
        """
        new = [self._rows[number] for number in self._born[session]]
        gone = [self._rows[number] for number in _numbers(self._listings[session].gone)]
        fresh = (_texts(new) - _texts(gone)) | (_current_texts(new) - _current_texts(gone))
        written = []
        for row in sorted((row for row in new if row[TEXT] in fresh), key=lambda row: row[OUTDATED]):
            if fresh[row[TEXT]]:
                fresh[row[TEXT]] -= 1
                written.append(Memory.of(row))
        return tuple(written)

    def holds(self, text: str, session: int, *, outdated_too: bool = False) -> bool:
        numbers = self._with_text.get(text, [])
        latest_first = reversed(numbers[: bisect_left(numbers, self._born_by(session))])
        return any(
            session < self._gone[number] and (outdated_too or not self._rows[number][OUTDATED])
            for number in latest_first
        )

    def holds_all(self, memories: Sequence[Memory], session: int, *, outdated_too: bool = False) -> bool:
        """False of none, which show nothing."""
        return bool(memories) and all(
            self.holds(m.text, session, outdated_too=outdated_too) for m in memories
        )

    def fate(self, text: str, until: int) -> Fate | None:
        """Going by the listings up to that session. None if it was never current."""
        numbers = [n for n in self._with_text.get(text, ()) if n < self._born_by(until)]
        if not (current := [n for n in numbers if not self._rows[n][OUTDATED]]):
            return None
        written = next(session for session, born in self._born.items() if current[0] in born)
        last = max(current, key=self._gone.__getitem__)
        if (ended := self._gone[last]) > until:
            return Fate(written)
        id = Memory.of(self._rows[last]).id
        new = (Memory.of(self._rows[n]) for n in self._born[ended])
        successor = next((row for row in new if id and row.id == id and row.text != text), None)
        return Fate(written, ended, self.holds(text, ended, outdated_too=True), successor)

    def ever_held(self, text: str) -> bool:
        return text in self._with_text

    def nearest(self, query: str, session: int, count: int, *, outdated_too: bool = False) -> list[Memory]:
        """The rows that share most words with the query; ties go to the later. Of a small store, all of them."""
        born = self._born_by(session)
        numbers = np.flatnonzero(self._ends[outdated_too][:born] > session)
        if born > 4 * count or len(numbers) > count:
            ranks = self._ranked(query)
            numbers = numbers[ranks[numbers] < 0][::-1]
            numbers = numbers[np.argsort(ranks[numbers], kind="stable")[:count]]
        return [Memory.of(self._rows[number]) for number in numbers]

    def _ranked(self, query: str) -> NDArray[np.float64]:
        """Each term is looked up once, since most of the rows that have it may be long gone."""
        ranks = np.zeros(len(self._rows))
        for term in dict.fromkeys(keywords(query)):
            if term not in self._ranks:
                self._ranks[term] = np.fromiter(self._index.ranks(term), _RANK)
            ranks[self._ranks[term]["row"]] += self._ranks[term]["rank"]
        return ranks

    def _born_by(self, session: int) -> int:
        """How many rows had appeared by then."""
        return self._born[session].stop if session in self._born else 0

    @cached_property
    def _ends(self) -> dict[bool, NDArray[np.int64]]:
        """When each row stops counting, by whether outdated rows count."""
        gone = np.array(self._gone, np.int64)
        return {True: gone, False: np.where([row[OUTDATED] for row in self._rows], 0, gone)}

    @cached_property
    def _with_text(self) -> dict[str, list[int]]:
        numbers = defaultdict(list)
        for number, row in enumerate(self._rows):
            numbers[row[TEXT]].append(number)
        return numbers

    @cached_property
    def _index(self) -> KeywordIndex:
        return KeywordIndex(row[TEXT] for row in self._rows)
