"""Draws a document in 80 columns. Colour is dropped in a pipe and under NO_COLOR."""

import io
import os
from collections.abc import Iterable, Iterator, Sequence
from math import ceil
from typing import TextIO

from rich.cells import cell_len
from rich.console import Console
from rich.padding import Padding
from rich.table import Table as RichTable
from rich.text import Text

from halu.reports.document import Block, Heading, Paragraph, ShellCommand, Table, Tone
from halu.reports.wording import inert

WIDTH = 80
_WIDEST_NAME, _LEAST_TITLE = 44, 12  # a longer name of a metric, or of a run, may be wrapped
_STYLES: dict[Tone, str] = {
    "plain": "",
    "quiet": "dim",
    "strong": "bold",
    "good": "bold green",
    "bad": "bold red",
    "warning": "yellow",
}


def wants_colour(stream: TextIO) -> bool:
    return stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def render(blocks: Iterable[Block], *, colour: bool = False) -> str:
    output = io.StringIO()
    console = Console(
        file=output,
        width=WIDTH,
        force_terminal=colour,
        force_jupyter=False,  # or a notebook is shown the text, and the caller gets none
        color_system="standard" if colour else None,
        highlight=False,
    )
    previous: Block | None = None
    said: set[str] = set()  # a footnote is given once
    for block in blocks:
        if (
            previous
            and not isinstance(previous, Heading)
            and not (type(block) is type(previous) is not Table and not isinstance(block, Heading))
        ):
            console.print()
        match block:
            case Heading(text):
                console.print(Text(inert(text), "bold cyan"))
            case Paragraph(text, tone):
                console.print(Text(inert(text), _STYLES[tone]))
            case ShellCommand():
                console.print(Text(f"  {inert(block.line)}", "bold"), soft_wrap=True)
            case Table():
                for part in _rows_and_notes(block):
                    console.print(part)
                for footnote in (each for each in block.footnotes if each not in said):
                    console.print(_note(footnote, indent=2))
                said.update(block.footnotes)
        previous = block
    return "".join(line.rstrip() + "\n" for line in output.getvalue().splitlines())


def _rows_and_notes(table: Table) -> Iterator[Padding]:
    """A note is as wide as the page, so the table is drawn in pieces around it."""
    if table.continues and table.rows:
        yield from _in_groups(table)
    elif not any(row[0] in table.notes for row in table.rows):
        yield _piece(table, table.header, table.rows)
    else:
        yield from _with_notes(table, _widths(table))


def _with_notes(table: Table, widths: Sequence[int]) -> Iterator[Padding]:
    for number, row in enumerate(table.rows):
        yield _piece(table, () if number else table.header, [row], widths)
        if note := table.notes.get(row[0]):
            yield _note(note, indent=6)


def _in_groups(table: Table) -> Iterator[Padding]:
    """As few groups of columns as fit, each with the first column again. The first group has the notes."""
    first, *cells = (
        max(cell_len(inert(cell)) for cell in column) for column in zip(*table.rows, strict=True)
    )
    first = min(max(first, cell_len(table.header[0])), _WIDEST_NAME)
    titles = [cell_len(inert(title)) for title in table.header[1:]]

    def widths(columns: range, most: int) -> list[int]:
        return [first, *(max(cells[n], min(titles[n], most)) for n in columns)]

    def fits(columns: range, most: int) -> bool:
        return sum(widths(columns, most)) + 2 * (len(columns) + 1) <= WIDTH

    for size in (ceil(len(cells) / count) for count in range(1, len(cells) + 1)):
        groups = [range(len(cells))[start : start + size] for start in range(0, len(cells), size)]
        if all(fits(columns, _LEAST_TITLE) for columns in groups):
            break
    for number, columns in enumerate(groups):
        most = next((most for most in range(WIDTH, 0, -1) if fits(columns, most)), 0)
        header, *rows = ([row[0], *(row[n + 1] for n in columns)] for row in (table.header, *table.rows))
        if number:
            yield Padding("")
        yield from _with_notes(
            Table(header, rows, notes={} if number else table.notes), widths(columns, most)
        )


def _widths(table: Table) -> list[int]:
    """A title that is wider than its column's cells, as a run's name can be, gets an even share of the room."""
    cells = [max(cell_len(inert(cell)) for cell in column) for column in zip(*table.rows, strict=True)]
    titles = [cell_len(inert(title)) for title in table.header] or cells
    for most in range(max(titles), 0, -1):
        widths = [max(cell, min(title, most)) for cell, title in zip(cells, titles, strict=True)]
        if sum(widths) + 2 * len(widths) <= WIDTH:
            return widths
    return cells


def _piece(
    table: Table, header: Sequence[str], rows: Sequence[Sequence[str]], widths: Sequence[int] = ()
) -> Padding:
    drawn = RichTable(box=None, show_header=bool(header), header_style="dim", pad_edge=False)
    for position in range(max(map(len, [header, *rows]))):
        is_text = position < table.text_columns
        drawn.add_column(
            Text(inert(header[position])) if header else Text(),
            justify="left" if is_text else "right",
            overflow="fold",
            no_wrap=not (is_text or widths),
            width=widths[position] if widths else None,
        )
    for row in rows:
        drawn.add_row(*(Text(inert(cell)) for cell in row))
    return Padding(drawn, (0, 0, 0, 2), expand=False)


def _note(text: str, indent: int) -> Padding:
    return Padding(Text(inert(text), "dim"), (0, 0, 0, indent))
