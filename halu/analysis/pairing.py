"""How a metric differs between two runs on the same data, item by item."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import polars as pl

from halu.analysis.alignment import aligned, changed_users, count_items, unchanged_items, with_the_same_end
from halu.analysis.definitions import Definition
from halu.analysis.differences import Difference, SharedItems
from halu.analysis.metrics import estimate
from halu.analysis.run_data import RunData
from halu.analysis.run_summary import RunSummary
from halu.errors import InputError
from halu.records.manifest import IMPORTED
from halu.records.metric import Metric

col = pl.col

_AT_A_SETTING = re.compile(r"(.+)\[((?:k|context_chars)=\d+)\]")

# The metrics that an old value in a probe's results counts against, each with its table.
OF_OLD_VALUES = dict.fromkeys(("update.accuracy", "update.stale", "update.unretired"), "updates") | {
    "update.lasting": "lasting"
}


@dataclass(frozen=True)
class Pair:
    before: Metric  # both on the shared items only
    after: Metric
    difference: Difference | None = None
    users: int = 0
    worse: tuple[str, ...] = ()  # the items that went from right to wrong
    better: tuple[str, ...] = ()
    items: SharedItems | None = None
    cut_off: int = 0  # gains that are not counted, since they came only from returning fewer results


def other_data(baseline: RunData, run: RunData) -> str | None:
    """Why the two cannot be paired at all."""
    shared = baseline.gold.keys() & run.gold.keys()
    if not baseline.gold or not run.gold:
        return "one of them has no finished user"
    if not shared:
        return "they were run on other data, with no user in common"
    if not (changed := changed_users(baseline, run)):
        return None
    differs = f"they were run on other data: the user {changed[0]} differs"
    if baseline.frames["hashes"].is_empty() or run.frames["hashes"].is_empty():
        return f"{differs}. Export the baseline again from its run, and it will pair on what is unchanged"
    return None if count_items(unchanged_items(baseline, run)) else differs


def other_setup(baseline: RunData, run: RunData) -> Iterator[str]:
    """Each setting that moves the figures and is not the same."""
    old, new = baseline.settings, run.settings
    for (name, before, made_before), (_, now, made_now) in zip(_setup(old), _setup(new), strict=True):
        if before != now:
            yield f"the {name} is {now}, and the baseline's is {before}"
        elif name == "judge" and old["judge_version"] != new["judge_version"]:
            versions = " to ".join(f"{now}@{side['judge_version']}" for side in (old, new))
            yield f"the judge {now} has changed its version since the baseline, from {versions}"
        elif before not in (IMPORTED, None) and made_before != made_now:
            yield f"the {name} {now} has changed its version, weights or prompts since the baseline"


def _setup(run: RunSummary) -> Iterator[tuple[str, object, object]]:
    """Each setting's name, its value, and what else that value's meaning depends on."""
    yield "judge", run["judge"], (run["judge_version"], run["judge_description"])
    yield "reader", run["reader"], run["reader_description"]
    yield "--k", run["k"], None
    yield "--context-chars", run["context_chars"], None


def overlap_note(baseline: RunData, run: RunData) -> str | None:
    if changed_users(baseline, run):
        before, now = (count_items(side.frames["hashes"].filter(repeat=0)) for side in (baseline, run))
        same = count_items(unchanged_items(baseline, run))
        return (
            f"The data has changed. Paired on the {same:,} unchanged items: "
            f"the baseline has {before:,}, and the run {now:,}."
        )
    shared = len(baseline.gold.keys() & run.gold.keys())
    limits = {side.settings["sessions"] for side in (baseline, run)}
    if shared == len(baseline.gold) == len(run.gold) and len(limits) == 1:
        return None
    sessions = f", first {min(filter(None, limits))} sessions" if len(limits) > 1 else ""
    return (
        f"Paired on the shared items only: {shared} of the baseline's {len(baseline.gold)} users "
        f"and of the run's {len(run.gold)}{sessions}."
    )


def pair(baseline: RunData, run: RunData, name: str) -> Pair:
    if not (definition := run.definition(name)):
        raise InputError(f"{name} has no items to pair between two runs. --min and --max can test it.")
    if swept := _AT_A_SETTING.fullmatch(name):
        return _at_a_setting(definition, baseline, run, swept[2])
    baseline = aligned(baseline, run)
    old, new = _shared(definition, baseline, run, name)
    after = _figure(definition, name, run, new)
    alike = (
        not baseline.why_unmeasured(definition)
        and after.value is not None
        and old.equals(new)
        and baseline.repeats == run.repeats
    )
    before = after if alike else _figure(definition, name, baseline, old)
    if before.value is None or after.value is None:
        return Pair(before, after)
    if not definition.paired:
        items = SharedItems(definition, old.drop_nulls("value"), new.drop_nulls("value"))
        return Pair(before, after, items.difference(), items.new["user"].n_unique(), items=items)
    both = new.join(old.select("item", old="value"), on="item", maintain_order="left")
    both = both.drop_nulls(["value", "old"])
    gain = (col("value") - col("old")) * (1 if definition.better == "higher" else -1)
    cut_off = (gain > 0) & col("item").is_in(_cut_off(definition, baseline, run))
    counted = both.with_columns(value=pl.when(cut_off).then("old").otherwise("value"))
    items = SharedItems(definition, counted.with_columns(value="old"), counted)
    worse, better = (
        tuple(counted.filter(side)["item"]) if definition.unit == "rate" else ()
        for side in (gain < 0, gain > 0)
    )
    users = both["user"].n_unique()
    return Pair(before, after, items.difference(), users, worse, better, items, len(both.filter(cut_off)))


def _at_a_setting(definition: Definition, baseline: RunData, run: RunData, setting: str) -> Pair:
    """A sweep's figure is that of a child run, or of the run itself if it was made at that setting."""
    key, _, value = setting.partition("=")
    old, new = (
        side.sweep.get(setting) or (side if str(side.settings.get(key)) == value else None)
        for side in (baseline, run)
    )
    if old and new:
        return pair(old, new, definition.name)
    reason = (
        f"there is no finished sweep at {setting} (`halu run --sweep` makes one; a baseline file keeps none)"
    )
    before, after = (
        _figure(definition, definition.name, side, side.items(definition.name))
        if side
        else Metric(unit=definition.unit, better=definition.better, reason=reason)
        for side in (old, new)
    )
    return Pair(before, after)


