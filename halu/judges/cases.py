"""The five things that a judge is asked. Field names are those of a case file."""

from datetime import date
from typing import Literal

from halu.records.base import Record
from halu.records.verdicts import Criterion, Verdict
from halu.text.english.abstention import NO_ANSWER
from halu.text.language import all_english
from halu.text.stamps import with_stamp


class BaseCase(Record):
    user: str | None = None
    """The name that "I" and "the user" stand for."""
    group: str = ""
    """Cases of one session share a group, and much of their text."""


class Turn(Record):
    role: str
    content: str
    speaker: str | None = None


class MemoriesCase(BaseCase):
    memories: tuple[str, ...]
    """The text of each memory."""
    dates: tuple[date | None, ...] = ()
    """The day of each memory's `time`, since a point may name the day on which it was said. Empty if none has
    one.
    """

    def date_of(self, position: int) -> date | None:
        return self.dates[position] if position < len(self.dates) else None

    def dated_text(self, position: int) -> str:
        return with_stamp(self.memories[position], self.date_of(position))


class CoverageCase(MemoriesCase):
    """Do the memories, taken together, state this point?"""

    task: Literal["coverage"] = "coverage"
    point: str
    """The true fact."""
    values: tuple[str, ...] = ()
    """The point's key value and its aliases, if the data set has them."""


class SupportCase(BaseCase):
    """Is this memory backed by what the user said, or by the session's true points?"""

    task: Literal["support"] = "support"
    memory: str
    """The text of the memory."""
    dialogue: tuple[Turn, ...]
    """The session's turns, each with `role`, `content` and `speaker`."""
    points: tuple[str, ...] = ()
    """The session's true facts."""


class ChangeCase(MemoriesCase):
    new: str
    """The fact that holds now."""
    old: tuple[str, ...]
    """The facts that it replaces."""
    values: tuple[str, ...] = ()
    """The new fact's key value and its aliases."""
    old_values: tuple[str, ...] = ()
    """The old facts' key values and their aliases."""


class UpdateCase(ChangeCase):
    """Did a search return the whole new fact? What became of the old one does not matter here."""

    task: Literal["update"] = "update"


class StaleCase(ChangeCase):
    """Does a memory word an old value that `new` contradicts as still true, whatever its date?"""

    task: Literal["stale"] = "stale"


class AnswerCase(BaseCase):
    """Does the response say what the reference says?"""

    task: Literal["answer"] = "answer"
    question: str
    """What was asked."""
    reference: str
    """The data set's answer."""
    response: str
    """The answer to be judged."""
    unanswerable: bool = False
    """True if the history holds no answer, so that declining is correct."""
    evidence: tuple[str, ...] = ()
    """The texts that the reference rests on."""
    kind: str | None = None
    """The data set's type of question."""
    rule: Criterion | None = None
    """A benchmark's own terms for a correct answer, such as `off_by_one`."""


Case = CoverageCase | SupportCase | UpdateCase | StaleCase | AnswerCase

_SAMPLE = 6  # texts, which are enough to tell a language
_WITH_NO_MEMORIES = {"coverage": "none", "update": "omission", "stale": "clear"}


def with_dates_in_text(case: Case) -> Case:
    """The case as an LLM is shown it, with each memory's day in front."""
    if not isinstance(case, MemoriesCase) or not case.dates:
        return case
    return case.model_copy(
        update={"memories": tuple(map(case.dated_text, range(len(case.memories)))), "dates": ()}
    )


def is_english(case: Case) -> bool:
    """Both what is claimed and what it is held against."""
    match case:
        case CoverageCase():
            claim, evidence = case.point, case.memories
        case SupportCase():
            claim, evidence = case.memory, tuple(turn.content for turn in case.dialogue[:_SAMPLE])
        case AnswerCase():
            claim, evidence = f"{case.question} {case.reference}", (case.question, case.response)
        case _:
            claim, evidence = " ".join((case.new, *case.old)), case.memories
    return all_english([claim], evidence[:_SAMPLE])


def obvious(case: Case) -> Verdict | None:
    """The verdict on a case that has nothing to read, which is the same under every judge."""
    if isinstance(case, MemoriesCase) and not any(text.strip() for text in case.memories):
        return Verdict(label=_WITH_NO_MEMORIES[case.task], confidence=1.0)
    if isinstance(case, AnswerCase) and not case.response.strip():
        return Verdict(label="omission", confidence=1.0)
    if isinstance(case, AnswerCase) and case.response == NO_ANSWER:
        return Verdict(label="correct" if case.unanswerable else "omission", confidence=1.0, quote=NO_ANSWER)
    return None
