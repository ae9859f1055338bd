"""From a study's file to a plan for each cell. All that can be wrong with the file is found here."""

import inspect
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from halu.adapters.registry import Adapter, check_options
from halu.config import RunSettings
from halu.errors import InputError
from halu.files import reading_as
from halu.plugins.process import working_in
from halu.readers.registry import open_reader
from halu.recording.selection import Selection, select
from halu.redaction import scrub_settings
from halu.runs.folder import RunFolder
from halu.studies.file import StudyFile
from halu.studies.folder import Cell
from halu.studies.plans import Plan, adapter_of, unbuilt

_SELECTING = {"dataset", "errata", "encoding", "users", "sessions", "sample", "seed"}


@dataclass(frozen=True)
class PlannedCell:
    cell: Cell
    plan: Plan
    adapter: (
        Adapter  # only to look at: each cell loads its own, so that its fingerprint is of the code that runs
    )

    @property
    def settings(self) -> RunSettings:
        return self.plan.config.run

    @property
    def name(self) -> str:
        return f"{self.cell.system} on {self.cell.dataset}"

    def seems_in(self, folder: RunFolder) -> bool:
        """Whether the folder holds this cell's run, as far as can be told without building the system."""
        with suppress(InputError):  # it has no run, or a damaged one
            system = unbuilt(self.adapter, folder.manifest.system)
            return not folder.manifest.differences(self.plan.manifest(system))
        return False


def planned_cells(study: StudyFile, *, to_run: bool = True) -> Iterator[PlannedCell]:
    """Unless they are `to_run`, they need no keys."""
    selections: dict[str, Selection] = {}
    adapters: dict[str, Adapter] = {}

    def found(settings: RunSettings, to_build: bool) -> Adapter:
        """Once for all data sets: under another interpreter, it takes an import of the product."""
        if (key := repr((settings.system, settings.options, settings.python, to_build))) not in adapters:
            with working_in(study.home):  # an import may leave it
                adapters[key] = adapter_of(settings, to_build=to_build)
        return adapters[key]

    def takes_option(settings: RunSettings, name: str) -> bool:
        return name in settings.options or name in inspect.signature(found(settings, False).build).parameters

    for cell, settings in study.cells(takes_option):
        with study.at(f"[systems.{cell.family}]"):
            check_options(adapter := found(settings, to_run))
        with study.at(f"[datasets.{cell.dataset}]"), reading_as(settings.encoding):
            if (key := settings.model_dump_json(include=_SELECTING)) not in selections:
                selections[key] = select(settings)
        if to_run:
            with study.at(f"{cell.system} on {cell.dataset}"):
                open_reader(settings.reader, settings.reader_prompt, system_answers=True)
        data = selections[key].info
        known = {
            "benchmark": data.benchmark,
            "settings": scrub_settings(settings.model_dump(exclude_none=True)),
            "data_sha256": data.sha256,
            "adapter_hash": adapter.source_hash,
        }
        plan = Plan(study.config.override(run=settings), selections[key])
        yield PlannedCell(cell.model_copy(update=known), plan, adapter)
