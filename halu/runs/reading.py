"""The reading pass: a shared reader answers from the recorded contexts.

It runs after recording, so that a reader's outage never costs a history that was paid for.
"""

from functools import partial
from pathlib import Path

from halu.formats.images import images_of
from halu.readers.contract import Reader, Request
from halu.records.events import Answered, Searched
from halu.records.memory import Memory
from halu.runs.folder import Attempt, RunFolder
from halu.runs.journal import Journal
from halu.runs.progress import Progress


def read_questions(folder: RunFolder, reader: Reader, progress: Progress) -> None:
    attempts = [(user, attempt) for user in folder.users if (attempt := user.counted())]
    open_counts = [len(_unanswered(attempt)) for _, attempt in attempts]
    if not any(open_counts):
        return
    with progress("Answering questions", sum(open_counts)) as advance:
        for (user, attempt), count in zip(attempts, open_counts, strict=True):
            if not count:
                continue
            history, searches = user.read_gold(), _unanswered(attempt)
            questions = [history.sessions[search.session].questions[search.position] for search in searches]
            vetted = partial(_with_known_images, known=images_of(history), run=folder.path)
            requests = [
                Request(
                    question.text,
                    tuple(map(vetted, search.memories)),
                    question.time,
                    history.name,
                    question.images,
                )
                for question, search in zip(questions, searches, strict=True)
            ]
            with Journal(attempt.answers) as journal:
                for index, reply in reader.read(requests):
                    search = searches[index]
                    journal.write(
                        Answered(
                            session=search.session, position=search.position, by_system=False, **dict(reply)
                        )
                    )
                    advance(1)


def _with_known_images(memory: Memory, known: set[str], run: Path) -> Memory:
    """A system may show the data's images and those in its work folder, and no other file on this machine."""
    if not memory.images:
        return memory
    allowed = (i for i in memory.images if i in known or Path(i).resolve().is_relative_to(run.resolve()))
    return memory.model_copy(update={"images": tuple(allowed)})


def _unanswered(attempt: Attempt) -> list[Searched]:
    trace = attempt.read_trace()
    answered = {place for place, answer in trace.answered.items() if not answer.error}
    return [
        search
        for search in trace.searched.values()
        if search.purpose == "question"
        and not search.error
        and (search.session, search.position) not in answered
    ]
