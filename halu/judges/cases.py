"""The five things that a judge is asked. Field names are those of a case file."""

from typing import Literal

from halu.records.base import Record
from halu.records.verdicts import Ruling
from halu.text.abstention import NO_ANSWER

# A benchmark's own terms for a correct answer. The LLM judge's `rules.txt` spells them out.
Rule = Literal[
    "contains_answer",
    "off_by_one",
    "latest_value",
    "rubric",
    "cannot_be_answered",
    "false_premise",
    "one_insight",
]


class BaseCase(Record):
    user: str | None = None  # the name that "I" and "the user" stand for
    group: str = ""  # cases of one session share a group, and much of their text


class Turn(Record):
    role: str
    content: str
    speaker: str | None = None


class CoverageCase(BaseCase):
    """Do the memories, taken together, state this point?"""

    task: Literal["coverage"] = "coverage"
    point: str
    memories: tuple[str, ...]
    values: tuple[str, ...] = ()  # the point's structured value and its aliases, if the gold has them


class SupportCase(BaseCase):
    """Is this memory backed by what the user said, or by the session's true points?"""

    task: Literal["support"] = "support"
    memory: str
    dialogue: tuple[Turn, ...]
    points: tuple[str, ...] = ()


class ChangeCase(BaseCase):
    new: str
    old: tuple[str, ...]
    memories: tuple[str, ...]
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
    rule: Rule | None = None


Case = CoverageCase | SupportCase | UpdateCase | StaleCase | AnswerCase

_WITH_NO_MEMORIES = {"coverage": "none", "update": "omission", "stale": "clear"}


def obvious(case: Case) -> Ruling | None:
    """The ruling on a case that has nothing to read, which is the same under every judge."""
    if isinstance(case, CoverageCase | ChangeCase) and not any(text.strip() for text in case.memories):
        return Ruling(label=_WITH_NO_MEMORIES[case.task], confidence=1.0)
    if isinstance(case, AnswerCase) and not case.response.strip():
        return Ruling(label="omission", confidence=1.0)
    if isinstance(case, AnswerCase) and case.response == NO_ANSWER:
        return Ruling(label="correct" if case.unanswerable else "omission", confidence=1.0, quote=NO_ANSWER)
    return None
