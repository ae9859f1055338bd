"""What no single user's tables can settle: whose a memory is, and which stage misses changes.

**Extraction or update?** If `add` reports an `action` for its memories, a change that it did not return was not
extracted. Without actions, halu compares new facts with changes. An extractor cannot tell the two apart, so a
system that misses changes at least twice as often as new facts, and beyond chance, has a fault in its update stage.

**Whose memory is it?** A memory is foreign if the system wrote that very text for another user and not for this
one. It is also foreign if another user has it, and the judge is sure that this user never said it. So two users who
share a fact are no leak. The check needs at least two users.
"""

import polars as pl

from halu.analysis.statistics import chance_of_as_uneven
from halu.analysis.tables import Frames
from halu.diagnosis.causes import Cause
from halu.diagnosis.checks import CHECKS, Check
from halu.diagnosis.kind import FailureKind

_UNLIKELY = 0.05
_TIMES_AS_OFTEN = 2
_WHY = {
    "isolation": "another user's memories stood in the context",
    "extraction": "the change was never stored, and new facts are missed about as often",
    "update": "the change was never stored, though new facts nearly always are",
    "undetermined": "the change was never stored, and other evidence goes missing about as often",
}

col = pl.col


def settled(frames: Frames, *, has_actions: bool) -> Frames:
    """With the foreign memories found, and a stage for each check and failure."""
    foreign = _foreign(frames)
    leaked = col("item").is_in(foreign["item"].implode())
    searches = frames["searches"].with_columns(foreign=leaked)
    changes = "extraction" if has_actions else _stage_that_misses_changes(frames["checks"])
    stage = col("check").replace_strict(
        {check: info.stage for check, info in CHECKS.items()} | {Check.CHANGE_MISSED: changes},
        default=None,
        return_dtype=pl.String,
    )
    checks = pl.concat(
        [
            frames["checks"],
            frames["memories"].drop_nulls("score").select(_as_check(Check.FALSE_MEMORY, col("score") < 1)),
            searches.select(_as_check(Check.FOREIGN, col("foreign"))),
        ],
        how="diagonal",
    ).with_columns(stage=stage)

    cause = (
        pl.when(leaked & col("cause").is_in(["retrieval", "reasoning", "undetermined"]))
        .then(pl.lit("isolation"))
        .when("missed_change")
        .then(pl.lit(changes))
    )
    leaks = foreign.unique("item", keep="first", maintain_order=True).select(
        "item", "user", "session", "error", "text", "got",
        stage=pl.lit("retrieval"), kind=pl.lit(FailureKind.FOREIGN_MEMORY), check=pl.lit(Check.FOREIGN),
        why=pl.format("it is a memory of the user {}", "owner"),
    )  # fmt: skip
    failures = (
        pl.concat([frames["failures"].with_columns(moved=cause), leaks], how="diagonal")
        .with_columns(
            cause=pl.coalesce("moved", "cause"),
            why=pl.coalesce(col("moved").replace(_WHY), "why"),
            possible=pl.when(col("moved").is_null()).then("possible"),
        )
        .with_columns(fault=pl.coalesce("cause", stage))
        .drop("moved")
        .update(checks.filter("failed").select("item", "check", "traits"), on=["item", "check"])
    )
    causes = failures.filter(stage="qa").select("item", "cause")
    return frames | {
        "searches": searches,
        "checks": checks,
        "failures": failures,
        "questions": frames["questions"].update(causes, on="item"),
        "strangers": foreign,
        "owned": frames["owned"].clear(),
    }


def _as_check(check: Check, failed: pl.Expr) -> list[pl.Expr]:
    return [col("item", "user", "session", "error"), pl.lit(check).alias("check"), failed.alias("failed")]


def _foreign(frames: Frames) -> pl.DataFrame:
    """A text that was written for another user and not for this one; or that another has, and this one never said."""
    owned = frames["owned"].rename({"user": "owner"})
    return (
        frames["strangers"]
        .join(owned, on="mark", maintain_order="left_right")
        .filter(col("owner") != col("user"), col("unsaid") | (col("unwritten") & col("written")))
    )


def _stage_that_misses_changes(checks: pl.DataFrame) -> Cause:
    """An extractor does not know which facts are changes. A store does."""

    def misses(check: Check) -> tuple[int, int]:
        failed = checks.filter(check=check)["failed"]
        return int(failed.sum()), len(failed)

    changes, facts = misses(Check.CHANGE_MISSED), misses(Check.FACT_MISSED)
    # Where extraction is not seen, the questions stand in for the new facts.
    others = facts if facts[1] else misses(Check.UNPLACED)
    if not others[0]:
        return "update"
    only_changes = changes[0] * others[1] >= _TIMES_AS_OFTEN * others[0] * changes[1]
    if only_changes and chance_of_as_uneven(*changes, *others) < _UNLIKELY:
        return "update"
    return "extraction" if facts[1] else "undetermined"
