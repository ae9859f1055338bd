"""Running a study: every system of a file on every data set."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from halu.api.judging import estimate_judging
from halu.api.keywords import checked_keywords
from halu.api.results import Run
from halu.api.tables import Table, table, why_unfinished
from halu.config import Config
from halu.errors import HaluError, InputError, suggest
from halu.files import reading_as
from halu.judges.contract import Judge
from halu.judges.registry import open_judge
from halu.plugins.process import no_silent_exit, working_in
from halu.progress import Progress, silent
from halu.recording.estimate import estimate_run
from halu.redaction import scrub
from halu.runs.folder import RunFolder
from halu.studies.cells import CellRunner, judged_by
from halu.studies.estimate import CellEstimate, StudyEstimate, study_estimate
from halu.studies.file import StudyFile, read_study
from halu.studies.file_copy import copy_of
from halu.studies.folder import COPY, PAGE, Cell, StudyFolder, StudyRecord
from halu.studies.planning import PlannedCell, planned_cells
from halu.version import __version__

log = logging.getLogger("halu")


@dataclass(frozen=True, repr=False)
class Study:
    """A study's folder. `halu.table` and `halu.plot` take it as they take a path."""

    path: Path

    def __fspath__(self) -> str:
        return str(self.path)

    @cached_property
    def table(self) -> Table:
        """Each benchmark's headline and the stage metrics. `halu.table` gives others."""
        return table(self.path, config=Config())

    @property
    def complete(self) -> bool:
        """Whether every cell is finished. `table.runs` says why one is not."""
        return all(run.status == "finished" for run in self.table.runs)

    @property
    def page(self) -> Path:
        """The HTML file."""
        return self.path / PAGE

    def run(self, dataset: str, system: str) -> Run:
        """One cell's run, by the names that the table shows."""
        folder = StudyFolder(self.path)
        record = folder.read()
        cells = {f"{cell.system} on {cell.dataset}": cell for cell in record.cells}
        if not (cell := cells.get(name := f"{system} on {dataset}")):
            raise InputError(f"The study has no cell {name}.{suggest(name, cells)}")
        if cell.state != "started":
            raise InputError(f"{name} has no run: {cell.error or 'the study has not come to it'}")
        return Run(folder.run_of(cell), record.judge, Config(prices=record.prices))

    def __repr__(self) -> str:
        finished = sum(run.status == "finished" for run in self.table.runs)
        return f"<Study {self.path}: {finished} of {len(self.table.runs)} cells finished>"

    def _repr_html_(self) -> str:
        return self.table._repr_html_()


@checked_keywords
def study(
    file: str | Path,
    *,
    out: str | Path,
    judge: str | None = None,
    retry_errors: bool = False,
    progress: Progress = silent,
) -> Study:
    """Run every system of a study file on every data set, or finish the study that is in `out`.

    The whole file is checked first, and its paths start from its own folder. A cell's run is
    `out/DATASET/SYSTEM`. Only cells whose set-up has changed are redone, and their earlier runs are set aside.
    A cell that fails does not raise: the study is then not `complete`. `judge` overrides the file's.
    """
    from halu.api.study_page import study_page

    read, folder = _read(file, judge), StudyFolder(Path(out).absolute())
    copy = copy_of(read.path)
    in_place = (folder.path / COPY).resolve() == read.path.resolve()
    with no_silent_exit(), working_in(read.home):
        cells, opened = _checked(read)
        with folder.writing(read.datasets):
            record = StudyRecord(
                name=folder.read().name if in_place else read.path.stem,
                home=str(read.home),
                halu=__version__,
                judge=f"{opened.name}@{opened.version}",
                prices=read.config.prices,
                cells=tuple(_as_found(planned, folder, opened) for planned in cells),
            )
            folder.save(record)
            if not in_place:
                folder.write(COPY, copy)
            (folder.path / PAGE).unlink(missing_ok=True)  # or it would outlive an interrupted change
            runner = CellRunner(opened, lambda run: _is_done(run, retry_errors), retry_errors, progress)
            _run_cells(cells, runner, folder)
            folder.write(PAGE, study_page(folder, copy))
    return Study(Path(out))


def _read(file: str | Path, judge: str | None) -> StudyFile:
    read = read_study(Path(file))
    if judge and (where := judge.rpartition(":")[0]).endswith(".py"):
        judge = judge.replace(where, str(Path(where).absolute()), 1)  # it was typed here, and not in the file
    return replace(read, config=read.config.override(judge=read.config.judge.override(name=judge)))


def _checked(read: StudyFile) -> tuple[list[PlannedCell], Judge]:
    cells = list(planned_cells(read))
    with read.at("[judge]"):
        judge = open_judge(read.config.judge)
        judge.prepare()
    for planned in cells:
        with read.at(planned.name):
            planned.plan.running(judge, False, silent)
    return cells, judge


def _as_found(planned: PlannedCell, study: StudyFolder, judge: Judge) -> Cell:
    """So that the table is right even if the study is stopped before it comes to this cell."""
    folder, settings = RunFolder(study.run_of(planned.cell)), planned.settings
    stands = (
        planned.seems_in(folder) and judged_by(folder, judge) and folder.manifest.repeats == settings.repeats
    )
    return planned.cell.model_copy(update={"state": "started" if stands else "waiting"})


def _is_done(path: Path, retry_errors: bool) -> bool:
    run = Run(path)
    has_errors = any(tables.totals.error_messages for tables in run.repeats)
    return not why_unfinished(run) and not (retry_errors and has_errors)


def _run_cells(cells: Sequence[PlannedCell], runner: CellRunner, study: StudyFolder) -> None:
    def note(place: int, **fields: object) -> None:
        record = study.read()
        noted = (
            cell.model_copy(update=fields) if at == place else cell for at, cell in enumerate(record.cells)
        )
        study.save(record.model_copy(update={"cells": tuple(noted)}))

    for place, planned in enumerate(cells):
        log.info("[%d/%d] %s", place + 1, len(cells), planned.name)
        try:
            runner.run(planned, RunFolder(study.run_of(planned.cell)))
            note(place, state="started")
        except Exception as error:
            log.debug("Where it failed:", exc_info=True)
            problem = scrub(
                str(error) if isinstance(error, HaluError) else f"{type(error).__name__}: {error}"
            )
            log.warning("%s failed, and the study goes on: %s", planned.name, problem)
            note(place, state="failed", error=problem)


def estimate_study(
    file: str | Path, out: str | Path | None = None, judge: str | None = None
) -> StudyEstimate:
    """What `study` would send, without building a system or sending anything. Cells that `out` has cost nothing."""
    read, folder = _read(file, judge), StudyFolder(Path(out).absolute()) if out else None
    found = []
    with working_in(read.home):
        with read.at("[judge]"):
            opened = open_judge(read.config.judge)
        for planned in list(planned_cells(read, to_run=False)):
            cell, settings = planned.cell, planned.settings
            run = RunFolder(folder.run_of(cell)) if folder else None
            if (
                run
                and planned.seems_in(run)
                and run.manifest.repeats >= settings.repeats
                and _is_done(run.path, False)
            ):
                judging = estimate_judging(Run(run.path, config=read.config))
                found.append(
                    CellEstimate(dataset=cell.dataset, system=cell.system, recorded=True, judge=judging)
                )
                continue
            with reading_as(settings.encoding):
                sent = estimate_run(settings)
            found.append(
                CellEstimate(dataset=cell.dataset, system=cell.system, recorded=False, hooks=sent.hooks)
            )
    return study_estimate(found, opened.name)
