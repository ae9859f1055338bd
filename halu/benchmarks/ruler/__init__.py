"""RULER (Hsieh et al.): retrieval, multi-hop tracing and aggregation in a text of any length."""

from collections.abc import Iterator, Mapping
from functools import partial
from statistics import fmean
from typing import Any

import polars as pl

from halu.benchmarks.contract import Benchmark, Users
from halu.benchmarks.documents import PAGE
from halu.benchmarks.ruler import dataset, generator
from halu.benchmarks.ruler.tasks import GROUP_OF, QA
from halu.benchmarks.scoring import AnswerTerms, BenchmarkMetric, Breakdown, QuestionResult, Scores
from halu.files import Located
from halu.formats.problems import OnProblem
from halu.memory_points.history import History, Question
from halu.records.verdicts import Verdict
from halu.text.english.abstention import abstains
from halu.text.tokens import rough_tokens

_LONGEST_ANSWER = 128  # tokens: the most that RULER lets a model write
_metric = partial(BenchmarkMetric, slices=("type", "task_group"))
_FIGURES = ("ruler.score", "ruler.accuracy")


class Ruler(Benchmark):
    """Retrieval, multi-hop tracing and aggregation in a generated text of any length.

    `--dataset ruler:LENGTH[:TASKS][:SEED]` generates the problems, as in `ruler:32k` or `ruler:128k:vt,aggregation:7`.
    The GAM paper uses 128k. `halu data generate --preset ruler:32k --out FILE` writes them to a file. Each problem is
    a user. There are ten of each task, or as many in all as `--users` asks for, with the tasks taking turns.

    | Group | Task | What is asked |
    |---|---|---|
    | `retrieval` | `niah_single_1`, `_2`, `_3` | a key's value: a number in noise, one in prose, a UUID in prose |
    | | `niah_multikey_1`, `_2`, `_3` | the same among three other keys, among only keys, and among UUIDs |
    | | `niah_multivalue`, `niah_multiquery` | all four values of one key; the values of four keys |
    | `tracing` | `vt` | the five variables along which a number is handed on |
    | `aggregation` | `cwe` | the ten words that a list has 30 times, where the rest come 3 times (under 4k: 6 and 1) |
    | | `fwe` | the three most frequent words of a text whose counts follow Zipf's law |

    The tasks and their settings are RULER's, but the sentences, word lists and prose are halu's own, and a token is
    taken to be four characters. A model's tokenizer makes more than that of numbers and UUIDs. So for figures to set
    beside published ones, give `--dataset` a file from RULER's own generator, or MemAgent's or GAM's copy of one.
    Its task is told from its content, and its two QA tasks are both `qa`. Worked examples in it are left out.

    A message holds up to 500 characters, and a session about 2,048 tokens. The system is not told beforehand what it
    will be asked. The needles and the links of a chain are the evidence. Aggregation rests on the whole text, so it
    has no `retrieval.recall`. Extraction and updates are not measured.

    `ruler.score` is RULER's string match: the share of the expected strings that the answer contains, in any case,
    with every task weighing the same. For `qa`, any one is enough. `ruler.accuracy` counts the answers that contain
    them all, as the GAM paper does. Slice either with `[type=vt]` or `[task_group=retrieval]`. Neither punishes
    further text, so an answer that quotes the whole context can score well. `qa.correct` follows the same rule, but
    leaves `qa` and any match in over 128 tokens to the judge.

    By default a context holds 100 memories and 40,960 characters, so a text of under 10k fits whole.
    """

    name = "ruler"
    how_to_tell = "RULER's has the field outputs"
    recipe = "LENGTH[:TASKS]"
    k = 100
    context_chars = 5 * PAGE
    columns = {"score": float, "task_group": str}
    metrics = (
        _metric(
            "ruler.score",
            pl.col("score"),
            meaning="the share of expected strings that an answer has, averaged over tasks",
            weight=1 / pl.col("score").count().over("type").clip(1),
            average="mean",
        ),
        _metric("ruler.accuracy", pl.col("score") == 1, meaning="answers that have all the expected strings"),
    )
    headline = "ruler.score"
    breakdowns = (
        Breakdown("By group of tasks", "task_group", _FIGURES),
        Breakdown("By task", "type", _FIGURES),
    )
    one_question_a_user = True

    def recognises(self, first: Mapping[str, Any]) -> bool:
        return isinstance(first.get("outputs"), list) and not {"length", "context", "index"}.isdisjoint(first)

    def read(self, lines: Iterator[Located], on_problem: OnProblem) -> Users:
        return dataset.read(lines)

    def generate(self, recipe: str, users: int | None, seed: int) -> Iterator[History]:
        return generator.generate(recipe, users, seed)

    def answer_terms(self, question: Question, response: str, reference: str) -> AnswerTerms | Verdict:
        share = _string_match(question, response)
        may_hedge = share == 1 and rough_tokens(response) > _LONGEST_ANSWER
        if question.type == QA or reference != question.answer or may_hedge:
            return AnswerTerms(reference)
        label = "correct" if share == 1 else "omission" if share or abstains(response) else "hallucination"
        return Verdict(label=label, confidence=1.0, quote=response[:200])

    def score(self, result: QuestionResult) -> Scores:
        question, response = result.question, result.response
        return {
            "score": None if response is None else _string_match(question, response),
            "task_group": GROUP_OF.get(question.type, question.type),
        }


def _string_match(question: Question, response: str) -> float:
    outputs = question.metadata.get("outputs") or [question.answer]
    found = [str(output).lower() in response.lower() for output in outputs]
    return float(any(found)) if question.type == QA else fmean(found)
