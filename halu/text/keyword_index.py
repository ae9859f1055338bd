"""BM25 search over texts that keep arriving."""

import sqlite3
from collections.abc import Iterable

from halu.text.words import keywords


class KeywordIndex:
    """SQLite's FTS5 does the ranking: unlike the BM25 packages, it adds a text without rebuilding."""

    def __init__(self, texts: Iterable[str] = ()) -> None:
        self._database = sqlite3.connect(":memory:", check_same_thread=False)
        self._database.execute("CREATE VIRTUAL TABLE texts USING fts5(terms, content='')")
        self._size = 0
        self.add(*texts)

    def add(self, *texts: str) -> None:
        rows = enumerate((" ".join(keywords(text)) for text in texts), self._size)
        self._database.executemany("INSERT INTO texts(rowid, terms) VALUES (?, ?)", rows)
        self._size += len(texts)

    def search(self, query: str, k: int) -> list[int]:
        """Positions, in order of arrival, of the best matches. Ties go to the later text."""
        # Terms hold only letters, digits and decimal marks, and are quoted, so none is read as an operator.
        wanted = " OR ".join(f'"{term}"' for term in dict.fromkeys(keywords(query)))
        if not wanted:
            return []
        rows = self._database.execute(
            "SELECT rowid FROM texts WHERE texts MATCH ? ORDER BY rank, rowid DESC LIMIT ?",
            (wanted, k),
        )
        return [position for (position,) in rows]

    def ranks(self, term: str) -> Iterable[tuple[int, float]]:
        """The position of each text with this term, and its rank. A query's rank is the sum, and lower is better."""
        return self._database.execute("SELECT rowid, rank FROM texts WHERE texts MATCH ?", (f'"{term}"',))

    def __del__(self) -> None:
        self._database.close()
