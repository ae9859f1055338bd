"""Every metric: which items it is about, and what each contributes."""

from collections.abc import Callable, Iterator
from dataclasses import KW_ONLY, dataclass
from functools import partial
from typing import Literal

import polars as pl

from halu.analysis import statistics
from halu.analysis.statistics import Sample, Statistic
from halu.analysis.tables import Frames
from halu.benchmarks.registry import BENCHMARKS
from halu.benchmarks.scoring import BenchmarkMetric
from halu.records.metric import Better, Unit
from halu.records.verdicts import LABELS
from halu.text.tokens import CHARACTERS_PER_TOKEN

Observe = Callable[[Frames], pl.DataFrame]
Need = Literal[
    "extraction", "update", "retrieval", "qa", "stale", "store", "evidence", "checklist", "users", "lasting"
]

TIMED_HOOKS = ("add", "ready", "search", "answer")
PERCENTILES = {"p50": 0.5, "p95": 0.95, "p99": 0.99}
SLICES = ("type", "answerable", "user")
_SLICE_COLUMNS = dict.fromkeys(
    (*SLICES, *(name for each in BENCHMARKS for metric in each.metrics for name in metric.slices))
)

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


def _per_item(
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
            *(name for name in _SLICE_COLUMNS if name in frame.columns),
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
_recall = _per_item("points", col("score") == 1, _TRUE)


def _extraction() -> Iterator[Definition]:
    """The metrics of extraction.

    - Recall counts only new facts. Updates are judged by their probes, and distractors by
      `extraction.false_memory_resistance`, for which no part of the false claim may be stored.
    - A memory is *on target* if it is about something that a true point is about.
    - Read `extraction.compression` beside recall, because a store that copies the chat gets its recall for free.
    """
    define = partial(Definition, needs=("extraction",))
    mean = statistics.weighted_mean
    # A memory that may or may not be on target is unscored, not left out.
    on_target = _per_item(
        "memories", pl.when(col("on_target")).then("score"), col("on_target").fill_null(True)
    )
    seen = col("scored") & (col("said_chars") > 0) & col("extracted_chars").is_not_null()
    kept = _per_item("sessions", col("extracted_chars") / col("said_chars"), seen, col("said_chars"))
    yield define("extraction.recall", _recall)
    yield define(
        "extraction.weighted_recall",
        _per_item("points", col("score"), _TRUE, col("importance")),
        statistic=mean,
    )
    yield define("extraction.target_precision", on_target, statistic=mean, paired=False)
    yield define("extraction.precision", _per_item("memories", col("score")), statistic=mean, paired=False)
    yield define("extraction.false_memory_resistance", _per_item("points", col("score") == 0, ~_TRUE))
    yield define(
        "extraction.f1", _both(_recall, on_target, drop=("type",)), statistic=statistics.f1, paired=False
    )
    yield define("extraction.compression", kept, better="lower", unit="ratio", statistic=mean)


def _update() -> Iterator[Definition]:
    """The metrics of updates.

    - **`update.accuracy` is the figure to gate on.** An update counts if the memories that are not flagged
      `outdated` give the whole new fact, and the update is not stale.
    - An update is *superseding* if it ends an earlier fact. `update.unretired`, `update.stale` and
      `update.stale_in_store` are shares of those alone. A change that is only announced ends nothing until its
      date.
    - An old value is *unretired* if the probe returns it neither flagged `outdated` nor worded as past. It is also
      *stale*, unless the new value comes back in full with a later date than every copy of the old one.
    - `update.lasting` applies the rule of `update.accuracy` to a second probe at the end of the history. An
      imported run does not have it, and nor does a run that the first release recorded.
    - HaluMem's superseding updates mostly reword the old text, and a memory that is not contradicted is not stale.
      So `update.stale` cannot come near 100% there, as it can on synthetic data.
    """
    stale = pl.when(col("error")).then(False).otherwise("stale")
    # Not a bare `&`: with an unscored side, that would count known failures and drop unknown successes.
    accurate = pl.when(stale.is_not_null() & col("current").is_not_null()).then(col("current") & ~stale)
    yield Definition("update.accuracy", _per_item("updates", accurate), ("update", "stale"))
    yield Definition("update.lasting", _per_item("lasting", accurate), ("update", "stale", "lasting"))
    for label in LABELS["update"]:
        yield Definition(
            f"update.{label}", _per_item("updates", col("label") == label), ("update",), better=_better(label)
        )
    for name in ("unretired", "stale", "stale_in_store"):
        needs: tuple[Need, ...] = ("update", "stale", "store") if "store" in name else ("update", "stale")
        yield Definition(
            f"update.{name}", _per_item("updates", col(name), col("supersedes")), needs, better="lower"
        )
    yield Definition(
        "update.retention", _per_item("kept", col("score") == 1), ("update", "extraction", "store")
    )
    correct = _per_item("updates", col("label") == "correct")
    yield Definition("memory.accuracy", _both(_recall, correct), ("extraction", "update"))


def _questions() -> Iterator[Definition]:
    """The metrics of retrieval and answering.

    - `retrieval.recall` goes by the text that was delivered, and not by the ids of memories.
    - `retrieval.foreign`, `retrieval.unsupported` and `retrieval.misdated` count the searches for questions and for
      updates. `retrieval.unsupported` sees invented texts that `extraction.precision` cannot, because the system
      never showed them as extracted. A memory is misdated if its time is over two days after the latest session, as
      when a store takes its times from the clock.
    - `qa.ceiling` needs no reader. A question counts if all of its evidence was delivered, with no old or false
      value that dates do not tell from it.
    - A run that the first release judged lacks `qa.ceiling` and those three metrics of searches, until
      `halu judge` adds their verdicts.
    - Declining is right on an unanswerable question, so a system that knows nothing still scores in `qa.correct`.
      The report therefore shows the answerable and the unanswerable questions apart.
    """
    delivered = _per_item("questions", col("delivered"), col("has_evidence"), error="search_error")
    size = _per_item("questions", col("context_chars"), error="search_error")
    yield Definition("retrieval.recall", delivered, ("retrieval", "evidence"))
    yield Definition(
        "retrieval.context_chars",
        size,
        ("retrieval",),
        better="lower",
        unit="characters",
        statistic=statistics.weighted_mean,
    )
    yield Definition(
        "retrieval.foreign", _per_item("searches", col("foreign")), ("users", "checklist"), better="lower"
    )
    for name in ("unsupported", "misdated"):
        yield Definition(
            f"retrieval.{name}", _per_item("searches", col(name)), ("checklist",), better="lower"
        )
    ceiling = _per_item("questions", col("ceiling"), col("has_evidence"), error="search_error")
    yield Definition("qa.ceiling", ceiling, ("retrieval", "evidence", "checklist"))
    for label in LABELS["answer"]:
        yield Definition(
            f"qa.{label}", _per_item("questions", col("label") == label), ("qa",), better=_better(label)
        )
    yield Definition("qa.abstention", _per_item("questions", col("abstained"), ~col("answerable")), ("qa",))
    needless = _per_item("questions", col("abstained"), col("answerable"))
    yield Definition("qa.needless_abstention", needless, ("qa",), better="lower")


def _operations() -> Iterator[Definition]:
    """The metrics of errors and latency.

    - `ready` runs from the start of `add` until `wait` returns. `search` covers the questions and each update's
      first probe. With a shared reader, `answer` is that reader's time.
    - Latency and cost leave out decoys and the probes at the end of a history. Latency also leaves out failed
      calls, and the waits for rate limits and retries that `usage()` or halu's own client reports.
    - A percentile is an observed value, so with under 100 calls `p99` is the slowest.
    - `per_1k_tokens` takes a token to be four characters of what was added, returned or read. `growth` is a
      least-squares slope.
    """
    errors = _per_item("calls", col("error"), col("by_system") & (col("hook") != "ready"))
    yield Definition("system.errors", errors, better="lower", unit="count", statistic=statistics.total)
    define = partial(Definition, better="lower", unit="seconds", paired=False, slices=())
    thousands = col("characters") / CHARACTERS_PER_TOKEN / 1000
    for hook in TIMED_HOOKS:
        calls = col("hook") == hook
        seconds = _per_item("calls", col("seconds"), calls)
        for name, share in PERCENTILES.items():
            yield define(
                f"latency.{hook}.{name}", seconds, statistic=partial(statistics.percentile, share=share)
            )
        yield define(f"latency.{hook}.total", seconds, statistic=statistics.total, paired=True)
        pace = _per_item("calls", col("seconds") / thousands, calls & (thousands > 0), thousands)
        yield define(f"latency.{hook}.per_1k_tokens", pace, statistic=statistics.weighted_mean)
        by_size = _per_item(
            "calls", col("seconds"), calls & col("store_size").is_not_null(), col("store_size") / 1000
        )
        yield define(f"latency.{hook}.growth", by_size, statistic=statistics.slope)


def _benchmarks() -> Iterator[Definition]:
    for benchmark in BENCHMARKS:
        yield from (_declared(metric, col("benchmark") == benchmark.name) for metric in benchmark.metrics)
    correct = _per_item("benchmark", col("corrected_label") == "correct", col("corrected"))
    yield Definition("corrected.qa.correct", correct, ("qa",), optional=True)


def _declared(metric: BenchmarkMetric, asked: pl.Expr) -> Definition:
    where = asked if metric.where is None else asked & metric.where
    statistic: Callable[[Sample], Statistic] | None = (
        statistics.weighted_mean if metric.average == "mean" else None
    )
    if callable(metric.average):
        statistic = partial(statistics.of_means, combine=metric.average)
    return Definition(
        metric.name,
        _per_item(
            "benchmark",
            metric.value,
            where,
            metric.weight,
            "error" if metric.stage == "qa" else "search_error",
        ),
        (metric.stage,) if metric.stage else (),
        better=metric.better,
        unit=metric.unit,
        statistic=statistic,
        paired=metric.paired,
        slices=metric.slices,
        optional=True,
    )


def _by_name(*definitions: Definition) -> dict[str, Definition]:
    found: dict[str, Definition] = {}
    for definition in definitions:
        if found.setdefault(definition.name, definition) is not definition:
            raise ValueError(f"two metrics are named {definition.name}")
    return found


# To add a metric, yield its definition from one of these. Reports list it under the stage that its name starts with.
DEFINITIONS = _by_name(*_extraction(), *_update(), *_questions(), *_benchmarks(), *_operations())
HEADLINES = (
    "extraction.recall",
    "extraction.precision",
    "extraction.false_memory_resistance",
    "update.accuracy",
    "update.lasting",
    "update.correct",
    "update.stale",
    "retrieval.recall",
    "qa.ceiling",
    "qa.correct",
    "qa.hallucination",
)
# What reports list of the benchmarks' own metrics.
BENCHMARK_SCORES = (
    *(
        f"{metric.name}[{slice}]" if slice else metric.name
        for each in BENCHMARKS
        for metric in each.metrics
        for slice in metric.shown
    ),
    "corrected.qa.correct",
)
