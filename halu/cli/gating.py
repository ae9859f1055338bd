"""The release gate."""

from pathlib import Path

import click

from halu.cli.command import command, config_option, format_option, pairs, run_argument, verdicts_option


@command("gate")
@run_argument
@click.option("--min", multiple=True, metavar="METRIC=X", help="The figure must be at least X.")
@click.option("--max", multiple=True, metavar="METRIC=X", help="The figure must be at most X.")
@format_option("text", "json")
@verdicts_option
@config_option
def gate(
    run: Path, min: tuple[str, ...], max: tuple[str, ...], format: str, judge: str | None, config: Path | None
) -> None:
    """Exit 0 if a run meets every rule, 1 if it breaks one, and 3 if that cannot be told."""
    from halu.api import gating
    from halu.cli.output import show, show_json
    from halu.reports.gate import gate_document

    result = gating.gate(
        run,
        min=pairs("--min", min, "METRIC=X"),
        max=pairs("--max", max, "METRIC=X"),
        judge=judge,
        config=config,
    )
    if format == "json":
        show_json(result)
    else:
        show(gate_document(result))
    click.get_current_context().exit(result.exit_code)


COMMANDS = (gate,)
