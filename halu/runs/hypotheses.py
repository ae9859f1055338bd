"""Moves a run's answers in and out of LongMemEval's hypothesis files."""

import logging
from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, datetime
from typing import TextIO

from halu.errors import InputError
from halu.formats import longmemeval_hypotheses
from halu.formats.longmemeval_hypotheses import Hypothesis
from halu.memory_points.history import History
from halu.records.events import Answered, Finished, Searched
from halu.records.manifest import IMPORTED, JudgeInfo
from halu.records.verdicts import Verdict
from halu.runs.folder import RunFolder
from halu.runs.items import QuestionItem
from halu.runs.journal import Journal
from halu.text.abstention import abstains

log = logging.getLogger("halu")


def question_ids(history: History) -> Iterator[tuple[str, int, int]]:
    """Each question that has an id in its data set, with its session and position."""
    for number, session in enumerate(history.sessions):
        for position, question in enumerate(session.questions):
            if "id" in question.metadata:
                yield str(question.metadata["id"]), number, position


def import_answers(
    folder: RunFolder, histories: Iterable[History], answers: Mapping[str, Hypothesis]
) -> None:
    users = {user.id: user for user in folder.unfinished}
    for history in histories:
        users[history.id].write_gold(history)
        with Journal(users[history.id].new_attempt().events) as journal:
            for id, session, position in question_ids(history):
                if id in answers:
                    # A question was asked only if it has a search, though the file does not say what that found.
                    journal.write(Searched(session=session, position=position, purpose="question"))
                    journal.write(
                        Answered(session=session, position=position, text=answers[id].hypothesis or "")
                    )
            journal.write(Finished(time=datetime.now(UTC)))


def import_labels(folder: RunFolder, labelled: Mapping[str, Hypothesis], digest: str) -> None:
    models = sorted({row.autoeval_label.model for row in labelled.values() if row.autoeval_label})
    judge = JudgeInfo(
        name=IMPORTED,
        description={"models": models, "sha256": digest},
        tasks=("answer",),
        verdicts=f"{IMPORTED}-{digest[:12]}",
        finished=datetime.now(UTC),
    )
    for attempt, items in folder.recorded():
        attempt.verdicts(judge).unlink(missing_ok=True)
        with Journal(attempt.verdicts(judge)) as journal:
            for item in items.questions:
                journal.write(_verdict(item, labelled.get(str(item.question.metadata["id"]))))
    folder.save_judge(judge)


def _verdict(item: QuestionItem, row: Hypothesis | None) -> Verdict:
    verdict = Verdict(item=item.id, task="answer", judge=IMPORTED)
    if not (row and row.autoeval_label):
        return verdict.model_copy(update={"unscored": "the file has no verdict on it"})
    if (row.hypothesis or "") != item.response:
        return verdict.model_copy(update={"unscored": "the file's verdict is on another answer"})
    # The official judge says only yes or no.
    wrong = "omission" if abstains(item.response or "") else "hallucination"
    return verdict.model_copy(update={"label": "correct" if row.autoeval_label.label else wrong})


def export_answers(folder: RunFolder, file: TextIO) -> None:
    """The system's own failure is an empty answer, and so wrong. A shared reader's is left out."""
    written = unanswered = 0
    for _, items in folder.recorded():
        for item in items.questions:
            if "id" not in item.question.metadata:
                raise InputError(f"{folder.path} is not a run on LongMemEval: its questions have no ids.")
            if item.response is None and not item.system_error:
                unanswered += 1
                continue
            longmemeval_hypotheses.write(str(item.question.metadata["id"]), item.response or "", file)
            written += 1
    if not written:
        raise InputError(f"{folder.path} has no answers to export.")
    if unanswered:
        log.warning("%d questions have no answer yet, and are left out.", unanswered)
