"""Commands about memory systems."""

import shlex
from pathlib import Path

import click

from halu.cli.command import PATH, Group, command, config_option, format_option, options, pairs, run_argument

python_option = click.option(
    "--python",
    metavar="PATH",
    help="Run the system in a process of its own, under this interpreter, as in env/bin/python. "
    "It needs Python 3.9 or later and the product, but not halu.",
)
system_options = options(
    click.option(
        "--system", metavar="SYSTEM", help="A name from `halu systems list`, file.py:Class or module:Class."
    ),
    click.option(
        "--option",
        multiple=True,
        metavar="KEY=VALUE",
        help="For the system's constructor: JSON, text or env:NAME.",
    ),
    python_option,
    click.option(
        "--timeout", multiple=True, metavar="HOOK=S", help="Seconds that a hook may take, as in search=30."
    ),
)


@click.group("systems", cls=Group)
def systems() -> None:
    """List, check, start and clean up memory systems."""


@command("list")
@format_option("text", "json")
def list_systems(format: str) -> None:
    """List the systems, whether each is installed, and what halu can see of it.

    \b
    Example:
      halu systems list --format json
    """
    from halu.api import systems
    from halu.cli.output import show, show_json, stdout_kept_clean
    from halu.reports.system_check import list_document

    with stdout_kept_clean():
        listed = systems.list_systems()
    if format == "json":
        show_json(listed)
    else:
        show(list_document(listed))


@command("check")
@system_options
@click.option(
    "--patience",
    type=float,
    metavar="S",
    help="Seconds that a write may take to show in search. [default: 20]",
)
@click.option("--no-delete", is_flag=True, help="Never call `forget`: skip its probes, and leave the users.")
@format_option("text", "json")
@config_option
def check(
    system: str | None,
    option: tuple[str, ...],
    python: str | None,
    timeout: tuple[str, ...],
    patience: float | None,
    no_delete: bool,
    format: str,
    config: Path | None,
) -> None:
    """Probe a system for known faults, before you pay for a run. It needs no data set.

    Exit 0 if no probe fails, 1 if one does, and 3 if the system could not be driven.

    \b
    Example:
      halu systems check --system mine.py:MyMemory
    """
    from halu.adapters.registry import parse_options
    from halu.api import systems
    from halu.checks.system.check import PATIENCE
    from halu.cli.output import progress, show, show_json, stdout_kept_clean
    from halu.reports.system_check import check_document

    with stdout_kept_clean():
        result = systems.check(
            system,
            options=parse_options(option),
            python=python,
            timeouts=pairs("--timeout", timeout, "HOOK=SECONDS"),
            patience=PATIENCE if patience is None else patience,
            delete=not no_delete,
            config=config,
            progress=progress,
        )
    if format == "json":
        show_json(result)
    else:
        show(check_document(result))
    click.get_current_context().exit(result.exit_code)


@command("new")
@click.argument("file", type=PATH)
def new(file: Path) -> None:
    """Write a working adapter to start from. An existing file is never overwritten.

    \b
    Example:
      halu systems new mine.py
    """
    from halu.api import systems

    name = shlex.quote(systems.new(file))
    click.echo(f"Wrote {file}. Put your system's calls in it, then:\n  halu systems check --system {name}")


@command("clean")
@run_argument
@system_options
def clean(
    run: Path, system: str | None, option: tuple[str, ...], python: str | None, timeout: tuple[str, ...]
) -> None:
    """Delete the users that a run made in its system. The run's records are kept.

    --system is needed for an adapter that is not registered, and --option for what the manifest hides.
    --python is needed only if the run comes from another machine, or its environment has moved.

    \b
    Example:
      halu systems clean my-run
    """
    from halu.adapters.registry import parse_options
    from halu.cli.output import show, stdout_kept_clean
    from halu.recording import cleaning
    from halu.reports.document import Paragraph
    from halu.reports.wording import counted

    with stdout_kept_clean():
        timeouts = pairs("--timeout", timeout, "HOOK=SECONDS")
        done = cleaning.clean(run, system, options=parse_options(option), python=python, timeouts=timeouts)
    total = counted(len(done.deleted) + len(done.left), "user")
    show(
        [
            *(Paragraph(f"Deleted {user}") for user in done.deleted),
            *(Paragraph(f"Left {user}: {reason}", "warning") for user, reason in done.left.items()),
            Paragraph(f"Deleted {len(done.deleted)} of the {total} that this run made.", "strong"),
        ]
    )
    click.get_current_context().exit(3 if done.left else 0)


for subcommand in (list_systems, check, new, clean):
    systems.add_command(subcommand)
COMMANDS = (systems,)
