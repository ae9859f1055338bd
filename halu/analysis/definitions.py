"""Every metric: which items it is about, and what each contributes. docs/metrics.md says it in words."""

from collections.abc import Callable, Iterator
from dataclasses import KW_ONLY, dataclass
from functools import partial
from typing import Literal

import polars as pl

from halu.analysis import lafs, statistics
from halu.analysis.statistics import Sample, Statistic
from halu.records.verdicts import LABELS
from halu.runs.benchmark_rows import RANKINGS

Frames = dict[str, pl.DataFrame]
Observe = Callable[[Frames], pl.DataFrame]
Unit = Literal["rate", "ratio", "characters", "count", "seconds", "tokens", "money"]
Better = Literal["higher", "lower"]
Need = Literal["extraction", "update", "retrieval", "qa", "stale", "store", "evidence"]

TIMED_HOOKS = ("add", "ready", "search", "answer")
PERCENTILES = {"p50": 0.5, "p95": 0.95, "p99": 0.99}
SLICES = ("type", "answerable", "user")
_BENCHMARK_SLICES = ("ability", "category", "domain")
CHARACTERS_PER_TOKEN = 4

col = pl.col


@dataclass(frozen=True)
class Definition:
    name: str
    # A row an item: item, user, session, repeat, error, weight, any slice columns, and `value`, null if unscored.
    observe: Observe
    needs: tuple[Need, ...] = ()
    _: KW_ONLY
    better: Better = "higher"
    unit: Unit = "rate"
    statistic: Callable[[Sample], Statistic] | None = None  # None: a plain share of items
    paired: bool = True  # an item is the same thing in every run, which a system's third memory is not
    slices: tuple[str, ...] = SLICES
    optional: bool = False  # a benchmark's own, which a report of other data leaves out


def _each(
    table: str,
    value: pl.Expr,
    where: pl.Expr | None = None,
    weight: pl.Expr | None = None,
    error: str = "error",
) -> Observe:
    def observe(frames: Frames) -> pl.DataFrame:
        frame = frames[table] if where is None else frames[table].filter(where)
        return frame.select(
            "item",
            "session",
            "repeat",
            *(name for name in SLICES + _BENCHMARK_SLICES if name in frame.columns),
            error=col(error),
            value=value.cast(pl.Float64),
            weight=pl.repeat(1.0, pl.len()) if weight is None else weight.cast(pl.Float64),
        )

    return observe


def _both(*parts: Observe, drop: tuple[str, ...] = ()) -> Observe:
    """Two kinds of item in one table, the first marked."""
    return lambda frames: pl.concat(
        part(frames).drop(drop, strict=False).with_columns(first=part is parts[0]) for part in parts
    )


def _better(label: str) -> Better:
    return "higher" if label == "correct" else "lower"


_TRUE = ~col("distractor")
_recall = _each("points", col("score") == 1, _TRUE)


def _extraction() -> Iterator[Definition]:
    define = partial(Definition, needs=("extraction",))
    mean = statistics.weighted_mean
    # A memory that may or may not be on target is unscored, not left out.
    on_target = _each("memories", pl.when(col("on_target")).then("score"), col("on_target").fill_null(True))
    seen = col("scored") & (col("said_chars") > 0) & col("extracted_chars").is_not_null()
    kept = _each("sessions", col("extracted_chars") / col("said_chars"), seen, col("said_chars"))
    yield define("extraction.recall", _recall)
    yield define(
        "extraction.weighted_recall", _each("points", col("score"), _TRUE, col("importance")), statistic=mean
    )
    yield define("extraction.target_precision", on_target, statistic=mean, paired=False)
    yield define("extraction.precision", _each("memories", col("score")), statistic=mean, paired=False)
    yield define("extraction.false_memory_resistance", _each("points", col("score") == 0, ~_TRUE))
    yield define(
        "extraction.f1", _both(_recall, on_target, drop=("type",)), statistic=statistics.f1, paired=False
    )
    yield define("extraction.compression", kept, better="lower", unit="ratio", statistic=mean)


def _update() -> Iterator[Definition]:
    stale = pl.when(col("error")).then(False).otherwise("stale")
    # Not a bare `&`: with an unscored side, that would count known failures and drop unknown successes.
    accurate = pl.when(stale.is_not_null() & col("current").is_not_null()).then(col("current") & ~stale)
    yield Definition("update.accuracy", _each("updates", accurate), ("update", "stale"))
    for label in LABELS["update"]:
        yield Definition(
            f"update.{label}", _each("updates", col("label") == label), ("update",), better=_better(label)
        )
    for name in ("unretired", "stale", "stale_in_store"):
        needs: tuple[Need, ...] = ("update", "stale", "store") if "store" in name else ("update", "stale")
        yield Definition(
            f"update.{name}", _each("updates", col(name), col("supersedes")), needs, better="lower"
        )
    yield Definition("update.retention", _each("kept", col("score") == 1), ("update", "extraction", "store"))
    correct = _each("updates", col("label") == "correct")
    yield Definition("memory.accuracy", _both(_recall, correct), ("extraction", "update"))


