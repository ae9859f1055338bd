"""A system's store over time, kept as differences so that a long history stays small."""

from collections import Counter
from collections.abc import Iterable, Sequence

from halu.records.events import Listed
from halu.records.memory import Memory


class Store:
    def __init__(self) -> None:
        self._rows: dict[int, Memory] = {}
        self._numbered = 0

    @property
    def rows(self) -> list[Memory]:
        return list(self._rows.values())

    def apply(self, listing: Listed) -> None:
        for number in listing.gone:
            del self._rows[number]
        self._rows.update(enumerate(listing.new, self._numbered))
        self._numbered += len(listing.new)

    def difference(self, rows: Sequence[Memory]) -> tuple[tuple[Memory, ...], tuple[int, ...]]:
        """The rows that are new and the numbers of those that are gone. A changed row is both."""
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
