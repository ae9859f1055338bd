"""LoCoMo (Maharana et al.): long conversations between two people, scored by word overlap."""

from collections.abc import Container, Iterable, Iterator, Mapping
from typing import Any

import polars as pl

from halu.benchmarks.contract import Benchmark, Users
from halu.benchmarks.locomo import dataset, scorer
from halu.benchmarks.scoring import BenchmarkMetric, Breakdown, QuestionResult, Scores
from halu.benchmarks.sources import Publication, Source
from halu.files import Located
from halu.formats.problems import OnProblem

_PUBLICATION = Publication(
    "locomo",
    "https://raw.githubusercontent.com",
    "snap-research/locomo/3eb6f2c585f5e1699204e3c3bdf7adc5c28cb376/data",
    "LoCoMo (Maharana et al.)",
    "CC BY-NC 4.0: no commercial use",
    {"locomo10.json": "79fa87e90f04081343b8c8debecb80a9a6842b76a7aa537dc9fdf651ea698ff4"},
)


def _metrics(prefix: str, column_prefix: str, where: pl.Expr) -> Iterator[BenchmarkMetric]:
    score, share = pl.col(f"{column_prefix}score"), pl.col(f"{column_prefix}evidence_share")
    gold = ", after errata" if prefix else ""
    yield BenchmarkMetric(
        f"{prefix}locomo.f1",
        score,
        meaning=f"the mean overlap in words of answer and reference{gold}",
        where=where,
        average="mean",
        shown=("", "answerable=true"),
    )
    answerable = where & pl.col("answerable")
    yield BenchmarkMetric(
        f"{prefix}locomo.evidence_recall",
        share,
        meaning=f"the mean share of cited turns that reached the context{gold}",
        where=answerable,
        stage="retrieval",
        average="mean",
    )


class Locomo(Benchmark):
    """Ten long conversations between two people, with 1,986 questions. halu calls each conversation a user.

    ```sh
    halu data fetch locomo
    halu run --dataset locomo --system bm25 --judge lexical --out runs/locomo
    ```

    `locomo.f1` needs no judge, and **includes category 5**, the adversarial questions. Most papers leave those out
    and report on 1,540 questions, as `locomo.f1[answerable=true]` and `qa.correct[answerable=true]` do. Every
    report says whether category 5 was counted. F1 punishes long answers, so give an LLM reader a `--reader-prompt`
    that asks for a few words.

    `halu import` reads the files of Mem0's, Zep's and Memobase's evaluation scripts and of their forks. Zep's
    script keeps its contexts in a file that names no questions, and that file is not read. Each publisher grades
    with its own judge, so imported figures cannot be compared until `halu judge` has judged them alike. Several of
    those scripts also give the categories other names than halu does.
    """

    name = dataset.NAME
    how_to_tell = "LoCoMo's has the field qa"
    reads_whole = True
    sources = {"locomo": Source(_PUBLICATION, "locomo10.json")}
    # The largest k of the official baselines, and about the room that so many turns take.
    k = 50
    context_chars = 8_000
    columns = dict.fromkeys(("score", "corrected_score", "evidence_share", "corrected_evidence_share"), float)
    metrics = (*_metrics("", "", pl.lit(True)), *_metrics("corrected.", "corrected_", pl.col("corrected")))
    headline = "locomo.f1"
    breakdowns = (Breakdown("By category", "type", ("locomo.f1", "locomo.evidence_recall")),)
    results_format = "locomo"

    def recognises(self, first: Mapping[str, Any]) -> bool:
        return "qa" in first and not {"speaker_a", "conversation", "session_1"}.isdisjoint(first)

    def resembles(self, first: Mapping[str, Any]) -> bool:
        return not {"qa", "speaker_a", "sample_id"}.isdisjoint(first)

    def read(self, lines: Iterator[Located], on_problem: OnProblem) -> Users:
        return dataset.read(lines)

    def cited_turns(self, citations: Iterable[str], known: Container[str]) -> tuple[str, ...]:
        return dataset.cited_turns(citations, known)

    def notes(self, questions: int, unanswerable: int) -> Iterable[str]:
        if not unanswerable:
            return ["Category 5 (adversarial) is not counted: the run has no such question."]
        return [
            f"Category 5 (adversarial) is counted: {unanswerable:,} of {questions:,} questions. "
            "The slices [answerable=true] leave it out."
        ]

    def score(self, result: QuestionResult) -> Scores:
        question, response = result.question, result.response

        def against(reference: str) -> float | None:
            return None if response is None else scorer.score(question.type, response, reference)

        return {
            "score": against(question.answer),
            "corrected_score": against(question.corrected_answer or question.answer),
            "evidence_share": 0.0 if result.search_failed else scorer.evidence_share(result.cited),
            "corrected_evidence_share": 0.0
            if result.search_failed
            else scorer.evidence_share(result.corrected),
        }
