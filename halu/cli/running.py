"""Commands that record a run."""

from pathlib import Path
from typing import Any

import click

from halu.cli.command import PATH, command, format_option, pairs
from halu.cli.judging import judge_options, take_config
from halu.errors import IncompleteError


@command("run")
@click.option(
    "--dataset",
    type=PATH,
    metavar="FILE",
    help="A file, or synthetic:demo, synthetic:medium or synthetic:long.",
)
@click.option(
    "--system", metavar="SYSTEM", help="A name from `halu systems list`, file.py:Class or module:Class."
)
@click.option("--out", type=PATH, metavar="RUN", required=True, help="The run folder.")
@click.option(
    "--option",
    multiple=True,
    metavar="KEY=VALUE",
    help="For the system's constructor: JSON, text or env:NAME.",
)
@click.option(
    "--reader", metavar="READER", help="system, extractive or llm:MODEL. [default: system if it can answer]"
)
@click.option("--errata", type=PATH, metavar="FILE", help="Known faults in the data set's gold.")
@click.option("--reader-prompt", type=PATH, metavar="FILE", help="Replace the LLM reader's prompt.")
@click.option("--k", type=int, metavar="N", help="Memories in a question's context. [default: by data set]")
@click.option(
    "--context-chars", type=int, metavar="N", help="Characters in that context. [default: by data set]"
)
@click.option(
    "--stages", multiple=True, metavar="LIST", help="Any of extraction,update,retrieval,qa. [default: all]"
)
@click.option("--users", type=int, metavar="N", help="Only the first N users.")
@click.option("--sessions", type=int, metavar="N", help="Only the first N sessions of each user.")
@click.option("--sample", type=int, metavar="N", help="Only N users, drawn at random.")
@click.option("--seed", type=int, metavar="S", help="Seed of that draw. [default: 0]")
@click.option("--jobs", type=int, metavar="N", help="Users to record side by side. [default: 1]")
@click.option(
    "--timeout", multiple=True, metavar="HOOK=S", help="Seconds that a hook may take, as in search=30."
)
@click.option("--repeats", type=int, metavar="N", help="Record the whole run N times, and average.")
@click.option("--fresh", is_flag=True, help="Set aside what is in the folder, and start again.")
@click.option("--retry-errors", is_flag=True, help="Also record again the users that had failed calls.")
@judge_options
@format_option("text", "json")
def run(out: Path, option: tuple[str, ...], timeout: tuple[str, ...], format: str, **flags: Any) -> None:
    """Drive a memory system through a data set, judge it, and report. Run it again to resume."""
    from halu.adapters.registry import parse_options
    from halu.api import runs
    from halu.cli.output import progress, stdout_kept_clean
    from halu.cli.results import conclude

    config = take_config(flags)
    flags |= {"stages": flags["stages"] or None, "timeouts": pairs("--timeout", timeout, "HOOK=SECONDS")}
    with stdout_kept_clean():
        finished = runs.run(out=out, options=parse_options(option), config=config, progress=progress, **flags)
    conclude(finished, format)


@command("demo")
@click.option(
    "--judge", metavar="JUDGE", default="local", show_default=True, help="`lexical` downloads nothing."
)
@click.option(
    "--out", type=PATH, metavar="DIR", help="Keep the two runs here. [default: a new temporary folder]"
)
def demo(judge: str, out: Path | None) -> None:
    """Diagnose two versions of a small memory, one with a bug, and let the gate catch it."""
    from halu.api.demo import run_demo
    from halu.cli.output import progress, show
    from halu.reports.demo import demo_document

    before, after, verdict = run_demo(out, judge, progress)
    show(demo_document(before.report, after.report, after.path, verdict))
    if verdict.outcome != "fail":
        raise IncompleteError("The gate did not catch the planted bug, so this judge cannot be relied on.")


COMMANDS = (demo, run)
