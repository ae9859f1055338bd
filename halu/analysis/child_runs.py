"""The figures that a run's control and sweep add to its own.

Each of these flags makes child runs, which any command can open by their paths.

- `--repeats 3` records everything again, into `RUN/repeats/2` and `RUN/repeats/3`. Each item is averaged over the
  repeats, and the report adds their range. The diagnosis is that of the first.
- `--sweep k=5,10,20` or `--sweep context_chars=...` asks the same questions at those settings, with no further
  `add`. The children are `RUN/sweep/k=5` and so on, and the figures have names such as `qa.correct[k=5]`. The
  searches follow one another, so a system that caches or learns from searches may flatter the later ones.
- `--control` also runs the system `window` into `RUN/control`. It has no memory, and gives the reader the end of
  the history under the same budget. `control.qa.correct` is its figure, and `gain.qa.correct` is the run's lead
  over it, paired by question.
"""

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
