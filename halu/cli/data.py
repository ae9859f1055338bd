"""Commands about data sets."""

import io
import json
import sys
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

import click

from halu.cli.command import (
    PATH,
    BenchmarkChoice,
    Decorator,
    Group,
    command,
    format_option,
    options,
    out_option,
    pairs,
    reads_data,
    say,
)
from halu.cli.fetching import fetch

if TYPE_CHECKING:
    from halu.inputs.reading import Inputs


@click.group("data", cls=Group)
def data() -> None:
    """Make, check and convert data sets."""


def _data_file(out: Path | None) -> AbstractContextManager[TextIO]:
    """A data set is UTF-8 even when it is piped, whatever the console's encoding."""
    from halu.cli.output import destination

    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", newline="\n")
    return destination(out)


@command("generate")
@click.option(
    "--preset",
    default="medium",
    metavar="NAME",
    show_default=True,
    help="demo, medium or long; or a generated benchmark, as ruler:32k.",
)
@click.option("--users", type=int, metavar="N", help="[default: the preset's]")
@click.option(
    "--seed", type=int, default=0, metavar="S", show_default=True, help="Another seed gives other users."
)
@out_option
def generate(preset: str, users: int | None, seed: int, out: Path | None) -> None:
    """Write a synthetic data set whose gold is exact. The same flags give the same bytes.

    \b
    Example:
      halu data generate --preset medium --users 5 --out medium.jsonl
      halu data generate --preset ruler:32k:retrieval --users 80 --out needles.jsonl
    """
    from halu.api.data import generate_data
    from halu.formats import native

    histories, note = generate_data(preset, users, seed)
    with _data_file(out) as file:
        native.write(histories, file, note)


def _field_option(what: str, meaning: str) -> Decorator:
    return click.option(f"--{what}-field", what, metavar="FIELD", help=f"Where a log has {meaning}.")


input_options = options(
    click.argument("inputs", nargs=-1, required=True, type=PATH),
    click.option("--points", type=PATH, multiple=True, metavar="SHEET", help="A sheet of memory points."),
    click.option("--questions", type=PATH, multiple=True, metavar="SHEET", help="A sheet of questions."),
    _field_option("user", "the user's id; a.b is the field b of the object a"),
    _field_option("time", "the time"),
    _field_option("session", "the conversation's id"),
    _field_option("messages", "a conversation's list of messages"),
    _field_option("role", "a message's role"),
    _field_option("text", "a message's text"),
    click.option(
        "--role",
        "roles",
        multiple=True,
        metavar="THEIRS=OURS",
        help="What a log's role is: user, assistant, system, tool or skip. As in customer=user.",
    ),
    click.option(
        "--date-order",
        type=click.Choice(["dmy", "mdy"], case_sensitive=False),
        help="Whether 03/04/2025 has the day first or the month.",
    ),
    click.option(
        "--timezone", metavar="ZONE", help="Of times that have none, as Europe/Lisbon. [default: UTC]"
    ),
    reads_data,
)


def _take_inputs(flags: dict[str, Any]) -> "Inputs":
    """Takes the flags of `input_options` out of `flags`. Times are read as they say until the command ends."""
    from halu.api.data import times_read_as
    from halu.inputs.log_fields import LogFields, role_map
    from halu.inputs.reading import Inputs

    click.get_current_context().with_resource(times_read_as(flags.pop("date_order"), flags.pop("timezone")))
    given = (pair for several in flags.pop("roles") for pair in several.split(","))
    named = {what: flags.pop(what) for what in ("user", "time", "session", "messages", "role", "text")}
    fields = LogFields(
        **named, roles=role_map(pairs("--role", given, "THEIRS=OURS, as in customer=user") or {})
    )
    return Inputs(flags.pop("inputs"), flags.pop("points"), flags.pop("questions"), fields)


