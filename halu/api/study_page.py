"""A study as one HTML file."""

from collections.abc import Iterator, Sequence

from halu.analysis.results_table import results_table
from halu.analysis.table_entries import Entry
from halu.api.tables import entries_of
from halu.config import Config
from halu.reports.charts.canvas import Chart
from halu.reports.charts.catalogue import CHARTS, Skipped, draw, sweep_charts
from halu.reports.charts.charted_run import ChartedRun
from halu.reports.html.study import study_html
from halu.studies.folder import StudyFolder


def study_page(folder: StudyFolder, file: str) -> str:
    entries = list(entries_of([folder.path], None, Config()).values())
    return study_html(folder.read().name, results_table(entries), list(_charts(entries)), file)


def _charts(entries: Sequence[Entry]) -> Iterator[Chart | Skipped]:
    """For each data set, its sweeps and where its systems lose questions."""
    for number, dataset in enumerate(dict.fromkeys(entry.dataset for entry in entries), 1):
        runs = [
            ChartedRun(
                e.system, e.run.report, e.run.data, sweep={s: c.report for s, c in e.run.sweep.items()}
            )
            for e in entries
            if e.run and e.dataset == dataset
        ]
        if not runs:
            yield Skipped(f"dataset-{number}", dataset, "none of its runs is finished")
            continue
        for plans, side_by_side in (
            (sweep_charts(runs), False),
            ({"stages": CHARTS["errors-by-stage"]}, True),
        ):
            named = {
                f"{name}-{number}": (f"{dataset}: {title}", fill) for name, (title, fill) in plans.items()
            }
            yield from draw(runs, named, side_by_side=side_by_side)
