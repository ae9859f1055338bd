"""Puts the pages together from the same blocks as the other formats."""

import base64
import gzip
import hashlib
from collections.abc import Iterable, Sequence
from functools import cache
from importlib.resources import files
from itertools import chain
from typing import Any

import jinja2
import polars as pl
from markupsafe import Markup
from pydantic_core import to_json

from halu.analysis.comparison import Comparison
from halu.analysis.summary import Report
from halu.reports import wording
from halu.reports.changes import changes_summary
from halu.reports.charts.canvas import Chart
from halu.reports.charts.catalogue import Skipped
from halu.reports.charts.charted_run import STAGE_METRICS, stage_metric
from halu.reports.charts.palette import CAUSE_PAINTS
from halu.reports.comparison import figure_behind, operations, quality, runs
from halu.reports.diagnosis import diagnosis, headline
from halu.reports.document import Block, Heading, Paragraph
from halu.reports.html.lists import changes_data, failures_data
from halu.reports.html.marking import TASKS
from halu.reports.html.stories import RunStories
from halu.reports.meanings import meaning_of, why_accuracy_is_lower
from halu.reports.overview import overview, preamble
from halu.reports.wording import stage_name
from halu.version import __version__

LONGEST_PLAIN_DATA = 200_000
_STYLES = ("page.css", "list.css", "charts.css")
_LIST_SCRIPTS = ("data.js", "address.js", "stories.js", "list.js")
_STAGES_BY_NAME = {stage_name(cause): cause for cause in CAUSE_PAINTS}


def report_html(
    report: Report, charts: Iterable[Chart | Skipped], failures: pl.DataFrame, stories: RunStories
) -> str:
    assert stories.explain
    opening, found = list(preamble(report)), list(diagnosis(report))
    untold = failures.filter(~pl.col("item").is_in(stories.items))
    # The browser keeps marks under this name, so that they outlive a reload.
    name = f"halu {report.settings['recorded']} {report.settings['judge']} {stories.explain.line}"
    marking = {"tasks": TASKS, "name": name} if stories.markable else None
    return render_page(
        "report.html",
        ("marks.js", "failures.js"),
        failures_data(failures, stories.first_memory) | {"marking": marking} if len(failures) else None,
        [stories],
        title=next(block.text for block in opening if isinstance(block, Heading)),
        opening=[block for block in opening if not isinstance(block, Heading)],
        diagnosis=[block for block in found if not isinstance(block, Heading)],
        headlines=_headlines(report),
        charts=list(charts),
        figures=cards(block for block in overview(report) if block not in opening and block not in found),
        untold=len(untold),
        untold_kinds=untold["kind"].unique(maintain_order=True).to_list(),
        explain=stories.explain.line,
        markable=stories.markable,
    )


def comparison_html(
    comparison: Comparison,
    charts: Iterable[Chart | Skipped],
    changes: pl.DataFrame,
    stories: Sequence[RunStories],
) -> str:
    reports = comparison.reports
    told = [item for each in stories for item in each.items]
    return render_page(
        "comparison.html",
        ("changes.js",),
        changes_data(changes) if len(changes) else None,
        stories,
        title=" against ".join([", ".join(list(reports)[1:]), comparison.baseline]).removeprefix(" against "),
        runs=[block for block in runs(comparison) if not isinstance(block, Heading)],
        changes=[
            [heading, *_beyond_noise(comparison, each.run), *rest]
            for each in comparison.changes
            for heading, *rest in [changes_summary(comparison, each)]
        ],
        summaries=[
            (
                name,
                "A baseline file holds too little to name a stage."
                if name in comparison.files
                else headline(report),
                _headlines(report, list(reports.values())),
            )
            for name, report in reports.items()
        ],
        charts=list(charts),
        figures=cards(chain(quality(comparison), operations(comparison))),
        untold=len(changes.filter(~pl.col("item").is_in(told))) if told else 0,
    )


def _beyond_noise(comparison: Comparison, run: str) -> list[Paragraph]:
    """What someone choosing between the runs wants first: the differences that are more than noise."""
    deltas = [delta for delta in comparison.deltas if delta.run == run]
    found: dict[bool, list[str]] = {}
    for delta in deltas:
        if not delta.within_noise:
            figure = figure_behind(comparison, delta)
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


def _headlines(report: Report, beside: Sequence[Report] = ()) -> dict[str, Any]:
    names = {stage: stage_metric(stage, beside or [report]) for stage in STAGE_METRICS}
    return {
        "tiles": [{"stage": stage, "name": name, "metric": report[name]} for stage, name in names.items()],
        "note": why_accuracy_is_lower(report),
    }


def cards(blocks: Iterable[Block]) -> list[tuple[str, list[Block]]]:
    """Each heading with what stands under it."""
    found: list[tuple[str, list[Block]]] = []
    for block in blocks:
        if isinstance(block, Heading) or not found:
            found.append((block.text if isinstance(block, Heading) else "", []))
        if not isinstance(block, Heading):
            found[-1][1].append(block)
    return found


def render_page(
    template: str,
    own_scripts: Sequence[str],
    table: dict[str, Any] | None,
    stories: Sequence[RunStories],
    **values: Any,
) -> str:
    """`table` is the data of the page's list. With nothing to list, the page has no script."""
    script = "".join(map(_asset, (*_LIST_SCRIPTS, *own_scripts))) if table else ""
    told = [
        {"name": each.name, "explain": each.explain and each.explain.line, "users": list(each.by_user)}
        for each in stories
    ]
    colours = "".join(f'[data-stage="{name}"]{{--stage:{p.colour}}}\n' for name, p in CAUSE_PAINTS.items())
    style = "".join(map(_asset, _STYLES)) + colours
    # Only this very style and script may run, so text that did escape could still do nothing.
    policy = (
        f"default-src 'none'; img-src data:; style-src {_digest(style)}; base-uri 'none'; form-action 'none'"
    )
    if script:
        policy += f"; script-src {_digest(script)}"
    page = templates().get_template(template)
    return page.render(
        style=Markup(style),
        script=Markup(script),
        policy=policy,
        table=table and table | {"runs": told},
        stories=stories,
        version=__version__,
        **values,
    )


@cache
def templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(_asset),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {
        "inert": wording.inert,
        "number": wording.number,
        "interval": wording.interval,
        "counted": wording.counted,
        "meaning": meaning_of,
        "stage_name": stage_name,
        "stored_stage": _STAGES_BY_NAME.get,
        "kind": lambda block: type(block).__name__,
        "data": _script_data,
    }
    return environment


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
