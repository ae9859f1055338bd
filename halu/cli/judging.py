"""Commands about judges."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from halu.cli.command import PATH, Group, command, config_option, format_option, options, run_argument, say

if TYPE_CHECKING:
    from halu.config import Config
    from halu.llm.estimate import Estimate


judge_options = options(
    click.option(
        "--judge",
        metavar="JUDGE",
        help="local, multilingual, lexical, local@1, llm:MODEL, cascade:MODEL, file.py:Class or module:Class. "
        "[default: local]",
    ),
    click.option(
        "--judge-weights", "weights", type=PATH, metavar="FILE", help="Weights from `halu calibrate`."
    ),
    click.option(
        "--judge-prompts", "prompts", type=PATH, metavar="DIR", help="Replace the LLM judge's prompts."
    ),
    click.option(
        "--batch-size", type=int, metavar="N", help="Most items in one LLM request; 1 turns batching off."
    ),
    click.option("--concurrency", type=int, metavar="N", help="LLM requests in flight. [default: 10]"),
    click.option("--requests-per-minute", type=float, metavar="N", help="Rate limit of the LLM judge."),
    click.option(
        "--token-budget", type=int, metavar="N", help="Stop, ready to resume, after this many judge tokens."
    ),
    click.option(
        "--escalate-below", type=float, metavar="P", help="The confidence under which a cascade asks the LLM."
    ),
    click.option("--cache/--no-cache", default=None, help="Reuse verdicts across runs. [default: cache]"),
    config_option,
)


def take_config(flags: dict[str, Any]) -> "Config":
    """halu.toml with the judge's flags on top. Takes those flags out of `flags`."""
    from halu.config import JudgeSettings, load_config

    config = load_config(flags.pop("config"))
    flags["name"] = flags.pop("judge")
    judge = config.judge.override(**{key: flags.pop(key) for key in JudgeSettings.model_fields})
    return config.model_copy(update={"judge": judge})


@command("judge")
@run_argument
@judge_options
@click.option("--estimate", is_flag=True, help="Count what an LLM judge would be sent, and send nothing.")
@format_option("text", "json")
def judge(run: Path, estimate: bool, format: str, **flags: Any) -> None:
    """Judge a recorded run. Each judge's verdicts are kept side by side.

    \b
    Example:
      halu judge my-run --judge llm:gpt-4o-mini --estimate
    """
    from halu.api import judging
    from halu.cli.output import progress
    from halu.cli.results import conclude

    config = take_config(flags)
    if not estimate:
        conclude(judging.judge(run, config=config, progress=progress), format)
        return
    show_estimate(config.judge.name, judging.estimate_judging(run, config=config), format)


def show_estimate(who: str, cost: "Estimate", format: str) -> None:
    from halu.cli.output import show, show_json
    from halu.reports.document import Paragraph

    if format == "json":
        show_json(cost)
    else:
        sent = f"{cost.requests:,} requests, {cost.prompt_characters:,} prompt characters"
        show([Paragraph(f"{who} would be sent {sent}, about {cost.prompt_tokens:,} prompt tokens.")])


@click.group("models", cls=Group)
def models() -> None:
    """Manage the local models."""


@command("fetch")
@click.option(
    "--judge",
    type=click.Choice(["local", "multilingual"]),
    default="local",
    show_default=True,
    help="Whose models.",
)
def fetch_models(judge: str) -> None:
    """Download a judge's models now, for a CI image or for offline use.

    \b
    Example:
      halu models fetch --judge multilingual
    """
    from halu.config import JudgeSettings
    from halu.judges.registry import open_judge

    # The first version's are those of the built-in systems too, and add nothing to download.
    for name in ("local@1", judge) if judge == "local" else (judge,):
        opened = open_judge(JudgeSettings(name=name, cache=False))
        opened.prepare()
    for name, revision in {
        each["name"]: each["revision"] for each in opened.describe()["models"].values()
    }.items():
        say(f"Ready: {name} ({revision[:7]})")


models.add_command(fetch_models)
COMMANDS = (judge, models)
