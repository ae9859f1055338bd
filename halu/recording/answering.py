"""A shared reader answers from the recorded contexts.

It does so after recording, so that a reader's outage never costs a history that was paid for.
"""

from pathlib import Path

from halu.files.journal import Journal
from halu.formats.images import images_of
from halu.memory_points.history import History
from halu.progress import AdvanceShare
from halu.readers.contract import Reader, ReaderRequest
from halu.records.events import Answered, Searched
from halu.records.memory import Memory
from halu.records.trace import Trace
from halu.runs.folder import Attempt


def answer_questions(
    history: History, trace: Trace, attempt: Attempt, reader: Reader, run: Path, advance: AdvanceShare
) -> None:
    """Adds the answers that are missing or failed, to the attempt and to its trace."""
    if not (searches := unanswered(trace)):
        advance(1)
        return
    images = images_of(history)

    def request(search: Searched) -> ReaderRequest:
        question = history.sessions[search.session].questions[search.position]
        context = tuple(_with_known_images(memory, images, run) for memory in search.memories)
        return ReaderRequest(question.text, context, question.time, history.name, question.images)

    with Journal(attempt.answers) as journal:
        for index, reply in reader.read(list(map(request, searches))):
            session, position = searches[index].session, searches[index].position
            trace.answered[session, position] = Answered(
                session=session, position=position, by_system=False, **dict(reply)
            )
            journal.write(trace.answered[session, position])
            advance(1 / len(searches))


def _with_known_images(memory: Memory, known: set[str], run: Path) -> Memory:
    """A system may show the data's images and those in its work folder, and no other file on this machine."""
    if not memory.images:
        return memory
    allowed = (i for i in memory.images if i in known or Path(i).resolve().is_relative_to(run.resolve()))
    return memory.model_copy(update={"images": tuple(allowed)})


def unanswered(trace: Trace) -> list[Searched]:
    answered = {place for place, answer in trace.answered.items() if not answer.error}
    return [
        search
        for search in trace.searched.values()
        if search.purpose == "question"
        and not search.error
        and (search.session, search.position) not in answered
    ]
