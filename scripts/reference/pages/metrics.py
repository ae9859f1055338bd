"""Every metric that is not one benchmark's own, and how its items come about."""

from parts import details, table

from halu.analysis import definitions
from halu.analysis.child_runs import COMPARED
from halu.analysis.metrics import PAID_HOOKS
from halu.benchmarks.registry import BENCHMARKS
from halu.judging.follow_up import _ROWS_FOR_STALE, ROWS_FOR_COVERAGE
from halu.recording.decoys import MOST_SUSPECTED, PLANNED
from halu.records.events import PROBE_K
from halu.records.verdicts import LABELS
from halu.reports.meanings import CALLS, MEANINGS, SPENDING, TIMINGS
from halu.reviews.evidence import ASKS

GROUPS = {
    "Extraction": definitions._extraction,
    "Updates": definitions._update,
    "Retrieval and answering": definitions._questions,
}


def page():
    yield "# Metrics"
    yield (
        "This page defines every metric. [Concepts](../concepts.md) explains the words, such as point, update and "
        "probe, and works through an example. [Benchmarks](benchmarks.md) has each benchmark's own scores, and "
        "[Statistics](statistics.md) explains the intervals."
    )
    yield details("halu.analysis.metrics")
    yield "## Verdicts"
    yield details("halu.records.verdicts")
    yield table(("Task", "Asks", "Labels"), ((f"`{t}`", ASKS[t], listed(each)) for t, each in LABELS.items()))
    yield details("halu.judging.follow_up")
    yield f"Otherwise it is shown {ROWS_FOR_COVERAGE} rows for `coverage`, and {_ROWS_FOR_STALE} for `stale`."
    for heading, group in GROUPS.items():
        yield f"## {heading}"
        yield metrics(group())
        yield details(group)
    yield from operations()
    yield "## Other metrics"
    yield metrics(others())
    yield "You can also write a metric of your own, as a [Python function](python.md)."
    yield "## Slices"
    yield details("halu.analysis.metrics:measure")
    yield f"A metric is sliced by whichever of these its items have: {listed(definitions.SLICES)}."
    yield "## How a run is recorded"
    yield details("halu.recording")
    yield details("halu.recording.decoys")
    yield (
        f"A probe takes {PROBE_K} results. Of each user's updates, {PLANNED} get decoys. So do up to "
        f"{MOST_SUSPECTED} more whose probe came back word for word, though the system had not shown that it stored "
        "those words."
    )
    yield "## Repeats, sweeps and controls"
    yield details("halu.analysis.child_runs")
    yield f"These metrics have a `control.` and a `gain.` figure: {listed(COMPARED)}."


def operations():
    yield "## Latency and cost"
    yield "These metrics are named after a call, as in `latency.search.p95`. Lower is better for all of them."
    kinds = {"latency": definitions.TIMED_HOOKS, "cost": PAID_HOOKS}
    yield table(
        ("`CALL`", "Is", "Has"),
        ((f"`{c}`", what, " and ".join(k for k in kinds if c in kinds[k])) for c, what in CALLS.items()),
    )
    unit = {name: definitions.DEFINITIONS[f"latency.add.{name}"].unit for name in TIMINGS}
    yield table(
        ("Metric", "Meaning", "Unit"),
        [
            *((f"`latency.CALL.{name}`", sentence(what), unit[name]) for name, what in TIMINGS.items()),
            *((f"`cost.CALL.{name}`", sentence(what), name) for name, what in SPENDING.items()),
        ],
    )
    yield details(definitions._operations)
    yield details("halu.analysis.metrics:costs")


def others():
    """Whatever no section has, so that a new metric cannot go unlisted."""
    shown = {each.name for group in GROUPS.values() for each in group()}
    shown |= {metric.name for benchmark in BENCHMARKS for metric in benchmark.metrics}
    shown |= {f"latency.{call}.{name}" for call in definitions.TIMED_HOOKS for name in TIMINGS}
    return [each for name, each in definitions.DEFINITIONS.items() if name not in shown]


def metrics(some):
    return table(
        ("Metric", "Meaning", "Unit", "Better"),
        ((f"`{each.name}`", sentence(MEANINGS[each.name]), each.unit, each.better) for each in some),
    )


def sentence(text):
    return text if text.partition(",")[0] in MEANINGS else text[0].upper() + text[1:]


def listed(names):
    return ", ".join(f"`{name}`" for name in names)
