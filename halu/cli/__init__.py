"""Thin commands over halu.api. Each imports what it needs when it runs, so that `--help` is instant."""

import click

from halu.cli import (
    auditing,
    data,
    exchange,
    gating,
    judging,
    plotting,
    repairing,
    results,
    reviewing,
    running,
    scanning,
    studying,
    systems,
    trends,
)
from halu.cli.command import Group, leave
from halu.collector import collect_rarely
from halu.version import __version__

JOBS = {
    "Test a memory": ("demo", "systems", "run", "judge", "merge", "scan"),
    "Read the results": ("report", "explain", "whatif", "plot", "export"),
    "Guard a release": ("gate", "compare", "trend"),
    "Compare many systems": ("study", "table", "rerun", "import"),
    "Check the judge": ("review", "audit", "calibrate"),
    "Get data and models": ("data", "models"),
}


class _ByJob(Group):
    def format_commands(self, context: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, self.commands))
        for job, names in JOBS.items():
            with formatter.section(job):
                formatter.write_dl(
                    [(n.ljust(width), self.commands[n].get_short_help_str(120)) for n in names]
                )


@click.group(cls=_ByJob, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, prog_name="halu")
def halu() -> None:
    """Find the stage at which an AI memory system fails. Start with `halu demo`.

    Exit codes: 0 fine, 1 a gate or check failed, 2 bad usage or input, 3 incomplete or inconclusive.
    """


for module in (
    running,
    judging,
    results,
    reviewing,
    repairing,
    plotting,
    gating,
    trends,
    studying,
    exchange,
    scanning,
    data,
    systems,
    auditing,
):
    for command in module.COMMANDS:
        halu.add_command(command)


def main() -> None:
    collect_rarely()
    try:
        halu(prog_name="halu")
    except SystemExit as end:
        leave(end)
