"""Makes a run of a benchmark's result file."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

from halu.benchmarks.registry import benchmark_named
from halu.benchmarks.result_files import Recordings
from halu.config import STAGES, RunSettings, Stage
from halu.errors import InputError
from halu.exchange.answered import AnsweredQuestions, listed
from halu.exchange.matching import Asked, QuestionIndex, wording
from halu.files import sha256_of
from halu.files.journal import Journal
from halu.formats import native
from halu.inputs.answers.fields import AnswerFields
from halu.inputs.answers.reading import AnswerFile, read_answers, read_verdicts
from halu.memory_points.history import History
from halu.recording.selection import select
from halu.records.events import Event, Finished
from halu.records.manifest import IMPORTED, DataInfo, JudgeInfo, Manifest, Setup, SystemInfo
from halu.records.verdicts import Task, Verdict, VerdictKey, item_id
from halu.runs.folder import RunFolder, UserFolder
from halu.runs.recorded_user import RecordedUser
from halu.runs.resume import new_manifest, start_afresh, start_or_resume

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
    path: Path,
    verdicts: Path | None,
    dataset: Path | None,
    fields: AnswerFields,
    folder: RunFolder,
    *,
    fresh: bool,
) -> bool:
    """Returns whether verdicts came with them."""
    answers = read_answers(path, fields, with_verdicts=not verdicts)
    _require_answers(answers)
    if not dataset:
        raise InputError(f"{path} has only answers. Name the questions' data set with --dataset.")
    graded = read_verdicts(verdicts, fields) if verdicts else answers
    index, named = QuestionIndex(), {name for row in answers.rows for name in (row.id, wording(row.question))}
    selection = select(RunSettings(dataset=dataset), lambda history: bool(index.add(history) & named))
    answered = AnsweredQuestions(answers, graded, index, dataset)
    by_user: defaultdict[str, list[Asked]] = defaultdict(list)
    for asked in sorted(answered.rows):
        by_user[asked.user].append(asked)
    digests = {id: digest for id, digest in selection.info.users.items() if id in by_user}
    notes = tuple(_notes(selection.info, answered, index.count))
    data = selection.info.model_copy(update={"users": digests, "notes": notes})
    # Other answers make another run, so the file's hash stands in for the system's.
    options = {f"{what}_field": name for what, name in vars(fields).items() if name and what != "verdict"}
    system = SystemInfo(name=IMPORTED, version=sha256_of(path)[:12], options=options)
    stages: tuple[Stage, ...] = ("retrieval", "qa") if answered.has_contexts else ("qa",)

    def verdicts_on(user: RecordedUser) -> Iterator[tuple[VerdictKey, Verdict]]:
        for asked in by_user[user.history.id]:
            item = item_id(asked.user, "question", asked.session, asked.position)
            yield (item, "answer", None), answered.verdict(asked)

    with _started(folder, new_manifest(data, system, Setup(reader=IMPORTED, stages=stages)), fresh):
        users = {user.id: user for user in folder.unfinished}
        for history in selection.histories(set(users)):
            events = (event for asked in by_user[history.id] for event in answered.events(asked))
            _write_user(users[history.id], history, events)
        if graded.verdict_field:
            log.info("The verdicts are those in the field %s of %s.", graded.verdict_field, graded.path)
            judge = _imported_judge(graded.path, ("answer",), models=graded.graders)
            _write_verdicts(folder, judge, verdicts_on)
            folder.save_judge(judge)
    return bool(graded.verdict_field)


def _require_answers(file: AnswerFile) -> None:
    if file.answer_field:
        return
    fault = f"--answer-field names their field, one of {listed(file)}."
    if file.verdict_field:
        raise InputError(
            f"{file.path} has verdicts, but no answers. Give the file of answers, and this one as --verdicts. "
            f"If it has answers, {fault}"
        )
    raise InputError(f"{file.path} has no answers under a usual name. {fault}")


def _notes(data: DataInfo, answered: AnsweredQuestions, questions: int) -> Iterator[str]:
    rows = answered.rows
    yield from benchmark_named(data.benchmark).notes(len(rows), sum(asked.unanswerable for asked in rows))
    if missing := questions - len(rows):
        yield f"{missing:,} of {questions:,} questions have no answer in the file, and are left out."
    yield from answered.notes()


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
        # A failed answer is unscored already, whatever a script's judge made of it.
        failed = {item.id for item in user.questions if item.answer and not item.answer.by_system}
        attempt.verdicts(judge).unlink(missing_ok=True)
        with Journal(attempt.verdicts(judge)) as journal:
            journal.write_all(
                each.on(key, IMPORTED) for key, each in verdicts_on(user) if key[0] not in failed
            )
