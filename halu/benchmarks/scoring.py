"""The plain values that a benchmark's scorer is given, and how it declares its metrics."""

from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Literal

import polars as pl

from halu.memory_points.history import Question
from halu.records.metric import Better, Unit
from halu.records.verdicts import Criterion

Scores = Mapping[str, float | bool | str | None]


@dataclass(frozen=True)
class AnswerTerms:
    reference: str
    criterion: Criterion | None = None


@dataclass(frozen=True)
class EvidenceResult:
    """Whether, and where, a point or a turn reached a question's context."""

    session: int  # in which it was said
    role: str | None  # of the turn that it is, or is an excerpt of
    delivered: bool | None  # None: there is no verdict
    rank: int | None = None  # of the first memory that holds it, from 1
    session_rank: int | None = None  # the same, with all memories of one session counted as one


@dataclass(frozen=True)
class QuestionResult:
    question: Question
    response: str | None  # empty where the system failed, and None where nothing has answered yet
    correct: bool | None  # by the judge
    search_failed: bool
    search_seconds: float | None
    cited: tuple[EvidenceResult, ...]  # the evidence that the data set lists
    corrected: tuple[EvidenceResult, ...]  # the same, after errata


@dataclass(frozen=True)
class BenchmarkMetric:
    """A figure over the benchmark's questions.

    Its expressions can use the benchmark's `columns`, and `type`, `answerable` and `corrected` (errata were given).
    """

    name: str
    value: pl.Expr
    _: KW_ONLY
    meaning: str = ""  # in one line, which reports show under its name
    where: pl.Expr | None = None
    weight: pl.Expr | None = None
    stage: Literal["qa", "retrieval"] | None = "qa"  # that a run must have
    # A share is of values that are 0 or 1. A function makes the figure from the mean value and the mean weight.
    average: Literal["share", "mean"] | Callable[[float, float], float] = "share"
    better: Better = "higher"
    unit: Unit = "rate"
    paired: bool = True  # two runs are compared question by question
    slices: tuple[str, ...] = ("type", "answerable", "user")
    shown: tuple[str, ...] = (
        "",
    )  # what the text report lists: "" for the whole, or a slice such as `type=x`


@dataclass(frozen=True)
class Breakdown:
    """A table in the report, with a row for each value of a column."""

    title: str
    column: str
    metrics: tuple[str, ...]
