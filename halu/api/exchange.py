"""Importing runs that were recorded elsewhere, and exporting ours."""

import logging
from pathlib import Path
from typing import TextIO

from halu.analysis.baseline import write_baseline
from halu.analysis.gate import MOST_DOUBTFUL
from halu.api.results import Run
from halu.benchmarks.result_files import Recordings
from halu.config import ConfigLike, load_config
from halu.errors import IncompleteError, InputError
from halu.exchange.exporting import export_results
from halu.exchange.importing import import_answers, import_recordings
from halu.inputs.recognition import benchmark_of_results
from halu.records.manifest import IMPORTED
from halu.runs.folder import RunFolder

log = logging.getLogger("halu")


def import_run(
    results: Path,
    *,
    out: Path,
    verdicts: Path | None = None,
    dataset: Path | None = None,
    format: str | None = None,
    fresh: bool = False,
    config: ConfigLike = None,
) -> Run:
    config, folder = load_config(config), RunFolder(out)
    found = benchmark_of_results(results, format).read_results(results, verdicts)
    if isinstance(found, Recordings):
        if dataset:
            log.warning("--dataset is not used: %s holds its own gold.", results)
        judged = import_recordings(results, found, folder, fresh=fresh)
    elif dataset := dataset or config.run.dataset:
        judged = import_answers(results, found, verdicts or results, dataset, folder, fresh=fresh)
    else:
        raise InputError(f"{results} has only answers. Name the questions' data set with --dataset.")
    return Run(folder.path, IMPORTED if judged else None, config)


def export_run(run: Run, format: str, file: TextIO) -> None:
    if format == "baseline":
        _refuse_unsound_baseline(run)
        write_baseline(run.data, file)
    elif run.reviews:
        raise InputError(f"--format {format} holds the judge's own verdicts, so it takes no --reviews.")
    else:
        folder = RunFolder(run.path)
        export_results(
            folder,
            folder.judge(run.judge),
            lambda name: getattr(run.report.metrics.get(name), "value", None),
            format,
            file,
        )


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
