"""The report of one run."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from halu.analysis.definitions import BENCHMARK_SCORES, DEFINITIONS, HEADLINES, PERCENTILES, TIMED_HOOKS
from halu.analysis.metrics import PAID_HOOKS
from halu.analysis.statistics import FEWEST_USERS_AS_CLUSTERS
from halu.analysis.summary import Report
from halu.benchmarks.registry import BENCHMARKS, benchmark_named
from halu.records.metric import Metric
from halu.reports.child_runs import children
from halu.reports.diagnosis import diagnosis, kinds, question_types
from halu.reports.document import Block, Heading, Paragraph, Table
from halu.reports.meanings import CALLS, SPENDING, TIMINGS, meaning_of, why_accuracy_is_lower, with_meanings
from halu.reports.naming import options_of
from halu.reports.wording import NOT_MEASURED, counted, interval, judge_name, number, shortened

STAGE_TITLES = {
    "extraction": "Extraction",
    "update": "Update",
    "retrieval": "Retrieval",
    "qa": "Answering",
}
_PLACED = tuple(f"{prefix}." for prefix in (*STAGE_TITLES, "memory", "system", "latency"))
_BY_MEMORY_TYPE = ("extraction.recall", "update.accuracy", "memory.accuracy")
_BY_QUESTION_TYPE = ("retrieval.recall", "qa.ceiling", "qa.correct")
_BY_USER = ("extraction.recall", "update.accuracy", "qa.correct")
_MOST_SLICES = 20
_FEWEST_CALLS_FOR_P99 = 100


def overview(report: Report) -> Iterator[Block]:
    return (with_meanings(block) if isinstance(block, Table) else block for block in _sections(report))


def _sections(report: Report) -> Iterator[Block]:
    yield from preamble(report)
    if not report.settings["users_finished"]:
        return
    yield from diagnosis(report)
    yield from stages(report)
    if report.reviews:
        from halu.reports.reviews import reviews

        yield from reviews(report, report.reviews)
    yield from kinds(report)
    yield from question_types(report)
    yield from repeats(report)
    yield from children(report)
    yield from breakdowns(report)
    yield from operations(report)
    yield from method(report)


def preamble(report: Report) -> Iterator[Block]:
    settings = report.settings
    yield Heading(f"{settings['system']} on {settings['dataset']}{options_of(settings)}")
    parts = [counted(settings["users"], "user")]
    if settings["sessions"]:
        parts.append(f"first {counted(settings['sessions'], 'session')}")
    parts += [f"reader {settings['reader']}", f"judge {judge_name(settings) or '(none yet)'}"]
    if settings["k"]:
        parts += [f"k {settings['k']}", f"context {settings['context_chars']:,} characters"]
    if recorded := settings["recorded"]:
        verb = "recorded" if settings["k"] else "imported"
        parts.append(f"{verb} {recorded[:16].replace('T', ' ')} UTC")
    yield Paragraph(", ".join(parts), "quiet")
    for note in filter(None, (*settings.get("notes", ()), settings.get("shard"))):
        yield Paragraph(note)
    if report.reviews:
        changed = counted(report.reviews.changed, "verdict")
        yield Paragraph(f"Reviewed labels have changed {changed} in these figures.")
    if report.incomplete_because:
        yield Paragraph(f"Incomplete: {report.incomplete_because}.", "bad")
    for warning in report.warnings:
        yield Paragraph(f"Warning: {warning}", "warning")


def stages(report: Report) -> Iterator[Block]:
    for stage, title in STAGE_TITLES.items():
        yield Heading(title)
        prefixes = (f"{stage}.", "memory.") if stage == "update" else (f"{stage}.",)
        yield from _figures(
            report, [name for name in report.metrics if name.startswith(prefixes) and _is_general(name)]
        )
        if stage == "update" and (why := why_accuracy_is_lower(report)):
            yield Paragraph(why)
    if sentence := abstention(report):
        yield Paragraph(sentence)
    if others := [name for name in report.metrics if _is_general(name) and not name.startswith(_PLACED)]:
        yield Heading("Other figures")
        yield from _figures(report, others)
    yield from benchmark(report)


def _is_general(name: str) -> bool:
    """Neither a slice nor a benchmark's own."""
    return name in DEFINITIONS and not DEFINITIONS[name].optional


