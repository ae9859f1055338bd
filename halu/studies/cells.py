"""Brings a cell's folder up to date, and does as little as that takes."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from halu.adapters.registry import Adapter
from halu.errors import HaluError
from halu.files import reading_as
from halu.judges.contract import Judge
from halu.judging.runner import judge_info
from halu.plugins.process import working_in
from halu.progress import Progress
from halu.runs.folder import RunFolder
from halu.studies.earlier_runs import make_way, set_aside_in
from halu.studies.planning import PlannedCell
from halu.studies.plans import adapter_of
from halu.workflow.scoring import Scoring

log = logging.getLogger("halu")


def judged_by(folder: RunFolder, judge: Judge) -> bool:
    """Whether this very judge is the one that the run is read under."""
    last = folder.judge(None)
    return bool(last and last.finished and last.verdicts == judge_info(folder, judge).verdicts)


@dataclass(frozen=True)
class CellRunner:
    judge: Judge  # one for all cells, so that its token budget and rate limit are the study's
    is_done: Callable[[Path], bool]  # whether a run has nothing left to record or answer
    retry_errors: bool
    progress: Progress

    def run(self, planned: PlannedCell, folder: RunFolder) -> None:
        home = Path.cwd()  # a system may leave it, even while it is imported
        with working_in(home):
            adapter = adapter_of(planned.settings)
        for step in (self._make_room, self._complete):
            with working_in(home):
                step(planned, folder, adapter)

    def _make_room(self, planned: PlannedCell, folder: RunFolder, adapter: Adapter) -> None:
        """Afterwards the folder holds this cell's run or none. A run of another set-up is set aside."""
        if not folder.started and not set_aside_in(folder):
            return
        with folder.writing():
            try:
                wanted = planned.plan.manifest(planned.plan.built(adapter))
            except HaluError as error:
                # Yesterday's server need not be up for yesterday's results to stand.
                if not (planned.seems_in(folder) and self.is_done(folder.path)):
                    raise
                log.warning(
                    "The system cannot be started to check its version, so its run is kept: %s", error
                )
            else:
                make_way(folder, wanted, planned.settings.repeats)
            if folder.started:
                # Those that the file no longer asks for stay on disk, and count again when it does.
                settings, stored = planned.settings, folder.manifest
                folder.change(
                    repeats=min(stored.repeats, settings.repeats), control=stored.control and settings.control
                )

    def _complete(self, planned: PlannedCell, folder: RunFolder, adapter: Adapter) -> None:
        settings = planned.settings
        asked = settings.repeats, settings.control
        recorded = folder.started and asked == (folder.manifest.repeats, folder.manifest.control)
        recorded = recorded and self.is_done(folder.path)
        if recorded and folder.manifest.system.python != adapter.python:
            log.warning(
                "It was recorded under %s. Its adapter and version are the same, so it is kept.",
                folder.manifest.system.python or "halu's own interpreter",
            )
        if recorded and judged_by(folder, self.judge):
            log.info("It is finished and unchanged.")
            return
        with folder.writing(), reading_as(settings.encoding):
            if recorded:
                log.info("Only the judge has changed, so the recording is kept.")
                for each in (folder, *folder.children):
                    Scoring(each, self.judge).finish(self.progress)
                folder.change(origin=planned.plan.origin)
                return
            running = planned.plan.running(self.judge, self.retry_errors, self.progress)
            running.tried_recording = True  # or it would advise --fresh, which a study does not have
            running.complete(folder, adapter)
