"""A table of results as LaTeX, to go into a float. It needs booktabs, and shrinks to fit if graphicx is loaded."""

import re
import unicodedata
from collections.abc import Iterable, Iterator

from halu.analysis.results_table import Column, ResultsTable, TableCell
from halu.records.metric import Unit
from halu.reports.markup import LATEX_ESCAPES
from halu.reports.results_table import (
    Panel,
    by_dataset,
    count_of,
    interval_of,
    legend,
    notes,
    panels,
    rows,
    title_of,
    value_of,
)
from halu.reports.wording import inert

# In points, at \footnotesize: the text of a two-column page, and about what things take.
_PAGE, _LETTER, _SMALL_LETTER, _GAP = 500, 4.0, 2.7, 8

_GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi o pi rho varsigma sigma tau upsilon "
    "phi chi psi omega"
)
_ESCAPES = (
    LATEX_ESCAPES
    | {chr(ord("α") + place): f"$\\{name}$" for place, name in enumerate(_GREEK.split())}
    | {
        "ο": "o",
        "Δ": r"$\Delta$",
        "†": r"\dag{}",
        "↓": r"$\downarrow$",
        "*": "{*}",
        '"': "''",
        "`": r"\textasciigrave{}",
    }
)
# Runs of characters that pdfLaTeX has no glyph for, whichever font encoding the paper uses.
_NO_GLYPH = re.compile("(?:[^ -~À-žα-ωΔ†↓–—‘’“”…°±§·]|[ÐÞðþĄąĐđĘęĦħĮįĸĿŀŉŊŋŦŧŲų])+")

_OPENING = r"""% Needs \usepackage{booktabs,graphicx}. Put it into a table* or table environment, with your caption.
\begin{minipage}{\linewidth}\footnotesize\setlength{\tabcolsep}{4pt}
\sbox0{\begin{tabular}{@{}c@{}}"""
_FITTING = r"""\end{tabular}}
\ifdefined\resizebox
\ifdim\wd0>\linewidth\sbox0{\resizebox{\linewidth}{!}{\usebox0}}\fi
\ifdim\dimexpr\ht0+\dp0>.75\textheight\sbox0{\resizebox*{!}{.75\textheight}{\usebox0}}\fi
\fi
\smallskip{\centering\usebox0\par}\smallskip\scriptsize\raggedright"""


def latex_text(text: str) -> str:
    """XeLaTeX and LuaLaTeX get every character. pdfLaTeX gets the code points of those that would stop it."""

    def plain(part: str) -> str:
        return "".join(_ESCAPES.get(char, char) for char in part).replace("--", "-{}-")

    def foreign(part: str) -> str:
        points = " ".join(f"U+{ord(char):04X}" for char in part)
        return rf"\ifdefined\Umathcode{{{part}}}\else{{[{points}]}}\fi{{}}"

    parts = re.split(f"({_NO_GLYPH.pattern})", unicodedata.normalize("NFC", inert(text)))
    return "".join(foreign(part) if place % 2 else plain(part) for place, part in enumerate(parts))


def table_latex(table: ResultsTable) -> str:
    def fits(panel: Panel) -> bool:
        names = _LETTER * max(map(len, table.systems))
        return names + sum(_GAP + _width(table, column) for column in panel) <= _PAGE

    tabulars = ["\n".join(_tabular(table, panel)) for panel in panels(table, fits)]
    below = (legend(table, "Bold", "†"), *table.warnings, *notes(table))
    lines = [
        _OPENING,
        " \\\\\n\\addlinespace\n".join(tabulars),
        _FITTING,
        *(latex_text(n.replace("`", "")) for n in below),
    ]
    return "\n".join([*lines, r"\end{minipage}"]) + "\n"


def _lines(column: Column) -> list[str]:
    """A metric's name in lines: its stage or benchmark, the rest, and any slice."""
    whole, bracket, slice = title_of(column).partition("[")
    first, dot, rest = whole.partition(".")
    return list(filter(None, (first + dot, rest, bracket + slice)))


def _width(table: ResultsTable, column: Column) -> float:
    cells = (
        _LETTER * (len(value_of(cell, column.unit)) + 1) + _SMALL_LETTER * len(interval_of(cell, column.unit))
        for cell in table.cells_in(column)
    )
    return max(*cells, *(_LETTER * (len(line) + 1) for line in _lines(column)))


def _tabular(table: ResultsTable, panel: Panel) -> Iterator[str]:
    def line(cells: Iterable[str]) -> str:
        return " & ".join(cells) + r" \\"

    def heading(column: Column) -> str:
        lines = r"\\".join(map(latex_text, _lines(column)))
        return rf"\begin{{tabular}}[b]{{@{{}}c@{{}}}}{lines}\end{{tabular}}"

    groups, rules, start = by_dataset(panel), [], 2
    for _, own in groups:
        rules.append(rf"\cmidrule(lr){{{start}-{start + len(own) - 1}}}")
        start += len(own)
    yield rf"\begin{{tabular}}{{l{'c' * len(panel)}}}"
    yield r"\toprule"
    yield line(["", *(rf"\multicolumn{{{len(own)}}}{{c}}{{{latex_text(name)}}}" for name, own in groups)])
    yield " ".join(rules)
    yield line(["System", *map(heading, panel)])
    yield r"\midrule"
    for system, row in zip(table.systems, rows(table, panel, _spelt), strict=True):
        yield line([latex_text(system), *row])
    yield r"\midrule"
    yield line(["$n$", *(count_of(table, column) for column in panel)])
    yield r"\bottomrule"
    yield r"\end{tabular}"


def _spelt(cell: TableCell, unit: Unit) -> str:
    value, interval = value_of(cell, unit).replace("-", "$-$"), interval_of(cell, unit).replace("-", "$-$")
    if cell.value is None:
        return rf"\textit{{{value}}}"
    marked = {"best": rf"\textbf{{{value}}}", "tied": rf"{value}$^\dagger$", None: value}[cell.mark]
    return marked + (rf" {{\tiny {interval}}}" if interval else "")
