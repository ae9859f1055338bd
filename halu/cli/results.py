"""Commands that read a run."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from halu.cli.command import (
    command,
    config_option,
    format_option,
    out_option,
    run_argument,
    say,
    verdicts_option,
)

if TYPE_CHECKING:
    from halu.api.results import Run


def show_report(run: "Run", format: str, out: Path | None = None) -> None:
    from halu.cli.output import show, show_json
    from halu.reports.overview import overview

    if format == "json":
        show_json(run.report, out)
    else:
        show(overview(run.report), out)


def conclude(run: "Run", format: str) -> None:
    """Ends a command that recorded or judged: the report, and exit code 3 if the work has gaps."""
    from halu.analysis.gate import MOST_DOUBTFUL

    show_report(run, format)
    tables = run.tables
    if reason := run.report.incomplete_because:
        say(f"Incomplete: {reason}.")
    elif (unscored := tables.unscored_reasons.total()) > MOST_DOUBTFUL * tables.verdict_count:
        say(f"Incomplete: {unscored:,} items are unscored. The same command tries them again.")
    else:
        return
    click.get_current_context().exit(3)


@command("report")
@run_argument
@format_option("text", "json")
@out_option
@verdicts_option
@config_option
def report(run: Path, format: str, out: Path | None, judge: str | None, config: Path | None) -> None:
    """Show a run's figures."""
    from halu.api.results import load

    show_report(load(run, judge=judge, config=config), format, out)


COMMANDS = (report,)
