"""LongMemEval-V2: questions on web agents' trajectories, scored for accuracy and latency together."""

from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from halu.benchmarks.contract import Benchmark, Users
from halu.benchmarks.longmemeval_v2 import dataset, lafs, scorer
from halu.benchmarks.longmemeval_v2.scorer_specs import is_spec, parse_spec
from halu.benchmarks.scoring import AnswerTerms, BenchmarkMetric, Breakdown, QuestionResult, Scores
from halu.benchmarks.sources import HUB, Publication, Source
from halu.files import Located
from halu.formats.problems import OnProblem
from halu.memory_points.history import Question
from halu.records.verdicts import Verdict
from halu.text.english.abstention import says_unknown

_PUBLICATION = Publication(
    "longmemeval-v2",
    HUB,
    "datasets/xiaowu0162/longmemeval-v2/resolve/main",
    "LongMemEval-V2",
    "Apache-2.0 for its code; the data set's page on Hugging Face gives the data's",
)
_GROUPS = ("ability", "category", "domain")


def _metrics() -> Iterator[BenchmarkMetric]:
    score, unknown, seconds = pl.col("score"), pl.col("unknown"), pl.col("seconds")
    sliced = partial(BenchmarkMetric, slices=("type", "answerable", *_GROUPS))
    yield sliced("longmemeval_v2.accuracy", score, meaning="correct answers, by each question's own scorer")
    yield BenchmarkMetric(
        "longmemeval_v2.abstention",
        score,
        meaning="accuracy on the questions with a false premise",
        where=~pl.col("answerable"),
        slices=(),
    )
    yield sliced(
        "longmemeval_v2.answered_wrong",
        (1 - score) * ~unknown,
        meaning="wrong answers other than UNKNOWN",
        better="lower",
    )
    yield sliced(
        "longmemeval_v2.unknown", unknown, meaning="questions that were answered UNKNOWN", better="lower"
    )
    timed = partial(BenchmarkMetric, paired=False, slices=())
    yield timed(
        "longmemeval_v2.query_seconds",
        seconds,
        meaning="the mean time of a question's search",
        stage=None,
        average="mean",
        better="lower",
        unit="seconds",
    )
    for tier in lafs.REFERENCE:
        yield timed(
            f"longmemeval_v2.lafs_gain.{tier}",
            score,
            meaning="the points that this accuracy and latency add to the reference systems",
            where=pl.col("tier") == tier,
            # A failed query has no time of its own, and must not make the rest look faster.
            weight=seconds.fill_null(strategy="mean").fill_null(0),
            average=partial(_lafs_gain, tier),
            unit="ratio",
        )


def _lafs_gain(tier: str, accuracy: float, seconds: float) -> float:
    return lafs.gain(tier, (100 * accuracy, seconds))


class LongMemEvalV2(Benchmark):
    """451 questions about the recorded runs of web agents, which are called trajectories.

    **halu has not been run on the real data.** It follows the authors' published code, and is tested on small
    invented files in their format and on their LAFS values.

    ```sh
    halu data fetch longmemeval-v2-small
    halu run --dataset longmemeval-v2-small --system bm25 --reader llm:MODEL --judge llm:MODEL --out runs/v2
    ```

    The data marks no evidence, so `extraction.*`, `update.*` and `retrieval.recall` are not measured, and most
    wrong answers have the cause `undetermined`.
    """

    name = dataset.NAME
    how_to_tell = f"LongMemEval-V2's is a folder with {dataset.QUESTIONS} and a haystack file"
    reads_whole = True
    sources = {
        f"longmemeval-v2-{tier}": Source(
            _PUBLICATION,
            dataset.haystack_file(tier),
            (dataset.QUESTIONS, dataset.TRAJECTORIES),
            dataset.question_images,
            dataset.SCREENSHOT_FOLDERS,
        )
        for tier in dataset.TIERS
    }
    spans_files = True
    # The official 200,000 tokens, at four characters a token.
    k = 200
    context_chars = 800_000
    columns = {"score": float, "unknown": bool, "seconds": float, **dict.fromkeys((*_GROUPS, "tier"), str)}
    metrics = tuple(_metrics())
    headline = "longmemeval_v2.accuracy"
    breakdowns = tuple(
        Breakdown(f"By {column}", column, ("longmemeval_v2.accuracy", "longmemeval_v2.unknown"))
        for column in _GROUPS
    )

    def recognises(self, first: Mapping[str, Any]) -> bool:
        return "eval_function" in first

    def resembles(self, first: Mapping[str, Any]) -> bool:
        """A line of the trajectories, or a whole haystack file."""
        return "start_url" in first or dataset.is_haystacks(first)

    def read(self, lines: Iterator[Located], on_problem: OnProblem) -> Users:
        return dataset.read(lines)

    def file_in(self, folder: Path) -> Path | None:
        return questions if (questions := folder / dataset.QUESTIONS).is_file() else None

    def owns(self, question: Question) -> bool:
        return is_spec(question.scorer)

    def scorer_fault(self, question: Question) -> str | None:
        try:
            parse_spec(question.scorer or "")
        except ValueError as error:
            return str(error)
        return None

    def answer_terms(self, question: Question, response: str, reference: str) -> AnswerTerms | Verdict:
        spec = parse_spec(question.scorer or "")
        return scorer.exact_verdict(spec, response, reference) or AnswerTerms(
            reference, scorer.FOR_A_JUDGE[spec.name]
        )

    def score(self, result: QuestionResult) -> Scores:
        question = result.question
        category = question.type.removesuffix("-abs").removesuffix("-environment").removeprefix("errors-")
        return {
            "score": None if result.correct is None else float(result.correct),
            "domain": str(question.metadata.get("domain", "none")),
            "tier": str(question.metadata.get("tier")),
            "category": category,
            "ability": "premise" if question.unanswerable else category,
            "unknown": None if result.response is None else says_unknown(result.response),
            "seconds": result.search_seconds,
        }
