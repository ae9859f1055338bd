"""Commands that hold runs against limits and against each other."""

from pathlib import Path
from typing import Any

import click

from halu.cli.command import PATH, BenchmarkChoice, command, format_option, pairs, reading_options
from halu.cli.reviewing import reviews_option
from halu.errors import InputError


@command("gate")
@click.argument("runs", type=PATH, nargs=-1, required=True, metavar="RUN")
@click.option("--min", multiple=True, metavar="METRIC=X", help="The figure must be at least X.")
@click.option("--max", multiple=True, metavar="METRIC=X", help="The figure must be at most X.")
@click.option("--baseline", type=PATH, metavar="RUN", help="A run folder, or a file from `halu export`.")
@click.option(
    "--max-drop", multiple=True, metavar="METRIC=X", help="It may be at most X worse than the baseline."
)
@click.option(
    "--min-gain", multiple=True, metavar="METRIC=X", help="It must be shown to be X better than the baseline."
)
@click.option(
    "--allow-inconclusive", is_flag=True, default=None, help="Exit 0 when the data is too noisy to tell."
)
@click.option(
    "--plan",
    is_flag=True,
    help="Given two runs of an unchanged system, say which margins this data holds. "
    "Given one run and a plan that was saved as JSON, take the default rules' margins from it.",
)
@format_option("text", "json", "junit", "markdown")
@reviews_option
@reading_options
def gate(runs: tuple[Path, ...], plan: bool, format: str, out: Path | None, **flags: Any) -> None:
    """Exit 0 if a run meets every rule, 1 if it breaks one, and 3 if that cannot be told.

    With a baseline and no rule, it applies a default set.

    \b
    Example:
      halu gate my-run --baseline halu-baseline.json
      halu gate my-run --min update.accuracy=80%
    """
    from halu.analysis.margins import Plans
    from halu.api import gating
    from halu.api.results import load
    from halu.cli.output import progress, show, show_json, write
    from halu.reports.gate import gate_document, junit, plan_document

    for name in ("min", "max", "max_drop", "min_gain"):
        flags[name] = pairs(f"--{name.replace('_', '-')}", flags[name], "METRIC=X")
    if plan and len(runs) == 2 and (saved := next(filter(Path.is_file, runs), None)):
        runs, plan, flags["plan"] = tuple(run for run in runs if run != saved), False, saved
    if len(runs) != 1 + plan or (plan and format == "junit"):
        raise InputError("Give one run to gate, or two with --plan, which has no JUnit form.")
    if plan:
        first, second = (
            load(run, judge=flags["judge"], config=flags["config"], reviews=flags["reviews"]) for run in runs
        )
        plans = gating.plan_gate(first, second, flags["max_drop"])
        if format == "json":
            show_json(Plans(metrics={each.metric: each for each in plans}), out)
        else:
            show(plan_document(plans), out, format)
        return
    result = gating.gate(runs[0], **flags, progress=progress)
    if format == "json":
        show_json(result, out)
    elif format == "junit":
        write(junit(result), out)
    else:
        show(gate_document(result), out, format)
    if out:  # so that a CI log still says why
        show(gate_document(result))
    click.get_current_context().exit(result.exit_code)


@command("compare")
@click.argument("baseline", type=PATH)
@click.argument("runs", type=PATH, nargs=-1)
@click.option(
    "--metric",
    "metrics",
    multiple=True,
    metavar="METRIC",
    help="Compare these. [default: the headline ones, and the benchmark's own]",
)
@click.option(
    "--table",
    type=BenchmarkChoice(lambda each: [each.name] if each.paper_table else []),
    help="Only a table with the columns of that paper, or with those of --metric.",
)
@click.option(
    "--limit",
    type=click.IntRange(0),
    default=5,
    metavar="N",
    help="As text or Markdown, list at most N items of each kind of change; 0 for all. [default: 5]",
)
@format_option("text", "json", "markdown", "csv", "latex", "html")
@reviews_option
@reading_options
def compare(
    baseline: Path,
    runs: tuple[Path, ...],
    metrics: tuple[str, ...],
    table: str | None,
    limit: int,
    format: str,
    out: Path | None,
    **flags: Any,
) -> None:
    """Put runs side by side, each paired with the first.

    Where a difference cannot be given, the output says why.

    \b
    Example:
      halu compare runs/before runs/after --metric update.accuracy --metric 'retrieval.recall[k=5]'
    """
    from halu.api import gating
    from halu.cli.command import say
    from halu.cli.output import show, show_json, write
    from halu.reports import comparison as documents
    from halu.reports import markup

    if not runs and not table:
        raise InputError("Give at least two runs to compare.")
    if (format == "latex" and not table) or (table and format in ("json", "html")):
        raise InputError("--table comes as markdown, csv or latex, and latex needs --table.")
    sources = gating.to_compare((baseline, *runs), **flags)
    comparison = gating.compare(*sources, metrics=metrics, config=flags["config"])
    for caveat in documents.caveats(comparison) if table or format == "csv" else ():
        say(caveat.text)
    columns = comparison.metrics if metrics else ()
    if format == "json":
        show_json(comparison, out)
    elif format == "html":
        from halu.api.pages import comparison_page

        write(comparison_page(comparison, sources), out)
    elif format == "csv":
        rows = (
            documents.paper_rows(comparison, table, columns)
            if table
            else documents.comparison_rows(comparison)
        )
        write(markup.as_csv(*rows), out)
    elif table:
        drawn = documents.paper_table(comparison, table, columns)
        write(markup.latex(drawn) if format == "latex" else markup.markdown([drawn]), out)
    else:
        show(documents.comparison_document(comparison, limit or None), out, format)


COMMANDS = (gate, compare)
