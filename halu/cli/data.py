"""Commands about data sets."""

import json
from pathlib import Path

import click

from halu.cli.command import PATH, Group, command, out_option


@click.group("data", cls=Group)
def data() -> None:
    """Make and convert data sets."""


@command("generate")
@click.option("--preset", default="medium", metavar="NAME", show_default=True, help="demo, medium or long.")
@click.option("--users", type=int, metavar="N", help="[default: the preset's]")
@click.option("--seed", type=int, default=0, metavar="S", show_default=True)
@out_option
def generate(preset: str, users: int | None, seed: int, out: Path | None) -> None:
    """Write a synthetic data set whose gold is exact. The same flags give the same bytes."""
    from halu.cli.output import destination
    from halu.formats import native
    from halu.synth.generate import generate

    histories = generate(preset, users, seed)
    with destination(out) as file:
        native.write(
            histories, file, f"Synthetic: preset {preset}, seed {seed}. Every person in it is invented."
        )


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


data.add_command(generate)
data.add_command(convert)
data.add_command(schema)
COMMANDS = (data,)
