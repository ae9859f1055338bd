"""The command that follows metrics from release to release."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from halu.cli.command import PATH, command, config_option, say, verdicts_option
from halu.errors import InputError

if TYPE_CHECKING:
    from halu.analysis.trend import Trend

_PICTURES = (".png", ".svg", ".pdf")
_FORMATS = {".txt": "text", ".json": "json", ".csv": "csv", ".md": "markdown", ".html": "html"}


@command("trend")
@click.argument("runs", type=PATH, nargs=-1, required=True, metavar="RUN_OR_BASELINE...")
@click.option(
    "--metric",
    "metrics",
    multiple=True,
    metavar="METRIC",
    help="Follow these. [default: each stage's main ones]",
)
@click.option(
    "--order",
    type=click.Choice(["time", "label", "given"], case_sensitive=False),
    default="time",
    help="By time of recording, by name as versions are ordered, or as given. [default: time]",
)
@click.option(
    "--format",
    type=click.Choice(list(_FORMATS.values()), case_sensitive=False),
    help="Of the table. [default: by the ending of --out, or else text]",
)
@click.option(
    "--out",
    type=PATH,
    metavar="FILE",
    help="The chart, if it ends in .png, .svg or .pdf, and else the table.",
)
@verdicts_option
@config_option
def trend(runs: tuple[Path, ...], format: str | None, out: Path | None, **flags: Any) -> None:
    """Follow metrics over releases, and mark where they really moved.

    \b
    Example:
      halu trend history/*.json --out trend.png
    """
    from halu.api import trends

    ending = out.suffix.lower() if out else ""
    if out and out.is_dir():
        raise InputError(f"{out} is a folder, and --out needs a file, such as {out / 'trend.png'}.")
    if ending and not format and ending not in (*_PICTURES, *_FORMATS):
        raise InputError(
            f"{out}: --out must end in one of {', '.join((*_PICTURES, *_FORMATS))}, or give --format."
        )
    found = trends.trend(*runs, **flags)
    if out and ending in _PICTURES:
        _draw(found, out)
        out = None
    _show(found, format or _FORMATS.get(ending, "text"), out)


def _draw(found: "Trend", out: Path) -> None:
    from halu.files.storing import replacing_bytes
    from halu.reports.charts.trend import trend_chart

    chart, format = trend_chart(found), out.suffix.lower()[1:]
    with replacing_bytes(out) as file:
        file.write(chart.render(format))
    if chart.undrawable and format != "svg":
        say(
            f"Warning: no installed font has {' '.join(sorted(chart.undrawable)[:5])}. An SVG file can show them."
        )


def _show(found: "Trend", format: str, out: Path | None) -> None:
    from halu.cli.output import show, show_json, write
    from halu.reports.markup import as_csv
    from halu.reports.trend import trend_document, trend_rows

    if format == "json":
        show_json(found, out)
    elif format == "csv":
        write(as_csv(*trend_rows(found)), out)
    elif format == "html":
        from halu.reports.html.trend import trend_html

        write(trend_html(found), out)
    else:
        show(trend_document(found), out, format)


COMMANDS = (trend,)
