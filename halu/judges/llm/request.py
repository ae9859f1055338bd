"""One request about several cases: what is written to the model, and what its reply means for each."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import groupby
from typing import Any

from pydantic import BaseModel

from halu.judges.cases import AnswerCase, Case, ChangeCase, CoverageCase, SupportCase
from halu.judges.llm.instructions import Instructions
from halu.judges.llm.schema import item_id, reply_schema
from halu.llm.errors import excerpt
from halu.llm.estimate import Estimate
from halu.llm.prompts import quoted
from halu.records.verdicts import Verdict
from halu.text.tokens import rough_tokens

_ABOUT_MEMORIES = (
    'The "memories" are numbered. An item\'s "memories" gives the numbers of its own, as in "1-4, 9": no '
    'other memory counts for it, and "sources" are such numbers. "values" and "old_values", where given, '
    "are spellings of a fact's key value."
)
_TOKENS_A_VERDICT = 50
_SHORTEST_TELLING_QUOTE = 12
_CITING_LABELS = ("full", "partial", "correct", "stale")


class BatchRequest:
    """The cases have one user and, if they are support cases, one dialogue."""

    def __init__(self, cases: Sequence[Case], instructions: Instructions) -> None:
        self._cases = cases
        self._instructions = instructions
        distinct = dict.fromkeys(text for case in cases for text in _memories(case))
        self._numbers = {text: number for number, text in enumerate(distinct, 1)}
        self.schema = reply_schema(tuple(case.task for case in cases))

    @cached_property
    def messages(self) -> list[dict[str, str]]:
        needed: set[str] = {case.task for case in self._cases}
        if any(isinstance(case, AnswerCase) and case.rule for case in self._cases):
            needed.add("rules")
        rules = self._instructions.for_tasks(needed)
        return [
            {"role": "system", "content": f"{rules}\n\n{_ABOUT_MEMORIES}" if self._numbers else rules},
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
        return [
            Verdict(unscored=excerpt(given)) if isinstance(given, str) else self._verdict(case, given)
            for case, (_, given) in zip(self._cases, reply, strict=True)
        ]

    def _verdict(self, case: Case, given: dict[str, Any]) -> Verdict:
        label, quote, memories = given["label"], given["quote"].strip(), _memories(case)
        # Only text that is really there is shown as evidence.
        found = any(_holds(text, quote) for text in _quotable(case))
        telling = len(quote) >= _SHORTEST_TELLING_QUOTE
        sources: list[int] = []
        if memories and label in _CITING_LABELS:
            cited = dict.fromkeys(given["sources"])
            sources = [at for n in cited for at, text in enumerate(memories) if self._numbers[text] == n]
            if not sources and telling:
                sources = [at for at, text in enumerate(memories) if _holds(text, quote)]
                if not sources and any(_holds(text, quote) for text in self._numbers):
                    return Verdict(unscored="the verdict rests on another item's memories")
        return Verdict(
            label=label,
            confidence=given["confidence"],
            quote=quote if found else memories[sources[0]] if sources else "",
            sources=tuple(sources),
            on_target=given.get("on_target"),
        )


def _memories(case: Case) -> tuple[str, ...]:
    return case.memories if isinstance(case, CoverageCase | ChangeCase) else ()


def _quotable(case: Case) -> Iterable[str]:
    if isinstance(case, SupportCase):
        return (case.memory, *case.points, *(turn.content for turn in case.dialogue))
    return (case.response, case.reference, *case.evidence) if isinstance(case, AnswerCase) else case.memories


def _holds(text: str, quote: str) -> bool:
    return bool(quote) and " ".join(quote.casefold().split()) in " ".join(text.casefold().split())


def _array(name: str, values: Iterable[object]) -> str:
    return f'"{name}": [\n' + ",\n".join(map(quoted, values)) + "]"


def _object(name: str, pairs: Iterable[tuple[str, object]]) -> str:
    return f'"{name}": {{\n' + ",\n".join(f'"{key}": {quoted(value)}' for key, value in pairs) + "}"


def _ranges(numbers: set[int]) -> str:
    """{1, 2, 3, 7} as `1-3, 7`."""
    runs = groupby(enumerate(sorted(numbers)), key=lambda pair: pair[1] - pair[0])
    spans = ([number for _, number in run] for _, run in runs)
    return ", ".join(f"{span[0]}-{span[-1]}" if len(span) > 1 else str(span[0]) for span in spans)
