"""Importing runs that were recorded elsewhere, and exporting ours."""

import logging
from pathlib import Path
from typing import TextIO

from halu.analysis.baseline import write_baseline
from halu.analysis.gate import MOST_DOUBTFUL
from halu.api.datasets import select
from halu.api.results import Run
from halu.config import STAGES, Config, ConfigLike, RunSettings, load_config
from halu.errors import IncompleteError, InputError
from halu.files import read_json_values, sha256_of
from halu.formats import longmemeval_hypotheses
from halu.formats.halumem_scores import Scores
from halu.memory_points.history import History
from halu.records.manifest import IMPORTED, Setup, SystemInfo
from halu.runs import exchange, hypotheses
from halu.runs.folder import RunFolder
from halu.runs.starting import new_manifest, start_afresh, start_or_resume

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
    config = load_config(config)
    first = next(read_json_values(results), None)
    if format == "longmemeval" or (not format and first and longmemeval_hypotheses.recognises(first.value)):
        return _import_hypotheses(results, out, verdicts, dataset, fresh, config)
    if dataset:
        log.warning("--dataset is not used: a HaluMem result file holds its own gold.")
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


def _import_hypotheses(
    results: Path, out: Path, verdicts: Path | None, dataset: Path | None, fresh: bool, config: Config
) -> Run:
    if not (dataset := dataset or config.run.dataset):
        raise InputError(f"{results} has only answers. Name the questions' data set with --dataset.")
    answers = longmemeval_hypotheses.read(results)
    labelled = longmemeval_hypotheses.read(verdicts) if verdicts else answers
    has_labels = any(row.autoeval_label for id, row in labelled.items() if id in answers)
    if verdicts and not has_labels:
        raise InputError(f"{verdicts} has no autoeval_label on any answer of {results}.")
    asked: set[str] = set()

    def is_answered(history: History) -> bool:
        ids = {id for id, _, _ in hypotheses.question_ids(history)}
        asked.update(ids)
        return not ids.isdisjoint(answers)

    selection = select(RunSettings(dataset=dataset), is_answered)
    if not selection.info.users:
        raise InputError(f"{results} answers no question of {dataset}: its first is {next(iter(answers))!r}.")
    if unknown := answers.keys() - asked:
        log.warning("%d answers, such as %s, are to no question of %s.", len(unknown), min(unknown), dataset)
    data = selection.info
    if missing := len(asked - answers.keys()):
        note = f"{missing:,} of {len(asked):,} questions have no answer, and are left out as the official scorer does."
        data = data.model_copy(update={"notes": (*data.notes, note)})
    # Other answers make another run, so the file's hash stands in for the system's.
    system = SystemInfo(name=IMPORTED, version=sha256_of(results)[:12])
    folder = RunFolder(out)
    with folder.writing():
        if fresh:
            start_afresh(folder)
        start_or_resume(folder, new_manifest(data, system, Setup(reader=IMPORTED, stages=("qa",))))
        hypotheses.import_answers(
            folder, selection.histories({user.id for user in folder.unfinished}), answers
        )
        if has_labels:
            hypotheses.import_labels(folder, labelled, sha256_of(verdicts or results))
    return Run(folder.path, IMPORTED if has_labels else None, config)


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
        if any(
            point.turns or point.values
            for user in folder.users[:1]
            for point in user.read_gold().points.values()
        ):
            log.warning(
                "HaluMem's format has no place for this gold's values, turns and intervals, "
                "so judging the export will not give the same figures."
            )
    elif format == "longmemeval":
        hypotheses.export_answers(folder, file)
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
