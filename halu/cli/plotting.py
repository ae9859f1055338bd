"""The command that draws charts."""

from pathlib import Path
from typing import Any

import click

from halu.cli.command import PATH, command, config_option, say, verdicts_option
from halu.errors import IncompleteError, InputError


@command("plot")
@click.argument("runs", type=PATH, nargs=-1, required=True, metavar="RUN_OR_STUDY...")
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
    "--size",
    type=click.Choice(["page", "slide", "column"], case_sensitive=False),
    default="page",
    help="For a document, a 16:9 slide, or a paper's 3.3-inch column. [default: page]",
)
@click.option(
    "--chart",
    "names",
    multiple=True,
    metavar="NAME",
    help="Only this one, such as errors-by-stage. May be repeated.",
)
@click.option(
    "--metric",
    "metrics",
    multiple=True,
    metavar="NAME",
    help="What the charts sweep and quality show. May be repeated.",
)
@click.option(
    "--title/--no-title", default=True, help="Leave the heading off where a caption takes its place."
)
@click.option("--dataset", metavar="NAME", help="Only this one of a study's data sets.")
@click.option("--user", metavar="ID", help="Whose facts the validity chart shows. [default: the first]")
@click.option("--redact", is_flag=True, help="Keep the conversations' text out of the pictures.")
@verdicts_option
@config_option
def plot(
    runs: tuple[Path, ...],
    out: Path,
    formats: tuple[str, ...],
    size: str,
    names: tuple[str, ...],
    metrics: tuple[str, ...],
    title: bool,
    user: str | None,
    **flags: Any,
) -> None:
    """Draw the charts of one run, or of several side by side.

    The charts are errors-by-stage, question-flow, qa-by-type, hallucination-kinds, update-outcomes,
    history-length, latency, accuracy-latency and validity. With --metric there is also quality.

    If a run has a --sweep, or runs differ only in k, the context budget or one option, the chart sweep shows
    metrics against that, with intervals. Its file is named for what was varied, such as sweep-k.png.
    Of a study, the other charts are drawn for each data set, as in locomo-latency.png.

    \b
    Example:
      halu plot runs/mine --chart sweep --size column --format pdf --no-title --out figures
    """
    from halu.api import plotting
    from halu.cli.output import write
    from halu.reports.charts.catalogue import Skipped
    from halu.reports.charts.lettering import beyond_true_type
    from halu.reports.wording import counted

    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file, and --out needs a folder.")
    drawn, undrawable, formats = 0, set[str](), tuple(dict.fromkeys(formats))
    characters, opened = set[str](), plotting.to_draw(runs, **flags)
    for chart in plotting.charts(opened, user, names, size, metrics, titled=title):
        old = [path.name for format in formats for path in plotting.left_over(chart, out, format)]
        left = f" From an earlier command, that folder still has {', '.join(old)}." if old else ""
        if isinstance(chart, Skipped):
            say(f"Skipped {chart.name}: {chart.reason}.{left}")
            continue
        for format in formats:
            write("".join(f"{path}\n" for path in plotting.save(chart, out, format)))
        if (sheets := len(chart.sheets)) > 1 or old:
            say(f"{chart.name} takes {counted(sheets, 'file')} at this size.{left}")
        drawn += 1
        undrawable |= chart.undrawable
        characters |= chart.characters
    if "pdf" in formats and (fonts := beyond_true_type(characters)):
        say(
            f"Warning: some text needs {min(fonts)}, which is no TrueType font, so its PDF has Type 3 fonts. "
            "Some publishers refuse those. Install a TrueType font for that script."
        )
    if undrawable and set(formats) != {"svg"}:
        say(
            f"Warning: matplotlib knows no font with {' '.join(sorted(undrawable)[:5])}, so PNG and PDF show "
            "boxes there. Install one, such as Noto Sans, or use --format svg."
        )
    if not drawn:
        raise IncompleteError("Nothing was measured, so there is nothing to draw.")


COMMANDS = (plot,)
