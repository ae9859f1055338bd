"""Importing runs that were recorded elsewhere, and exporting ours."""

import logging
from pathlib import Path
from typing import TextIO

from halu.analysis.baseline import write_baseline
from halu.analysis.gate import MOST_DOUBTFUL
from halu.api.results import Run
from halu.config import STAGES, ConfigLike, load_config
from halu.errors import IncompleteError, InputError
from halu.formats.halumem_scores import Scores
from halu.records.manifest import IMPORTED, Setup, SystemInfo
from halu.runs import exchange
from halu.runs.folder import RunFolder
from halu.runs.starting import new_manifest, start_afresh, start_or_resume

log = logging.getLogger("halu")


def import_run(
    results: Path, *, out: Path, verdicts: Path | None = None, fresh: bool = False, config: ConfigLike = None
) -> Run:
    config = load_config(config)
    data, places = exchange.survey(results)
    scores = Scores(verdicts) if verdicts else None
    # HaluMem's scripts name the file after the system.
    system, named, _ = results.name.partition("_eval_results")
    manifest = new_manifest(
        data, SystemInfo(name=system if named else IMPORTED), Setup(reader=IMPORTED, stages=STAGES)
    )
    folder = RunFolder(out)
    with folder.writing():
        if fresh:
            start_afresh(folder)
        start_or_resume(folder, manifest)
        exchange.import_results(folder, results, places)
        if verdicts and scores:
            exchange.import_scores(folder, verdicts, scores)
    return Run(folder.path, IMPORTED if verdicts else None, config)


def export_run(run: Run, format: str, file: TextIO) -> None:
    folder = RunFolder(run.path)
    if format == "baseline":
        _refuse_unsound_baseline(run)
        write_baseline(run.observed, file)
        return
    if folder.unfinished:
        log.warning(
            "%d of %d users are unfinished, and are left out.", len(folder.unfinished), len(folder.users)
        )
    if format == "halumem-results":
        exchange.export_results(folder, file)
    elif judge := folder.judge(run.judge):
        exchange.export_scores(folder, judge, {name: m.value for name, m in run.report.metrics.items()}, file)
    else:
        raise InputError(f"{run.path} has no verdicts to export. `halu judge {run.path}` adds them.")


def _refuse_unsound_baseline(run: Run) -> None:
    """An outage in a baseline would let every later regression pass."""
    if reason := run.report.incomplete_because:
        raise IncompleteError(f"{run.path} cannot be a baseline: {reason}.")
    for name in ("extraction.recall", "update.correct", "retrieval.recall", "qa.correct"):
        figure = run.report[name]
        if figure.errors > MOST_DOUBTFUL * (items := figure.n + figure.unscored):
            raise IncompleteError(
                f"{run.path} cannot be a baseline: {figure.errors} of the {items} items of {name} are system errors. "
                "`halu run --retry-errors` records those users again."
            )
