"""HotpotQA's formats: the original, its Hugging Face form, and MemAgent's two long forms."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Annotated, Any

from pydantic import AliasChoices, AliasPath, BeforeValidator, Field

from halu.benchmarks.documents import Passage, history_of
from halu.files import Located
from halu.formats.foreign import Raw
from halu.memory_points.history import History, Question, Text, Texts

_UNTYPED = "multi-hop"
_HEADING = re.compile(r"^(?:Document|Passage) \d+:[ \t]*\r?\n", re.MULTILINE)


def _pairs(first: str, second: str) -> BeforeValidator:
    """Hugging Face keeps a list of pairs as a pair of lists."""

    def paired(value: Any) -> Any:
        if not isinstance(value, dict):
            return value
        left, right = value.get(first), value.get(second)
        if not (isinstance(left, list) and isinstance(right, list) and len(left) == len(right)):
            raise ValueError(f"{first} and {second} must be lists of the same length")
        return list(zip(left, right, strict=True))

    return BeforeValidator(paired)


def _with_text(context: Any) -> Any:
    if isinstance(context, list) and context and isinstance(context[0], int):
        raise ValueError(
            "it holds the numbers of paragraphs and not their text. Use eval_6400.json or a shorter file"
        )
    return context


class Original(Raw):
    id: str = Field("", validation_alias=AliasChoices("_id", "id"))
    question: Text
    answer: Text
    type: Text = _UNTYPED
    context: Annotated[list[tuple[str, list[str]]], _pairs("title", "sentences")]
    supporting_facts: Annotated[list[tuple[str, int]], _pairs("title", "sent_id")] = []

    def history(self, position: int) -> History:
        cited = set(self.supporting_facts)
        # A few rows cite a sentence that their paragraph does not have.
        passages = [
            Passage(
                f"{title}\n{_joined(sentences)}",
                [text for n, text in enumerate(sentences) if (title, n) in cited and text.strip()],
            )
            for title, sentences in self.context
        ]
        absent = sorted({title for title, _ in cited} - {title for title, _ in self.context})
        faulty = f"its paragraphs lack the supporting facts from {' and '.join(absent)}" if absent else None
        question = Question(text=self.question, answer=self.answer, type=self.type, faulty=faulty)
        return history_of(self.id or f"q{position}", passages, question)


class Long(Raw):
    id: str = Field("", validation_alias=AliasChoices("index", AliasPath("extra_info", "index")))
    input: Text = Field(validation_alias=AliasChoices("input", AliasPath("prompt", 0, "content")))
    answers: Texts = Field(
        min_length=1, validation_alias=AliasChoices("answers", AliasPath("reward_model", "ground_truth"))
    )
    context: Annotated[Text, BeforeValidator(_with_text)]

    def history(self, position: int) -> History:
        paragraphs = (
            _HEADING.split(self.context) if _HEADING.search(self.context) else self.context.split("\n\n")
        )
        answer, *others = self.answers
        metadata = {"other_answers": others} if others else {}
        question = Question(text=self.input, answer=answer, type=_UNTYPED, metadata=metadata)
        return history_of(f"q{self.id or position}", list(map(Passage, paragraphs)), question)


def form_of(row: Mapping[str, Any]) -> type[Original | Long] | None:
    if "supporting_facts" in row:
        return Original
    # Other data sets are published with these fields too, and then say which they are.
    is_ours = "hotpot" in str(row.get("dataset") or row.get("data_source") or "hotpot").lower()
    return Long if is_ours and ({"input", "answers"} <= row.keys() or "reward_model" in row) else None


def read(lines: Iterable[Located]) -> Iterator[tuple[Located, History]]:
    for position, line in enumerate(lines):
        row = line.value if isinstance(line.value, dict) else {}
        form = form_of(row) or (Long if "num_docs" in row else Original)
        raw = line.parse(Long) if form is Long else line.parse(Original)
        yield line, raw.history(position)


def _joined(sentences: Iterable[str]) -> str:
    """In the original, every sentence but the first starts with a space. Some copies have lost it."""
    return " ".join(filter(None, map(str.strip, sentences)))
