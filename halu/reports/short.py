"""Results in a few lines, for `repr`, for `print` and for a notebook."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from halu.analysis.comparison import Comparison, usual_metrics
from halu.analysis.gate import GateResult
from halu.analysis.own_metrics import own_names
from halu.analysis.summary import Report
from halu.analysis.trend import Trend
from halu.checks.store.findings import Scan
from halu.records.shown import Shown
from halu.repairs.wins import WhatIf
from halu.reports import comparison as comparing
from halu.reports import scan as scanning
from halu.reports import terminal
from halu.reports import trend as trending
from halu.reports.diagnosis import headline
from halu.reports.document import Block, Heading, Paragraph, Table
from halu.reports.gate import gate_document
from halu.reports.markup import html
from halu.reports.naming import system_name
from halu.reports.overview import preamble
from halu.reports.repairs import whatif_document
from halu.reports.wording import counted, interval, listed, number, shortened, stage_name

_LONGEST_LINE, _LONGEST_PARAGRAPH, _MOST_ITEMS, _MOST_RELEASES = 200, 500, 3, 6


class _Summary(NamedTuple):
    line: str
    blocks: Iterable[Block]


def as_line(result: Shown) -> str:
    return f"<{type(result).__name__} {shortened(_summary(result).line, _LONGEST_LINE)}>"


def as_text(result: Shown) -> str:
    return terminal.render(_cut(_summary(result).blocks)).rstrip()


def as_html(result: Shown) -> str:
    return html(_cut(_summary(result).blocks))


def run_as_html(path: str, report: Report) -> str:
    rest = f"The run is in {path}. It has `report`, `items` and `failures()`."
    return html(_cut(_report(report, rest)))


def _cut(blocks: Iterable[Block]) -> Iterator[Block]:
    """A warning may quote a system's whole error."""
    for block in blocks:
        if isinstance(block, Paragraph):
            block = Paragraph(shortened(block.text, _LONGEST_PARAGRAPH), block.tone)
        yield block


def _summary(result: Shown) -> _Summary:
    match result:
        case Report(settings=settings, diagnosis=found):
            first = f"fix {stage_name(found.fix_first)} first" if found.fix_first else "no stage stands out"
            users = counted(settings["users"], "user")
            line = f"of {system_name(settings)} on {settings['dataset']}, {users}: "
            rest = f"`metrics` has all {len(result.metrics):,} figures, with their slices."
            return _Summary(line + (first if result.complete else "incomplete"), _report(result, rest))
        case Comparison():
            clear = sum(not delta.within_noise for delta in result.deltas)
            line = f"of {listed(list(result.reports))}: {clear} of {counted(len(result.deltas), 'delta')} beyond noise"
            return _Summary(line, _comparison(result))
        case GateResult():
            line = ", ".join(
                f"{n} {outcome}" for outcome, n in Counter(c.outcome for c in result.checks).items()
            )
            return _Summary(f"{result.outcome} (rules: {line})", gate_document(result, _MOST_ITEMS))
        case Scan():
            line = f"of {result.store}: {counted(len(result.findings), 'finding')} in {counted(result.memories, 'row')}"
            return _Summary(line, _scan(result))
        case WhatIf():
            wins = ", ".join(f"{stage} {each.won_back:,}" for stage, each in result.stages.items())
            return _Summary(
                f"of {counted(result.lost, 'lost question')}, a fix wins: {wins}", whatif_document(result)
            )
        case Trend():
            line = f"over {counted(len(result.releases), 'release')}: {counted(len(result.moves), 'move')} beyond noise"
            return _Summary(line, _trend(result))
    raise TypeError(f"{type(result).__name__} has no summary")


def _report(report: Report, rest: str) -> Iterator[Block]:
    yield from preamble(report)
    if report.diagnosis.findings or report.diagnosis.traced:
        yield Paragraph(headline(report), "strong")
    own = own_names(report)
    rows = [
        (name, number(figure.value, figure.unit), interval(figure), f"{figure.n:,}")
        for name in (*own, *usual_metrics([report]))
        if (figure := report[name]).value is not None
    ]
    if rows:
        yield Table(("metric", "value", "95% interval", "n"), rows)
    for name in own:
        if reason := report[name].reason:
            yield Paragraph(f"{name} is not measured: {reason}.", "warning")
    yield Paragraph(rest, "quiet")


def _comparison(comparison: Comparison) -> Iterator[Block]:
    settings = [report.settings for report in comparison.reports.values()]
    systems = {
        name: system_name(each, settings) for name, each in zip(comparison.reports, settings, strict=True)
    }
    deltas = {(delta.run, delta.metric): delta for delta in comparison.deltas}

    def cell(run: str, metric: str) -> str:
        value = comparing.value_of(comparison.reports[run], metric)
        if not (delta := deltas.get((run, metric))):
            return value
        change, _, _, verdict = comparing.delta_cells(comparison, delta)
        return f"{value} ({change}, {verdict})"

    rows = [(metric, *(cell(run, metric) for run in comparison.reports)) for metric in comparison.metrics]
    yield Heading(f"{counted(len(systems), 'run')}, each against {comparison.baseline}")
    if named := [f"{name} is {system}" for name, system in systems.items() if name != system]:
        yield Paragraph(f"{'; '.join(named)}.", "quiet")
    yield from comparing.caveats(comparison)
    if rows := [row for row in rows if set(row[1:]) != {"-"}]:
        yield Table(("metric", *comparison.reports), rows, continues=True)
    for run in comparison.reports:
        yield from comparing.untested(comparison, run, f" in {run}")
    yield Paragraph(
        "Changes are paired, and those of rates are in points. `deltas` has their intervals, "
        "and `changes` the items.",
        "quiet",
    )


def _scan(scan: Scan) -> Iterator[Block]:
    yield Heading(f"Scan of {scan.store}")
    yield from scanning.opening(scan)
    for block in scanning.rates_table(scan):
        yield Table(block.header, block.rows, block.text_columns) if isinstance(block, Table) else block
    yield from scanning.limits(scan)
    yield Paragraph("`findings` has each row at fault, with the evidence.", "quiet")


def _trend(trend: Trend) -> Iterator[Block]:
    yield Heading(trending.title_of(trend))
    yield from trending.findings(trend)
    latest = trend.releases[-_MOST_RELEASES:]
    rows: Sequence[Sequence[str]] = [
        (name, *(number(each.metrics[name].value, each.metrics[name].unit) for each in latest))
        for name in trend.metrics
    ]
    yield Table(("metric", *(each.label for each in latest)), rows, continues=True)
    if earlier := len(trend.releases) - len(latest):
        yield Paragraph(f"`releases` has these and the {earlier:,} before them.", "quiet")
