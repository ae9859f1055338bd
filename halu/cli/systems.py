"""Commands about memory systems."""

import inspect

import click

from halu.cli.command import Group, command


@click.group("systems", cls=Group)
def systems() -> None:
    """See the memory systems that halu can drive."""


@command("list")
def list_systems() -> None:
    """List the registered systems."""
    from importlib.metadata import entry_points

    from halu.adapters.registry import ENTRY_POINTS
    from halu.cli.output import show
    from halu.reports.document import Table

    rows = [
        (point.name, (inspect.getdoc(point.load()) or "").split("\n")[0])
        for point in entry_points(group=ENTRY_POINTS)
    ]
    show([Table(("system", "what it is"), sorted(rows), text_columns=2)])


systems.add_command(list_systems)
COMMANDS = (systems,)
