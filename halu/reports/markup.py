"""Draws a document as Markdown or a piece of HTML, and a table as CSV or LaTeX. In each, text stays text.

A report in `text` is 80 columns wide, and has colour only on a terminal without `NO_COLOR`. `markdown` is the same
report for a pull request or a wiki. `csv` has a row for each metric and slice, and with `--reviews` four more
columns for the corrected rate. In CSV, text that a spreadsheet would run as a formula gets a `'` in front.
"""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from html import escape

from halu.reports.document import Block, Heading, Paragraph, ShellCommand, Table, Tone
from halu.reports.wording import inert

# An underscore inside a word is no emphasis, and metric names are full of them.
_MARKDOWN = re.compile(r"[\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])|^[#+=-]|(?<=^\d)[.)](?= )")
# As entities, these open no tag, and make no link or mention in a pull request.
_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", "@": "&#64;&#8203;", "://": ":&#8203;//"}
LATEX_ESCAPES = {char: f"\\{char}" for char in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # at the start of a row it would be read as the line break's argument
}
# These read on a light page and on a dark one.
_STYLES: dict[Tone, str] = {
    "plain": "",
    "quiet": "opacity:.7",
    "strong": "font-weight:bold",
    "good": "font-weight:bold;color:#009E73",
    "bad": "font-weight:bold;color:#D55E00",
    "warning": "border-left:3px solid #E69F00;padding-left:.5em",
}


def markdown(blocks: Iterable[Block]) -> str:
    parts: list[str] = []
    for block in blocks:
        match block:
            case Heading(text):
                parts.append(f"{'###' if parts else '##'} {_escaped(text)}")
            case Paragraph(text, tone):
                parts.append(f"**{_escaped(text)}**" if tone in ("strong", "good", "bad") else _escaped(text))
            case ShellCommand():
                parts.append(f"    {inert(block.line)}")
            case Table():
                parts.append(_markdown_table(_with_a_column_of_notes(block)))
                if block.footnotes:
                    parts.append("\n".join(f"- {_escaped(note)}" for note in block.footnotes))
    return "\n\n".join(parts) + "\n"


def _with_a_column_of_notes(table: Table) -> Table:
    if not any(row[0] in table.notes for row in table.rows):
        return table
    rows = [(row[0], table.notes.get(row[0], ""), *row[1:]) for row in table.rows]
    return Table(table.header and (table.header[0], "", *table.header[1:]), rows, table.text_columns + 1)


def _markdown_table(table: Table) -> str:
    def line(cells: Iterable[str]) -> str:
        return f"| {' | '.join(cells)} |"

    width = max(map(len, [table.header, *table.rows]))
    rule = line("---" if position < table.text_columns else "---:" for position in range(width))
    header, *rows = (line(map(_escaped, row)) for row in (table.header or [""] * width, *table.rows))
    return "\n".join([header, rule, *rows])


def _escaped(text: str) -> str:
    text = _MARKDOWN.sub(lambda match: f"\\{match.group()}", inert(text))
    for plain, entity in _ENTITIES.items():
        text = text.replace(plain, entity)
    return text


def html(blocks: Iterable[Block]) -> str:
    """For a notebook, which styles it. The classes keep it from reading text between dollar signs as maths."""

    def element(tag: str, text: str, style: str = "") -> str:
        return f"<{tag}{style and f' style={style!r}'}>{escape(inert(text))}</{tag}>"

    def row(tag: str, cells: Sequence[str], table: Table) -> str:
        sides = ("left" if place < table.text_columns else "right" for place in range(len(cells)))
        return f"<tr>{''.join(element(tag, cell, f'text-align:{next(sides)}') for cell in cells)}</tr>"

    parts = []
    for block in blocks:
        match block:
            case Heading(text):
                parts.append(element("h4", text))
            case Paragraph(text, tone):
                parts.append(re.sub("`([^`]+)`", r"<code>\1</code>", element("p", text, _STYLES[tone])))
            case ShellCommand():
                parts.append(element("pre", block.line))
            case Table(header, rows):
                head = f"<thead>{row('th', header, block)}</thead>" * bool(header)
                body = "".join(row("td", cells, block) for cells in rows)
                parts.append(f"<table style='margin-left:0'>{head}<tbody>{body}</tbody></table>")
    return f"<div class='halu tex2jax_ignore mathjax_ignore'>{''.join(parts)}</div>"


def as_csv(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Give numbers as numbers: text that a spreadsheet would take for a formula gets a quote in front."""

    def cell(value: object) -> object:
        if not isinstance(value, str):
            return value
        text = inert(value)
        return f"'{text}" if text.startswith(("=", "+", "-", "@")) else text

    output = io.StringIO()
    csv.writer(output, lineterminator="\n").writerows(map(cell, row) for row in (header, *rows))
    return output.getvalue()


def latex(table: Table) -> str:
    def line(cells: Iterable[str]) -> str:
        return (
            " & ".join("".join(LATEX_ESCAPES.get(char, char) for char in inert(cell)) for cell in cells)
            + r" \\"
        )

    columns = "l" * table.text_columns + "r" * (len(table.header) - table.text_columns)
    lines = [
        rf"\begin{{tabular}}{{{columns}}}",
        r"\hline",
        line(table.header),
        r"\hline",
        *map(line, table.rows),
    ]
    return "\n".join([*lines, r"\hline", r"\end{tabular}"]) + "\n"
