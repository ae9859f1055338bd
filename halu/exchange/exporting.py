"""Writes a run in a benchmark's result format."""

import logging
from collections.abc import Callable
from typing import TextIO

from halu.benchmarks.registry import EXPORTS
from halu.benchmarks.result_files import ExportedRun, ExportedUser
from halu.records.manifest import JudgeInfo
from halu.runs.folder import RunFolder

log = logging.getLogger("halu")


def export_results(
    folder: RunFolder,
    judge: JudgeInfo | None,
    figure: Callable[[str], float | None],
    format: str,
    file: TextIO,
) -> None:
    if folder.unfinished:
        log.warning(
            "%d of %d users are unfinished, and are left out.", len(folder.unfinished), len(folder.users)
        )
    users = (
        ExportedUser(user.history, user.trace, attempt.read_verdicts(judge) if judge else {})
        for attempt, user in folder.recorded()
    )
    EXPORTS[format](ExportedRun(folder.path, users, judge is not None, figure), file)
