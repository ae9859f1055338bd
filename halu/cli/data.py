"""Commands about data sets."""

import json
from pathlib import Path

import click

from halu.cli.command import PATH, Group, command, out_option


@click.group("data", cls=Group)
def data() -> None:
    """Make and convert data sets."""


@command("convert")
@click.argument("dataset", type=PATH)
@out_option
def convert(dataset: Path, out: Path | None) -> None:
    """Write a data set in halu's format, with every link and validity interval spelt out."""
    from halu.cli.output import destination
    from halu.formats import native
    from halu.formats.datasets import read_histories

    with destination(out) as file:
        native.write(read_histories(dataset), file)


@command("schema")
@out_option
def schema(out: Path | None) -> None:
    """Print the JSON Schema of a line of halu's format."""
    from halu.cli.output import destination
    from halu.formats import native

    with destination(out) as file:
        file.write(json.dumps(native.schema(), indent=2) + "\n")


data.add_command(convert)
data.add_command(schema)
COMMANDS = (data,)
