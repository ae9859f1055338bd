"""The figures that a run's control and sweep add to its own."""

from collections.abc import Iterator

from halu.analysis.definitions import DEFINITIONS
from halu.analysis.metrics import estimate
from halu.analysis.pairing import pair
from halu.analysis.run_data import RunData
from halu.benchmarks.registry import benchmark_named
from halu.records.metric import Metric

ABOUT_QUESTIONS = (
    "retrieval.recall",
    "retrieval.context_chars",
    "qa.correct",
    "qa.abstention",
    "qa.needless_abstention",
)
ANSWERABLE = "qa.correct[answerable=true]"
COMPARED = ("retrieval.recall", "qa.correct", ANSWERABLE, "qa.abstention", "qa.needless_abstention")


def sweep_metrics(setting: str, child: RunData) -> Iterator[tuple[str, Metric]]:
    """Named as slices, such as `qa.correct[k=5]`."""
    headline = benchmark_named(child.settings["benchmark"]).headline
    for name in dict.fromkeys((*ABOUT_QUESTIONS, "qa.ceiling", headline, "latency.search.p50")):
        definition = DEFINITIONS[name]
        if not child.why_unmeasured(definition):
            yield f"{name}[{setting}]", estimate(definition, child.items(name))


def control_metrics(run: RunData, control: RunData) -> Iterator[tuple[str, Metric]]:
    """`control.NAME` is the control's figure, and `gain.NAME` the run's less that, paired."""
    for name in COMPARED:
        paired = pair(control, run, name)
        yield f"control.{name}", paired.before
        gain = dict.fromkeys(("value", "low", "high"))
        if difference := paired.difference:
            low, high = difference.bounds(0.975, paired.after.unit)
            gain = {"value": difference.value, "low": low, "high": high}
        doubts = {
            "doubtful": max(paired.before.doubtful, paired.after.doubtful),
            "reason": paired.after.reason or paired.before.reason,
        }
        yield f"gain.{name}", paired.after.model_copy(update=gain | doubts)
