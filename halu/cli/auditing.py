"""Commands that measure and fit judges."""

from pathlib import Path
from typing import Any

import click

from halu.cli.command import PATH, command, format_option, reads_data
from halu.cli.judging import judge_options, take_config
from halu.errors import IncompleteError, InputError


@command("audit")
@click.argument("cases", type=PATH, nargs=-1, required=True)
@reads_data
@judge_options
@click.option("--against", metavar="JUDGE", help="For a run: the judge whose verdicts count as the labels.")
@click.option("--predictions", type=PATH, metavar="FILE", help="Write each case's id and label here.")
@click.option(
    "--worst",
    type=click.IntRange(0),
    default=5,
    metavar="N",
    show_default=True,
    help="Disagreements to show.",
)
@format_option("text", "json")
def audit(
    cases: tuple[Path, ...],
    against: str | None,
    predictions: Path | None,
    worst: int,
    format: str,
    **flags: Any,
) -> None:
    """Measure a judge on labelled cases or review sheets, or against another judge of one run.

    \b
    Example:
      halu audit reviews.csv --judge local
    """
    from halu.api import auditing
    from halu.cli.output import progress, show, show_json
    from halu.reports.audit import audit_document

    if cases[0].is_dir():
        if len(cases) > 1 or predictions:
            raise InputError("A run is audited by itself, and --predictions goes with case files.")
        result = auditing.audit_judges(cases[0], flags["judge"], against, worst)
    elif against:
        raise InputError("--against goes with a run folder. Case files bring their own labels.")
    else:
        settings = take_config(flags).judge
        result = auditing.audit_files(
            cases, settings, predictions=predictions, worst=worst, progress=progress
        )
    if format == "json":
        show_json(result)
    else:
        show(audit_document(result))
    if not any(found.n or found.unlabelled for found in result.sets.values()):
        raise IncompleteError("No case was scored.")


@command("calibrate")
@click.argument("cases", type=PATH, nargs=-1, required=True)
@click.option(
    "--judge",
    type=click.Choice(["local", "multilingual", "lexical", "local@1"]),
    default="local",
    show_default=True,
)
@click.option(
    "--labels-from", metavar="JUDGE", help="For a run: the judge whose verdicts count as the labels."
)
@click.option(
    "--out",
    type=PATH,
    default="halu-weights.json",
    metavar="FILE",
    show_default=True,
    help="The file for --judge-weights.",
)
@reads_data
def calibrate(cases: tuple[Path, ...], judge: str, labels_from: str | None, out: Path) -> None:
    """Fit the local judge to your own labelled cases or review sheets, or to another judge's verdicts on a run.

    \b
    Example:
      halu calibrate reviews.csv --judge local --out weights.json
    """
    from halu.api.auditing import calibrate_judge
    from halu.cli.output import progress, show
    from halu.reports.audit import calibration_document

    show(
        calibration_document(
            calibrate_judge(cases, judge, labels_from=labels_from, out=out, progress=progress), judge, out
        )
    )


COMMANDS = (audit, calibrate)
