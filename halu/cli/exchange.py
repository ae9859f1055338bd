"""Commands that move runs in and out of other tools' files."""

from pathlib import Path
from typing import Any

import click

from halu.cli.command import (
    PATH,
    BenchmarkChoice,
    Decorator,
    command,
    config_option,
    out_option,
    reads_data,
    run_argument,
    say,
    verdicts_option,
)
from halu.cli.reviewing import reviews_option


def _field_option(what: str, meaning: str) -> Decorator:
    return click.option(
        f"--{what}-field", what, metavar="FIELD", help=f"Where a file of answers has {meaning}."
    )


@command("import")
@click.argument("results", type=PATH)
@click.option("--verdicts", type=PATH, metavar="FILE", help="The score file that goes with the results.")
@click.option("--dataset", type=PATH, metavar="FILE", help="For a file of answers alone: their data set.")
@click.option("--out", type=PATH, metavar="RUN", required=True, help="The run folder to make.")
@click.option(
    "--format", type=BenchmarkChoice(lambda each: [each.results_format]), help="[default: told by content]"
)
@click.option("--fresh", is_flag=True, help="Set aside what is in the folder, and start again.")
@_field_option("rows", "the rows to import; a.b is the field b of the object a")
@_field_option("question", "a question's text")
@_field_option("id", "a question's id")
@_field_option("user", "the user's id")
@_field_option("answer", "the system's answer")
@_field_option("verdict", "the verdict")
@_field_option("context", "what was retrieved")
@reads_data
@config_option
def import_(
    results: Path,
    verdicts: Path | None,
    dataset: Path | None,
    out: Path,
    format: str | None,
    fresh: bool,
    config: Path | None,
    **fields: str | None,
) -> None:
    """Make a run from a benchmark's result file, to use what was already paid for.

    Exit 3 if over 2% of its answers are empty or error messages.

    \b
    Example:
      halu import results.json --dataset locomo --out theirs
    """
    from halu.analysis.gate import MOST_DOUBTFUL
    from halu.api.exchange import failed_answers, import_run
    from halu.cli.results import show_report
    from halu.inputs.answers.fields import AnswerFields

    run = import_run(
        results,
        out=out,
        verdicts=verdicts,
        dataset=dataset,
        format=format,
        fresh=fresh,
        fields=AnswerFields(**fields),
        config=config,
    )
    show_report(run, "text")
    failed, answers = failed_answers(run)
    if failed > MOST_DOUBTFUL * answers:
        say(f"Incomplete: {failed:,} of {answers:,} answers failed. The figures describe only the others.")
        click.get_current_context().exit(3)


@command("export")
@run_argument
@click.option(
    "--format",
    type=BenchmarkChoice(lambda each: each.exports, "baseline", "items"),
    required=True,
)
@out_option
@click.option("--redact", is_flag=True, help="Keep the conversations' text out of the items.")
@verdicts_option
@reviews_option
@config_option
def export(run: Path, format: str, out: Path | None, **flags: Any) -> None:
    """Write a run as a baseline file to gate against, as a row for each item, or in another tool's format.

    \b
    Example:
      halu export my-run --format baseline --out halu-baseline.json
    """
    from halu.api.exchange import export_run
    from halu.api.items import export_items
    from halu.api.results import load
    from halu.cli.output import destination

    opened = load(run, **flags)
    if format == "items":
        export_items(opened, out)
        return
    with destination(out) as file:
        export_run(opened, format, file)


COMMANDS = (import_, export)
