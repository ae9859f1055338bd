"""Draws a document in 80 columns. Colour is dropped in a pipe and under NO_COLOR."""

import io
import os
from collections.abc import Iterable
from typing import TextIO

from rich.console import Console
from rich.padding import Padding
from rich.table import Table as RichTable
from rich.text import Text

from halu.reports.document import Block, Heading, Paragraph, ShellCommand, Table, Tone
from halu.reports.wording import inert

WIDTH = 80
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
        color_system="standard" if colour else None,
        highlight=False,
    )
    previous: Block | None = None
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
                console.print(Padding(_table(block), (0, 0, 0, 2), expand=False))
        previous = block
    return "".join(line.rstrip() + "\n" for line in output.getvalue().splitlines())


def _table(table: Table) -> RichTable:
    drawn = RichTable(box=None, show_header=bool(table.header), header_style="dim", pad_edge=False)
    for position in range(max(map(len, [table.header, *table.rows]))):
        title = Text(inert(table.header[position])) if table.header else Text()
        is_text = position < table.text_columns
        drawn.add_column(title, justify="left" if is_text else "right", overflow="fold", no_wrap=not is_text)
    for row in table.rows:
        drawn.add_row(*(Text(inert(cell)) for cell in row))
    return drawn
