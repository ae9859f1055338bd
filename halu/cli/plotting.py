"""The command that draws charts."""

from pathlib import Path
from typing import Any

import click

from halu.cli.command import PATH, command, config_option, say, verdicts_option
from halu.errors import IncompleteError, InputError


@command("plot")
@click.argument("runs", type=PATH, nargs=-1, required=True, metavar="RUN...")
@click.option("--out", type=PATH, required=True, metavar="DIR", help="The folder for the pictures.")
@click.option(
    "--format",
    "formats",
    type=click.Choice(["png", "svg", "pdf"], case_sensitive=False),
    multiple=True,
    default=["png"],
    help="May be repeated. [default: png]",
)
@click.option(
    "--chart",
    "names",
    multiple=True,
    metavar="NAME",
    help="Only this one, such as errors-by-stage. May be repeated.",
)
@click.option("--user", metavar="ID", help="Whose facts the validity chart shows. [default: the first]")
@click.option("--redact", is_flag=True, help="Keep the conversations' text out of the pictures.")
@verdicts_option
@config_option
def plot(
    runs: tuple[Path, ...],
    out: Path,
    formats: tuple[str, ...],
    names: tuple[str, ...],
    user: str | None,
    **flags: Any,
) -> None:
    """Draw the charts of one run, or of several side by side."""
    from halu.api import plotting
    from halu.api.results import load
    from halu.cli.output import write
    from halu.reports.charts.catalogue import Skipped

    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file, and --out needs a folder.")
    drawn, undrawable = 0, set[str]()
    for chart in plotting.charts([load(run, **flags) for run in runs], user, names):
        if isinstance(chart, Skipped):
            old = [path.name for format in formats if (path := out / f"{chart.name}.{format}").exists()]
            left = f" {', '.join(old)} in that folder is from an earlier command." if old else ""
            say(f"Skipped {chart.name}: {chart.reason}.{left}")
            continue
        for format in dict.fromkeys(formats):
            write(f"{plotting.save(chart, out, format)}\n")
        drawn += 1
        undrawable |= chart.undrawable
    if undrawable and set(formats) != {"svg"}:
        say(
            f"Warning: matplotlib knows no font with {' '.join(sorted(undrawable)[:5])}, so PNG and PDF show "
            "boxes there. Install one, such as Noto Sans, or use --format svg."
        )
    if not drawn:
        raise IncompleteError("Nothing was measured, so there is nothing to draw.")


COMMANDS = (plot,)
