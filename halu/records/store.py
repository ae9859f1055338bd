"""A system's store over time, kept as differences so that a long history stays small."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property

from halu.records.events import Listed
from halu.records.memory import Memory
from halu.text.keyword_index import KeywordIndex


class Store:
    def __init__(self) -> None:
        self._rows: dict[int, Memory] = {}
        self._numbered = 0

    def apply(self, listing: Listed) -> None:
        for number in listing.gone:
            del self._rows[number]
        self._rows.update(enumerate(listing.new, self._numbered))
        self._numbered += len(listing.new)

    def difference(self, rows: Sequence[Memory]) -> tuple[tuple[Memory, ...], tuple[int, ...]]:
        """The rows that are new and the numbers of those that are gone. A changed row is both."""
        known = tuple(self._rows.values())
        if tuple(rows[: len(known)]) == known:  # most sessions only append
            return tuple(rows[len(known) :]), ()
        unmatched = Counter(rows)
        gone = []
        for number, row in self._rows.items():
            if unmatched[row]:
                unmatched[row] -= 1
            else:
                gone.append(number)
        return tuple(unmatched.elements()), tuple(gone)

    def written(self, listing: Listed) -> tuple[Memory, ...]:
        """What a listing not yet applied shows was extracted: new and rewritten texts, and revived ones.

        Texts are compared and not ids, which some stores renumber. Flagging a row is no extraction.
        """
        gone = [self._rows[number] for number in listing.gone]
        fresh = (_texts(listing.new) - _texts(gone)) | (_current_texts(listing.new) - _current_texts(gone))
        written = []
        for row in sorted(listing.new, key=lambda row: row.outdated):
            if fresh[row.text]:
                fresh[row.text] -= 1
                written.append(row)
        return tuple(written)


def _texts(rows: Iterable[Memory]) -> Counter[str]:
    return Counter(row.text for row in rows)


def _current_texts(rows: Iterable[Memory]) -> Counter[str]:
    return _texts(row for row in rows if not row.outdated)


class StoreHistory:
    """Every row that a store ever had, so that any session's store can be searched without rebuilding it."""

    def __init__(self, listings: Iterable[Listed]) -> None:
        self._rows: list[Memory] = []
        self._born: list[int] = []
        self._gone: dict[int, int] = {}
        self._with_text: defaultdict[str, list[int]] = defaultdict(list)
        self._seen: set[int] = set()
        for listing in listings:
            if not listing.error:
                self._seen.add(listing.session)
            self._gone.update(dict.fromkeys(listing.gone, listing.session))
            for row in listing.new:
                self._with_text[row.text].append(len(self._rows))
                self._rows.append(row)
                self._born.append(listing.session)

    def seen(self, session: int) -> bool:
        return session in self._seen

    def holds(self, text: str, session: int, *, outdated_too: bool = False) -> bool:
        return any(self._present(number, session, outdated_too) for number in self._with_text.get(text, ()))

    def nearest(self, query: str, session: int, count: int, *, outdated_too: bool = False) -> list[Memory]:
        """The rows that share most words with the query. Of a small store, all of them."""
        born = range(bisect_right(self._born, session))
        if len(born) <= 4 * count:
            present = [number for number in born if self._present(number, session, outdated_too)]
            if len(present) <= count:
                return [self._rows[number] for number in present]
        depth = 4 * count
        while True:
            ranked = self._index.search(query, depth, among_first=len(born))
            present = [number for number in ranked if self._present(number, session, outdated_too)]
            if len(present) >= count or len(ranked) < depth:
                return [self._rows[number] for number in present[:count]]
            depth *= 4

    def _present(self, number: int, session: int, outdated_too: bool) -> bool:
        alive = self._born[number] <= session < self._gone.get(number, session + 1)
        return alive and (outdated_too or not self._rows[number].outdated)

    @cached_property
    def _index(self) -> KeywordIndex:
        return KeywordIndex(row.text for row in self._rows)
