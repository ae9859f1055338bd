"""Counts the causes and kinds of failure, and finds where the worst cause bites hardest."""

import polars as pl

from halu.analysis.run_data import RunData
from halu.diagnosis.causes import CAUSE_STAGES, CAUSES
from halu.diagnosis.kind import FailureKind
from halu.records.base import Record

_FEWEST_FOR_A_SLICE = 5


class Failure(Record):
    """An item that went wrong. The three texts are None in a redacted report."""

    item: str
    user: str
    stage: str  # extraction, update or qa: the kind of item
    kind: str
    type: str | None = None
    cause: str | None = None  # of a wrong answer
    possible: str | None = None  # the stages still possible, where the cause is undetermined
    why: str | None = None
    text: str | None = None  # the question, point or memory
    expected: str | None = None
    got: str | None = None


class KindCount(Record):
    stage: str
    kind: str
    count: int
    examples: tuple[Failure, ...]


class Share(Record):
    name: str
    count: int
    of: int


class Diagnosis(Record):
    """Of the first repeat, where there are several, so that every item named can be looked up."""

    answers: int  # that have a verdict
    wrong: int
    fix_first: str | None = None  # the stage that costs most answers
    worst_question_type: Share | None = None  # the type of which that stage costs the greatest share
    commonest_evidence_type: Share | None = None  # among the answers that it costs
    still_possible: dict[str, int] = {}  # of the undetermined, how many have each set of stages left
    right_without_evidence: int = 0
    updates: dict[str, int] = {}  # by outcome, the good one included
    old_but_dated: int = 0  # of those whose old value was kept, the ones that are not stale
    kinds: tuple[KindCount, ...] = ()


def failures_of(data: RunData) -> pl.DataFrame:
    return data.frames["failures"].filter(repeat=0)


def answers_first(failures: pl.DataFrame) -> pl.DataFrame:
    return failures.sort(
        pl.col("stage").replace_strict({"qa": 0, "update": 1, "extraction": 2}), maintain_order=True
    )


def count_causes(data: RunData) -> dict[str, int]:
    """Empty where no answer was judged: that is not the same as no wrong answers."""
    questions = data.frames["questions"].filter(pl.col("label").is_not_null(), repeat=0)
    return dict.fromkeys(CAUSES, 0) | _counts(questions, "cause") if len(questions) else {}


def diagnose(data: RunData) -> Diagnosis:
    questions = data.frames["questions"].filter(pl.col("label").is_not_null(), repeat=0)
    failures, causes = failures_of(data), count_causes(data)
    # With a shared reader, reasoning is the reader's fault and nothing that the system's maker can fix.
    own = [
        stage
        for stage in CAUSE_STAGES
        if stage != "reasoning" or data.settings["reader"] in ("system", "imported")
    ]
    worst = max((stage for stage in own if causes.get(stage)), key=causes.__getitem__, default=None)
    lost = failures.filter(cause=worst) if worst else failures.clear()
    asked, by_evidence = _counts(questions, "type"), _counts(lost, "evidence_type")
    by_type = [Share(name=name, count=count, of=asked[name]) for name, count in _counts(lost, "type").items()]
    commonest = next(
        (Share(name=name, count=count, of=len(lost)) for name, count in by_evidence.items()), None
    )
    return Diagnosis(
        answers=len(questions),
        wrong=sum(causes.values()),
        fix_first=worst,
        worst_question_type=max(
            by_type, key=lambda s: (s.of >= _FEWEST_FOR_A_SLICE, s.count / s.of), default=None
        ),
        commonest_evidence_type=commonest,
        still_possible=_counts(failures, "possible"),
        right_without_evidence=len(questions.filter("unearned")),
        updates=_counts(data.frames["updates"].filter(repeat=0), "kind"),
        old_but_dated=len(
            data.frames["updates"].filter(repeat=0, kind=FailureKind.OLD_VALUE_KEPT, stale=False)
        ),
        kinds=tuple(_kinds(failures)),
    )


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
    return sorted(kinds, key=lambda kind: (("extraction", "update", "qa").index(kind.stage), -kind.count))