def _questions() -> Iterator[Definition]:
    delivered = _each("questions", col("delivered"), col("has_evidence"), error="search_error")
    size = _each("questions", col("context_chars"), error="search_error")
    yield Definition("retrieval.recall", delivered, ("retrieval", "evidence"))
    yield Definition(
        "retrieval.context_chars",
        size,
        ("retrieval",),
        better="lower",
        unit="characters",
        statistic=statistics.weighted_mean,
    )
    for label in LABELS["answer"]:
        yield Definition(
            f"qa.{label}", _each("questions", col("label") == label), ("qa",), better=_better(label)
        )
    yield Definition("qa.abstention", _each("questions", col("abstained"), ~col("answerable")), ("qa",))
    needless = _each("questions", col("abstained"), col("answerable"))
    yield Definition("qa.needless_abstention", needless, ("qa",), better="lower")


def _operations() -> Iterator[Definition]:
    errors = _each("calls", col("error"), col("by_system") & (col("hook") != "ready"))
    yield Definition("system.errors", errors, better="lower", unit="count", statistic=statistics.total)
    define = partial(Definition, better="lower", unit="seconds", paired=False, slices=())
    thousands = col("characters") / CHARACTERS_PER_TOKEN / 1000
    for hook in TIMED_HOOKS:
        calls = col("hook") == hook
        seconds = _each("calls", col("seconds"), calls)
        for name, share in PERCENTILES.items():
            yield define(
                f"latency.{hook}.{name}", seconds, statistic=partial(statistics.percentile, share=share)
            )
        yield define(f"latency.{hook}.total", seconds, statistic=statistics.total, paired=True)
        pace = _each("calls", col("seconds") / thousands, calls & (thousands > 0), thousands)
        yield define(f"latency.{hook}.per_1k_tokens", pace, statistic=statistics.weighted_mean)
        by_size = _each(
            "calls", col("seconds"), calls & col("store_size").is_not_null(), col("store_size") / 1000
        )
        yield define(f"latency.{hook}.growth", by_size, statistic=statistics.slope)


_own = partial(_each, "benchmark")
_define_own = partial(Definition, optional=True)


def _locomo() -> Iterator[Definition]:
    define, asked = partial(_define_own, statistic=statistics.weighted_mean), col("benchmark") == "locomo"
    for name, column, where in (("", "", asked), ("corrected.", "corrected_", asked & col("corrected"))):
        yield define(f"{name}locomo.f1", _own(col(f"{column}score"), where), ("qa",))
        share = _own(col(f"{column}evidence_share"), where & col("answerable"), error="search_error")
        yield define(f"{name}locomo.evidence_recall", share, ("retrieval",))


def _longmemeval() -> Iterator[Definition]:
    # Each question has a history of its own, so a slice by user would say nothing new.
    define, asked = partial(_define_own, slices=("type", "answerable")), col("benchmark") == "longmemeval"
    mean = statistics.weighted_mean
    by_type = _own(col("score"), asked, 1 / col("score").count().over("type").clip(1))
    yield define("longmemeval.accuracy", _own(col("score"), asked), ("qa",))
    yield define("longmemeval.task_average", by_type, ("qa",), statistic=mean, slices=())
    yield define("longmemeval.abstention", _own(col("score"), asked & ~col("answerable")), ("qa",), slices=())
    for name in RANKINGS:
        ranked = _own(col(name), col("ranked"), error="search_error")
        statistic = mean if "ndcg" in name else None
        yield define(f"longmemeval.{name}", ranked, ("retrieval",), statistic=statistic, slices=("type",))


def _longmemeval_v2() -> Iterator[Definition]:
    define = partial(_define_own, needs=("qa",), slices=("type", "answerable", *_BENCHMARK_SLICES))
    asked, wrong = col("benchmark") == "longmemeval-v2", (1 - col("score")) * ~col("unknown")
    yield define("longmemeval_v2.accuracy", _own(col("score"), asked))
    yield define("longmemeval_v2.abstention", _own(col("score"), asked & ~col("answerable")), slices=())
    yield define("longmemeval_v2.answered_wrong", _own(wrong, asked), better="lower")
    yield define("longmemeval_v2.unknown", _own(col("unknown"), asked), better="lower")
    timed = partial(_define_own, paired=False, slices=())
    seconds, mean = _own(col("seconds"), asked, error="search_error"), statistics.weighted_mean
    yield timed("longmemeval_v2.query_seconds", seconds, better="lower", unit="seconds", statistic=mean)
    for tier in lafs.REFERENCE:
        # A failed query has no time of its own, and must not make the rest look faster.
        point = _own(
            col("score"), col("tier") == tier, col("seconds").fill_null(strategy="mean").fill_null(0)
        )
        gain = partial(lafs.gain_statistic, tier=tier)
        yield timed(f"longmemeval_v2.lafs_gain.{tier}", point, ("qa",), unit="ratio", statistic=gain)


def _benchmarks() -> Iterator[Definition]:
    yield from (*_locomo(), *_longmemeval(), *_longmemeval_v2())
    correct = _own(col("corrected_label") == "correct", col("corrected"))
    yield _define_own("corrected.qa.correct", correct, ("qa",))


DEFINITIONS = {
    each.name: each for each in (*_extraction(), *_update(), *_questions(), *_benchmarks(), *_operations())
}
HEADLINES = (
    "extraction.recall",
    "extraction.precision",
    "extraction.false_memory_resistance",
    "update.accuracy",
    "update.correct",
    "update.stale",
    "retrieval.recall",
    "qa.correct",
    "qa.hallucination",
)
