"""Puts the pages together from the same blocks as the other formats."""

import base64
import gzip
import hashlib
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from importlib.resources import files
from typing import Any

import jinja2
import polars as pl
from markupsafe import Markup
from pydantic_core import to_json

from halu.analysis.comparison import Comparison
from halu.analysis.summary import Report
from halu.reports import wording
from halu.reports.charts.canvas import Chart
from halu.reports.charts.catalogue import Skipped
from halu.reports.charts.charted_run import STAGE_METRICS, stage_metric
from halu.reports.charts.palette import CAUSE_PAINTS
from halu.reports.comparison import comparison_document
from halu.reports.diagnosis import diagnosis, headline
from halu.reports.document import Block, Heading, Paragraph, ShellCommand
from halu.reports.html.failures import table_data
from halu.reports.overview import overview, preamble
from halu.version import __version__

LONGEST_PLAIN_DATA = 200_000
_STAGE_TITLES = {"reasoning": "answering"}


def report_html(
    report: Report,
    charts: Iterable[Chart | Skipped],
    failures: pl.DataFrame,
    explanations: Mapping[str, dict[str, Any]],
    explain: ShellCommand,
) -> str:
    """`explanations` are by user. `explain` is the command that tells any other, once the item is put after it."""
    opening, found = list(preamble(report)), list(diagnosis(report))
    told = {f"{user}/{place}" for user, data in explanations.items() for place in data["explanations"]}
    untold = failures.filter(~pl.col("item").is_in(list(told)))
    return _render(
        "report.html",
        script=_asset("failures.js"),
        title=next(block.text for block in opening if isinstance(block, Heading)),
        opening=[block for block in opening if not isinstance(block, Heading)],
        diagnosis=[block for block in found if not isinstance(block, Heading)],
        headlines=_headlines(report),
        charts=list(charts),
        figures=_cards(block for block in overview(report) if block not in opening and block not in found),
        failure_count=len(failures),
        untold=len(untold),
        untold_kinds=untold["kind"].unique(maintain_order=True).to_list(),
        explain=explain.line,
        table=table_data(failures) | {"explain": explain.line, "users": list(explanations)},
        explanations=explanations.values(),
    )


def comparison_html(comparison: Comparison, charts: Iterable[Chart | Skipped]) -> str:
    reports = comparison.reports
    every = list(reports.values())
    runs, *figures = _cards(comparison_document(comparison))
    return _render(
        "comparison.html",
        title=" against ".join([", ".join(list(reports)[1:]), comparison.baseline]).removeprefix(" against "),
        runs=runs[1],
        summaries=[
            (name, _changes(comparison, name), headline(report), _headlines(report, every))
            for name, report in reports.items()
        ],
        charts=list(charts),
        figures=figures,
    )


def _changes(comparison: Comparison, run: str) -> list[Paragraph]:
    """What someone choosing between the runs wants first: the differences that are more than noise."""
    deltas = [delta for delta in comparison.deltas if delta.run == run]
    found: dict[bool, list[str]] = {}
    for delta in deltas:
        if not delta.within_noise:
            figure = comparison.reports[run][delta.metric]
            change = f"{delta.metric} ({wording.amount(delta.value, figure.unit, signed=True)})"
            found.setdefault((delta.value > 0) == (figure.better == "higher"), []).append(change)
    if deltas and not found:
        return [Paragraph(f"Every difference from {comparison.baseline} is within noise.")]
    return [
        Paragraph(
            f"{'Better' if gains else 'Worse'} than {comparison.baseline} in {', '.join(changes)}.",
            "good" if gains else "bad",
        )
        for gains, changes in found.items()
    ]


def _headlines(report: Report, beside: Sequence[Report] = ()) -> list[dict[str, Any]]:
    names = {stage: stage_metric(stage, beside or [report]) for stage in STAGE_METRICS}
    return [
        {"stage": stage, "title": _STAGE_TITLES.get(stage, stage), "name": name, "metric": report[name]}
        for stage, name in names.items()
    ]


def _cards(blocks: Iterable[Block]) -> list[tuple[str, list[Block]]]:
    """Each heading with what stands under it."""
    cards: list[tuple[str, list[Block]]] = []
    for block in blocks:
        if isinstance(block, Heading) or not cards:
            cards.append((block.text if isinstance(block, Heading) else "", []))
        if not isinstance(block, Heading):
            cards[-1][1].append(block)
    return cards


def _render(template: str, script: str = "", **values: Any) -> str:
    colours = "".join(f'[data-stage="{name}"]{{--stage:{p.colour}}}\n' for name, p in CAUSE_PAINTS.items())
    style = _asset("page.css") + colours
    # Only this very style and script may run, so text that did escape could still do nothing.
    policy = (
        f"default-src 'none'; img-src data:; style-src {_digest(style)}; base-uri 'none'; form-action 'none'"
    )
    if script:
        policy += f"; script-src {_digest(script)}"
    page = _templates().get_template(template)
    return page.render(
        style=Markup(style), script=Markup(script), policy=policy, version=__version__, **values
    )


@cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.FunctionLoader(_asset),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters |= {
        "inert": wording.inert,
        "number": wording.number,
        "interval": wording.interval,
        "counted": wording.counted,
        "kind": lambda block: type(block).__name__,
        "data": _script_data,
        "picture": lambda chart: (
            f"data:image/svg+xml;base64,{base64.b64encode(chart.render('svg')).decode()}"
        ),
    }
    return templates


def _script_data(value: object) -> Markup:
    """JSON in which nothing can end the script element, or open a comment in it.

    A large value becomes one string: its JSON, gzipped, in base64. Browsers inflate faster than they read HTML.
    """
    text = to_json(value).decode()
    if len(text) > LONGEST_PLAIN_DATA:
        return Markup(f'"{base64.b64encode(gzip.compress(text.encode(), 4, mtime=0)).decode()}"')
    for character in "<>&\u2028\u2029":
        text = text.replace(character, f"\\u{ord(character):04x}")
    return Markup(text)


def _asset(name: str) -> str:
    return files("halu.reports.html").joinpath(name).read_text(encoding="utf-8")


def _digest(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
