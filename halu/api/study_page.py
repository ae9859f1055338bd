"""A study as one HTML file."""

from collections.abc import Iterator
from pathlib import Path

from halu.analysis.results_table import results_table
from halu.analysis.table_entries import Entry
from halu.api.results import Run
from halu.api.tables import entries_of
from halu.config import Config
from halu.reports.charts.canvas import Chart
from halu.reports.charts.catalogue import CHARTS, Skipped, draw, sweep_charts
from halu.reports.charts.charted_run import ChartedRun
from halu.reports.html.study import study_html
from halu.studies.folder import StudyFolder


def study_page(folder: StudyFolder, file: str) -> str:
    entries = entries_of([folder.path], None, Config())
    table = results_table(list(entries.values()))
    return study_html(folder.read().name, table, list(_charts(folder, entries)), file)


def _charts(folder: StudyFolder, entries: dict[Path, Entry]) -> Iterator[Chart | Skipped]:
    """Of the finished cells: the sweeps, and then where each data set's questions are lost."""
    record = folder.read()
    runs = [
        ChartedRun(
            cell.system,
            entry.run.report,
            entry.run.data,
            sweep={setting: child.report for setting, child in Run(path, record.judge).sweep.items()},
            family=cell.family,
            dataset=cell.dataset,
        )
        for cell, (path, entry) in zip(record.cells, entries.items(), strict=True)
        if entry.run
    ]
    yield from draw(runs, sweep_charts(runs), side_by_side=False)
    title, fill = CHARTS["errors-by-stage"]
    for number, dataset in enumerate(dict.fromkeys(cell.dataset for cell in record.cells), 1):
        name, own = f"errors-by-stage-{number}", [run for run in runs if run.dataset == dataset]
        if own:
            yield from draw(own, {name: (f"{title} on {dataset}", fill)})
        else:
            yield Skipped(name, f"{title} on {dataset}", "none of its runs is finished")
