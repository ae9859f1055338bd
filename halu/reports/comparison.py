"""Runs side by side."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from halu.analysis.comparison import Comparison, Delta
from halu.analysis.definitions import BENCHMARK_SCORES
from halu.analysis.summary import Report
from halu.benchmarks.registry import benchmark_named
from halu.diagnosis.causes import CAUSES
from halu.records.metric import Metric
from halu.reports.changes import changed_items, changes_summary
from halu.reports.document import Block, Heading, Paragraph, Table
from halu.reports.meanings import why_accuracy_is_lower, with_meanings
from halu.reports.naming import system_name
from halu.reports.overview import judge_agreement
from halu.reports.wording import NOT_MEASURED, amount, listed, number, stage_name

_OPERATIONS = (
    "latency.add.p50",
    "latency.ready.p95",
    "latency.search.p50",
    "latency.search.p95",
    "retrieval.context_chars",
    "system.errors",
    "cost.add.tokens",
    "cost.add.money",
    "cost.search.tokens",
    "cost.search.money",
)


def comparison_document(comparison: Comparison, limit: int | None) -> Iterator[Block]:
    """`limit` is for each list of changed items."""
    yield from runs(comparison)
    yield from quality(comparison)
    for changes in comparison.changes:
        yield from changes_summary(comparison, changes)
        yield from changed_items(comparison, changes, limit)
    yield from operations(comparison)


def runs(comparison: Comparison) -> Iterator[Block]:
    reports = comparison.reports
    yield Heading("Runs")
    settings = [report.settings for report in reports.values()]
    rows = [
        (name, system_name(each, settings), each["reader"], str(each["judge"]), str(each["users"]))
        for name, each in zip(reports, settings, strict=True)
    ]
    yield Table(("run", "system", "reader", "judge", "users"), rows, text_columns=4)
    yield from caveats(comparison)


def caveats(comparison: Comparison) -> Iterator[Paragraph]:
    yield from map(Paragraph, comparison.notes)
    yield from (Paragraph(f"Warning: {warning}", "warning") for warning in comparison.warnings)


def quality(comparison: Comparison) -> Iterator[Block]:
    own = [name for name in comparison.metrics if name.partition("[")[0] in BENCHMARK_SCORES]
    yield from _side_by_side("The benchmark's own scores", comparison, own)
    yield from _side_by_side("Quality", comparison, [name for name in comparison.metrics if name not in own])
    if {"update.accuracy", "update.correct"} <= set(comparison.metrics):
        whys = {name: why_accuracy_is_lower(report) for name, report in comparison.reports.items()}
        for why in dict.fromkeys(filter(None, whys.values())):
            yield Paragraph(f"In {listed([name for name in whys if whys[name] == why])}, {why}")
    yield from differences(comparison)
    if (
        len(comparison.changes) != 1 or len(comparison.reports) > 2
    ):  # else their one table of shifts says it all
        yield from causes(comparison)


def operations(comparison: Comparison) -> Iterator[Block]:
    reports = comparison.reports
    yield from _side_by_side("Latency and cost", comparison, _OPERATIONS)
    yield from blind_spots(comparison)
    for agreement in dict.fromkeys(filter(None, (judge_agreement(r.settings) for r in reports.values()))):
        yield Paragraph(agreement, "quiet")


def value_of(report: Report, metric: str) -> str:
    figure = report.metrics.get(metric)
    return number(figure.value, figure.unit) if figure and figure.value is not None else "-"


def _side_by_side(title: str, comparison: Comparison, metrics: Sequence[str]) -> Iterator[Block]:
    rows = [(name, *(value_of(report, name) for report in comparison.reports.values())) for name in metrics]
    if rows := [row for row in rows if set(row[1:]) != {"-"}]:
        yield Heading(title)
        table = with_meanings(Table(("metric", *comparison.reports), rows, continues=True))
        parts = {
            f"{name}[answerable=true]": "the same, on the answerable questions alone" for name in metrics
        }
        yield replace(table, notes={**table.notes, **parts})


def figure_behind(comparison: Comparison, delta: Delta) -> Metric:
    """For its unit and direction. A run that was made at k=5 has no slice of that name."""
    return next(
        report[delta.metric] for report in comparison.reports.values() if delta.metric in report.metrics
    )


def delta_cells(comparison: Comparison, delta: Delta) -> tuple[str, str, str, str]:
    """The change, its interval, p, and what to make of it."""
    figure = figure_behind(comparison, delta)
    gains = (delta.value > 0) == (figure.better == "higher")
    value, low, high = (
        amount(x, figure.unit, signed=True).removesuffix(" points")
        for x in (delta.value, delta.low, delta.high)
    )
    verdict = "noise" if delta.within_noise else "better" if gains else "worse"
    return value, f"{low} to {high}", "<0.001" if delta.p < 0.001 else f"{delta.p:.3f}", verdict


def untested(comparison: Comparison, run: str, where: str = "") -> Iterator[Paragraph]:
    metrics: dict[str, list[str]] = {}
    for each in comparison.untested:
        if each.run == run:
            metrics.setdefault(each.reason, []).append(each.metric)
    for reason, names in metrics.items():
        yield Paragraph(f"No difference can be given{where} for {listed(names, 'or')}: {reason}.")


def differences(comparison: Comparison) -> Iterator[Block]:
    for name in comparison.reports:
        rows = [
            (each.metric, *delta_cells(comparison, each)) for each in comparison.deltas if each.run == name
        ]
        missing = list(untested(comparison, name))
        if rows or missing:
            yield Heading(f"{name} against {comparison.baseline}")
        if rows:
            yield Table(("metric", "change", "95% interval", "p", ""), rows)
        yield from missing
    if comparison.deltas:
        yield Paragraph(
            "Changes are paired item by item, and those of rates are in percentage points. p is Holm-corrected; "
            '"noise" marks what is within noise (p of 0.05 or more).',
            "quiet",
        )


def causes(comparison: Comparison) -> Iterator[Block]:
    """Each run's own counts. They are not subtracted: a count also moves when only a cause has changed."""
    reports = comparison.reports.values()
    rows = [
        (stage_name(cause), *(f"{r.causes.get(cause, 0):,}" if r.causes else "-" for r in reports))
        for cause in CAUSES
        if any(r.causes.get(cause) for r in reports)
    ]
    if rows:
        rows.append(("of questions", *(f"{r.diagnosis.traced:,}" for r in reports)))
        rows.append(("going by", *(r.diagnosis.traced_by for r in reports)))
        yield Heading("Questions lost, by cause")
        yield Table(("cause", *comparison.reports), rows, continues=True)