def _figure(definition: Definition, name: str, side: RunData, items: pl.DataFrame) -> Metric:
    if reason := side.why_unmeasured(definition):
        return Metric(unit=definition.unit, better=definition.better, reason=reason)
    if (kept := (side.measured or {}).get(name)) and kept.n + kept.unscored == len(items):
        return kept
    return estimate(definition, items, 1 if definition.paired else side.repeats)


def _shared(
    definition: Definition, baseline: RunData, run: RunData, name: str
) -> tuple[pl.DataFrame, pl.DataFrame]:
    old, new = baseline.items(name), run.items(name)
    if "lasting" in definition.needs:
        old = old.join(with_the_same_end(baseline, run), on="user", how="semi")
    if definition.paired:
        return old.join(new, on="item", how="semi"), new.join(old, on="item", how="semi")
    ran = baseline.frames["sessions"].join(run.frames["sessions"], on="item", how="semi")
    return old.join(ran, on=["user", "session"], how="semi"), new.join(
        ran, on=["user", "session"], how="semi"
    )


def _cut_off(definition: Definition, baseline: RunData, run: RunData) -> list[str]:
    """The updates whose old value the baseline would not have served either, had it returned as few results.

    A store that is seen to be rid of the old value has earned its gain.
    """
    if not (table := OF_OLD_VALUES.get(definition.name)):
        return []
    both = run.frames[table].join(baseline.frames[table].select("item", room="above_old"), on="item")
    hidden = (col("returned") <= col("room")) & col("stale_in_store").fill_null(True)
    # An old value that is still served, and dated, was not cut off.
    return both.filter(hidden & col("above_old").is_null())["item"].to_list()
