"""Commands that move runs in and out of other tools' files."""

from pathlib import Path
from typing import Any

import click

from halu.cli.command import (
    PATH,
    BenchmarkChoice,
    command,
    config_option,
    out_option,
    reads_data,
    run_argument,
    verdicts_option,
)
from halu.cli.reviewing import reviews_option


@command("import")
@click.argument("results", type=PATH)
@click.option("--verdicts", type=PATH, metavar="FILE", help="The score file that goes with the results.")
@click.option("--dataset", type=PATH, metavar="FILE", help="For a file of answers alone: their data set.")
@click.option("--out", type=PATH, metavar="RUN", required=True, help="The run folder to make.")
@click.option(
    "--format", type=BenchmarkChoice(lambda each: [each.results_format]), help="[default: told by content]"
)
@click.option("--fresh", is_flag=True, help="Set aside what is in the folder, and start again.")
@reads_data
@config_option
def import_(
    results: Path,
    verdicts: Path | None,
    dataset: Path | None,
    out: Path,
    format: str | None,
    fresh: bool,
    config: Path | None,
) -> None:
    """Make a run from a benchmark's result file, to use what was already paid for."""
    from halu.api.exchange import import_run
    from halu.cli.results import show_report

    run = import_run(
        results, out=out, verdicts=verdicts, dataset=dataset, format=format, fresh=fresh, config=config
    )
    show_report(run, "text")


@command("export")
@run_argument
@click.option(
    "--format",
    type=BenchmarkChoice(lambda each: each.exports, "baseline"),
    required=True,
)
@out_option
@verdicts_option
@reviews_option
@config_option
def export(run: Path, format: str, out: Path | None, **flags: Any) -> None:
    """Write a run as a baseline file to gate against, or in another tool's format."""
    from halu.api.exchange import export_run
    from halu.api.results import load
    from halu.cli.output import destination

    opened = load(run, **flags)
    with destination(out) as file:
        export_run(opened, format, file)


COMMANDS = (import_, export)
