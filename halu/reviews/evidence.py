"""A case as the cells of a sheet: in words for the reviewer, and packed for `halu audit`.

- `coverage` is `full` if the memories state every key part of the fact, `partial` if they state only its main
  claim, and otherwise `none`.
- `support` is `full` if the user said all that the memory claims, `partial` if a detail is added or wrong, and
  otherwise `none`.
- `update` is `correct` if the whole new fact is there, and `hallucination` if there is a value that is neither the
  old nor the new. It is `other` if one memory gives the fact and another denies it, and otherwise `omission`.
- `stale` is `stale` if some memory words the old value as still true, and otherwise `clear`.
- `answer` is `correct`, or `hallucination` if it asserts something wrong, or `omission` if it declines or gives
  only a part.
"""

import base64
import re
import zlib
from collections.abc import Iterable

from pydantic import ConfigDict, TypeAdapter

from halu.files import limits
from halu.judges.cases import AnswerCase, Case, CoverageCase, MemoriesCase, SupportCase
from halu.records.verdicts import LABELS, Task

ASKS: dict[Task, str] = {
    "coverage": "Do the memories, taken together, state the fact?",
    "support": "Did the user say what the memory claims?",
    "update": "Do the memories give the whole new fact, whatever became of the old one?",
    "stale": "Does any memory word the old value as still true, whatever its date?",
    "answer": "Does the response say what the reference says?",
}
_CASE: TypeAdapter[Case] = TypeAdapter(Case, config=ConfigDict(defer_build=True))
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def cells_of(case: Case) -> dict[str, str]:
    claim, evidence = _in_words(case)
    return {
        "ask": ASKS[case.task],
        "claim": _lines([*claim, *([("the user is", case.user)] if case.user else [])]),
        "evidence": _lines(evidence) or "(nothing)",
        "choices": " / ".join(LABELS[case.task]),
        # ASCII without spaces or quotes comes back whole from any spreadsheet, in any encoding.
        "data": base64.b64encode(zlib.compress(case.model_dump_json().encode())).decode(),
    }


def unpacked(data: str) -> Case | None:
    """The case in a `data` cell. None if the cell is damaged."""
    try:
        return _CASE.validate_json(zlib.decompressobj().decompress(base64.b64decode(data), limits.LINE.most))
    except (ValueError, zlib.error):
        return None


def memory_names(positions: Iterable[int]) -> str:
    """Not bare numbers: a spreadsheet would make a date or a fraction of two."""
    return " ".join(f"m{position + 1}" for position in positions)


def _in_words(case: Case) -> tuple[list[tuple[str, str]], list[tuple[str, str]]]:
    if isinstance(case, SupportCase):
        turns = [(f"{t.role} ({t.speaker})" if t.speaker else t.role, t.content) for t in case.dialogue]
        return [("memory", case.memory)], [*turns, *(("counts as said", point) for point in case.points)]
    if isinstance(case, AnswerCase):
        claim = [("question", case.question), ("reference", case.reference)]
        claim += [("note", "it has no answer, so to decline is correct")] * case.unanswerable
        claim += [("the benchmark's rule", case.rule)] if case.rule else []
        return claim, [("response", case.response), *(("true fact", fact) for fact in case.evidence)]
    if isinstance(case, CoverageCase):
        return [("fact", case.point)], _memories(case)
    return [("new fact", case.new), *(("old fact", old) for old in case.old)], _memories(case)


def _memories(case: MemoriesCase) -> list[tuple[str, str]]:
    return [(memory_names([n]), case.dated_text(n)) for n, text in enumerate(case.memories) if text]


def _lines(named: Iterable[tuple[str, str]]) -> str:
    """One line each, so that no text can pass for another line."""
    return "\n".join(" ".join(_CONTROLS.sub(" ", f"{name}: {text}").split()) for name, text in named)
