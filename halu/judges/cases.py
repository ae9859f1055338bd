"""The five things that a judge is asked. Field names are those of a case file."""

from datetime import date
from typing import Literal

from halu.records.base import Record
from halu.records.verdicts import Criterion, Verdict
from halu.text.english.abstention import NO_ANSWER
from halu.text.language import all_english
from halu.text.stamps import with_stamp


class BaseCase(Record):
    user: str | None = None  # the name that "I" and "the user" stand for
    group: str = ""  # cases of one session share a group, and much of their text


class Turn(Record):
    role: str
    content: str
    speaker: str | None = None


class MemoriesCase(BaseCase):
    memories: tuple[str, ...]
    # The day of each memory's `time`, since a point may name the day on which it was said. Empty if none has one.
    dates: tuple[date | None, ...] = ()

    def date_of(self, position: int) -> date | None:
        return self.dates[position] if position < len(self.dates) else None

    def dated_text(self, position: int) -> str:
        return with_stamp(self.memories[position], self.date_of(position))


class CoverageCase(MemoriesCase):
    """Do the memories, taken together, state this point?"""

    task: Literal["coverage"] = "coverage"
    point: str
    values: tuple[str, ...] = ()  # the point's structured value and its aliases, if the gold has them


class SupportCase(BaseCase):
    """Is this memory backed by what the user said, or by the session's true points?"""

    task: Literal["support"] = "support"
    memory: str
    dialogue: tuple[Turn, ...]
    points: tuple[str, ...] = ()


class ChangeCase(MemoriesCase):
    new: str
    old: tuple[str, ...]
    values: tuple[str, ...] = ()  # structured value and aliases of the new point
    old_values: tuple[str, ...] = ()  # and of the old ones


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
    reference: str
    response: str
    unanswerable: bool = False
    evidence: tuple[str, ...] = ()
    kind: str | None = None  # the data set's question type
    rule: Criterion | None = None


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
