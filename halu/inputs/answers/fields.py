"""Where a file of answers keeps its questions, answers, verdicts and contexts.

These fields, and close variants of them, are found with no flag:

| What | Usual fields | Flag for another |
|---|---|---|
| The question | `question`, `query` | `--question-field` |
| Its id | `question_id`, `qid`, `id`, or the row's key | `--id-field` |
| The answer | `hypothesis`, `response`, `generated_answer`, `prediction`, or else `answer` | `--answer-field` |
| The verdict | `autoeval_label`, `llm_judgments`, `llm_score`, `grade`, `correct`, `label` | `--verdict-field` |
| The context | `context`, `retrieved_context`, `memories`, `speaker_1_memories` and its like | `--context-field` |
| The user | `sample_id`, `conversation_id`, `user_id`, or the key of the group | `--user-field` |
| The rows, in a file with several runs | | `--rows-field` |
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from halu.files.field_names import field_name


@dataclass(frozen=True)
class AnswerFields:
    """Where a file keeps things, if not under a usual name. `a.b` is the field `b` of the object `a`."""

    rows: str | None = None
    id: str | None = None
    question: str | None = None
    user: str | None = None
    answer: str | None = None
    verdict: str | None = None
    context: str | None = None


class Names:
    """The usual names of one thing, as patterns, the likeliest first."""

    def __init__(self, patterns: str) -> None:
        self._patterns = list(map(re.compile, patterns.split()))

    def rank(self, path: str) -> int | None:
        """By the last name of a path such as `evaluation.is_correct`."""
        name = path.rpartition(".")[2]
        return next((rank for rank, pattern in enumerate(self._patterns) if pattern.fullmatch(name)), None)

    def among(self, paths: Iterable[str]) -> list[str]:
        ranked = [(rank, path.count("."), path) for path in paths if (rank := self.rank(path)) is not None]
        return [path for *_, path in sorted(ranked, key=lambda each: each[:2])]


def plain_path(path: str) -> str:
    return ".".join(map(field_name, path.split(".")))


QUESTION = Names("(qa_)?question(_text)? query q")
ANY_ID = Names("question_id q(a_|uery_|_)?id id")
SURELY_A_QUESTION = Names("(qa_)?question(_text|_id)? q(a_|uery_|_)?id")  # a search has a query too
USER = Names("(sample|conversation|conv|user)(_id|_idx|_index)?")
REFERENCE = Names(
    "(gold|golden|expected|reference|correct|true|gt|ground_truth|original|standard)_answers? "
    "gold ground_truth reference expected qa_answer"
)
ANSWER = Names(
    "hypothesis (generated|predicted|model|system|llm|ai|agent|qa)_(response|prediction|output) "
    "(generated|predicted|model|system|llm|ai|agent|pred|final)_answer response prediction predicted pred hyp "
    r"reply generated output completion (?!.*(judge|eval|grade))\w+_(prediction|hypothesis)"
)
BARE_ANSWER = "answer"  # the reference in some files, and the system's answer in others
VERDICT = Names(
    "autoeval_label llm_judge?ments? llm_score grade (llm_)?(judged?_)?(is_)?correct(ness)? "
    "(llm_|judge_|eval_)?(label|verdict|judge?ments?) (llm_)?judge(_score|_result)? pass(ed)? "
    r"\w*(correct|judge|verdict|grade|label)\w* score result eval(uation)?(_result|_score)? acc(uracy)? j(_score)?"
)
SURELY_A_VERDICT = Names(
    r"(autoeval_)?label \w*judge?ments? (llm_)?judge (llm_|judge_)?score grade \w*correct verdict"
)
OTHER_SCORE = re.compile("retriev|recall|hit|f1|bleu|rouge|exact")  # which may be 0 or 1 too
GRADER = Names("(judge|eval|grader)_model")
CONTEXT = Names(
    "(retrieved|search|memory|retrieval)_contexts? contexts? (retrieved|relevant|recalled)_memories memories "
    "(search|retrieval)_results retrieved(_chunks|_docs|_documents|_items|_facts)?"
)
CONTEXT_PART = Names(r"speaker_?\w_(graph_)?(memories|context)")
ERROR = Names("(answer_|response_|generation_|search_)?(error|exception)(_message|_msg)?")
SEARCH_TIME = Names(
    r"(search|retrieval)(_memory)?(_duration|_latency|_time)?_(ms|s|seconds) search(_memory)?_time"
)
SEARCH_TIME_PART = Names(r"speaker_\w_memory_time")
ANSWER_TIME = Names("(response|answer)(_duration|_latency|_time)?_(ms|s|seconds) (response|answer)_time")
