"""Runs side by side."""

from collections.abc import Iterator

from halu.analysis.comparison import Comparison
from halu.analysis.summary import Report
from halu.benchmarks.registry import benchmark_named
from halu.diagnosis.causes import CAUSES
from halu.records.metric import Metric
from halu.reports.changes import changed_items, changes_summary
from halu.reports.document import Block, Heading, Paragraph, Table
from halu.reports.meanings import why_accuracy_is_lower, with_meanings
from halu.reports.overview import judge_agreement
from halu.reports.wording import NOT_MEASURED, amount, number, stage_name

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
    rows = [
        (name, *(str(r.settings[key]) for key in ("system", "reader", "judge", "users")))
        for name, r in reports.items()
    ]
    yield Table(("run", "system", "reader", "judge", "users"), rows, text_columns=4)
    yield from (Paragraph(f"Warning: {warning}", "warning") for warning in comparison.warnings)


def quality(comparison: Comparison) -> Iterator[Block]:
    yield from _side_by_side("Quality", comparison, comparison.metrics)
    if {"update.accuracy", "update.correct"} <= set(comparison.metrics):
        for name, report in comparison.reports.items():
            if why := why_accuracy_is_lower(report):
                yield Paragraph(f"In {name}, {why}")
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


def _side_by_side(title: str, comparison: Comparison, metrics: tuple[str, ...]) -> Iterator[Block]:
    def cell(report: Report, name: str) -> str:
        figure = report.metrics.get(name)
        return number(figure.value, figure.unit) if figure and figure.value is not None else "-"

    rows = [(name, *(cell(report, name) for report in comparison.reports.values())) for name in metrics]
    yield Heading(title)
    yield with_meanings(
        Table(("metric", *comparison.reports), [row for row in rows if set(row[1:]) != {"-"}])
    )


def differences(comparison: Comparison) -> Iterator[Block]:
    for name, report in comparison.reports.items():
        rows = []
        for delta in (delta for delta in comparison.deltas if delta.run == name):
            figure = report[delta.metric]
            gains = (delta.value > 0) == (figure.better == "higher")
            value, low, high = (
                amount(x, figure.unit, signed=True).removesuffix(" points")
                for x in (delta.value, delta.low, delta.high)
            )
            verdict = "noise" if delta.within_noise else "better" if gains else "worse"
            rows.append(
                (
                    delta.metric,
                    value,
                    f"{low} to {high}",
                    "<0.001" if delta.p < 0.001 else f"{delta.p:.3f}",
                    verdict,
                )
            )
        if rows:
            yield Heading(f"{name} against {comparison.baseline}")
            yield Table(("metric", "change", "95% interval", "p", ""), rows)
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
        yield Table(("cause", *comparison.reports), rows)


def blind_spots(comparison: Comparison) -> Iterator[Block]:
    """What each system could not show, and why."""
    rows = []
    for name, report in comparison.reports.items():
        missing: dict[str, list[str]] = {}
        for metric in (*comparison.metrics, "update.retention", "cost.add.tokens"):
            if (figure := report.metrics.get(metric)) and figure.value is None:
                missing.setdefault(figure.reason or NOT_MEASURED, []).append(metric)
        rows += [(name, f"{', '.join(metrics)}: {reason}") for reason, metrics in missing.items()]
    if rows:
        yield Heading("Not measured")
        yield Table((), rows, text_columns=2)


def paper_rows(comparison: Comparison, benchmark: str) -> tuple[list[str], list[list[str | float | None]]]:
    """The columns of a benchmark's paper, with rates as percentages and times in minutes."""
    columns = benchmark_named(benchmark).paper_table

    def scaled(figure: Metric) -> float | None:
        factor = {"rate": 100, "seconds": 1 / 60}.get(figure.unit, 1)
        return None if figure.value is None else round(figure.value * factor, 2)

    rows: list[list[str | float | None]] = [
        [name, *(scaled(report[metric]) for metric in columns.values())]
        for name, report in comparison.reports.items()
    ]
    return ["System", *columns], rows


def paper_table(comparison: Comparison, benchmark: str) -> Table:
    header, rows = paper_rows(comparison, benchmark)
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
    rows: list[list[object]] = []
    for name, report in comparison.reports.items():
        for metric in (*comparison.metrics, *_OPERATIONS):
            if figure := report.metrics.get(metric):
                delta = deltas.get((name, metric))
                change = (
                    [delta.value, delta.low, delta.high, delta.p, delta.within_noise] if delta else [None] * 5
                )
                rows.append([name, metric, figure.value, figure.low, figure.high, figure.n, *change])
    return [
        "run",
        "metric",
        "value",
        "low",
        "high",
        "n",
        "change",
        "change_low",
        "change_high",
        "p",
        "within_noise",
    ], rows
