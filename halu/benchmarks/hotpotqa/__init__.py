"""HotpotQA (Yang et al.): questions that take two Wikipedia paragraphs, hidden among many others."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import polars as pl

from halu.benchmarks.contract import Benchmark, Users
from halu.benchmarks.documents import PAGE
from halu.benchmarks.hotpotqa import dataset, scorer
from halu.benchmarks.scoring import BenchmarkMetric, Breakdown, QuestionResult, Scores
from halu.benchmarks.sources import HUB, Publication, Source
from halu.files import Located
from halu.formats.problems import OnProblem

_ORIGINAL = Publication(
    "hotpotqa",
    HUB,
    "datasets/hotpotqa/hotpot_qa/resolve/main/distractor",
    "HotpotQA (Yang et al.)",
    "CC BY-SA 4.0",
)
_LONG = Publication(
    "hotpotqa",
    HUB,
    "datasets/BytedTsinghua-SIA/hotpotqa/resolve/main",
    "HotpotQA (Yang et al.), as lengthened for MemAgent (Yu et al.)",
    "CC BY-SA 4.0",
)
_metric = partial(BenchmarkMetric, slices=("type",))


class HotpotQA(Benchmark):
    """Questions that take two Wikipedia paragraphs to answer, hidden among many others.

    The GAM paper uses the long form that was made for MemAgent. `halu data fetch hotpotqa-400` gets the edition with
    400 paragraphs a question (56,000 tokens); `hotpotqa-1600` has 224,000 tokens and `hotpotqa-3200` 448,000.
    `hotpotqa-distractor` is the original development set, whose ten paragraphs a question fit the context whole.

    These files are read, as JSON, JSON Lines or Parquet:

    - MemAgent's `eval_N.json`, with `context`, `input` and `answers`, up to 6,400 paragraphs. The longer ones hold
      paragraph numbers and no text, and are refused.
    - MemAgent's Parquet files, with `context`, `prompt` and `reward_model`.
    - The original files and their Hugging Face form, with `context`, `question`, `answer` and `supporting_facts`.

    Each question is a user. A paragraph is a message, under its title, and a session holds about 2,048 tokens.
    Supporting facts are the evidence, so `retrieval.recall` and the causes of wrong answers need the original files:
    MemAgent's do not keep them. Where a supporting paragraph is not among a question's own, as in the `fullwiki`
    files, a wrong answer has the cause `dataset`. Extraction and updates are not measured.

    `hotpotqa.f1` and `hotpotqa.exact_match` follow the official scorer: case, punctuation and articles are ignored,
    and "yes" or "no" earns nothing unless it is the whole answer. Of several references the best counts. A response
    with a `\\boxed{}` is scored by what the last box holds. Both punish a long answer, so compare them with published
    figures only under a reader that answers in a few words; `extractive` quotes a whole sentence.

    By default a context holds 100 memories and 40,960 characters, which is five sessions.
    """

    name = "hotpotqa"
    how_to_tell = "HotpotQA's has the field context, with supporting_facts, answers or reward_model"
    sources = {
        **{f"hotpotqa-{size}": Source(_LONG, f"eval_{size}.json") for size in (400, 1600, 3200)},
        "hotpotqa-distractor": Source(_ORIGINAL, "validation-00000-of-00001.parquet"),
    }
    k = 100
    context_chars = 5 * PAGE
    columns = {"score": float, "exact_match": bool}
    metrics = (
        _metric(
            "hotpotqa.f1",
            pl.col("score"),
            meaning="the mean overlap in words of answer and reference",
            average="mean",
        ),
        _metric(
            "hotpotqa.exact_match", pl.col("exact_match"), meaning="answers with just the reference's words"
        ),
    )
    headline = "hotpotqa.f1"
    breakdowns = (Breakdown("By kind of question", "type", ("hotpotqa.f1", "hotpotqa.exact_match")),)
    one_question_a_user = True

    def recognises(self, first: Mapping[str, Any]) -> bool:
        return "context" in first and dataset.form_of(first) is not None

    def resembles(self, first: Mapping[str, Any]) -> bool:
        """A row that lacks a field, as those of the test set lack their answers."""
        return not {"supporting_facts", "num_docs"}.isdisjoint(first) or {"_id", "context"} <= first.keys()

    def read(self, lines: Iterator[Located], on_problem: OnProblem) -> Users:
        return dataset.read(lines)

    def score(self, result: QuestionResult) -> Scores:
        if result.response is None:
            return {}
        references = [result.question.answer, *result.question.metadata.get("other_answers", ())]
        return {
            "score": max(scorer.f1(result.response, each) for each in references),
            "exact_match": any(scorer.exact_match(result.response, each) for each in references),
        }
