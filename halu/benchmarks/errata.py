"""Known faults in a data set's gold: a file with a corrected answer or evidence for some questions.

An erratum marks a known fault in the gold of any data set. `--errata FILE` takes a JSON array or JSON Lines of
them, in the format of the audit in `dial481/locomo-audit`:

```json
{"question": "When did the parrot turn nine?", "golden_answer": "2020", "error_type": "TEMPORAL_ERROR",
 "correct_answer": "2021", "correct_evidence": ["D2:2"], "reasoning": "The turn says 2021."}
```

It applies to the questions with that text and, if it gives one, that `golden_answer`. With no `question`, it
applies to the LongMemEval question with its `question_id`.

- The raw figures stay as they are, and `corrected.qa.correct` comes beside them, as do LoCoMo's `corrected.*`
  metrics. The audit's corrections often contain explanations, which suits a judge better than F1.
- A wrong answer to a question whose reference is faulty has the cause `dataset`.
- Where only the citation is wrong (`WRONG_CITATION`), the reference stands. A wrong answer is then traced by the
  corrected turns, and gets its real cause.
- A run does not resume under a changed errata file, and is not paired with a run that has other errata or none.
"""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Self

from pydantic import model_validator

from halu.benchmarks.contract import Benchmark
from halu.benchmarks.registry import benchmark_of
from halu.errors import InputError
from halu.files import Located, read_json_values
from halu.formats.foreign import Citations, Raw
from halu.memory_points.history import History, Question


class Erratum(Raw):
    question: str = ""
    question_id: str = ""
    golden_answer: str | None = None
    correct_answer: str | None = None
    correct_evidence: Citations = []
    error_type: str = ""
    reasoning: str = ""

    @model_validator(mode="after")
    def _names_a_question(self) -> Self:
        if not (self.question or self.question_id):
            raise ValueError("an erratum needs the field question or question_id")
        if self.correct_answer is None and not (self.correct_evidence or self.error_type or self.reasoning):
            raise ValueError("an erratum needs the field correct_answer, correct_evidence or error_type")
        return self

    def faults_the_answer_of(self, question: Question) -> bool:
        if self.error_type.upper() == "WRONG_CITATION":
            return False
        if self.correct_answer is None:
            return bool(self.error_type) or not self.correct_evidence
        return bool(self.error_type) or _plain(self.correct_answer) != _plain(question.answer)


class Errata:
    """Matches by a question's words and its old answer, which hold across releases and subsets."""

    def __init__(self, path: Path) -> None:
        self._by_key: defaultdict[str, list[tuple[int, Erratum]]] = defaultdict(list)
        self._lines: list[Located] = []
        self._matched: set[int] = set()
        for number, line in enumerate(read_json_values(path)):
            erratum = line.parse(Erratum)
            self._by_key[_plain(erratum.question or erratum.question_id)].append((number, erratum))
            self._lines.append(line)
        if not self._lines:
            raise InputError(f"{path}: the file has no errata.")

    @property
    def matched(self) -> int:
        return len(self._matched)

    @property
    def unmatched(self) -> list[Located]:
        return [line for number, line in enumerate(self._lines) if number not in self._matched]

    def applied_to(self, history: History) -> History:
        """The history with its faults marked. Its answers and evidence stay, for the raw scores."""
        known: set[str] = set()
        sessions, benchmark = [], benchmark_of(history)
        for session in history.sessions:
            known.update(message.id for message in session.messages)
            known.update(point.id for point in session.points)
            questions = tuple(self._marked(question, known, benchmark) for question in session.questions)
            sessions.append(replace(session, questions=questions))
        return replace(history, sessions=tuple(sessions), metadata=history.metadata | {"errata": True})

    def _marked(self, question: Question, known: set[str], benchmark: Benchmark) -> Question:
        keys = (_plain(question.text), _plain(str(question.metadata.get("id", ""))))
        for number, erratum in (found for key in keys for found in self._by_key.get(key, ())):
            if erratum.golden_answer is not None and _plain(erratum.golden_answer) != _plain(question.answer):
                continue
            self._matched.add(number)
            marks: dict[str, object] = {
                "traced": benchmark.cited_turns(erratum.correct_evidence, known) or question.traced
            }
            if erratum.faults_the_answer_of(question):
                fault = erratum.error_type.replace("_", " ").lower() or "wrong answer"
                marks["faulty"] = f"{fault}: {erratum.reasoning}" if erratum.reasoning else fault
                marks["corrected_answer"] = erratum.correct_answer
            question = question.model_copy(update=marks)
        return question


def _plain(text: str) -> str:
    return " ".join(text.casefold().split())
