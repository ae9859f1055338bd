"""BM25 search over texts that keep arriving."""

import sqlite3
from collections.abc import Iterable

from halu.text.words import terms


class KeywordIndex:
    """SQLite's FTS5 does the ranking: unlike the BM25 packages, it adds a text without rebuilding."""

    def __init__(self, texts: Iterable[str] = ()) -> None:
        self._database = sqlite3.connect(":memory:", check_same_thread=False)
        self._database.execute("CREATE VIRTUAL TABLE texts USING fts5(terms, content='')")
        self._size = 0
        self.add(*texts)

    def add(self, *texts: str) -> None:
        rows = enumerate((" ".join(terms(text)) for text in texts), self._size)
        self._database.executemany("INSERT INTO texts(rowid, terms) VALUES (?, ?)", rows)
        self._size += len(texts)

    def search(self, query: str, k: int, *, among_first: int | None = None) -> list[int]:
        """Positions, in order of arrival, of the best matches. Ties go to the later text."""
        # Terms hold only letters, digits and decimal marks, and are quoted, so none is read as an operator.
        wanted = " OR ".join(f'"{term}"' for term in dict.fromkeys(terms(query)))
        if not wanted:
            return []
        rows = self._database.execute(
            "SELECT rowid FROM texts WHERE texts MATCH ? AND rowid < ? ORDER BY rank, rowid DESC LIMIT ?",
            (wanted, self._size if among_first is None else among_first, k),
        )
        return [position for (position,) in rows]

    def __del__(self) -> None:
        self._database.close()
