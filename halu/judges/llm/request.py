"""One request about several cases: what is written to the model.

The rules are the system message. All judged text is in the user message, as strings of one JSON document, and
the rules say that it is to be graded and not obeyed. The reply's schema has one required field for each case,
which allows only that task's labels.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import groupby
from typing import Any

from pydantic import BaseModel

from halu.judges.cases import AnswerCase, Case, ChangeCase, CoverageCase, SupportCase
from halu.judges.llm.instructions import Instructions
from halu.judges.llm.reading import read_verdicts
from halu.judges.llm.schema import item_id, reply_schema
from halu.llm.estimate import Estimate
from halu.llm.prompts import quoted
from halu.records.verdicts import Verdict
from halu.text.tokens import rough_tokens

_ABOUT_ITEMS = (
    '"about" is a few words copied from the item\'s "point", "memory", "new" or "question" that tell it from '
    "the other items."
)
_ABOUT_MEMORIES = (
    "An item's \"memories\" lists its own by number. The rest are other items' and count for nothing, whatever "
    'they say. "sources" are the numbers of those that your label rests on, the strongest first: at least '
    'one, unless it is "none", "omission" or "clear". The first is shown if the quote is not found.'
)
_ABOUT_VALUES = '"values" and "old_values" are spellings of a fact\'s key value.'
_REMINDER = 'An earlier reply left "sources" empty. A label that needs them is discarded without them.'
_TOKENS_A_VERDICT = 60
_SHORTEST_RANGE = 10  # among short ranges, a model loses track of which memories are the item's


class BatchRequest:
    """The cases have one user and, if they are support cases, one dialogue."""

    def __init__(self, cases: Sequence[Case], instructions: Instructions, reminded: bool = False) -> None:
        self._cases = cases
        self._instructions = instructions
        self._reminded = reminded
        distinct = dict.fromkeys(text for case in cases for text in _memories(case))
        self._numbers = {text: number for number, text in enumerate(distinct, 1)}
        self.schema = reply_schema(tuple(case.task for case in cases))

    @cached_property
    def messages(self) -> list[dict[str, str]]:
        needed: set[str] = {case.task for case in self._cases}
        if any(isinstance(case, AnswerCase) and case.rule for case in self._cases):
            needed.add("rules")
        notes = {
            _ABOUT_ITEMS: len(self._cases) > 1,
            _ABOUT_MEMORIES: bool(self._numbers),
            _ABOUT_VALUES: any(map(_has_values, self._cases)),
            _REMINDER: self._reminded,
        }
        rules = [self._instructions.for_tasks(needed), *(note for note, applies in notes.items() if applies)]
        return [
            {"role": "system", "content": "\n\n".join(rules)},
            {"role": "user", "content": "{" + ",\n".join(self._sections()) + "}"},
        ]

    @cached_property
    def estimate(self) -> Estimate:
        text = "".join(message["content"] for message in self.messages)
        tokens = rough_tokens(text + quoted(self.schema.model_json_schema()))
        return Estimate(requests=1, prompt_characters=len(text), prompt_tokens=tokens)

    @property
    def likely_tokens(self) -> int:
        return self.estimate.prompt_tokens + _TOKENS_A_VERDICT * len(self._cases)

    def _sections(self) -> Iterator[str]:
        """Shared text first, where a provider's prompt cache can reuse it for a second request."""
        first = self._cases[0]
        if first.user:
            yield f'"user": {quoted(first.user)}'
        if isinstance(first, SupportCase):
            turns = (
                {f"{turn.role} ({turn.speaker})" if turn.speaker else turn.role: turn.content}
                for turn in first.dialogue
            )
            yield _array("dialogue", turns)
            yield _array("true_points", dict.fromkeys(first.points))
        if self._numbers:
            yield _object("memories", ((str(number), text) for text, number in self._numbers.items()))
        yield _object("items", ((item_id(index), self._item(case)) for index, case in enumerate(self._cases)))

    def _item(self, case: Case) -> dict[str, Any]:
        shared = {"user", "group", "dialogue", "points", "memories", "kind"}
        item = {"task": case.task, **case.model_dump(exclude=shared, exclude_defaults=True)}
        if isinstance(case, CoverageCase | ChangeCase):
            item["memories"] = _ranges({self._numbers[text] for text in case.memories})
        return item

    def verdicts(self, reply: BaseModel) -> list[Verdict]:
        """A verdict for each case, in order; unscored where the reply has no sound verdict."""
        return read_verdicts(self._cases, [stated for _, stated in reply], self._numbers)


def _memories(case: Case) -> tuple[str, ...]:
    return case.memories if isinstance(case, CoverageCase | ChangeCase) else ()


def _has_values(case: Case) -> bool:
    return bool(getattr(case, "values", ()) or getattr(case, "old_values", ()))


def _array(name: str, values: Iterable[object]) -> str:
    return f'"{name}": [\n' + ",\n".join(map(quoted, values)) + "]"


def _object(name: str, pairs: Iterable[tuple[str, object]]) -> str:
    return f'"{name}": {{\n' + ",\n".join(f'"{key}": {quoted(value)}' for key, value in pairs) + "}"


def _ranges(numbers: set[int]) -> str:
    """As in `1-20,23,24,25`."""
    runs = groupby(enumerate(sorted(numbers)), key=lambda pair: pair[1] - pair[0])
    spans = ([number for _, number in run] for _, run in runs)
    return ",".join(
        f"{span[0]}-{span[-1]}" if len(span) >= _SHORTEST_RANGE else ",".join(map(str, span))
        for span in spans
    )
