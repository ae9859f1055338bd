"""A table of results as text, Markdown and CSV, and what every form of it shares."""

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from math import ceil

from rich.cells import cell_len

from halu.analysis.results_table import Column, ResultsTable, TableCell
from halu.analysis.statistics import FEWEST_USERS_AS_CLUSTERS
from halu.records.manifest import EXTRACTIVE_READER
from halu.records.metric import Unit
from halu.reports.document import Block, Paragraph, Table
from halu.reports.markup import as_csv, markdown
from halu.reports.terminal import WIDTH
from halu.reports.wording import inert, listed, number

Panel = Sequence[Column]

_TEXT_MARKS = {"best": "* ", "tied": "~ ", None: ""}
_MOST_MARKDOWN_COLUMNS = 6


def value_of(cell: TableCell, unit: Unit) -> str:
    """A rate is in percent, without the sign. What is no figure is said in words."""
    return cell.status if cell.value is None else number(cell.value, unit).removesuffix("%")


def interval_of(cell: TableCell, unit: Unit) -> str:
    if cell.low is None or cell.high is None:
        return ""
    ends = (number(end, unit).replace("100.0%", "100").removesuffix("%") for end in (cell.low, cell.high))
    return f"[{', '.join(ends)}]"


def count_of(table: ResultsTable, column: Column) -> str:
    """The items behind a column's figures."""
    counts = sorted({cell.n for cell in table.cells_in(column) if cell.value is not None})
    return " to ".join(f"{count:,}" for count in dict.fromkeys(counts[:1] + counts[-1:]))


def by_dataset(columns: Panel) -> list[tuple[str, Panel]]:
    return [(dataset, list(own)) for dataset, own in groupby(columns, lambda column: column.dataset)]


def panels(table: ResultsTable, fits: Callable[[Panel], bool]) -> list[Panel]:
    """The columns in parts that fit the page. A data set is split only if it is too wide alone, and then evenly."""
    found: list[Panel] = []
    for _, own in by_dataset(table.columns):
        if found and fits([*found[-1], *own]):
            found[-1] = [*found[-1], *own]
            continue
        for count in range(1, len(own) + 1):
            size = ceil(len(own) / count)
            parts = [own[start : start + size] for start in range(0, len(own), size)]
            if all(map(fits, parts)):
                break
        found += parts
    return found


def rows(table: ResultsTable, panel: Panel, spell: Callable[[TableCell, Unit], str]) -> list[list[str]]:
    """Each system's cells, without its name."""
    columns = ([spell(cell, column.unit) for cell in table.cells_in(column)] for column in panel)
    return [list(row) for row in zip(*columns, strict=True)]


def legend(table: ResultsTable, best: str, tied: str) -> str:
    """`best` and `tied` say how this form shows the marks."""
    text = "Rates are in percent. Brackets hold 95% intervals, and n counts the items."
    if any(column.better == "lower" for column in table.columns):
        text += " ↓ means that lower is better."
    if any(cell.mark for cell in table.cells):
        text += (
            f" {best} marks the best of a column, and {tied} those that a paired test cannot tell from it "
            "(Holm-corrected p of 0.05 or more)."
        )
    return text


def notes(table: ResultsTable) -> Iterator[str]:
    """All that must stand under the table, besides its legend and its warnings."""
    yield from table.notes
    missing: dict[tuple[str, str | None], dict[str, None]] = {}
    for cell in table.cells:
        if cell.status == "not measured":
            missing.setdefault((cell.system, cell.reason), {})[cell.metric] = None
    systems: dict[str, list[str]] = {}
    for (system, reason), metrics in missing.items():
        systems.setdefault(f"{', '.join(metrics)} ({reason})", []).append(system)
    yield from (f"Not measured for {listed(names)}: {what}." for what, names in systems.items())
    runs = [
        (run.dataset, run.settings) for run in table.runs if run.settings and run.dataset in table.datasets
    ]
    few = dict.fromkeys(dataset for dataset, each in runs if each["users"] < FEWEST_USERS_AS_CLUSTERS)
    if few:
        yield (
            f"With fewer than {FEWEST_USERS_AS_CLUSTERS} users, the intervals and tests on {listed(list(few))} "
            "describe these histories only."
        )
    if any(each["reader"] == EXTRACTIVE_READER and "qa" in each["stages"] for _, each in runs):
        yield (
            "Scores of the extractive reader's answers are mostly its own errors. "
            "qa.ceiling is what a perfect reader would get."
        )
    if judges := list(dict.fromkeys(f"{each['judge']}@{each['judge_version']}" for _, each in runs)):
        yield f"Judged by {listed(judges)}. Intervals do not include a judge's errors."


def _closing(table: ResultsTable, best: str, tied: str) -> Iterator[Block]:
    yield from (Paragraph(f"Warning: {warning}", "warning") for warning in table.warnings)
    yield from (Paragraph(note, "quiet") for note in (legend(table, best, tied), *notes(table)))


def title_of(column: Column) -> str:
    return column.metric + " ↓" * (column.better == "lower")


def table_document(table: ResultsTable) -> Iterator[Block]:
    """For a terminal."""

    def spell(cell: TableCell, unit: Unit) -> str:
        return f"{_TEXT_MARKS[cell.mark]}{value_of(cell, unit)} {interval_of(cell, unit)}".rstrip()

    def drawn(panel: Panel) -> Table:
        datasets = [name * (not place) for name, own in by_dataset(panel) for place in range(len(own))]
        body = ([system, *row] for system, row in zip(table.systems, rows(table, panel, spell), strict=True))
        counts = ["n", *(count_of(table, column) for column in panel)]
        return Table(["", *datasets], [["system", *map(title_of, panel)], *body, counts])

    def fits(panel: Panel) -> bool:
        part = drawn(panel)
        columns = zip(part.header, *part.rows, strict=True)
        return sum(2 + max(cell_len(inert(cell)) for cell in column) for column in columns) <= WIDTH

    yield from map(drawn, panels(table, fits))
    yield from _closing(table, "*", "~")


def table_markdown(table: ResultsTable) -> str:
    """Not drawn from a document, whose cells cannot be bold."""

    def escaped(text: str) -> str:
        return markdown([Paragraph(text)]).strip()

    def spell(cell: TableCell, unit: Unit) -> str:
        shape = {"best": "**{}**", "tied": "{}†", None: "{}"}[cell.mark]
        return f"{shape.format(value_of(cell, unit))} {interval_of(cell, unit)}".rstrip()

    def drawn(panel: Panel) -> str:
        lines = [
            ["system", *(escaped(f"{column.dataset}: {title_of(column)}") for column in panel)],
            ["---", *["---:"] * len(panel)],
            *(
                [escaped(name), *row]
                for name, row in zip(table.systems, rows(table, panel, spell), strict=True)
            ),
            ["n", *(count_of(table, column) for column in panel)],
        ]
        return "".join(f"| {' | '.join(line)} |\n" for line in lines)

    parts = panels(table, lambda panel: len(panel) <= _MOST_MARKDOWN_COLUMNS)
    return "\n".join([*map(drawn, parts), markdown(_closing(table, "Bold", "†"))])


def table_csv(table: ResultsTable) -> str:
    """A row for each cell, with rates as fractions."""
    return as_csv(list(TableCell.model_fields), (list(dict(cell).values()) for cell in table.cells))
