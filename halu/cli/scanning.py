"""The command that scans a memory store."""

from pathlib import Path
from typing import Any

import click

from halu.cli.command import (
    PATH,
    Decorator,
    command,
    format_option,
    options,
    out_option,
    pairs,
    reads_data,
    say,
)
from halu.cli.judging import judge_options, show_estimate, take_config
from halu.cli.systems import system_options
from halu.errors import InputError

_STORE_FIELDS = {
    "text": "a row's text; a.b is the field b of the object a",
    "id": "a row's id",
    "user": "a row's user",
    "time": "a row's time",
    "outdated": "its mark on a retired row",
}
_LOG_FIELDS = {
    "text": "a message's text",
    "user": "the user's id",
    "time": "the time",
    "session": "the conversation's id",
    "messages": "a conversation's list of messages",
    "role": "a message's role",
}


def _field_options() -> Decorator:
    """A log's flags are those of `data convert`, with `log-` in front where the store has the same."""
    return options(
        *(
            click.option(
                f"--{what}-field", f"store_{what}", metavar="FIELD", help=f"Where the store has {meaning}."
            )
            for what, meaning in _STORE_FIELDS.items()
        ),
        *(
            click.option(
                f"--{'log-' * (what in _STORE_FIELDS)}{what}-field",
                f"log_{what}",
                metavar="FIELD",
                help=f"Where a log has {meaning}.",
            )
            for what, meaning in _LOG_FIELDS.items()
        ),
    )


@command("scan")
@click.argument("store", nargs=-1, type=PATH)
@click.option(
    "--logs", multiple=True, type=PATH, metavar="CHATS", help="The chats that the store was made from."
)
@system_options
@click.option(
    "--user", multiple=True, metavar="USER", help="Whom to list from --system, or to keep of a dump."
)
@click.option("--sample", type=click.IntRange(1), metavar="N", help="Only N rows, drawn at random.")
@click.option("--seed", type=int, default=0, metavar="S", help="Seed of that draw. [default: 0]")
@click.option(
    "--max", multiple=True, metavar="KIND=RATE", help="Exit 1 if more rows than that have this finding."
)
@click.option(
    "--draft", type=PATH, metavar="FILE", help="Write the conflicts as a sheet for `halu data convert`."
)
@click.option("--estimate", is_flag=True, help="Count what an LLM judge would be sent, and send nothing.")
@format_option("text", "json", "csv", "html", "markdown")
@out_option
@click.option(
    "--limit",
    type=click.IntRange(0),
    default=20,
    metavar="N",
    help="Findings in text; 0 is all. [default: 20]",
)
@click.option("--redact", is_flag=True, help="Keep the rows' and the chats' text out of the output.")
@_field_options()
@click.option(
    "--role", multiple=True, metavar="THEIRS=OURS", help="What a log's role is, as in customer=user."
)
@click.option(
    "--date-order",
    type=click.Choice(["dmy", "mdy"], case_sensitive=False),
    help="Whether 03/04/2025 has the day first or the month.",
)
@click.option("--timezone", metavar="ZONE", help="Of times that have none, as Europe/Lisbon. [default: UTC]")
@reads_data
@judge_options
def scan(estimate: bool, format: str, out: Path | None, limit: int, **flags: Any) -> None:
    """Find outdated, repeated, invented and misplaced rows in a memory store. It needs no gold.

    STORE is a dump: JSON, JSON Lines or a sheet. Nothing is changed, and running the same command again resumes it.
    Findings exit 0, unless --max sets a limit.

    \b
    Example:
      halu scan store.json --logs chats.jsonl
    """
    from halu.adapters.registry import parse_options
    from halu.api import scanning
    from halu.cli.output import progress, show, show_json, stdout_kept_clean, write
    from halu.reports.scan import findings_csv, scan_document
    from halu.reports.scan import limits as checked_limits

    config = take_config(flags)
    roles = (pair for several in flags.pop("role") for pair in several.split(","))
    where: dict[str, Any] = {
        **{
            name: flags.pop(name)
            for name in ("store", "logs", "system", "python", "user", "date_order", "timezone")
        },
        "fields": {what: flags.pop(f"store_{what}") for what in _STORE_FIELDS},
        "log_fields": {what: flags.pop(f"log_{what}") for what in _LOG_FIELDS},
        "roles": pairs("--role", roles, "THEIRS=OURS, as in customer=user"),
        "options": parse_options(flags.pop("option")),
        "timeouts": pairs("--timeout", flags.pop("timeout"), "HOOK=SECONDS"),
    }
    sources, limits = scanning.Sources(**where), pairs("--max", flags.pop("max"), "KIND=RATE")
    sources.refuse_overwriting(out)
    if out and flags["draft"] and out.resolve() == flags["draft"].resolve():
        raise InputError(f"--out and --draft both name {out}. Give each a file of its own.")
    if estimate:
        with stdout_kept_clean():
            cost = scanning.estimate_scan(sources, flags["sample"], flags["seed"], config)
        show_estimate(config.judge.name, cost, format)
        return
    with stdout_kept_clean():
        result = scanning.scan(**where, **flags, max=limits, config=config, progress=progress)
    if format == "json":
        show_json(result, out)
    elif format == "csv":
        write(findings_csv(result), out)
    elif format == "html":
        from halu.reports.html.scan import scan_html

        write(scan_html(result), out)
    else:
        show(scan_document(result, limit), out, format)
    if out or format != "text":  # or nothing on the screen would explain the exit code
        for line in checked_limits(result):
            say(line.text)
    click.get_current_context().exit(result.exit_code)


COMMANDS = (scan,)
