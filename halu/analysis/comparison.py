"""Several runs against one baseline."""

from collections.abc import Mapping, Sequence

from halu.analysis.alignment import aligned
from halu.analysis.changes import Changes, changes_between
from halu.analysis.definitions import HEADLINES
from halu.analysis.pairing import other_data, other_setup, overlap_note, pair
from halu.analysis.run_data import RunData
from halu.analysis.run_summary import cap_note
from halu.analysis.side_effects import doubts_about_gains
from halu.analysis.statistics import holm
from halu.analysis.summary import Report
from halu.records.base import Record

SIGNIFICANT = 0.05


class Delta(Record):
    """A run's figure less the baseline's, on the items that they share."""

    run: str
    metric: str
    value: float
    low: float  # the 95% interval
    high: float
    n: int
    p: float  # Holm-corrected over every delta of the comparison
    within_noise: bool


class Comparison(Record):
    """What `halu compare --format json` prints. The first report is the baseline's."""

    version: int = 1
    reports: dict[str, Report]
    metrics: tuple[str, ...]
    deltas: tuple[Delta, ...]
    warnings: tuple[str, ...] = ()
    changes: tuple[Changes, ...] = ()  # of each run that could be paired
    files: tuple[str, ...] = ()  # the runs that are baseline files, which have no text, stories or findings

    @property
    def baseline(self) -> str:
        return next(iter(self.reports))


def compare_runs(
    runs: Mapping[str, RunData],
    reports: dict[str, Report],
    metrics: Sequence[str] = HEADLINES,
    files: Sequence[str] = (),
) -> Comparison:
    (first, baseline), *others = runs.items()
    warnings = [
        f"{name} is incomplete: {run.incomplete_because}."
        for name, run in runs.items()
        if run.incomplete_because
    ]
    warnings += [f"{name}: {note}" for name, run in runs.items() if (note := cap_note(run.settings))]
    found, changes = [], []
    for name, run in others:
        if reason := other_data(baseline, run):
            warnings.append(f"{name} is not paired with {first}: {reason}.")
            continue
        warnings += [
            f"In {name}, {why}, so differences are not the system's alone."
            for why in other_setup(baseline, run)
        ]
        if note := overlap_note(baseline, run):
            warnings.append(f"{name}: {note}")
        shared = aligned(baseline, run)
        changes.append(changes_between(shared, run, name))
        pairs = {metric: pair(shared, run, metric) for metric in metrics}
        found += [
            (name, metric, each.after, each.difference) for metric, each in pairs.items() if each.difference
        ]
        warnings += [f"{name}: {doubt}" for doubt in doubts_about_gains(pairs, shared, run)]
    deltas = (
        Delta(
            run=name,
            metric=metric,
            value=difference.value,
            low=difference.bounds(0.975, figure.unit)[0],
            high=difference.bounds(0.975, figure.unit)[1],
            n=figure.n,
            p=p,
            within_noise=p >= SIGNIFICANT,
        )
        for (name, metric, figure, difference), p in zip(
            found, holm([each[-1].p for each in found]), strict=True
        )
    )
    return Comparison(
        reports=reports,
        metrics=tuple(metrics),
        deltas=tuple(deltas),
        warnings=tuple(warnings),
        changes=tuple(changes),
        files=tuple(files),
    )
