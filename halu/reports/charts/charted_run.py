"""What a chart is drawn from, and the shares that charts need beyond a report's metrics."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import polars as pl

from halu.analysis import statistics
from halu.analysis.run_data import RunData
from halu.analysis.statistics import Sample
from halu.analysis.summary import Report
from halu.analysis.tables import Frames
from halu.records.metric import Metric
from halu.reports.charts.canvas import Canvas
from halu.reports.charts.holdings import Holdings

# The figure that stands for each stage: the first of these that is measured.
STAGE_METRICS = {
    "extraction": ("extraction.recall",),
    "update": ("update.accuracy", "update.correct"),
    "retrieval": ("retrieval.recall",),
    "reasoning": ("qa.correct", "qa.ceiling"),
}
UNMEASURED = Metric(unit="rate", better="lower")


@dataclass(frozen=True)
class ChartedRun:
    """One run. A comparison has only its report."""

    name: str
    report: Report
    data: RunData | None = None
    holdings: Holdings | str = "only the report is at hand"  # or why there are none
    sweep: Mapping[str, Report] = field(default_factory=dict)  # of its child runs, by settings such as `k=5`
    family: str | None = None  # in a study, the names that it gives the system and the data
    dataset: str | None = None

    @cached_property
    def frames(self) -> Frames:
        """Of the first repeat, as the diagnosis is."""
        frames = self.data.frames if self.data else {}
        return {name: frame.filter(repeat=0) for name, frame in frames.items()}

    @property
    def by_ceiling(self) -> bool:
        """It has no reader whose answers say anything of the memory."""
        return self.report.diagnosis.traced_by == "ceiling"

    def why_not(self, metric: str) -> str | None:
        figure = self.report[metric]
        return None if figure.value is not None else figure.reason or "not measured"


class NothingMeasured(Exception):
    """A chart would be empty. The message says why."""


def measured(
    canvas: Canvas, runs: Sequence[ChartedRun], why_not: Callable[[ChartedRun], str | None]
) -> list[ChartedRun]:
    """The runs that have something to draw. Each of the others gets a note, so that none passes for a zero."""
    reasons = {run.name: reason for run in runs if (reason := why_not(run))}
    if len(reasons) == len(runs):
        raise NothingMeasured("; ".join(dict.fromkeys(reasons.values())))
    canvas.notes += [f"Not drawn for {name}: {reason}." for name, reason in reasons.items()]
    return [run for run in runs if run.name not in reasons]


def stage_metric(stage: str, reports: Sequence[Report]) -> str:
    """One for all the runs, or their bars would not be of the same thing."""
    names = STAGE_METRICS[stage]
    if stage == "reasoning" and any(report.diagnosis.traced_by == "ceiling" for report in reports):
        names = names[::-1]  # the extractive reader's score is mostly of its own errors
    return max(names, key=lambda name: sum(r[name].value is not None for r in reports))


def share(items: pl.DataFrame, chosen: pl.Expr) -> Metric:
    """Of these items, with the cluster-aware interval that a metric would have."""
    if items.is_empty():
        return UNMEASURED
    marked = items.select("user", "session", value=chosen.fill_null(False).cast(pl.Float64), weight=1.0)
    return Metric(**statistics.rate(Sample.of(marked))._asdict(), n=len(items), unit="rate", better="lower")


def counted_share(
    run: ChartedRun, table: str, among: pl.Expr, chosen: pl.Expr, count: int, of: int
) -> Metric:
    """A report alone has only the `count`. It has no clusters, and so gives no interval."""
    if run.data:
        return share(run.frames[table].filter(among), chosen)
    return Metric(value=count / of, n=of, unit="rate", better="lower")


def complement(metric: Metric) -> Metric:
    flipped = {"value": metric.value, "low": metric.high, "high": metric.low}
    return metric.model_copy(update={key: 1 - end for key, end in flipped.items() if end is not None})


def hits(metric: Metric) -> str:
    """The count behind a rate. It has a fraction where repeats were averaged."""
    return f"{(metric.value or 0) * metric.n:,.1f}".removesuffix(".0")


def note_method(canvas: Canvas, runs: Sequence[ChartedRun]) -> None:
    """A picture travels without its report, so it carries the caveats itself."""
    reports = [run.report for run in runs]
    if any(report[name].unscored for report in reports for names in STAGE_METRICS.values() for name in names):
        canvas.notes.append("Items that have no verdict are left out of the shares.")
    if any(
        report.settings["users_finished"] < (fewest := statistics.FEWEST_USERS_AS_CLUSTERS)
        for report in reports
    ):
        canvas.notes.append(f"With fewer than {fewest} users, intervals describe these histories only.")
    if any(report.settings.get("repeats", 1) > 1 for report in reports):
        canvas.notes.append("Metrics are means over the repeats. Causes and kinds are those of the first.")
