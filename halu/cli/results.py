"""Commands that read a run."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from halu.cli.command import command, format_option, reading_options, run_argument, say
from halu.cli.reviewing import reviews_option
from halu.errors import InputError

if TYPE_CHECKING:
    from halu.api.results import Run

_FILTERS = ("stage", "cause", "kind", "type", "user")
_LISTED_BY_DEFAULT = 50


def show_report(run: "Run", format: str, out: Path | None = None) -> None:
    from halu.cli.output import show, show_json, write
    from halu.reports.markup import as_csv
    from halu.reports.overview import overview

    if format == "json":
        show_json(run.report, out)
    elif format == "csv":
        for note in run.report.settings["notes"]:  # a sheet has no place for them
            say(note)
        columns = ("value", "low", "high", "n", "unscored", "unit", "better", "reason")
        corrected = ("value", "low", "high", "reviewed") if run.reviews else ()
        rows = (
            [
                name,
                *(getattr(figure, key) for key in columns),
                *(getattr(figure.corrected, key, None) for key in corrected),
            ]
            for name, figure in run.report.metrics.items()
        )
        write(as_csv(("metric", *columns, *(f"corrected_{key}" for key in corrected)), rows), out)
    elif format == "html":
        from halu.api.pages import report_page

        write(report_page(run), out)
    else:
        show(overview(run.report), out, format)


def conclude(run: "Run", format: str, *, briefly: bool = False) -> None:
    """Ends a command that recorded or judged: the report, and exit code 3 if the work has gaps."""
    from halu.api.results import too_many_unscored
    from halu.cli.output import show
    from halu.reports.closing import closing

    if briefly and format == "text":
        show(closing(run.report, run.path))
    else:
        show_report(run, format)
    if reason := run.report.incomplete_because:
        say(f"Incomplete: {reason}.")
    elif unscored := too_many_unscored(run):
        say(
            f"Incomplete: {unscored:,} items are unscored. The same command retries what the judge failed on."
        )
    else:
        return
    click.get_current_context().exit(3)


@command("report")
@run_argument
@format_option("text", "json", "markdown", "csv", "html")
@click.option(
    "--failures", is_flag=True, help="List the items that went wrong. Any filter below implies this."
)
@click.option("--stage", metavar="NAME", help="Only items of this stage: extraction, update or qa.")
@click.option("--cause", metavar="NAME", help="Only wrong answers with this cause, such as retrieval.")
@click.option("--kind", metavar="NAME", help="Only this kind, such as 'stale value'.")
@click.option("--type", metavar="NAME", help="Only this type of question or memory.")
@click.option("--user", metavar="ID", help="Only this user.")
@click.option(
    "--limit", type=click.IntRange(0), metavar="N", help="List at most N; 0 for all. [default: 50 as text]"
)
@reviews_option
@reading_options
def report(run: Path, format: str, failures: bool, limit: int | None, out: Path | None, **flags: Any) -> None:
    """Show a run's diagnosis and figures.

    \b
    Example:
      halu report my-run --format html --out report.html
      halu report my-run --cause update --limit 10
    """
    from halu.api.results import load

    filters = {name: flags.pop(name) for name in _FILTERS}
    opened = load(run, **flags)
    if failures or any(filters.values()):
        _show_failures(opened, filters, limit, format, out)
    else:
        show_report(opened, format, out)


def _show_failures(
    run: "Run", filters: dict[str, str], limit: int | None, format: str, out: Path | None
) -> None:
    from halu.analysis.failure_counts import Failure
    from halu.cli.output import show, write
    from halu.reports.diagnosis import failure_list
    from halu.reports.markup import as_csv

    if format == "html":
        raise InputError("The HTML report has its own list of failures, with filters. Leave --failures out.")
    found = run.failures(**filters)
    rows = [failure.model_dump() for failure in found[: limit or None]]
    if format == "json":
        write(json.dumps({"version": 1, "total": len(found), "failures": rows}, indent=2) + "\n", out)
    elif format == "csv":
        write(as_csv(list(Failure.model_fields), (list(row.values()) for row in rows)), out)
    else:
        show(failure_list(found, _LISTED_BY_DEFAULT if limit is None else limit or None), out, format)


@command("explain")
@run_argument
@click.argument("item")
@format_option("text", "markdown")
@reviews_option
@reading_options
def explain(run: Path, item: str, format: str, out: Path | None, **flags: Any) -> None:
    """Explain one item: what was said, stored, found and answered, and the verdict.

    \b
    Example:
      halu explain my-run user-1/update/2.1
    """
    from halu.api import explaining
    from halu.api.results import load
    from halu.cli.output import show

    show(explaining.explain(load(run, **flags), item), out, format)


COMMANDS = (report, explain)
