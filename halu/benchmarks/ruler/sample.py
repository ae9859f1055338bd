"""One of RULER's problems, generated or read, and how it becomes a history."""

import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass

from halu.benchmarks.documents import Passage, history_of
from halu.benchmarks.ruler.tasks import GROUP_OF
from halu.memory_points.history import History, Question

_LONGEST_PASSAGE = 500
_SENTENCE_END = re.compile(r"(?<=\n)|(?<=[.!?] )|(?<=[.!?][\"')\]] )")


@dataclass(frozen=True)
class Sample:
    task: str
    text: str
    question: str
    outputs: list[str]  # the strings that an answer is searched for

    def history(self, id: str) -> History:
        # The outputs of a QA problem are wordings of one answer.
        answer = ", ".join(self.outputs) if self.task in GROUP_OF else self.outputs[0]
        question = Question(
            text=self.question, answer=answer, type=self.task, metadata={"outputs": self.outputs}
        )
        passages = [
            Passage("".join(sentences), [each for each in sentences if self._is_evidence(each)])
            for sentences in _passages(self.text)
        ]
        return history_of(id, passages, question)

    def _is_evidence(self, sentence: str) -> bool:
        """A count rests on the whole text, and RULER does not say what the answer to a QA problem rests on."""
        return GROUP_OF.get(self.task) in ("retrieval", "tracing") and any(
            output in sentence and re.search(rf"\b{re.escape(output)}\b", sentence) for output in self.outputs
        )


def _passages(text: str) -> Iterator[list[str]]:
    """Whole sentences, cut wherever the room ends, so that no passage stands out for holding a needle."""
    passage: list[str] = []
    used = 0
    for sentence in _sentences(text):
        if passage and used + len(sentence) > _LONGEST_PASSAGE:
            yield passage
            passage, used = [], 0
        passage.append(sentence)
        used += len(sentence)
    yield passage


def _sentences(text: str) -> Iterator[str]:
    """With the space after them. One that is longer than a passage is cut between words."""
    for sentence in _SENTENCE_END.split(text):
        if len(sentence) <= _LONGEST_PASSAGE:
            yield sentence
        else:
            yield from textwrap.wrap(
                sentence,
                _LONGEST_PASSAGE,
                drop_whitespace=False,
                break_long_words=False,
                break_on_hyphens=False,
            )
