"""The command that downloads public data sets."""

import click

from halu.cli.command import command, say


@command("fetch")
@click.argument("name", required=False)
@click.option(
    "--mirror", metavar="URL", help="A folder with the same files, in place of the official source."
)
@click.option("--no-screenshots", is_flag=True, help="Leave out a data set's screenshots, which are large.")
def fetch(name: str | None, mirror: str | None, no_screenshots: bool) -> None:
    """Download a public data set, so that --dataset NAME works. With no name, list them.

    \b
    Example:
      halu data fetch locomo
    """
    from halu.benchmarks.registry import SOURCES
    from halu.cli.output import progress, show, write
    from halu.reports.document import Table

    if name is None:
        rows = [
            (each, "yes" if source.path.is_file() else "no", source.publication.licence)
            for each, source in SOURCES.items()
        ]
        show([Table(("name", "fetched", "licence"), rows, text_columns=3)])
        return
    from halu.benchmarks import fetching

    write(f"{fetching.fetch(name, mirror=mirror, screenshots=not no_screenshots, progress=progress)}\n")
    say(f"Use it with --dataset {name.lower()}.")