@command("check")
@input_options
@click.option("--all", "every_warning", is_flag=True, help="List every warning, not ten of a kind.")
@format_option("text", "json")
@out_option
def check(every_warning: bool, format: str, out: Path | None, **flags: Any) -> None:
    """List a data set's problems, each with its place, and count what it holds.

    INPUTS are what `run --dataset` or `data convert` takes. Exit 1 on errors, and 2 if a file cannot be read.

    \b
    Example:
      halu data check chats.jsonl points.csv
    """
    from halu.api.data import check_data, refuse_overwriting
    from halu.cli.output import show_json, write
    from halu.reports.data_check import check_text
    from halu.reports.terminal import wants_colour

    inputs = _take_inputs(flags)
    refuse_overwriting(inputs, out)
    result = check_data(inputs)
    if format == "json":
        show_json(result, out)
    else:
        write(
            check_text(result, every_warning=every_warning, colour=not out and wants_colour(sys.stdout)), out
        )
    click.get_current_context().exit(0 if result.passed else 1)


@command("convert")
@input_options
@click.option(
    "--format",
    type=BenchmarkChoice(lambda each: [each.name] if each.writer else [], "native"),
    default="native",
    show_default=True,
)
@out_option
def convert(format: str, out: Path | None, **flags: Any) -> None:
    """Join chat logs, sheets and data sets into one data set.

    A log may be an export of ChatGPT or Claude, traces of Langfuse, LangSmith or OpenTelemetry, or pairs of input
    and output. A sheet (CSV, TSV, XLSX) holds points, questions or a log. Each is recognised by its content.

    \b
    Example:
      halu data convert chats.jsonl --points points.csv --out gold.jsonl
    """
    from halu.api.data import convert_data, refuse_overwriting
    from halu.reports.data_check import contents

    inputs = _take_inputs(flags)
    refuse_overwriting(inputs, out)
    with _data_file(out) as file:
        counter = convert_data(inputs, format, file)
    say(f"Converted {contents(counter.statistics)}.")


@command("annotate")
@input_options
@click.option(
    "--model", required=True, metavar="MODEL", help="A model at OPENAI_BASE_URL, by default OpenAI's."
)
@click.option("--out", type=PATH, metavar="FILE", help="The data set to write.")
@click.option(
    "--review", type=PATH, metavar="SHEET", help="A .csv, .tsv or .xlsx. [default: OUT's name.review.csv]"
)
@click.option("--prompt", type=PATH, metavar="FILE", help="Replace the guidelines that the model is given.")
@click.option("--users", type=click.IntRange(1), metavar="N", help="Only the first N users.")
@click.option(
    "--concurrency", type=click.IntRange(1), default=4, metavar="N", help="Users at once. [default: 4]"
)
@click.option(
    "--requests-per-minute", type=click.FloatRange(0, min_open=True), metavar="N", help="Rate limit."
)
@click.option("--estimate", is_flag=True, help="Count what would be sent, and send nothing.")
@format_option("text", "json")
def annotate(estimate: bool, format: str, **flags: Any) -> None:
    """Draft points, updates and questions from chat logs with an LLM, and a sheet to review them in.

    Running the same command again resumes it.

    \b
    Example:
      halu data annotate chats.jsonl --model gpt-4o-mini --out drafted.jsonl
    """
    from halu.annotation.drafting import AnnotateSettings
    from halu.api import annotating
    from halu.cli.output import progress, show, show_json
    from halu.reports import data_annotation

    inputs = _take_inputs(flags)
    settings = AnnotateSettings(**flags)
    if estimate:
        cost = annotating.estimate_annotation(inputs, settings)
        show_json(cost) if format == "json" else show(data_annotation.estimate_document(settings.model, cost))
        return
    done = annotating.annotate(inputs, settings, progress)
    show_json(done) if format == "json" else show(data_annotation.annotation_document(done))
    if not done.statistics.points:
        why = f"{done.review} says why each draft was rejected" if done.rejected else "the model drafted none"
        say(f"No point was kept, so {done.dataset} can test nothing: {why}. Try another --model or --prompt.")
    click.get_current_context().exit(3 if done.failed_sessions or not done.statistics.points else 0)


@command("schema")
@out_option
def schema(out: Path | None) -> None:
    """Print the JSON Schema of a line of halu's format.

    \b
    Example:
      halu data schema --out dataset.schema.json
    """
    from halu.formats import native

    with _data_file(out) as file:
        file.write(json.dumps(native.schema(), indent=2) + "\n")


data.add_command(generate)
data.add_command(check)
data.add_command(convert)
data.add_command(annotate)
data.add_command(fetch)
data.add_command(schema)
COMMANDS = (data,)
