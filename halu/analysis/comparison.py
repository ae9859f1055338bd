"""Several runs against one baseline.

`halu compare` pairs each run with the first. For each metric it gives the difference, its 95% interval, and a
p-value that is corrected over the whole table by Holm's method. A difference is marked as within noise unless p <
0.05. If a difference cannot be tested, the comparison says why.

Runs on other data are shown, and not paired. Another judge, reader, k or context budget gets a warning. So does a
run that leads only because it declines the unanswerable questions.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from halu.analysis.alignment import aligned
from halu.analysis.changes import Changes, changes_between
from halu.analysis.child_runs import ANSWERABLE
from halu.analysis.definitions import BENCHMARK_SCORES, HEADLINES
from halu.analysis.metrics import TOO_FEW
from halu.analysis.pairing import Pair, other_data, other_setup, overlap_note, pair
from halu.analysis.run_data import RunData
from halu.analysis.run_summary import cap_note
from halu.analysis.side_effects import doubts_about_gains
from halu.analysis.statistics import holm
from halu.analysis.summary import Report
from halu.benchmarks.registry import benchmark_named
from halu.records.base import Record
from halu.records.shown import Shown

SIGNIFICANT = 0.05
_LEAST_LEAD = 0.01
_WITHOUT_ITEMS = {
    "cost": "a cost is one total, with no items to pair",
    "control": "it is a figure of the control; compare the folders RUN/control",
    "gain": "it is a difference already; compare the metric itself",
}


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


class Untested(Record):
    """Why a run has no delta for a metric."""

    run: str
    metric: str
    reason: str


class Comparison(Shown):
    """What `halu compare --format json` prints. The first report is the baseline's."""

    version: int = 1
    reports: dict[str, Report]
    """Each run's report, by the run's name. The first is the baseline's."""
    metrics: tuple[str, ...]
    deltas: tuple[Delta, ...]
    """For each `run` and `metric`: the run's figure less the baseline's as `value`, with `low`, `high`, `n`, the
    corrected `p` and `within_noise`."""
    untested: tuple[Untested, ...] = ()
    """The `reason` for each `run` and `metric` that has no delta. Default metrics that neither run has are left out."""
    notes: tuple[str, ...] = ()
    """Sentences on how the data was used, and what the runs' own reports warn of."""
    warnings: tuple[str, ...] = ()
    """Sentences on what makes the runs hard to compare."""
    changes: tuple[Changes, ...] = ()
    """For each paired `run`: the table of `causes`, and the `items` that changed."""
    files: tuple[str, ...] = ()
    """The runs that are baseline files, which have no text, stories or findings."""

    @property
    def baseline(self) -> str:
        return next(iter(self.reports))


def usual_metrics(reports: Iterable[Report]) -> list[str]:
    """The headlines, and what each benchmark's authors report."""
    names = list(HEADLINES)
    for report in reports:
        if ANSWERABLE in report.metrics and "qa.correct[answerable=false]" in report.metrics:
            names.insert(names.index("qa.correct") + 1, ANSWERABLE)
        paper = benchmark_named(report.settings["benchmark"]).paper_table.values()
        names += [name for name in paper if report[name].unit == "rate"]
        names += [name for name in BENCHMARK_SCORES if name in report.metrics]
    return list(dict.fromkeys(names))


