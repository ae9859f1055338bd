"""A study as one HTML file, and a table of results for a notebook."""

from collections.abc import Sequence
from typing import Any

from halu.analysis.results_table import ResultsTable, TableCell
from halu.records.metric import Unit
from halu.reports.charts.canvas import Chart
from halu.reports.charts.catalogue import Skipped
from halu.reports.document import Table
from halu.reports.html.pages import render_page, templates
from halu.reports.methods import methods
from halu.reports.results_table import (
    Panel,
    by_dataset,
    count_of,
    interval_of,
    legend,
    notes,
    title_of,
    value_of,
)

_MOST_ROWS_IN_A_NOTEBOOK = 20


def study_html(name: str, table: ResultsTable, charts: Sequence[Chart | Skipped], file: str) -> str:
    """`file` is the study file's text, without secrets."""
    runs = [
        (
            run.system,
            run.dataset,
            run.status,
            f"{run.settings['users']:,}" if run.settings else "",
            run.settings["dataset_sha256"][:12] if run.settings else "",
            run.adapter_hash or "",
        )
        for run in table.runs
    ]
    return render_page(
        "study.html",
        [],
        None,
        [],
        title=f"Study: {name}",
        charts=list(charts),
        runs=Table(("system", "data set", "state", "users", "data hash", "adapter hash"), runs, 3),
        methods=methods(table),
        file=file,
        **_results(table),
    )


def table_display(table: ResultsTable) -> str:
    return templates().get_template("results.html").render(most=_MOST_ROWS_IN_A_NOTEBOOK, **_results(table))


def _results(table: ResultsTable) -> dict[str, Any]:
    def shown(cell: TableCell, unit: Unit) -> dict[str, Any]:
        return {"cell": cell, "value": value_of(cell, unit), "interval": interval_of(cell, unit)}

    def panel(dataset: str, columns: Panel) -> dict[str, Any]:
        cells = ([shown(cell, column.unit) for cell in table.cells_in(column)] for column in columns)
        return {
            "dataset": dataset,
            "metrics": [column.metric for column in columns],
            "titles": list(map(title_of, columns)),
            "rows": list(zip(table.systems, zip(*cells, strict=True), strict=True)),
            "counts": [count_of(table, column) for column in columns],
        }

    return {
        "panels": [panel(dataset, columns) for dataset, columns in by_dataset(table.columns)],
        "warnings": table.warnings,
        "legend": legend(table, "Bold", "†"),
        "notes": list(notes(table)),
    }
