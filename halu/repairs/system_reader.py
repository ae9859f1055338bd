"""Has a rebuilt system answer a child run's questions. No other hook of it is called."""

from halu.adapters import contract
from halu.adapters.failures import HookError
from halu.adapters.host import Host
from halu.errors import IncompleteError
from halu.files.journal import Journal
from halu.recording.answering import unanswered
from halu.recording.protocol import MOST_ERRORS_IN_A_ROW
from halu.records.events import Answered, Started
from halu.runs.folder import UserFolder


def answer_with(host: Host, user: UserFolder) -> None:
    """Under the id that the user was recorded with. A failure leaves its question unscored, to be tried again."""
    attempt, errors_in_a_row = user.counted(), 0
    assert attempt
    start, history = next(attempt.read_events()), user.read_gold()
    assert isinstance(start, Started)
    with Journal(attempt.answers) as journal:
        for search in unanswered(attempt.read_trace()):
            question = history.sessions[search.session].questions[search.position]
            asked = contract.Question(question.text, question.time, list(question.images))
            answer = Answered(session=search.session, position=search.position, by_system=False)
            try:
                result = host.call("answer", contract.as_answer, start.user, asked, list(search.memories))
            except HookError as error:
                journal.write(answer.model_copy(update={"error": str(error)}))
                if error.timed_out or (errors_in_a_row := errors_in_a_row + 1) >= MOST_ERRORS_IN_A_ROW:
                    raise IncompleteError(f"{error} The same command goes on from here.") from error
            else:
                errors_in_a_row = 0
                journal.write(answer.model_copy(update={"text": result.value, "usage": result.usage}))
