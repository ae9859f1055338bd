"""Commands for a whole study, its table, and repeating a run."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from halu.cli.command import (
    PATH,
    command,
    config_option,
    encoding_option,
    format_option,
    out_option,
    run_argument,
    say,
    verdicts_option,
)
from halu.cli.judging import judge_options
from halu.errors import InputError

if TYPE_CHECKING:
    from halu.api.tables import Format, Table

_FORMATS = ("text", "json", "markdown", "csv", "latex", "methods")
_BY_ENDING: dict[str, "Format"] = {".json": "json", ".md": "markdown", ".csv": "csv", ".tex": "latex"}


@command("study")
@click.argument("file", type=PATH)
@click.option("--out", type=PATH, metavar="DIR", help="The study's folder.")
@click.option("--judge", metavar="JUDGE", help="In place of the file's.")
@click.option("--estimate", is_flag=True, help="Count what the study has still to send, and send nothing.")
@click.option("--retry-errors", is_flag=True, help="Also record again the users that had failed calls.")
@format_option(*_FORMATS)
def study(
    file: Path, out: Path | None, judge: str | None, estimate: bool, retry_errors: bool, format: "Format"
) -> None:
    """Run every system of a study file on every data set, and show the table.

    FILE is a halu.toml with tables [datasets.NAME] and [systems.NAME]. They take the keys of [run]: a system's
    override a data set's, and those override [run]. `dataset` and `system` default to NAME. Paths start from
    the file's folder. In a system's table, `vary = { k = [5, 20] }` makes a system for each value, and several
    keys make one for each combination. A varied key is an option of the system, or else a key of [run].

    A cell's run is DIR/DATASET/SYSTEM. The same command resumes, and redoes only the cells whose set-up has
    changed; their earlier runs are set aside. A changed judge only judges again, a changed shared reader only
    answers again, and more users record only those. The study goes on past a cell that fails, and then exits
    with 3. DIR also gets study.html, a copy of the file without its secrets, and study.json with each cell's
    settings, seeds and hashes.

    \b
    Example:
      halu study examples/study.toml --out runs/study
    """
    from halu.api import studying
    from halu.cli.output import progress, show, show_json, stdout_kept_clean
    from halu.studies.estimate import estimate_document

    if estimate:
        with stdout_kept_clean():
            cost = studying.estimate_study(file, out, judge)
        if format == "json":
            show_json(cost)
        else:
            show(estimate_document(cost), format=format)
        return
    if not out:
        raise InputError("A study needs --out FOLDER.")
    with stdout_kept_clean():
        done = studying.study(file, out=out, judge=judge, retry_errors=retry_errors, progress=progress)
    _show(done.table, format, None)
    say(f"The study's page is {done.page}.")
    if left := [run for run in done.table.runs if run.status != "finished"]:
        names = ", ".join(f"{run.system} on {run.dataset}" for run in left)
        say(
            f"Incomplete: {len(left)} of {len(done.table.runs)} cells ({names}). The same command tries them again."
        )
        click.get_current_context().exit(3)


@command("table")
@click.argument("sources", type=PATH, nargs=-1, required=True, metavar="STUDY_OR_RUN...")
@click.option(
    "--metric",
    "metrics",
    multiple=True,
    metavar="METRIC",
    help="Show these. [default: each benchmark's headline, and the stage metrics]",
)
@click.option(
    "--format",
    type=click.Choice(_FORMATS, case_sensitive=False),
    help="`methods` is the set-up as a paragraph. [default: by the ending of --out, or else text]",
)
@out_option
@verdicts_option
@config_option
def table(sources: tuple[Path, ...], format: "Format | None", out: Path | None, **flags: Any) -> None:
    """Show systems down, and data sets and metrics across, with intervals.

    It marks the best of each column, and those that a paired test cannot tell from it. Runs on other users, or
    under other judges, are shown and not ranked. A run that failed or is unfinished has no figures. JSON and
    CSV have a row for each cell, with rates as fractions. LaTeX needs booktabs, and with graphicx it shrinks to
    fit the page.

    \b
    Example:
      halu table runs/study --metric qa.ceiling --format latex --out table.tex
    """
    from halu.api import tables

    _show(
        tables.table(*sources, **flags),
        format or _BY_ENDING.get(out.suffix.lower() if out else "", "text"),
        out,
    )


def _show(found: "Table", format: "Format", out: Path | None) -> None:
    from halu.cli.output import show, write
    from halu.reports.results_table import table_document

    if format == "text":
        show(table_document(found), out)
        return
    write(found.render(format), out)
    if format in ("csv", "methods"):  # which have no place for them
        for warning in found.warnings:
            say(f"Warning: {warning}")
    for note in found.notes if format == "csv" else ():
        say(note)


@command("rerun")
@run_argument
@click.option("--out", type=PATH, metavar="NEW", required=True, help="The new run's folder.")
@click.option("--allow-changes", is_flag=True, help="Say what has changed, and run it all the same.")
@click.option("--dataset", type=PATH, metavar="FILE", help="Where the data is now.")
@click.option("--system", metavar="SYSTEM", help="Where the adapter is now, as file.py:Class.")
@click.option("--python", metavar="PATH", help="The interpreter that has the system now.")
@click.option("--option", multiple=True, metavar="KEY=VALUE", help="A secret, which no manifest keeps.")
@click.option("--reader", metavar="READER", help="Where your own reader is now, as file.py:Class.")
@click.option("--reader-prompt", type=PATH, metavar="FILE", help="Where the reader's prompt is now.")
@click.option("--errata", type=PATH, metavar="FILE", help="Where the errata are now.")
@encoding_option
@click.option("--fresh", is_flag=True, help="Set aside what is in NEW, and start again.")
@judge_options
@format_option("text", "json")
def rerun(
    run: Path, out: Path, allow_changes: bool, fresh: bool, judge: str | None, format: str, **flags: Any
) -> None:
    """Repeat a run from its manifest, or say what has changed since.

    The new run has the same users, system, options, reader, sweep, repeats, control and judge. If the data, the
    adapter, an option, the reader or the judge is not as it was, the command names each change, records nothing
    and exits with 2. Another version of halu or of a library is named too, and stops nothing. The judge is the
    run's own unless --judge is given. This loads the code that the manifest names, so use it on runs you trust.

    \b
    Example:
      halu rerun runs/study/demo/bm25 --out runs/again
    """
    from halu.adapters.registry import parse_options
    from halu.api import rerunning
    from halu.cli.output import progress, stdout_kept_clean
    from halu.cli.results import conclude
    from halu.config import Config, JudgeSettings, RunSettings, load_config

    # Of halu.toml only the prices count: all else is the manifest's to say.
    prices = load_config(flags.pop("config")).prices
    judging = {
        key: value for key in JudgeSettings.model_fields if (value := flags.pop(key, None)) is not None
    }
    settings = RunSettings().override(options=parse_options(flags.pop("option")), **flags)
    with stdout_kept_clean():
        again = rerunning.rerun(
            run,
            out,
            Config(run=settings, prices=prices),
            judge=judge,
            judging=judging,
            allow_changes=allow_changes,
            fresh=fresh,
            progress=progress,
        )
    conclude(again, format, briefly=True)
    moved = rerunning.moved_figures(run, again)
    say(
        f"{len(moved)} figures differ from those of {run}, such as {moved[0]}. `halu compare` tests them."
        if moved
        else f"Timing aside, every figure is the same as in {run}."
    )


COMMANDS = (study, table, rerun)
