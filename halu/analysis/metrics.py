"""From a run's tables to its figures."""

from collections.abc import Iterator, Mapping
from math import isfinite

import polars as pl

from halu.analysis import statistics
from halu.analysis.definitions import DEFINITIONS, SLICES, Better, Definition, Need, Unit
from halu.analysis.statistics import Interval, Sample
from halu.config import STAGES, Price
from halu.records.base import Record
from halu.runs.tables import Tables

PAID_HOOKS = ("add", "search", "answer", "judge")


class Metric(Record):
    """One figure. `value` is None when it is not measured, and `reason` then says why."""

    value: float | None = None
    low: float | None = None  # the 95% interval
    high: float | None = None
    n: int = 0  # the items behind the value
    unscored: int = 0  # items left out of `n`, for want of a verdict
    errors: int = 0  # items on which the system failed
    doubtful: int = 0  # items that are either of those
    unit: Unit
    better: Better
    reason: str | None = None


def measure(tables: Tables, prices: Mapping[str, Price]) -> dict[str, Metric]:
    """Every metric, each followed by its slices, which are named like `qa.correct[type=Dynamic Update]`."""
    metrics = {}
    for name, definition in DEFINITIONS.items():
        if reason := why_unmeasured(definition, tables):
            metrics[name] = Metric(unit=definition.unit, better=definition.better, reason=reason)
            continue
        frame = definition.observe(tables.frames)
        metrics[name] = estimate(definition, frame)
        for slice, part in slices(definition, frame):
            metrics[f"{name}[{slice}]"] = estimate(definition, part)
    return metrics | dict(_costs(tables, prices))


def slices(definition: Definition, frame: pl.DataFrame) -> Iterator[tuple[str, pl.DataFrame]]:
    for column in SLICES if definition.sliced else ():
        if column in frame.columns:
            for (value,), part in frame.partition_by(column, as_dict=True).items():
                yield f"{column}={str(value).lower() if isinstance(value, bool) else value}", part


def why_unmeasured(definition: Definition, tables: Tables) -> str | None:
    judge = tables.judge
    obstacles: dict[Need, str] = {}
    if not tables.sees_extraction:
        obstacles["extraction"] = "the system shows neither what `add` extracted nor its `memories`"
    if not tables.sees_store:
        obstacles["store"] = "the store cannot be listed without a `memories` hook"
    if judge and "stale" not in judge.tasks:
        obstacles["stale"] = "imported verdicts do not say what is stale; `halu judge` does"
    if tables.echoes:
        obstacles["update"] = "search echoes its query, so a probe proves nothing"
    for stage in set(STAGES) - set(tables.manifest.setup.stages):
        obstacles[stage] = f"--stages left out {stage}"
    if not tables.finished:
        return "no user was recorded to the end"
    return next((obstacles[need] for need in definition.needs if need in obstacles), None)


def estimate(definition: Definition, frame: pl.DataFrame) -> Metric:
    unscored, errors = frame["value"].is_null(), frame["error"]
    scored = frame.filter(~unscored) if unscored.any() else frame
    interval = interval_of(definition, scored)
    reason = None
    if interval is None:
        reason = "its items are unscored" if unscored.any() else "the run has no such items"
    return Metric(
        **(interval._asdict() if interval else {}),
        n=len(scored),
        unscored=int(unscored.sum()),
        errors=int(errors.sum()),
        # Counting the system's errors is not put in doubt by there being some.
        doubtful=0 if definition.unit == "count" else int((unscored | errors).sum()),
        unit=definition.unit,
        better=definition.better,
        reason=reason,
    )


def interval_of(definition: Definition, scored: pl.DataFrame) -> Interval | None:
    if scored.is_empty() or not scored["weight"].sum():
        return None
    sample = Sample.of(scored)
    match definition.method:
        case "sum":
            return Interval(float(sample.values.sum()))
        case "percentile":
            return statistics.percentile(sample, definition.share)
        case "f1":
            interval = statistics.harmonic_mean(sample, scored["first"].to_numpy())
            return interval if isfinite(interval.value) else None
        case "rate":
            return statistics.rate(sample)
        case "score":
            return statistics.score(sample)
        case "ratio":
            return statistics.ratio(sample)


def _costs(tables: Tables, prices: Mapping[str, Price]) -> Iterator[tuple[str, Metric]]:
    calls, spending = tables.frames["calls"], tables.frames["spending"]
    for hook in PAID_HOOKS:
        spent = spending.filter(hook=hook).group_by("name", maintain_order=True).agg(pl.exclude("hook").sum())
        made = calls.filter(hook=hook)
        metered, unmetered = len(made.filter("metered")), len(made.filter(~pl.col("metered")))
        counts = {"n": metered, "unscored": unmetered, "doubtful": unmetered, "better": "lower"}
        if hook == "judge":
            silent = (
                "the judge's spending is not known" if not tables.judge or tables.judge.imported else None
            )
        else:
            silent = None if metered else "no usage was reported"
        tokens = spent.select(pl.sum_horizontal("input", "output", "unsplit").sum()).item()
        only_units = not tokens and spent["units"].sum() > 0
        no_tokens = silent or ("only billed units were reported" if only_units else None)
        money, no_price = _money(spent, prices)
        for unit, value, reason in (("tokens", tokens, no_tokens), ("money", money, silent or no_price)):
            fields = counts | {"unit": unit, "value": None if reason else value, "reason": reason}
            yield f"cost.{hook}.{unit}", Metric.model_validate(fields)


def _money(spent: pl.DataFrame, prices: Mapping[str, Price]) -> tuple[float, str | None]:
    total = 0.0
    for row in spent.iter_rows(named=True):
        price = prices.get(row["name"], Price())
        parts = (
            (row["input"] / 1e6, price.input),
            (row["output"] / 1e6, price.output),
            (row["unsplit"] / 1e6, price.input if price.output in (None, price.input) else None),
            (row["units"], price.unit),
        )
        for amount, each in parts:
            if amount and each is None:
                return 0.0, f"[prices] in halu.toml has no price that fits {row['name']}"
            total += amount * (each or 0.0)
    return total, None
