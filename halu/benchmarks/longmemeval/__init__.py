"""LongMemEval (Wu et al.): 500 questions, each with a history of its own."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

import polars as pl

from halu.benchmarks.contract import Benchmark, Users
from halu.benchmarks.longmemeval import dataset, hypotheses, scorer
from halu.benchmarks.scoring import AnswerTerms, BenchmarkMetric, QuestionResult, Scores
from halu.benchmarks.sources import HUB, Publication, Source
from halu.files import Located
from halu.formats.problems import OnProblem
from halu.memory_points.history import Question

_PUBLICATION = Publication(
    "longmemeval",
    HUB,
    "datasets/xiaowu0162/longmemeval-cleaned/resolve/main",
    "LongMemEval (Wu et al.)",
    "MIT",
    {"longmemeval_oracle.json": "821a2034d219ab45846873dd14c14f12cfe7776e73527a483f9dac095d38620c"},
)
# Of its 36 ranking figures, those that its authors report.
_HEADLINED = re.compile(r"\w+\.(recall_all|ndcg_any)@(5|10)|turn\.(recall_all|ndcg_any)@50")
_RANKING_MEANINGS = {
    "recall_any": "questions with some gold {level} among the first {depth} returned",
    "recall_all": "questions with every gold {level} among the first {depth} returned",
    "ndcg_any": "how near the top the gold {level}s are in the first {depth} (NDCG)",
}


def _metrics() -> Iterator[BenchmarkMetric]:
    score = pl.col("score")
    yield BenchmarkMetric(
        "longmemeval.accuracy",
        score,
        meaning="correct answers, by the benchmark's rule for each type",
        slices=("type", "answerable"),
    )
    each_type_alike = 1 / score.count().over("type").clip(1)
    yield BenchmarkMetric(
        "longmemeval.task_average",
        score,
        meaning="the plain mean of the question types' accuracies",
        weight=each_type_alike,
        average="mean",
        slices=(),
    )
    yield BenchmarkMetric(
        "longmemeval.abstention",
        score,
        meaning="accuracy on the questions that cannot be answered",
        where=~pl.col("answerable"),
        slices=(),
    )
    for name in scorer.RANKINGS:
        level, measure, depth = re.split("[.@]", name)
        yield BenchmarkMetric(
            f"longmemeval.{name}",
            pl.col(name),
            meaning=_RANKING_MEANINGS[measure].format(level=level, depth=depth),
            where=pl.col("ranked"),
            stage="retrieval",
            average="mean" if "ndcg" in name else "share",
            slices=("type",),
            shown=("",) if _HEADLINED.fullmatch(name) else (),
        )


class LongMemEval(Benchmark):
    """500 questions, each with a chat history of its own. halu calls each of them a user.

    ```sh
    halu data fetch longmemeval-s
    halu run --dataset longmemeval-s --system bm25 --judge lexical --sample 50 --out runs/lme
    ```

    A history has about 50 sessions in `longmemeval-s`, about 500 in `longmemeval-m`, and only those with evidence
    in `longmemeval-oracle`. Take a subset with `--sample`, since `--users` takes the first questions, which may all
    be of one type. The default `--k` is so high that only `--context-chars` limits a context.
    """

    name = dataset.NAME
    how_to_tell = "LongMemEval's has the field haystack_sessions"
    reads_whole = True
    sources = {
        "longmemeval-oracle": Source(_PUBLICATION, "longmemeval_oracle.json"),
        "longmemeval-s": Source(_PUBLICATION, "longmemeval_s_cleaned.json"),
        "longmemeval-m": Source(_PUBLICATION, "longmemeval_m_cleaned.json"),
    }
    # About an eighth of an S history. No thousand turns fit into it, so only the budget binds.
    k = 1000
    context_chars = 60_000
    columns = {"score": float, "ranked": bool, **dict.fromkeys(scorer.RANKINGS, float)}
    metrics = tuple(_metrics())
    headline = "longmemeval.accuracy"
    one_question_a_user = True
    results_format = "longmemeval"
    exports = {"longmemeval": hypotheses.export}

    def recognises(self, first: Mapping[str, Any]) -> bool:
        return not {"haystack_sessions", "haystack_dates"}.isdisjoint(first)

    def read(self, lines: Iterator[Located], on_problem: OnProblem) -> Users:
        return dataset.read(lines)

    def answer_terms(self, question: Question, response: str, reference: str) -> AnswerTerms:
        criterion = scorer.criterion_for(question)
        if criterion == "off_by_one":
            reference = scorer.forgiving_one_off(reference, response)
        return AnswerTerms(reference, criterion)

    def score(self, result: QuestionResult) -> Scores:
        return {"score": None if result.correct is None else float(result.correct), **scorer.rankings(result)}