def benchmark(report: Report) -> Iterator[Block]:
    """The figures that the data set's authors report, and those against corrected gold."""
    if names := [name for name in report.metrics if name in BENCHMARK_SCORES]:
        yield Heading("The benchmark's own scores")
        yield from _figures(report, names)
        for table in (table for each in BENCHMARKS for table in each.breakdowns):
            yield from _breakdown(report, table.title, table.column, table.metrics)


def _figures(report: Report, names: Sequence[str]) -> Iterator[Block]:
    unmeasured = defaultdict(list)
    for name in names:
        if report[name].value is None:
            unmeasured[report[name].reason].append(name)
    if any(len(group) == len(names) for group in unmeasured.values()):
        yield Paragraph(f"Not measured: {next(iter(unmeasured))}.", "quiet")
        return
    columns = 5 if any(report[name].unscored for name in names) else 4
    rows = [
        (name, number(m.value, m.unit), interval(m), f"{m.n:,}" if m.n else "", f"{m.unscored:,}")[:columns]
        for name, m in ((name, report[name]) for name in names)
        if m.value is not None
    ]
    if rows:
        yield Table(("metric", "value", "95% interval", "n", "unscored")[:columns], rows)
    for reason, group in unmeasured.items():
        yield Paragraph(f"{', '.join(group)}: {NOT_MEASURED} ({reason}).", "quiet")


def abstention(report: Report) -> str | None:
    """A QA score can be earned by declining, so it is never shown without what it is made of."""
    answerable, unanswerable = (
        report.metrics.get(f"qa.correct[answerable={flag}]") for flag in ("true", "false")
    )
    if not (answerable and answerable.n and unanswerable and unanswerable.n):
        return None
    answered, declined = _hits(answerable), _hits(unanswerable)
    opening = "The QA score is all abstention: it" if declined and not answered else "It"
    return (
        f"{opening} got {answered:,} of {counted(answerable.n, 'answerable question')} right, and "
        f"rightly declined {declined:,} of {unanswerable.n:,} unanswerable."
    )


def _hits(metric: Metric) -> int:
    return round((metric.value or 0) * metric.n)


def repeats(report: Report) -> Iterator[Block]:
    rows = []
    for name in HEADLINES:
        figure = report[name]
        if measured := [(each.value, each.n) for each in figure.repeats if each.value is not None]:
            span = " to ".join(number(end(measured)[0], figure.unit) for end in (min, max))
            counts = ", ".join(f"{round(value * n, 1):g}/{n}" for value, n in measured)
            rows.append((name, f"{number(figure.value, figure.unit)} ({span})", counts))
    if rows:
        yield Heading(f"Over {report.settings['repeats']} repeats")
        yield Table(("metric", "mean (range)", "each repeat"), rows, text_columns=3)
        yield Paragraph("The diagnosis and the kinds of failure are those of the first repeat.", "quiet")


def breakdowns(report: Report) -> Iterator[Block]:
    yield from _breakdown(report, "By memory type", "type", _BY_MEMORY_TYPE)
    yield from _breakdown(report, "By question type", "type", _BY_QUESTION_TYPE)
    if not benchmark_named(report.settings.get("benchmark")).one_question_a_user:
        yield from _breakdown(report, "By user", "user", _BY_USER)


def _breakdown(report: Report, title: str, column: str, names: Sequence[str]) -> Iterator[Block]:
    names = [name for name in names if name in report.metrics and report[name].value is not None]
    prefixes = tuple(f"{name}[{column}=" for name in names)
    values = list(
        dict.fromkeys(key.split("=", 1)[1][:-1] for key in report.metrics if key.startswith(prefixes))
    )
    if len(values) < 2:
        return
    worst_first = [share.name for share in report.diagnosis.question_types if names[0] in _BY_QUESTION_TYPE]
    values.sort(key=lambda value: worst_first.index(value) if value in worst_first else len(worst_first))

    def cell(metric: Metric | None) -> str:
        if not metric or metric.value is None or metric.low is None or metric.high is None:
            return "-"
        return f"{metric.value:.0%} [{metric.low * 100:.0f}-{metric.high * 100:.0f}] n={metric.n}"

    rows = [
        (shortened(value, 40), *(cell(report.metrics.get(f"{prefix}{value}]")) for prefix in prefixes))
        for value in values[:_MOST_SLICES]
    ]
    yield Heading(title)
    yield Table((column, *names), rows)
    if len(values) > _MOST_SLICES:
        yield Paragraph(f"And {len(values) - _MOST_SLICES:,} more, which --format json lists.", "quiet")


