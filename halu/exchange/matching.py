"""Tells which of a data set's questions each row of a file of answers is about.

A row is matched to a question by its text, letter case and punctuation aside, or else by its id. The user matters
only where several users are asked the same question.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from halu.errors import InputError
from halu.files.field_names import keyword
from halu.inputs.answers.reading import AnswerRow
from halu.memory_points.history import History


class Asked(NamedTuple):
    """A question of the data set."""

    user: str
    session: int
    position: int
    reference: str
    unanswerable: bool


def wording(text: str) -> str:
    """Scripts trim a question, and change its quotes and letter case."""
    return " ".join(re.findall(r"\w+", keyword(text)))


class QuestionIndex:
    def __init__(self) -> None:
        self.count = 0
        self._users: list[str] = []
        self._by_id: defaultdict[str, list[Asked]] = defaultdict(list)
        self._by_text: defaultdict[str, list[Asked]] = defaultdict(list)

    def add(self, history: History) -> set[str]:
        """Returns the ids and wordings by which a row can name one of this user's questions."""
        self._users.append(history.id)
        names = set()
        for number, session in enumerate(history.sessions):
            for position, question in enumerate(session.questions):
                asked = Asked(history.id, number, position, question.answer, question.unanswerable)
                id, text = str(question.metadata.get("id", "")), wording(question.text)
                self._by_id[id].append(asked)
                self._by_text[text].append(asked)
                names |= {id, text}
                self.count += 1
        return names - {""}

    def match(self, rows: Sequence[AnswerRow]) -> Iterator[tuple[AnswerRow, Asked | None]]:
        """A question that the data set asks twice takes its rows in turn."""
        candidates = list(map(self._candidates, rows))
        users_of: defaultdict[str, set[str]] = defaultdict(
            set
        )  # what the file's own names of users stand for
        for row, found in zip(rows, candidates, strict=True):
            if len({asked.user for asked in found}) == 1:
                users_of[row.user].add(found[0].user)
        taken: Counter[Asked] = Counter()
        for row, found in zip(rows, candidates, strict=True):
            if len(found) > 1:
                found = self._narrowed(row, found, users_of[row.user])
            if asked := min(found, key=taken.__getitem__, default=None):
                taken[asked] += 1
            yield row, asked

    def _candidates(self, row: AnswerRow) -> list[Asked]:
        by_id = self._by_id.get(row.id, []) if row.id else []
        by_text = self._by_text.get(wording(row.question), []) if row.question else []
        return [asked for asked in by_id if asked in by_text] or by_text or by_id

    def _narrowed(self, row: AnswerRow, found: list[Asked], likely_users: set[str]) -> list[Asked]:
        found = [asked for asked in found if keyword(asked.user) == keyword(row.user)] or found
        if len(likely_users) == 1 and row.user:
            found = [asked for asked in found if asked.user in likely_users] or found
        if row.reference is not None:
            found = [asked for asked in found if wording(asked.reference) == wording(row.reference)] or found
        if number := re.search(r"(?<!\d)\d{1,9}$", row.user):  # scripts count users from 0
            counted = self._users[int(number[0]) :][:1]
            found = [asked for asked in found if asked.user in counted] or found
        if len(users := list(dict.fromkeys(asked.user for asked in found))) > 1:
            raise InputError(
                f"{row.place}: the users {users[0]!r} and {users[1]!r} are both asked {row.question or row.id!r:.80}. "
                "--user-field names the field that has the user's id."
            )
        return found
