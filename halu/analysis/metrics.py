"""From a run's tables to its figures.

A metric that could not be observed is *not measured*. The report gives the reason, and never shows 0 or 100% in its
place. An item on which the judge or a shared reader failed is *unscored*, and is left out of the denominator. A
search or an answer that the system itself failed counts as an omission.
"""

from collections.abc import Iterator, Mapping
from math import ceil, isfinite

import numpy as np
import polars as pl

from halu.analysis import statistics
from halu.analysis.definitions import DEFINITIONS, Definition
from halu.analysis.run_data import RunData, slices
from halu.analysis.statistics import Interval, Sample
from halu.config import Price
from halu.records.manifest import IMPORTED, SYSTEM_READER
from halu.records.metric import Metric, Repeat
from halu.records.misreports import TOKENS, UNITS

PAID_HOOKS = ("add", "search", "answer", "judge")
TOO_FEW = "the run has too few such items"


def measure(data: RunData, definitions: Mapping[str, Definition] = DEFINITIONS) -> dict[str, Metric]:
    """Every metric but the costs, each followed by its slices, named like `qa.correct[type=Dynamic Update]`.

    A *slice* is a metric over some of its items. Its name works wherever a metric's does, as in
    `qa.correct[answerable=true]`, `extraction.recall[type=persona]` or `update.accuracy[user=ana]`.
    `halu report --format json` lists every slice of a run.
    """
    metrics = {}
    for name, definition in definitions.items():
        if definition.optional and definition.observe(data.frames).is_empty():
            continue
        if reason := data.why_unmeasured(definition):
            metrics[name] = Metric(unit=definition.unit, better=definition.better, reason=reason)
            continue
        every = definition.observe(data.frames)
        frame = data.averaged(definition, every)
        copies = 1 if definition.paired else data.repeats
        metrics[name] = estimate(definition, frame, copies)
        if data.repeats > 1:
            each = (estimate(definition, every.filter(repeat=n)) for n in range(data.repeats))
            repeats = tuple(Repeat(value=figure.value, n=figure.n) for figure in each)
            metrics[name] = metrics[name].model_copy(update={"repeats": repeats})
        for slice, part in slices(definition, frame):
            metrics[f"{name}[{slice}]"] = estimate(definition, part, copies)
    return metrics


def estimate(definition: Definition, frame: pl.DataFrame, copies: int = 1) -> Metric:
    """`copies` is the number of repeats whose items the frame holds side by side."""
    unscored, errors = np.isnan(frame["value"].to_numpy()), frame["error"].to_numpy()
    scored = frame.filter(~unscored) if unscored.any() else frame
    interval = _interval(definition, scored, copies)
    reason = None
    if interval is None:
        reason = "its items are unscored" if unscored.any() else TOO_FEW
    counts = {
        "n": len(scored),
        "unscored": unscored.sum(),
        "errors": errors.sum(),
        # Counting the system's errors is not put in doubt by there being some.
        "doubtful": 0 if definition.unit == "count" else (unscored | errors).sum(),
    }
    return Metric.model_validate(
        (interval._asdict() if interval else {})
        | {name: ceil(int(count) / copies) for name, count in counts.items()}
        | {"unit": definition.unit, "better": definition.better, "reason": reason}
    )


def _interval(definition: Definition, scored: pl.DataFrame, copies: int) -> Interval | None:
    if scored.is_empty():
        return None
    sample = Sample.of(scored)
    if definition.statistic is None:
        return statistics.rate(sample)
    if definition.statistic is statistics.total:
        return Interval(float(sample.values.sum()))  # a count of what happened, not an estimate
    if sample.cluster_count == 1 and definition.paired and definition.unit != "rate":
        sample = sample.by_item(len(scored))
    value, low, high = interval = statistics.bootstrap(definition.statistic(sample), sample.cluster_count)
    if not isfinite(value):
        return None
    # Resampling items that all agree gives an interval of no width, which a few items cannot justify.
    if definition.unit == "rate" and (low is None or high is None or high - low < 1e-12):
        return statistics.wilson(min(value, 1.0), len(scored) / copies, sample.cluster_count)
    return interval


def costs(data: RunData, prices: Mapping[str, Price]) -> Iterator[tuple[str, Metric]]:
    """Of one pass: with repeats, their mean.

    Tokens and billed units come from the adapter's `usage()`, or from halu's own LLM client for a shared reader or
    a judge. Money needs a price for each of them under `[prices]` in halu.toml. With repeats, a cost is the mean of
    one pass.
    """
    calls, spending = data.frames["calls"], data.frames["spending"]
    for hook in PAID_HOOKS:
        amounts = pl.col("input", "output", "unsplit", "units").sum() / data.repeats
        spent = spending.filter(hook=hook).group_by("name", maintain_order=True).agg(amounts)
        made = calls.filter(hook=hook, repeat=0)
        metered, unmetered = len(made.filter("metered")), len(made.filter(~pl.col("metered")))
        counts = {"n": metered, "unscored": unmetered, "doubtful": unmetered, "better": "lower"}
        if hook == "judge":
            silent = (
                "the judge's spending is not known" if data.settings["judge"] in (None, IMPORTED) else None
            )
        else:
            billed = len(spending.filter(pl.col("hook") != "judge"))
            silent = None if metered and billed else "no usage was reported"
        tokens = spent.select(pl.sum_horizontal("input", "output", "unsplit").sum()).item()
        only_units = not tokens and spent["units"].sum() != 0
        no_tokens = silent or ("only billed units were reported" if only_units else None)
        money, no_price = _money(spent, prices)
        if hook in ("add", "search") or (hook == "answer" and data.settings["reader"] == SYSTEM_READER):
            no_tokens = data.obstacles.get(TOKENS, no_tokens)
            silent = data.obstacles.get(TOKENS) or data.obstacles.get(UNITS, silent)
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