def operations(report: Report) -> Iterator[Block]:
    yield Heading("Latency")
    rows = []
    for hook in TIMED_HOOKS:
        figures = [report[f"latency.{hook}.{name}"] for name in (*PERCENTILES, "total")]
        if figures[0].value is not None:
            rows.append((hook, *(number(figure.value, "seconds") for figure in figures), f"{figures[0].n:,}"))
    if rows:
        yield Table(("call", *PERCENTILES, "total", "calls"), rows, notes=CALLS | TIMINGS)
    else:
        yield Paragraph("Not measured: the run has no timings.", "quiet")
    scaling = {
        hook: [report[f"latency.{hook}.{name}"] for name in ("per_1k_tokens", "growth")]
        for hook in TIMED_HOOKS
    }
    rows = [
        (hook, *(number(figure.value, "seconds") for figure in (pace, growth)), interval(growth))
        for hook, (pace, growth) in scaling.items()
        if pace.value is not None
    ]
    if rows:
        notes = {"per 1k tokens": TIMINGS["per_1k_tokens"], "growth": TIMINGS["growth"]}
        yield Table(("call", *notes, "95% interval"), rows, notes=notes)
    if few := [hook for hook in TIMED_HOOKS if 0 < report[f"latency.{hook}.p99"].n < _FEWEST_CALLS_FOR_P99]:
        yield Paragraph(
            f"Too few calls for a p99, which is just the slowest call: {', '.join(few)}.", "quiet"
        )
    if (errors := report["system.errors"]).value is not None:
        calls = counted(errors.n, "call")
        yield Paragraph(f"system.errors: {errors.value:,.0f} in {calls} ({meaning_of('system.errors')}).")

    costs = {hook: (report[f"cost.{hook}.tokens"], report[f"cost.{hook}.money"]) for hook in PAID_HOOKS}
    if any(figure.value or "price" in (figure.reason or "") for pair in costs.values() for figure in pair):
        yield Heading("Cost")
        yield Table(
            ("spent on", "tokens", "money"),
            [(hook, *(number(figure.value, figure.unit) for figure in pair)) for hook, pair in costs.items()],
            notes=CALLS | SPENDING,
        )
        for reason in dict.fromkeys(
            money.reason for _, money in costs.values() if "price" in (money.reason or "")
        ):
            yield Paragraph(f"{reason}.", "quiet")


def method(report: Report) -> Iterator[Block]:
    settings = report.settings
    notes = []
    if settings["users_finished"] < FEWEST_USERS_AS_CLUSTERS:
        notes.append(
            f"With fewer than {FEWEST_USERS_AS_CLUSTERS} users, intervals are by session: "
            "they describe these histories only, and not other users."
        )
    if agreement := judge_agreement(settings):
        corrected = any(figure.corrected for figure in report.metrics.values()) if report.reviews else False
        notes.append(agreement + " The corrected ones do." * corrected)
    if settings["reader"] == "extractive" and "qa" in settings["stages"]:
        notes.append(
            "The extractive reader quotes one sentence and cannot reason, so QA figures are a floor. "
            "For your product's own, give the system an `answer` method or use --reader llm:MODEL."
        )
    if notes:
        yield Heading("How far to trust this")
        yield from (Paragraph(note, "quiet") for note in notes)


def judge_agreement(settings: Mapping[str, Any]) -> str | None:
    """For each task, the range of the judge's kappa over the sets of cases that it was measured on."""
    ranges = []
    for task, kappas in settings["judge_agreement"].items():
        if ends := sorted({f"{kappa:.2f}" for kappa in kappas.values()}, key=float):
            ranges.append(f"{task} {ends[0]}" + (f" to {ends[-1]}" if len(ends) > 1 else ""))
    if not ranges:
        return None
    return (
        f"The {judge_name(settings)} judge's agreement with labelled cases (kappa) is: {', '.join(ranges)}. "
        "Intervals do not include its errors."
    )
