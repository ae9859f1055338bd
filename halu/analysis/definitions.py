"""Every metric: which items it is about, and what each contributes. docs/metrics.md says it in words."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Literal

import polars as pl

from halu.records.verdicts import LABELS

Frames = dict[str, pl.DataFrame]
Unit = Literal["rate", "ratio", "characters", "count", "seconds", "tokens", "money"]
Better = Literal["higher", "lower"]
Method = Literal["rate", "score", "ratio", "f1", "percentile", "sum"]
Need = Literal["extraction", "update", "retrieval", "qa", "stale", "store"]

TIMED_HOOKS = ("add", "ready", "search", "answer")
PERCENTILES = {"p50": 0.5, "p95": 0.95, "p99": 0.99}
SLICES = ("type", "answerable", "user")

col = pl.col


@dataclass(frozen=True)
class Definition:
    name: str
    # A row an item: item, user, session, error, weight, any slice columns, and `value`, null if unscored.
    observe: Callable[[Frames], pl.DataFrame]
    needs: tuple[Need, ...] = ()
    better: Better = "higher"
    method: Method = "rate"
    unit: Unit = "rate"
    sliced: bool = True
    share: float = field(default=0.5, kw_only=True)  # of a percentile


def _each(
    table: str,
    value: pl.Expr,
    where: pl.Expr | None = None,
    weight: pl.Expr | None = None,
    error: str = "error",
) -> Callable[[Frames], pl.DataFrame]:
    def observe(frames: Frames) -> pl.DataFrame:
        frame = frames[table] if where is None else frames[table].filter(where)
        return frame.select(
            "item",
            "session",
            *(name for name in SLICES if name in frame.columns),
            error=col(error),
            value=value.cast(pl.Float64),
            weight=pl.repeat(1.0, pl.len()) if weight is None else weight.cast(pl.Float64),
        )

    return observe


def _both(
    *parts: Callable[[Frames], pl.DataFrame], drop: tuple[str, ...] = ()
) -> Callable[[Frames], pl.DataFrame]:
    """Two kinds of item in one table, the first marked."""
    return lambda frames: pl.concat(
        part(frames).drop(drop, strict=False).with_columns(first=part is parts[0]) for part in parts
    )


_TRUE = ~col("distractor")
_recall = _each("points", col("score") == 1, _TRUE)
# A memory that may or may not be on target is unscored, not left out.
_on_target = _each("memories", pl.when(col("on_target")).then("score"), col("on_target").fill_null(True))
_stale = pl.when(col("error")).then(False).otherwise("stale")
# Not `&`: with an unscored side that would count known failures and drop unknown successes.
_accurate = pl.when(_stale.is_not_null() & col("current").is_not_null()).then(col("current") & ~_stale)


def _quality() -> Iterator[Definition]:
    needs: tuple[Need, ...] = ("extraction",)
    yield Definition("extraction.recall", _recall, needs)
    weighted = _each("points", col("score"), _TRUE, col("importance"))
    yield Definition("extraction.weighted_recall", weighted, needs, method="score")
    yield Definition("extraction.target_precision", _on_target, needs, method="score")
    yield Definition("extraction.precision", _each("memories", col("score")), needs, method="score")
    yield Definition("extraction.false_memory_resistance", _each("points", col("score") == 0, ~_TRUE), needs)
    yield Definition("extraction.f1", _both(_recall, _on_target, drop=("type",)), needs, method="f1")
    kept = _each(
        "sessions", col("extracted_chars") / col("said_chars"), col("said_chars") > 0, col("said_chars")
    )
    yield Definition("extraction.compression", kept, needs, "lower", "ratio", "ratio")

    yield Definition("update.accuracy", _each("updates", _accurate), ("update", "stale"))
    for label in LABELS["update"]:
        yield Definition(
            f"update.{label}", _each("updates", col("label") == label), ("update",), _better(label)
        )
    for name in ("unretired", "stale"):
        yield Definition(
            f"update.{name}", _each("updates", col(name), col("supersedes")), ("update", "stale"), "lower"
        )
    yield Definition("update.retention", _each("kept", col("score") == 1), ("update", "extraction", "store"))
    correct_updates = _each("updates", col("label") == "correct")
    yield Definition("memory.accuracy", _both(_recall, correct_updates), ("extraction", "update"))

    delivered = _each("questions", col("delivered"), col("has_evidence"), error="search_error")
    yield Definition("retrieval.recall", delivered, ("retrieval",))
    size = _each("questions", col("context_chars"), error="search_error")
    yield Definition("retrieval.context_chars", size, ("retrieval",), "lower", "ratio", "characters")

    for label in LABELS["answer"]:
        yield Definition(f"qa.{label}", _each("questions", col("label") == label), ("qa",), _better(label))
    yield Definition("qa.abstention", _each("questions", col("abstained"), ~col("answerable")), ("qa",))
    needless = _each("questions", col("abstained"), col("answerable"))
    yield Definition("qa.needless_abstention", needless, ("qa",), "lower")


def _better(label: str) -> Better:
    return "higher" if label == "correct" else "lower"


def _operations() -> Iterator[Definition]:
    errors = _each("calls", col("error"), col("by_system") & (col("hook") != "ready"))
    yield Definition("system.errors", errors, (), "lower", "sum", "count")
    for hook in TIMED_HOOKS:
        seconds = _each("calls", col("seconds"), col("hook") == hook)
        for name, share in PERCENTILES.items():
            yield Definition(
                f"latency.{hook}.{name}", seconds, (), "lower", "percentile", "seconds", False, share=share
            )
        yield Definition(f"latency.{hook}.total", seconds, (), "lower", "sum", "seconds", False)


DEFINITIONS = {definition.name: definition for definition in (*_quality(), *_operations())}
