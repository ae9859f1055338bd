"""The command that writes a review sheet, and the flag that applies one."""

from pathlib import Path
from typing import Any

import click

from halu.cli.command import (
    PATH,
    command,
    config_option,
    format_option,
    reads_data,
    run_argument,
    verdicts_option,
)
from halu.errors import IncompleteError

reviews_option = click.option(
    "--reviews",
    type=PATH,
    multiple=True,
    metavar="FILE",
    help="A sheet from `halu review`, whose labels replace the judge's. May be repeated.",
)


@command("review")
@run_argument
@click.option(
    "--out", type=PATH, required=True, metavar="FILE", help="A .csv or .xlsx file. Its labels are kept."
)
@click.option(
    "--metric", multiple=True, metavar="METRIC", help="A rate or a slice. [default: update.accuracy]"
)
@click.option(
    "--sample",
    type=click.IntRange(0),
    default=100,
    show_default=True,
    metavar="N",
    help="Items to draw for each metric; with --unsure or --baseline, cases to pick.",
)
@click.option(
    "--seed",
    type=click.IntRange(0),
    default=0,
    show_default=True,
    metavar="N",
    help="Seed of the random sample.",
)
@click.option("--unsure", is_flag=True, help="Pick the verdicts that the judge was least sure of.")
@click.option(
    "--baseline", type=PATH, metavar="RUN", help="Pick the verdicts that decide a gate against this."
)
@click.option("--by", metavar="JUDGE", help="Have a model, such as llm:MODEL, fill in the labels.")
@reviews_option
@verdicts_option
@reads_data
@format_option("text", "json")
@config_option
def review(run: Path, out: Path, format: str, **flags: Any) -> None:
    """Write a sheet of cases to label: a random sample, or the verdicts that matter most.

    \b
    Example:
      halu review my-run --metric update.accuracy --sample 100 --out reviews.csv
    """
    from halu.api import reviewing
    from halu.cli.output import progress, show, show_json
    from halu.reports.reviews import sheet_document

    sheet = reviewing.review(run, out, **flags, progress=progress)
    if format == "json":
        show_json(sheet)
    else:
        judge = ["--judge", flags["judge"]] if flags["judge"] else []
        show(sheet_document(sheet, ["halu", "report", str(run), *judge, "--reviews", str(out)]))
    if sheet.undecided:
        reason = max(sheet.undecided, key=sheet.undecided.__getitem__).rstrip(".")
        raise IncompleteError(
            f"{flags['by']} gave no label on {sum(sheet.undecided.values()):,} cases: {reason}. "
            "The same command asks about them again."
        )


COMMANDS = (review,)
