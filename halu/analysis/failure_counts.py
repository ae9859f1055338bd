"""The diagnosis: its headline, and the counts of causes and kinds of failure behind it."""

from typing import Literal

import polars as pl

from halu.analysis import statistics
from halu.analysis.findings import Finding, Pattern, findings_of, patterns_of
from halu.analysis.headline import headline_of
from halu.analysis.run_data import RunData
from halu.diagnosis.causes import CAUSES
from halu.diagnosis.kind import FailureKind
from halu.records.base import Record

_STAGES = ("extraction", "update", "retrieval", "qa")


class Failure(Record):
    """An item that went wrong. The three texts are None in a redacted report."""

    item: str
    """The id that `halu explain` takes."""
    user: str
    stage: str
    """The sort of item: `extraction`, `update`, `retrieval` for a search, or `qa` for a question."""
    kind: str
    """The kind of failure."""
    type: str | None = None
    """The data set's type of the question or fact."""
    verdict: str | None = None
    """The judge's label."""
    cause: str | None = None
    """The cause, which only a lost question has."""
    fault: str | None = None
    """The stage to blame, for an item of any sort."""
    check: str | None = None
    """The check that the item failed."""
    traits: str | None = None
    """What the item is like, and how it failed."""
    possible: str | None = None
    """The stages that are still possible, if the cause is `undetermined`."""
    why: str | None = None
    text: str | None = None
    """The question, point or memory."""
    expected: str | None = None
    """What the gold asks for."""
    got: str | None = None
    """What was stored, returned or answered instead."""


class KindCount(Record):
    stage: str
    kind: str
    count: int
    examples: tuple[Failure, ...]


class Share(Record):
    name: str
    count: int
    of: int
    low: float | None = None  # the 95% interval of count / of
    high: float | None = None


class Diagnosis(Record):
    """Of the first repeat, where there are several, so that every item named can be looked up."""

    answers: int  # that have a verdict
    wrong: int
    fix_first: str | None = None
    """The stage to fix first, or `isolation`. It is null if no one stage stands out."""
    too_close: tuple[str, ...] = ()
    """The stages that are too close to call."""
    times_the_data: int | None = None
    """How many times the data would tell those apart, if any sensible amount would."""
    findings: tuple[Finding, ...] = ()
    """Each check's `stage`, `check`, `count` and `of`. It is a finding only if `clear` is true."""
    patterns: tuple[Pattern, ...] = ()
    """Each `trait` that a finding's failures share, with the id of an `example`."""
    traced_by: Literal["answers", "ceiling"] = "answers"
    """Whether a lost question is a wrong answer (`answers`) or one below `qa.ceiling` (`ceiling`)."""
    traced: int = 0
    """The number of questions that were followed."""
    lost: int = 0
    """How many of those were lost, which is what the causes add up to."""
    question_types: tuple[Share, ...] = ()  # by their rate of loss, the worst first
    worst_question_type: Share | None = None
    commonest_evidence_type: Share | None = None  # among the questions that `fix_first` costs
    still_possible: dict[str, int] = {}  # of the undetermined, how many have each set of stages left
    right_without_evidence: int = 0
    updates: dict[str, int] = {}  # by outcome, the good one included
    old_but_dated: int = 0  # of those whose old value was kept, the ones that are not stale
    kinds: tuple[KindCount, ...] = ()
    """The `count` of each `kind` of failure, with `examples`."""


def failures_of(data: RunData) -> pl.DataFrame:
    return data.frames["failures"].filter(repeat=0)


def answers_first(failures: pl.DataFrame) -> pl.DataFrame:
    """But the extractive reader's own errors last."""
    readers_own = pl.col("fault").is_null() & pl.col("why").is_not_null()
    place = pl.col("stage").replace_strict({stage: -n for n, stage in enumerate(_STAGES)})
    return failures.sort(readers_own, place, maintain_order=True)


def count_causes(data: RunData) -> dict[str, int]:
    """Empty where no question was judged: that is not the same as none lost."""
    questions = data.frames["questions"].filter("traced", repeat=0)
    always = (cause for cause in CAUSES if cause != "isolation")  # which the first release did not have
    return dict.fromkeys(always, 0) | _counts(questions, "cause") if len(questions) else {}


def diagnose(data: RunData) -> Diagnosis:
    questions, failures = data.frames["questions"].filter(repeat=0), failures_of(data)
    answered, traced = questions.drop_nulls("label"), questions.filter("traced")
    findings = findings_of(data)
    headline, by_type = headline_of(findings), _question_types(traced)
    lost = failures.filter(cause=headline.fix_first) if headline.fix_first else failures.clear()
    commonest = next(
        (
            Share(name=name, count=count, of=len(lost))
            for name, count in _counts(lost, "evidence_type").items()
        ),
        None,
    )
    return Diagnosis(
        answers=len(answered),
        wrong=len(answered.filter(pl.col("label") != "correct")),
        **headline._asdict(),
        findings=tuple(findings),
        patterns=tuple(patterns_of(data, findings)),
        traced_by="ceiling" if data.traced_by_ceiling else "answers",
        traced=len(traced),
        lost=traced["cause"].count(),
        question_types=by_type,
        worst_question_type=next((share for share in by_type if share.count), None),
        commonest_evidence_type=commonest,
        still_possible=_counts(failures, "possible"),
        right_without_evidence=len(questions.filter("unearned")),
        updates=_counts(data.frames["updates"].filter(repeat=0), "kind"),
        old_but_dated=len(
            data.frames["updates"].filter(repeat=0, kind=FailureKind.OLD_VALUE_KEPT, stale=False)
        ),
        kinds=tuple(_kinds(failures)),
    )


def _question_types(traced: pl.DataFrame) -> tuple[Share, ...]:
    shares = []
    for (name,), own in traced.partition_by("type", as_dict=True).items():
        lost = own.with_columns(value=pl.col("cause").is_not_null().cast(float), weight=1.0)
        _, low, high = statistics.rate(statistics.Sample.of(lost))
        shares.append(Share(name=str(name), count=own["cause"].count(), of=len(own), low=low, high=high))
    return tuple(sorted(shares, key=lambda share: (-share.count / share.of, -share.of, share.name)))


def _counts(frame: pl.DataFrame, column: str) -> dict[str, int]:
    """The commonest first."""
    counted = frame.drop_nulls(column).group_by(column).len().sort("len", column, descending=[True, False])
    return dict(counted.rows())


def _kinds(failures: pl.DataFrame) -> list[KindCount]:
    grouped = failures.with_row_index().group_by("stage", "kind", maintain_order=True)
    kinds = [
        KindCount(
            stage=stage,
            kind=kind,
            count=count,
            examples=tuple(map(Failure.model_validate, failures[first].to_dicts())),
        )
        for stage, kind, count, first in grouped.agg(pl.len(), pl.col("index").head(3)).rows()
    ]
    return sorted(kinds, key=lambda kind: (_STAGES.index(kind.stage), -kind.count))
