"""Importing runs that were recorded elsewhere, and exporting ours."""

import logging
from pathlib import Path
from typing import TextIO

from halu.analysis.baseline import write_baseline
from halu.analysis.gate import MOST_DOUBTFUL
from halu.api.results import Run
from halu.benchmarks.registry import OWN_DATA
from halu.benchmarks.result_values import FAILED
from halu.config import ConfigLike, load_config
from halu.errors import IncompleteError, InputError
from halu.exchange.exporting import export_results
from halu.exchange.importing import import_answers, import_recordings
from halu.inputs.answers.fields import AnswerFields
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
    fields: AnswerFields | None = None,
    config: ConfigLike = None,
) -> Run:
    config, folder, fields = load_config(config), RunFolder(out), fields or AnswerFields()
    # Fields are named only in a file of answers, so then its content need not be recognised.
    benchmark = benchmark_of_results(results, format) if format or fields == AnswerFields() else OWN_DATA
    if recordings := benchmark.read_results(results, verdicts):
        if dataset:
            log.warning("--dataset is not used: %s holds its own gold.", results)
        judged = import_recordings(results, recordings, folder, fresh=fresh)
    else:
        judged = import_answers(results, verdicts, dataset or config.run.dataset, fields, folder, fresh=fresh)
    run = Run(folder.path, IMPORTED if judged else None, config)
    failed, answers = failed_answers(run)
    if failed:
        log.warning(
            "%d of the %d answers in %s are empty or an error message. They are unscored, and not wrong.",
            *(failed, answers, results),
        )
    return run


def failed_answers(run: Run) -> tuple[int, int]:
    """How many of an imported run's answers failed, and how many it has."""
    tables = run.repeats[0]
    failed = sum(count for why, count in tables.totals.unscored_reasons.items() if why.startswith(FAILED))
    return failed, tables.frames["questions"].height


def export_run(run: Run, format: str, file: TextIO) -> None:
    if format == "baseline":
        _refuse_unsound_baseline(run)
        write_baseline(run.data, file)
    elif run.redact:
        raise InputError(f"--redact is for --format items: a {format} file must hold the text.")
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
