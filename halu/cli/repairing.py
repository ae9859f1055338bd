"""The command that says what a fix would win."""

from pathlib import Path
from typing import Any

import click

from halu.cli.command import PATH, command, format_option, run_argument
from halu.cli.judging import judge_options, show_estimate, take_config


@command("whatif")
@run_argument
@click.option("--system", metavar="SYSTEM", help="Where the system that answered is, if the run cannot say.")
@click.option(
    "--option", "options", multiple=True, metavar="KEY=VALUE", help="An option that the run did not keep."
)
@click.option("--python", metavar="PATH", help="The system's interpreter. [default: the run's own]")
@click.option("--reader", metavar="READER", help="Where your own reader is, if one answered.")
@click.option(
    "--reader-prompt", type=PATH, metavar="FILE", help="The LLM reader's prompt, if it had its own."
)
@judge_options
@click.option("--estimate", is_flag=True, help="Count what LLMs would be sent, and send nothing.")
@format_option("text", "json", "markdown")
def whatif(run: Path, options: tuple[str, ...], estimate: bool, format: str, **flags: Any) -> None:
    """Say how many answers each stage's fix would win back. The memory is not written to.

    \b
    Example:
      halu whatif my-run
    """
    from halu.adapters.registry import parse_options
    from halu.api import repairing
    from halu.cli.output import progress, show, show_json, stdout_kept_clean
    from halu.reports.repairs import whatif_document

    judge, config = flags["judge"], take_config(flags)
    if estimate:
        cost = repairing.estimate_whatif(
            run, judge=judge, reader_prompt=flags["reader_prompt"], config=config
        )
        show_estimate("The reader and the judge", cost, format)
        return
    with stdout_kept_clean():
        result = repairing.whatif(
            run, judge=judge, options=parse_options(options), config=config, progress=progress, **flags
        )
    if format == "json":
        show_json(result)
    else:
        show(whatif_document(result), format=format)
    click.get_current_context().exit(0 if result.complete else 3)


COMMANDS = (whatif,)
