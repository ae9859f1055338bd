"""Makes a run of a benchmark's result file."""

import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

from halu.benchmarks.result_files import Answers, Grade, Recordings
from halu.config import STAGES, RunSettings
from halu.errors import InputError
from halu.files import sha256_of
from halu.files.journal import Journal
from halu.formats import native
from halu.memory_points.history import History
from halu.recording.selection import select
from halu.records.events import Answered, Event, Finished, Searched
from halu.records.manifest import IMPORTED, DataInfo, JudgeInfo, Manifest, Setup, SystemInfo
from halu.records.verdicts import Task, Verdict, VerdictKey
from halu.runs.folder import RunFolder, UserFolder
from halu.runs.items import QuestionItem
from halu.runs.recorded_user import RecordedUser
from halu.runs.resume import new_manifest, start_afresh, start_or_resume
from halu.text.english.abstention import abstains

log = logging.getLogger("halu")


def import_recordings(path: Path, recordings: Recordings, folder: RunFolder, *, fresh: bool) -> bool:
    """Returns whether verdicts came with them."""
    data, places = _survey(path, recordings)
    system = SystemInfo(name=recordings.system or IMPORTED)
    with _started(folder, new_manifest(data, system, Setup(reader=IMPORTED, stages=STAGES)), fresh):
        users = {user.id: user for user in folder.unfinished}
        for place, (history, events) in enumerate(recordings.users() if users else ()):
            if history.id in users and places[history.id] == place:
                _write_user(users[history.id], history, events)
        if not (file := recordings.verdicts):
            return False
        judge = _imported_judge(file.path, file.tasks, file=file.path.name)
        _write_verdicts(folder, judge, lambda user: file.verdicts_on(user.history, user.trace))
        file.check_used()
        folder.save_judge(judge)
    return True


def _survey(path: Path, recordings: Recordings) -> tuple[DataInfo, dict[str, int]]:
    """Checks the whole file. Gives what it is, and the place of each user's last line in it."""
    places, digests, english = {}, {}, True
    for place, (history, _) in enumerate(recordings.users()):
        if history.id in places:
            log.warning("%s has the user %s more than once. The last one counts.", path, history.id)
        places[history.id], digests[history.id] = place, native.digest(native.as_text(history))
        english = english and history.is_english
    if not places:
        raise InputError(f"{path}: the file is empty.")
    return DataInfo(name=path.name, sha256=sha256_of(path), users=digests, english=english), places


def import_answers(
    path: Path, answers: Answers, graded_in: Path, dataset: Path, folder: RunFolder, *, fresh: bool
) -> bool:
    """Returns whether verdicts came with them."""
    responses, asked = answers.responses, set[str]()

    def is_answered(history: History) -> bool:
        ids = {id for id, _, _ in _question_ids(history)}
        asked.update(ids)
        return not ids.isdisjoint(responses)

    selection = select(RunSettings(dataset=dataset), is_answered)
    data = selection.info
    if not data.users:
        raise InputError(f"{path} answers no question of {dataset}: its first is {next(iter(responses))!r}.")
    if unknown := responses.keys() - asked:
        log.warning("%d answers, such as %s, are to no question of %s.", len(unknown), min(unknown), dataset)
    if missing := len(asked - responses.keys()):
        note = f"{missing:,} of {len(asked):,} questions have no answer, and are left out as the official scorer does."
        data = data.model_copy(update={"notes": (*data.notes, note)})
    # Other answers make another run, so the file's hash stands in for the system's.
    system = SystemInfo(name=IMPORTED, version=sha256_of(path)[:12])

    def graded(user: RecordedUser) -> Iterator[tuple[VerdictKey, Verdict]]:
        for item in user.questions:
            yield (
                (item.id, "answer", None),
                _verdict(item, answers.grades.get(str(item.question.metadata["id"]))),
            )

    with _started(folder, new_manifest(data, system, Setup(reader=IMPORTED, stages=("qa",))), fresh):
        users = {user.id: user for user in folder.unfinished}
        for history in selection.histories(set(users)):
            _write_user(users[history.id], history, _answer_events(history, answers))
        if answers.grades:
            judge = _imported_judge(graded_in, ("answer",), models=list(answers.graders))
            _write_verdicts(folder, judge, graded)
            folder.save_judge(judge)
    return bool(answers.grades)


def _question_ids(history: History) -> Iterator[tuple[str, int, int]]:
    """Each question that has an id in its data set, with its session and position."""
    for number, session in enumerate(history.sessions):
        for position, question in enumerate(session.questions):
            if "id" in question.metadata:
                yield str(question.metadata["id"]), number, position


def _answer_events(history: History, answers: Answers) -> Iterator[Event]:
    for id, session, position in _question_ids(history):
        if id in answers.responses:
            # A question was asked only if it has a search, though the file does not say what that found.
            yield Searched(session=session, position=position, purpose="question")
            yield Answered(session=session, position=position, text=answers.responses[id])


def _verdict(item: QuestionItem, grade: Grade | None) -> Verdict:
    if not grade:
        return Verdict(unscored="the file has no verdict on it")
    if grade.response != item.response:
        return Verdict(unscored="the file's verdict is on another answer")
    wrong = "omission" if abstains(grade.response) else "hallucination"  # a grade says only yes or no
    return Verdict(label="correct" if grade.correct else wrong)


@contextmanager
def _started(folder: RunFolder, manifest: Manifest, fresh: bool) -> Iterator[None]:
    with folder.writing():
        if fresh:
            start_afresh(folder)
        start_or_resume(folder, manifest)
        yield


def _write_user(user: UserFolder, history: History, events: Iterable[Event]) -> None:
    user.write_gold(native.as_text(history))
    with Journal(user.new_attempt().events) as journal:
        journal.write_all([*events, Finished(time=datetime.now(UTC))])


def _imported_judge(path: Path, tasks: tuple[Task, ...], **description: object) -> JudgeInfo:
    digest = sha256_of(path)
    return JudgeInfo(
        name=IMPORTED,
        description=description | {"sha256": digest},
        tasks=tasks,
        verdicts=f"{IMPORTED}-{digest[:12]}",
        finished=datetime.now(UTC),
    )


def _write_verdicts(
    folder: RunFolder,
    judge: JudgeInfo,
    verdicts_on: Callable[[RecordedUser], Iterable[tuple[VerdictKey, Verdict]]],
) -> None:
    for attempt, user in folder.recorded():
        attempt.verdicts(judge).unlink(missing_ok=True)
        with Journal(attempt.verdicts(judge)) as journal:
            journal.write_all(verdict.on(key, IMPORTED) for key, verdict in verdicts_on(user))
