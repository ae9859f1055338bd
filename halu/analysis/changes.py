"""The questions, updates and facts that went differently in two runs. Of the first repeat, as stories are.

A comparison lists the items that got worse, those that got better, and those that are wrong in both runs for
different causes. With repeats, the items are those of the first. An item goes by the first of these that it fails
in either run:

- A question goes by `qa.correct` if both runs have a reader other than the extractive one, or if a run lacks
  `qa.ceiling`. Otherwise it goes by `qa.ceiling`.
- An update goes by `update.accuracy`, or by `update.correct` if a run lacks that. Then come `update.unretired`,
  `update.retention` and `update.lasting`.
- A fact goes by `extraction.recall` or `extraction.false_memory_resistance`, then by whether `add` skipped it, and
  then by `update.retention`.

The table of causes keeps a changed cause apart from a changed result. Here five questions were newly lost and none
was won, although extraction's count fell:

```text
cause       before  got better  got worse  cause changed  after
extraction       5           0          0             -5      0
retrieval        0           0         +5             +5     10
```

A baseline file has no text. Against one, an item that got better has no text either, and the file cannot say why an
update failed.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import polars as pl

from halu.analysis.definitions import DEFINITIONS
from halu.analysis.failure_counts import failures_of
from halu.analysis.run_data import RunData
from halu.diagnosis.causes import CAUSES
from halu.diagnosis.checks import Check
from halu.diagnosis.kind import FailureKind
from halu.records.base import Record
from halu.records.manifest import EXTRACTIVE_READER

Change = Literal["worse", "better", "cause"]  # the last: wrong in both runs, for different causes

col = pl.col


class Result(Record):
    """How an item went in one run. A baseline file knows no text, and not the cause of an update."""

    right: bool
    cause: str | None = None
    kind: str | None = None
    got: str | None = None


class ChangedItem(Record):
    item: str
    """The id that `halu explain` takes."""
    user: str
    group: str
    """`question`, `update` or `fact`."""
    by: str
    """The metric, or the check, on which it changed."""
    change: Change
    """`worse`, `better`, or `cause` if it is wrong in both runs for different causes."""
    before: Result
    """Whether it was `right` in the baseline, and if not, the `cause`."""
    after: Result
    """The same for the run."""
    type: str | None = None
    text: str | None = None


class CauseShift(Record):
    """Of the questions that both runs have. after = before - better + worse - moved_out + moved_in."""

    cause: str
    before: int
    better: int
    worse: int
    moved_out: int  # still lost, to another cause
    moved_in: int
    after: int


class Changes(Record):
    """One run against the baseline."""

    run: str
    questions_by: str | None  # qa.correct or qa.ceiling. None: the runs share neither
    causes: tuple[CauseShift, ...]
    items: tuple[ChangedItem, ...]


@dataclass(frozen=True)
class _Criterion:
    name: str  # of a metric or a check
    failures: pl.Expr  # picks the rows that say why an item fails it
    cause: str | None = None  # where it can have only one


_LOST = col("kind") == FailureKind.VALID_FACT_LOST
_LOST_LATER = _LOST | (col("kind") == FailureKind.DID_NOT_LAST)
_OF_EXTRACTION, _OF_UPDATE = col("stage") == "extraction", (col("stage") == "update") & ~_LOST_LATER
# In order: the first that an item fails in either run decides how it changed.
_LATER_CRITERIA = (
    _Criterion("update.unretired", _OF_UPDATE),
    _Criterion("extraction.recall", _OF_EXTRACTION, "extraction"),
    _Criterion("extraction.false_memory_resistance", _OF_EXTRACTION, "extraction"),
    _Criterion(Check.FACT_SKIPPED.value, _OF_UPDATE, "update"),
    _Criterion("update.retention", _LOST, "update"),
    _Criterion("update.lasting", _LOST_LATER),
)
_GROUPS = {"question": "question", "update": "update", "point": "fact"}  # by the kind in an item's id


def changes_between(baseline: RunData, run: RunData, name: str) -> Changes:
    sides = (baseline, run)
    have_readers = all(side.settings["reader"] != EXTRACTIVE_READER for side in sides)
    of_questions = _first_measured(sides, *["qa.correct"] * have_readers, "qa.ceiling", "qa.correct")
    of_updates = _first_measured(sides, "update.accuracy", "update.correct")
    criteria = [
        *([_Criterion(of_questions, col("stage") == "qa")] if of_questions else []),
        *([_Criterion(of_updates, _OF_UPDATE)] if of_updates else []),
        *(each for each in _LATER_CRITERIA if _first_measured(sides, each.name)),
    ]
    failed: dict[str, dict[str, Any]] = {}
    for criterion in criteria:
        before, after = (_results(side, criterion) for side in sides)
        both = after.join(before, on="item", suffix="_before", maintain_order="left")
        for row in both.filter(~(col("right") & col("right_before"))).iter_rows(named=True):
            failed.setdefault(row["item"], row | {"by": criterion.name})
    items = [changed for row in failed.values() if (changed := _changed(row))]
    return Changes(
        run=name,
        questions_by=of_questions,
        causes=tuple(_cause_shifts([row for row in failed.values() if row["by"] == of_questions])),
        items=tuple(sorted(items, key=lambda each: ("worse", "better", "cause").index(each.change))),
    )


def _first_measured(sides: Sequence[RunData], *names: str) -> str | None:
    return next((name for name in names if all(len(_marks(side, name)) for side in sides)), None)


def _marks(data: RunData, name: str) -> pl.DataFrame:
    """Whether each scored item is right, by a metric or a check."""
    if not (definition := DEFINITIONS.get(name)):
        checked = data.frames["checks"].filter(check=name, repeat=0)
        return checked.select("item", "user", type=pl.lit(None, pl.String), right=~col("failed"))
    items = definition.observe(data.frames).filter(repeat=0).drop_nulls("value")
    marks = items.select("item", "user", "type", right=col("value") == (definition.better == "higher"))
    return marks.clear() if data.why_unmeasured(definition) else marks


def _results(data: RunData, criterion: _Criterion) -> pl.DataFrame:
    told = failures_of(data).filter(criterion.failures).unique("item", keep="first")
    questions, updates = (data.frames[table].filter(repeat=0) for table in ("questions", "updates"))
    results = (
        _marks(data, criterion.name)
        .join(told.select("item", "fault", "kind", "text", "got"), "item", "left", maintain_order="left")
        .join(questions.select("item", "cause", "ceiling"), "item", "left", maintain_order="left")
        .join(updates.select("item", outcome="kind"), "item", "left", maintain_order="left")
    )
    # A run's causes follow either its answers or its ceiling, and so may miss a question that is lost by the other.
    untraced = pl.when("ceiling").then(pl.lit("reasoning")).otherwise(pl.lit("undetermined"))
    is_question = criterion.name.startswith("qa.")
    cause = pl.coalesce("cause", untraced) if is_question else pl.coalesce("fault", pl.lit(criterion.cause))
    kind = col("kind") if criterion.cause else pl.coalesce("kind", "outcome")
    wrong = pl.when(~col("right"))
    # The ceiling is not about the answer, and these two are.
    described = pl.when(~col("right") & (criterion.name != "qa.ceiling"))
    return results.select(
        "item",
        "user",
        "type",
        "right",
        "text",
        cause=wrong.then(cause),
        kind=described.then(kind),
        got=described.then("got"),
    )


def _changed(row: dict[str, Any]) -> ChangedItem | None:
    before, after = (
        Result.model_validate({field: row[field + suffix] for field in Result.model_fields})
        for suffix in ("_before", "")
    )
    if before.right == after.right and (before.cause == after.cause or not (before.cause and after.cause)):
        return None
    return ChangedItem(
        item=row["item"],
        user=row["user"],
        group=_GROUPS[row["item"].rsplit("/", 2)[1]],
        by=row["by"],
        change="worse" if before.right else "better" if after.right else "cause",
        before=before,
        after=after,
        type=row["type"],
        text=row["text"] or row["text_before"],
    )


def _cause_shifts(questions: Sequence[dict[str, Any]]) -> Iterator[CauseShift]:
    moves = Counter((row["cause_before"], row["cause"]) for row in questions)  # None: it was right
    for cause in CAUSES:
        out = sum(moves[cause, other] for other in CAUSES if other != cause)
        into = sum(moves[other, cause] for other in CAUSES if other != cause)
        stayed, better, worse = moves[cause, cause], moves[cause, None], moves[None, cause]
        if stayed or better or worse or out or into:
            yield CauseShift(
                cause=cause,
                before=stayed + better + out,
                better=better,
                worse=worse,
                moved_out=out,
                moved_in=into,
                after=stayed + worse + into,
            )
