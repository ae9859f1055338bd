"""A file's answers and verdicts, each on its question, and an account of all that is left out.

- **An answer that is empty or an error message is unscored**, whatever its verdict, since the file does not say
  whose failure it was. The import counts such answers, and exits 3 if they are over 2%. The report also says how
  many answers are right if those verdicts count, which is the figure that most scripts give.
- A context is the memories that were retrieved for a question. Contexts are kept, so `halu judge` adds
  `retrieval.recall`. Without them there are no retrieval figures, and most causes are `undetermined`.
- The times of searches and answers become `latency.*`.
- Questions with no row are left out, and the report says how many. Of several rows on one question, the last that
  did not fail counts.
"""

import logging
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from halu.benchmarks.result_values import failure_of
from halu.errors import InputError
from halu.exchange.matching import Asked, QuestionIndex, wording
from halu.inputs.answers.grades import majority, votes_in
from halu.inputs.answers.reading import AnswerFile, AnswerRow
from halu.records.events import Answered, Event, Searched
from halu.records.verdicts import Verdict
from halu.text.english.abstention import abstains

log = logging.getLogger("halu")

_SHORTEST_START = 80


class AnsweredQuestions:
    """`graded` is the file that has the verdicts, which may be `answers` itself."""

    def __init__(self, answers: AnswerFile, graded: AnswerFile, index: QuestionIndex, dataset: Path) -> None:
        self.rows = _by_question(answers, index, dataset)
        if answers.may_be_references and all(
            wording(row.response or "") == wording(asked.reference) for asked, row in self.rows.items()
        ):
            raise InputError(
                f"{answers.path}: the field answer only repeats the references of {dataset}. If this is a data set, "
                f"`halu run` takes it. Else --answer-field names the system's answers, one of {listed(answers)}."
            )
        self.failures = {asked: why for asked, row in self.rows.items() if (why := _failure(asked, row))}
        self.has_contexts = any(row.memories is not None for row in self.rows.values())
        self._graded = self.rows if graded is answers else self._verdict_rows(answers, graded, index, dataset)
        self._votes = {
            asked: votes_in(self._graded[asked].verdict) for asked in self.rows if asked in self._graded
        }
        if graded.verdict_field:
            self._warn_of_unused(graded)

    def _verdict_rows(
        self, answers: AnswerFile, graded: AnswerFile, index: QuestionIndex, dataset: Path
    ) -> dict[Asked, AnswerRow]:
        # A script's own ids mean nothing to the data set, but its file of answers says what they stand for.
        with_id = {row.id: row for row in answers.rows if row.id}

        def completed(row: AnswerRow) -> AnswerRow:
            if row.question or not (own := with_id.get(row.id)):
                return row
            return replace(row, question=own.question, user=own.user, reference=own.reference)

        found = _by_question(replace(graded, rows=list(map(completed, graded.rows))), index, dataset)
        if found.keys().isdisjoint(self.rows):
            raise InputError(f"{graded.path} has no verdict on any answer of {answers.path}.")
        return found

    def _warn_of_unused(self, graded: AnswerFile) -> None:
        unused: dict[str, list[AnswerRow]] = {}
        for asked, row in self._graded.items():
            if row.verdict is None or asked in self.failures:
                continue
            if (
                why := self.verdict(asked).unscored
                if asked in self.rows
                else "no answer goes with the verdict"
            ):
                unused.setdefault(why, []).append(row)
        for why, rows in unused.items():
            log.warning(
                "%d of the verdicts in the field %s are not used: %s. The first is %s, at %s.",
                *(len(rows), graded.verdict_field, why, f"{rows[0].verdict!r:.60}", rows[0].place),
            )

    def events(self, asked: Asked) -> Iterator[Event]:
        row, failure = self.rows[asked], self.failures.get(asked)
        # A script that failed writes an empty context and times of 0, whatever was found.
        is_known = row.memories is not None and bool(row.memories or not failure)
        yield Searched(
            session=asked.session,
            position=asked.position,
            purpose="question",
            seconds=None if failure else row.search_seconds,
            memories=row.memories or (),
            context=(row.context if row.memories else "") if is_known else None,
        )
        yield Answered(
            session=asked.session,
            position=asked.position,
            seconds=None if failure else row.answer_seconds,
            text=None if failure else row.response,
            error=failure,
            by_system=not failure,
        )

    def verdict(self, asked: Asked) -> Verdict:
        response, row = self.rows[asked].response or "", self._graded.get(asked)
        if not row or row.verdict in (None, ""):
            return Verdict(unscored="the file has no verdict on it")
        if row.response and not _is_same_answer(row.response, response):
            return Verdict(unscored="the file's verdict is on another answer")
        if not (votes := self._votes[asked]):
            return Verdict(unscored="the file's verdict is neither right nor wrong")
        if (correct := majority(votes)) is None:
            return Verdict(unscored="the file's verdicts on it are tied")
        wrong = "omission" if abstains(response) else "hallucination"  # a grade says only yes or no
        return Verdict(label="correct" if correct else wrong)

    def notes(self) -> Iterator[str]:
        """Where the file's author will have come to another figure than ours."""
        cast = [votes for votes in self._votes.values() if votes]
        if any(len(set(votes)) > 1 for votes in cast):
            mean = sum(sum(votes) / len(votes) for votes in cast) / len(cast)
            yield f"Each answer was judged several times, and the majority counts. The mean of all is {mean:.2%}."
        if dropped := sum(bool(self._votes.get(asked)) for asked in self.failures):
            right = sum(bool(majority(votes)) for votes in cast)
            yield (
                f"The verdicts on {dropped:,} failed answers are not used. "
                f"With them, {right:,} of {len(cast):,} answers are right."
            )


def listed(file: AnswerFile) -> str:
    return f"{', '.join(file.field_names):.300}"


def _is_same_answer(judged: str, response: str) -> bool:
    """A file of verdicts may keep only the start of a long answer."""
    judged, response = (" ".join(text.split()) for text in (judged, response))
    return judged == response or (
        len(judged) >= _SHORTEST_START and response.startswith(judged.rstrip(".… "))
    )


def _failure(asked: Asked, row: AnswerRow) -> str | None:
    return failure_of(row.response or "", row.error, asked.reference)


def _by_question(file: AnswerFile, index: QuestionIndex, dataset: Path) -> dict[Asked, AnswerRow]:
    """Of several rows on one question the last counts, unless it only failed or has less."""
    found: dict[Asked, AnswerRow] = {}
    unknown, repeated = [], []
    for row, asked in index.match(file.rows):
        if not asked:
            unknown.append(row)
            continue
        if earlier := found.get(asked):
            if _failure(asked, row) and not _failure(asked, earlier):
                continue
            if row.response == earlier.response and row.verdict is None:
                continue
            if (row.response, row.verdict) != (earlier.response, earlier.verdict):
                repeated.append(row)
        found[asked] = row
    if unknown:
        first = f"{unknown[0].question or unknown[0].id!r:.80}"
        if not found:
            advice = (
                "" if unknown[0].question else " --question-field names the field with a question's text."
            )
            raise InputError(f"{file.path} answers no question of {dataset}: its first is {first}.{advice}")
        log.warning(
            "%d rows are on no question of %s, and are left out. The first is %s, at %s.",
            *(len(unknown), dataset, first, unknown[0].place),
        )
    if repeated:
        log.warning(
            "%d rows are on a question that an earlier row has, such as %s. The last one counts. "
            "If the file holds several runs, --rows-field names one.",
            *(len(repeated), repeated[0].place),
        )
    return found
