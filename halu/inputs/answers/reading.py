"""Reads a file of answers or of verdicts. Each field is chosen once, for the whole file."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from halu.benchmarks.result_values import duration_in, memories_in
from halu.errors import InputError, suggest
from halu.inputs.answers import fields as usual
from halu.inputs.answers.fields import BARE_ANSWER, AnswerFields, Names, plain_path
from halu.inputs.answers.grades import majority, number_in, votes_in
from halu.inputs.answers.rows import Row, read_rows
from halu.inputs.sheets import text_in
from halu.records.memory import Memory

log = logging.getLogger("halu")


@dataclass(frozen=True)
class AnswerRow:
    place: str
    id: str
    question: str
    user: str
    reference: str | None  # None: the file gives none
    response: str | None  # the same
    error: str | None
    verdict: Any  # as it is written
    memories: tuple[Memory, ...] | None  # None: the row does not say what was retrieved
    context: str | None  # as the reader saw it
    search_seconds: float | None
    answer_seconds: float | None


@dataclass(frozen=True)
class AnswerFile:
    path: Path
    rows: list[AnswerRow]
    field_names: list[str]
    answer_field: str | None
    may_be_references: bool  # its only candidate for the answers is named as data sets name their reference
    verdict_field: str | None
    graders: list[str]


def read_answers(path: Path, fields: AnswerFields, *, with_verdicts: bool = True) -> AnswerFile:
    return _Reader(path, read_rows(path, fields, "response"), fields).file(with_verdicts, with_context=True)


def read_verdicts(path: Path, fields: AnswerFields) -> AnswerFile:
    """Of a file that goes with the answers. It may name its fields as that does, or in the usual way."""
    rows = read_rows(path, AnswerFields(id=fields.id, question=fields.question), "label")
    has = {name for row in rows for name in row.values}
    shared = {name: given for name, given in vars(fields).items() if given and plain_path(given) in has}
    reader = _Reader(path, rows, AnswerFields(**shared | {"verdict": fields.verdict}))
    file = reader.file(with_verdicts=True, with_context=False)
    if not file.verdict_field:
        raise InputError(
            f"{path}: no field holds verdicts such as true, 1, yes or CORRECT. "
            f"--verdict-field names it, one of {', '.join(file.field_names):.300}."
        )
    # What looks like the answer that was judged may be the reference, or the judge's own reply.
    if file.may_be_references or all(votes_in(row.response) for row in file.rows if row.response):
        return replace(file, rows=[replace(row, response=None) for row in file.rows])
    return file


class _Reader:
    def __init__(self, path: Path, rows: list[Row], fields: AnswerFields) -> None:
        self._path, self._rows, self._fields = path, rows, fields
        self._all = list(dict.fromkeys(name for row in rows for name in row.values))
        self._outer = [name for name in self._all if "." not in name]

    def file(self, with_verdicts: bool, with_context: bool) -> AnswerFile:
        id, question = self._one("id", usual.ANY_ID), self._one("question", usual.QUESTION)
        user, error = self._one("user", usual.USER), next(iter(usual.ERROR.among(self._outer)), None)
        answer, reference = self._answer(), next(iter(usual.REFERENCE.among(self._outer)), None)
        if not reference and answer != BARE_ANSWER and BARE_ANSWER in self._outer:
            reference = BARE_ANSWER
        verdict = self._verdict(answer, reference) if with_verdicts else None
        contexts = self._contexts() if with_context else []
        searches = usual.SEARCH_TIME_PART.among(self._outer) or usual.SEARCH_TIME.among(self._outer)[:1]
        answering = usual.ANSWER_TIME.among(self._outer)[:1]

        def read(row: Row) -> AnswerRow:
            def text(name: str | None) -> str:
                value = row.values.get(name or "")
                return "" if value is None or value != value else text_in(value)  # NaN is an empty cell

            parts = [part for name in contexts if (part := row.values.get(name)) is not None]
            try:
                memories = tuple(memory for part in parts for memory in memories_in(part))
            except ValueError as fault:
                raise InputError(f"{row.place}: field {contexts[0]}: {fault}") from None
            return AnswerRow(
                place=row.place,
                id=text(id).strip(),
                question=text(question),
                user=text(user).strip() or row.group,
                reference=text(reference) if reference else None,
                response=text(answer) if answer else None,
                error=text(error) if text(error).lower() not in ("", "false", "none", "null", "0") else None,
                verdict=row.values.get(verdict or ""),
                memories=memories if parts else None,
                context="\n".join(parts) if parts and all(isinstance(part, str) for part in parts) else None,
                search_seconds=_seconds(row, searches),
                answer_seconds=_seconds(row, answering),
            )

        unsure = answer == BARE_ANSWER and not reference and not self._fields.answer
        named = [*usual.GRADER.among(self._all), f"{verdict}.model"]
        graders = {model for name in named for model in self._values(name) if isinstance(model, str)}
        rows = list(map(read, self._rows))
        return AnswerFile(self._path, rows, self._outer, answer, unsure, verdict, sorted(graders))

    def _values(self, name: str) -> list[Any]:
        return [value for row in self._rows if (value := row.values.get(name)) is not None and value != ""]

    def _given(self, what: str) -> str | None:
        if not (given := getattr(self._fields, what)):
            return None
        if (name := plain_path(given)) not in self._all:
            raise InputError(
                f"{self._path}: --{what}-field {given}: no row has that field.{suggest(name, self._all)} "
                f"They have {', '.join(self._outer):.300}."
            )
        return name

    def _plain(self, names: Iterable[str]) -> list[str]:
        """Those that hold texts or numbers."""
        return [name for name in names if not any(isinstance(v, dict | list) for v in self._values(name))]

    def _one(self, what: str, names: Names) -> str | None:
        return self._given(what) or next(iter(self._plain(names.among(self._outer))), None)

    def _answer(self) -> str | None:
        if given := self._given("answer"):
            return given
        nested = [name for name in self._all if "." in name]
        beside_reference = usual.REFERENCE.among(self._outer) and BARE_ANSWER in self._outer
        found = self._plain(
            [
                *usual.ANSWER.among(self._outer),
                *([BARE_ANSWER] if beside_reference else []),
                *(
                    name
                    for name in usual.ANSWER.among(nested)
                    if usual.VERDICT.rank(_outermost(name)) is None
                ),
                *(
                    name
                    for name in nested
                    if usual.ANSWER.rank(_outermost(name)) is not None and _is_text(name)
                ),
                *([BARE_ANSWER] if BARE_ANSWER in self._outer else []),
            ]
        )
        # One answer for each of several models or depths of search.
        alike = [name for name in dict.fromkeys(found) if _kind(name) == _kind(found[0])]
        if len(alike) > 1 and ("." in alike[0] or alike[0].endswith("_prediction")):
            raise InputError(
                f"{self._path}: each row has several answers. --answer-field names the one to import: "
                f"{', '.join(alike):.300}."
            )
        return next(iter(found), None)

    def _verdict(self, answer: str | None, reference: str | None) -> str | None:
        if given := self._given("verdict"):
            return given
        beside = (answer or "").rpartition(".")[0]
        named = [name for name in usual.VERDICT.among(self._all) if name not in (answer, reference)]
        named = [name for name in named if not usual.OTHER_SCORE.search(name)]
        named = [name for name in named if beside and name.startswith(f"{beside}.")] or named
        readable = [name for name in named if self._holds_verdicts(name)]
        if not readable:
            self._warn_of_unread(named)
            return None
        chosen = readable[0]
        for other in readable[1:]:
            both = ((_grade(row, chosen), _grade(row, other)) for row in self._rows)
            if differing := sum(None not in pair and pair[0] != pair[1] for pair in both):
                log.warning(
                    "%s: the verdicts are taken from %s. Those in %s differ on %d answers; --verdict-field %s "
                    "takes them.",
                    *(self._path, chosen, other, differing, other),
                )
        return chosen

    def _holds_verdicts(self, name: str) -> bool:
        values = self._values(name)
        if any(0 < (number_in(value) or 0) < 1 for value in values):
            return False  # a score such as F1, which may well be 0 or 1 for most answers
        return bool(values) and 2 * sum(bool(votes_in(value)) for value in values) >= len(values)

    def _warn_of_unread(self, named: list[str]) -> None:
        flags = [name for name in self._outer if {type(value) for value in self._values(name)} == {bool}]
        likely = [name for name in usual.SURELY_A_VERDICT.among(named) if self._values(name)]
        if unread := [*likely, *(name for name in flags if usual.ERROR.rank(name) is None)]:
            log.warning(
                "%s: no verdicts were read. If %s holds them, give --verdict-field. "
                "A verdict is true or false, 1 or 0, yes or no, or CORRECT or WRONG.",
                self._path,
                " or ".join(unread[:5]),
            )

    def _contexts(self) -> list[str]:
        if given := self._given("context"):
            return [given]
        in_retrieval = [name for name in self._all if name.startswith(("retrieval.", "search."))]
        whole = [[name] for name in usual.CONTEXT.among([*self._outer, *in_retrieval])]
        for names in filter(None, [usual.CONTEXT_PART.among(self._outer), *whole]):
            if self._holds_memories(names):
                return names
        return []

    def _holds_memories(self, names: list[str]) -> bool:
        """And not only their ids or their count."""
        values = [value for name in names for value in self._values(name)]
        try:
            texts = [memory.text.strip() for value in values[:100] for memory in memories_in(value)]
        except ValueError as fault:
            log.warning("%s: field %s is not read as the context: %s", self._path, names[0], fault)
            return False
        return any(" " in text or not text.isascii() for text in texts) if texts else bool(values)


def _outermost(path: str) -> str:
    return path.partition(".")[0]


def _is_text(path: str) -> bool:
    return path.rpartition(".")[2] in (BARE_ANSWER, "text", "content")


def _kind(path: str) -> tuple[int | None, int]:
    return usual.ANSWER.rank(path), path.count(".")


def _grade(row: Row, name: str) -> bool | None:
    return majority(votes_in(row.values.get(name)))


def _seconds(row: Row, names: list[str]) -> float | None:
    given = {name: duration_in(row.values.get(name)) for name in names}
    parts = [
        value / (1000 if name.endswith("_ms") else 1) for name, value in given.items() if value is not None
    ]
    return sum(parts) if parts else None
