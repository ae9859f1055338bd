import inspect

import click
from parts import code, table

from halu.cli import JOBS, halu

EXIT_CODES = {
    0: "All is well.",
    1: "A gate or a check failed.",
    2: "The usage or the input is bad.",
    3: "The work is incomplete or the gate is inconclusive: a user is unfinished, a service is down, "
    "Ctrl-C was pressed, or too many verdicts are unscored.",
}


def page():
    yield "# Commands"
    yield (
        "Results go to standard output, and progress to standard error. Every command takes `--help`, and `--debug` "
        "to show tracebacks. A flag overrides [`halu.toml`](settings.md)."
    )
    yield table(("Exit code", "Meaning"), EXIT_CODES.items())
    for job, names in JOBS.items():
        yield f"## {job}"
        for name in names:
            yield from section(halu.commands[name], f"halu {name}")


def section(command, name):
    if isinstance(command, click.Group):
        for inner in command.commands.values():
            yield from section(inner, f"{name} {inner.name}")
        return
    context = click.Context(command)
    about, _, examples = inspect.cleandoc(command.help).partition("\b\nExample:\n")
    yield f"### {name}"
    yield code(" ".join([name, *command.collect_usage_pieces(context)]))
    yield about.strip().replace("[", "\\[")
    yield code(inspect.cleandoc(f"\n{examples}"), "sh")
    records = (each.get_help_record(context) for each in command.params if isinstance(each, click.Option))
    if rows := [(f"`{flag}`", text) for flag, text in filter(None, records) if flag != "--debug"]:
        yield table(("Flag", "Meaning"), [(flag.replace("|", " / "), text) for flag, text in rows])