def blind_spots(comparison: Comparison) -> Iterator[Block]:
    """What each system could not show, and why."""
    runs: dict[str, list[str]] = {}
    for name, report in comparison.reports.items():
        missing: dict[str, list[str]] = {}
        for metric in dict.fromkeys((*comparison.metrics, "update.retention", "cost.add.tokens")):
            if (figure := report.metrics.get(metric)) and figure.value is None:
                missing.setdefault(figure.reason or NOT_MEASURED, []).append(metric)
        for reason, metrics in missing.items():
            runs.setdefault(f"{', '.join(metrics)}: {reason}", []).append(name)
    everyone = len(comparison.reports)
    rows = [
        ("every run" if len(names) == everyone > 1 else ", ".join(names), what)
        for what, names in runs.items()
    ]
    if rows:
        yield Heading("Not measured")
        yield Table((), rows, text_columns=2)


def paper_rows(
    comparison: Comparison, benchmark: str, metrics: Sequence[str] = ()
) -> tuple[list[str], list[list[str | float | None]]]:
    """The columns of a benchmark's paper, or `metrics` under its titles for them.

    Rates are percentages. Times are in minutes in the paper's columns, and else in milliseconds.
    """
    titles = {metric: title for title, metric in benchmark_named(benchmark).paper_table.items()}
    units = {
        name: each.unit for report in comparison.reports.values() for name, each in report.metrics.items()
    }
    metrics = metrics or list(titles)

    def scaled(report: Report, metric: str) -> float | None:
        factor = {"rate": 100, "seconds": 1 / 60 if metric in titles else 1000}.get(units[metric], 1)
        figure = report.metrics.get(metric)
        return round(figure.value * factor, 2) if figure and figure.value is not None else None

    rows: list[list[str | float | None]] = [
        [name, *(scaled(report, metric) for metric in metrics)] for name, report in comparison.reports.items()
    ]
    return ["System", *(titles.get(m) or m + " (ms)" * (units[m] == "seconds") for m in metrics)], rows


def paper_table(comparison: Comparison, benchmark: str, metrics: Sequence[str] = ()) -> Table:
    header, rows = paper_rows(comparison, benchmark, metrics)
    return Table(
        header,
        [
            [cell if isinstance(cell, str) else "-" if cell is None else f"{cell:.2f}" for cell in row]
            for row in rows
        ],
    )


def comparison_rows(comparison: Comparison) -> tuple[list[str], list[list[object]]]:
    """For CSV: a row for each run and metric."""
    deltas = {(delta.run, delta.metric): delta for delta in comparison.deltas}
    reasons = {(each.run, each.metric): each.reason for each in comparison.untested}
    of_figure, of_delta = ("value", "low", "high", "n"), ("value", "low", "high", "p", "within_noise")
    rows: list[list[object]] = [
        [
            name,
            metric,
            *(getattr(report.metrics.get(metric), key, None) for key in of_figure),
            *(getattr(deltas.get((name, metric)), key, None) for key in of_delta),
            reasons.get((name, metric)),
        ]
        for name, report in comparison.reports.items()
        for metric in dict.fromkeys((*comparison.metrics, *_OPERATIONS))
    ]
    changes = ("change", "change_low", "change_high", "p", "within_noise", "no_change_because")
    return ["run", "metric", *of_figure, *changes], rows
