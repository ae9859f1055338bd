"""Commands that record a run."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from halu.cli.command import PATH, command, config_option, encoding_option, format_option, pairs
from halu.cli.judging import judge_options, take_config
from halu.cli.systems import python_option
from halu.errors import IncompleteError, InputError

if TYPE_CHECKING:
    from halu.config import RunSettings


@command("run")
@click.option(
    "--dataset",
    type=PATH,
    metavar="FILE",
    help="A file, synthetic:demo, synthetic:medium, synthetic:long, or a benchmark such as ruler:32k.",
)
@click.option(
    "--system", metavar="SYSTEM", help="A name from `halu systems list`, file.py:Class or module:Class."
)
@click.option("--out", type=PATH, metavar="RUN", help="The run folder.")
@click.option(
    "--option",
    multiple=True,
    metavar="KEY=VALUE",
    help="For the system's constructor: JSON, text or env:NAME.",
)
@python_option
@click.option(
    "--reader",
    metavar="READER",
    help="system, extractive, llm:MODEL, file.py:Class or module:Class. [default: system if it can answer]",
)
@encoding_option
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
@click.option(
    "--sweep", multiple=True, metavar="k=5,10", help="Ask again at other values of k or context_chars."
)
@click.option(
    "--control", is_flag=True, default=None, help="Also run a no-memory control, and report the gain."
)
@click.option("--shard", metavar="I/N", help="Only every Nth user, from the Ith. `halu merge` joins shards.")
@click.option("--cluster", metavar="ADDRESS", help="Record users on the Dask cluster with this scheduler.")
@click.option(
    "--estimate", is_flag=True, help="Count the calls and characters that would be sent, and send none."
)
@click.option("--fresh", is_flag=True, help="Set aside what is in the folder, and start again.")
@click.option("--retry-errors", is_flag=True, help="Also record again the users that had failed calls.")
@judge_options
@format_option("text", "json")
def run(out: Path | None, estimate: bool, fresh: bool, retry_errors: bool, format: str, **flags: Any) -> None:
    """Drive a memory system through a data set, judge it, and report. Run it again to resume.

    \b
    Example:
      halu run --dataset synthetic:demo --system mine.py:MyMemory --out my-run
    """
    from halu.adapters.registry import parse_options
    from halu.api import running
    from halu.cli.output import progress, stdout_kept_clean
    from halu.cli.results import conclude

    config = take_config(flags)
    flags |= {
        "stages": flags["stages"] or None,
        "sweep": flags["sweep"] or None,
        "options": parse_options(flags.pop("option")),
        "timeouts": pairs("--timeout", flags.pop("timeout"), "HOOK=SECONDS"),
    }
    config = config.override(run=config.run.override(**flags))
    if estimate:
        _show_estimate(config.run, format)
        return
    if not out:
        raise InputError("A run needs --out FOLDER.")
    with stdout_kept_clean():
        finished = running.run(
            out=out, fresh=fresh, retry_errors=retry_errors, config=config, progress=progress
        )
    conclude(finished, format, briefly=True)


def _show_estimate(settings: "RunSettings", format: str) -> None:
    from halu.cli.output import show, show_json, stdout_kept_clean
    from halu.files import reading_as
    from halu.recording.estimate import estimate_run
    from halu.reports.document import Paragraph, Table
    from halu.reports.wording import counted

    with stdout_kept_clean(), reading_as(settings.encoding):
        found = estimate_run(settings)
    if format == "json":
        show_json(found)
        return
    rows = [(hook, f"{t.calls:,}", f"{t.characters:,}", f"{t.tokens:,}") for hook, t in found.hooks.items()]
    total = f"{found.calls:,} calls and {found.characters:,} characters for {counted(found.users, 'user')}"
    note = " An answer's context is counted at its budget, which is the most it can be." * (
        "answer" in found.hooks
    )
    show(
        [
            Table(("hook", "calls", "characters", "about tokens"), rows),
            Paragraph(f"The run would send {total}.{note}"),
        ]
    )


@command("merge")
@click.argument("runs", type=PATH, nargs=-1, required=True)
@click.option("--out", type=PATH, metavar="RUN", required=True, help="The run folder to make.")
@click.option("--fresh", is_flag=True, help="Set aside what is in that folder.")
@format_option("text", "json")
@config_option
def merge(runs: tuple[Path, ...], out: Path, fresh: bool, format: str, config: Path | None) -> None:
    """Join runs of one system over different users, such as shards.

    \b
    Example:
      halu merge shard-1 shard-2 --out my-run
    """
    from halu.api import merging
    from halu.cli.results import conclude

    conclude(merging.merge(runs, out=out, fresh=fresh, config=config), format)


@command("demo")
@click.option(
    "--judge", metavar="JUDGE", default="local", show_default=True, help="`lexical` downloads nothing."
)
@click.option(
    "--out", type=PATH, metavar="DIR", help="Keep the two runs here. [default: a new temporary folder]"
)
def demo(judge: str, out: Path | None) -> None:
    """Diagnose two versions of a small memory, one with a bug, and let the gate catch it.

    \b
    Example:
      halu demo --out demo
    """
    from halu.api.demo import run_demo
    from halu.cli.output import progress, show
    from halu.reports.demo import demo_document

    before, after, verdict = run_demo(out, judge, progress)
    show(demo_document(before.report, after.report, after.path, verdict))
    if verdict.outcome != "fail":
        raise IncompleteError("The gate did not catch the planted bug, so this judge cannot be relied on.")


COMMANDS = (demo, run, merge)