def compare_runs(
    runs: Mapping[str, RunData],
    reports: dict[str, Report],
    asked: Sequence[str] = (),
    files: Sequence[str] = (),
) -> Comparison:
    (first, baseline), *others = runs.items()
    metrics = asked or usual_metrics(reports.values())
    warnings = [
        f"{name} is incomplete: {run.incomplete_because}."
        for name, run in runs.items()
        if run.incomplete_because
    ]
    warnings += [f"{name}: {note}" for name, run in runs.items() if (note := cap_note(run.settings))]
    tested, reasons, changes = dict[tuple[str, str], Pair](), dict[tuple[str, str], str](), []
    for name, run in others:
        if reason := other_data(baseline, run):
            warnings.append(f"{name} is not paired with {first}: {reason}.")
            reasons |= {(name, metric): reason for metric in metrics}
            continue
        warnings += [
            f"In {name}, {why}, so differences are not the system's alone."
            for why in other_setup(baseline, run)
        ]
        if note := overlap_note(baseline, run):
            warnings.append(f"{name}: {note}")
        shared = aligned(baseline, run)
        changes.append(changes_between(shared, run, name))
        pairs = {metric: pair(shared, run, metric) for metric in metrics if run.definition(metric)}
        two = {each: reports[each] for each in (first, name)}
        for metric in metrics:
            if not (paired := pairs.get(metric)):
                reasons[name, metric] = _WITHOUT_ITEMS[metric.partition(".")[0]]
            elif paired.difference:
                tested[name, metric] = paired
            else:
                reasons[name, metric] = _why_untested(paired, metric, two)
        warnings += [f"{name}: {doubt}" for doubt in doubts_about_gains(pairs, shared, run)]
        warnings += _leads_by_declining(two)
    return Comparison(
        reports=reports,
        metrics=tuple(metrics),
        deltas=tuple(_deltas(tested)),
        untested=tuple(
            Untested(run=name, metric=metric, reason=reason)
            for (name, metric), reason in reasons.items()
            if asked or any(_value(reports[side], metric) is not None for side in (first, name))
        ),
        notes=tuple(_notes(reports)),
        warnings=tuple(warnings),
        changes=tuple(changes),
        files=tuple(files),
    )


def _deltas(tested: Mapping[tuple[str, str], Pair]) -> Iterator[Delta]:
    found = [(*key, each.after, each.difference) for key, each in tested.items() if each.difference]
    corrected = holm([difference.p for *_, difference in found])
    for (run, metric, figure, difference), p in zip(found, corrected, strict=True):
        low, high = difference.bounds(0.975, figure.unit)
        yield Delta(
            run=run,
            metric=metric,
            value=difference.value,
            low=low,
            high=high,
            n=figure.n,
            p=p,
            within_noise=p >= SIGNIFICANT,
        )


def _why_untested(paired: Pair, metric: str, two: Mapping[str, Report]) -> str:
    if paired.items:
        if paired.items.new.is_empty():
            return "no item is scored in both runs"
        if paired.items.definition.paired:
            return "the runs share too few items to tell the noise"
        return "its items do not pair up, and lie in too few sessions to tell the noise"
    # These figures are of the shared items, so a run that has too few there may have some of its own.
    lacking = {
        name: figure.reason
        for (name, report), figure in zip(two.items(), (paired.before, paired.after), strict=True)
        if figure.value is None and (figure.reason != TOO_FEW or _value(report, metric) is None)
    }
    if len(lacking) == 2 and paired.before.reason == paired.after.reason:
        return f"in both runs, {paired.after.reason}"
    return "; ".join(f"in {name}, {why}" for name, why in lacking.items()) or "the runs share no such item"


def _value(report: Report, metric: str) -> float | None:
    return report[metric].value if metric in report.metrics else None


def _leads_by_declining(two: Mapping[str, Report]) -> Iterator[str]:
    """Unanswerable questions reward a system that answers nothing, and can turn the ranking round."""
    headlines = (benchmark_named(report.settings["benchmark"]).headline for report in two.values())
    for metric in dict.fromkeys((*headlines, "qa.correct")):
        sides = [
            (whole, part, name)
            for name, report in two.items()
            if (whole := _value(report, metric)) is not None
            and (part := _value(report, f"{metric}[answerable=true]")) is not None
        ]
        if len(sides) == 2:
            (behind, answers, other), (ahead, declines, leader) = sorted(sides)
            if min(ahead - behind, answers - declines) >= _LEAST_LEAD:
                yield (
                    f"{leader} leads {other} in {metric} ({ahead:.1%} to {behind:.1%}) only on the unanswerable "
                    "questions, where declining scores. "
                    f"On the answerable ones it trails, {declines:.1%} to {answers:.1%}."
                )


def _notes(reports: Mapping[str, Report]) -> Iterator[str]:
    """What holds for all of the runs is said once."""
    runs: dict[str, list[str]] = {}
    for name, report in reports.items():
        for note in filter(None, (*report.settings["notes"], report.settings["shard"], *report.warnings)):
            runs.setdefault(note, []).append(name)
    for note, names in runs.items():
        yield note if len(names) == len(reports) else f"{', '.join(names)}: {note}"
