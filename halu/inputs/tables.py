"""Tables in CSV, TSV and XLSX files: finds the header, and gives each row below it by column name."""

import csv
import io
import re
import unicodedata
import warnings
import zipfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from itertools import chain, islice, repeat
from pathlib import Path
from typing import Any, TextIO

from halu.errors import HaluError, InputError
from halu.files import Located, archives, limits, open_text, replacing
from halu.files.opening import ZIP, open_bytes
from halu.files.storing import replacing_bytes
from halu.formats.problems import OnProblem, Problem

IsHeader = Callable[[Sequence[str]], bool]

ROWS_ABOVE_HEADER = 50
_SEPARATORS = ",;\t|"
_MOST_ROWS = 1 << 20  # Excel's own limit
_MOST_COLUMNS = 256  # or one cell far to the right would cost 16,384 in each row
_LONGEST_XLSX_TEXT = 32_767
# A spreadsheet runs such a cell of a CSV file as a formula, unless an apostrophe stands in front.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


@dataclass(frozen=True)
class SheetTable:
    header: Located  # its value is the list of column names
    rows: list[Located]  # each value is the list of cells, with "" for an empty one


def too_wide(row: Located, table: SheetTable) -> Problem:
    message = (
        f"this row has {len(row.value)} cells, and the header {len(table.header.value)}. "
        "A text or a number that holds the separator needs quotes around it."
    )
    return Problem.at(row, "invalid-line", message)


def is_workbook(path: Path) -> bool:
    if not path.is_file():  # a look into a pipe would use up its start
        return False
    with open_bytes(path) as file:
        return file.peek(4).startswith(ZIP)


def is_table(path: Path) -> bool:
    if is_workbook(path):
        return True
    with open_text(path) as file:
        lines = (line.strip("\ufeff\x1a \t") for line in file.read(1 << 16).split("\n"))
    start = next((line for line in lines if line and not line.startswith(("//", "#", "```"))), "{")
    return not start.startswith("{") and not (start.startswith("[") and start[1:].lstrip()[:1] in "{[]")


def records(table: SheetTable, report: OnProblem) -> Iterator[Located]:
    """Each row as the JSON object that it stands for."""
    titles = table.header.value
    for row in table.rows:
        if any(cell != "" for cell in row.value[len(titles) :]):
            report(too_wide(row, table))
        yield row._replace(value=dict(zip(titles, chain(row.value, repeat("")), strict=False)))


def read_tables(path: Path, is_header: IsHeader, report: OnProblem) -> Iterator[SheetTable]:
    """The table of a text file, or of each sheet of a workbook. What has no such header is passed over."""
    for rows in _tabs(path) if is_workbook(path) else [_text_rows(path, is_header)]:
        filled = (row for row in rows if any(cell != "" for cell in row.value))
        for row in islice(filled, ROWS_ABOVE_HEADER):
            if is_header(names := list(map(str, row.value))):
                # Files that were joined end to end repeat their header.
                yield SheetTable(row._replace(value=names), [each for each in filled if each.value != names])
                break
        else:
            if isinstance(rows, list) and rows:
                report(
                    Problem.at(
                        rows[0], "skipped-sheet", "no known header, so the sheet is not read", "warning"
                    )
                )


def _cell(value: Any) -> Any:
    if not isinstance(value, str):
        return "" if value is None else value
    return unicodedata.normalize("NFC", value).strip().strip("\ufeff\x1a\0")


def _text_rows(path: Path, is_header: IsHeader) -> Iterator[Located]:
    csv.field_size_limit(limits.CELL.most)
    if path.is_file():
        with open_bytes(
            path
        ) as packed:  # finds a gzip bomb in a second, where reading its rows takes minutes
            while packed.read(1 << 20):
                pass
    with open_text(path) as file:
        lines = _lines(path, file)
        for above, line in enumerate(islice(lines, ROWS_ABOVE_HEADER * 4)):  # noqa: B007
            if separator := _separator(line, is_header):
                break
        else:
            return
        reader = csv.reader(chain([line], lines), delimiter=separator, skipinitialspace=True, strict=True)
        start = above + 1
        try:
            for cells in reader:
                if any(cells) and not (len(cells) == 1 and cells[0].startswith("```")):
                    plain = (cell[1:] if cell[:1] == "'" and _FORMULA.match(cell) else cell for cell in cells)
                    yield Located(list(map(_cell, plain)), path, start)
                start = above + reader.line_num + 1
        except csv.Error as error:
            fault = (
                'a quote (") in this row is not closed where its cell ends. One inside a cell is written "".'
            )
            if "field limit" in str(error):
                fault = limits.CELL.passed('a quote (") is not closed, or a cell holds')
            raise Located(None, path, start).error(fault) from None


def _lines(path: Path, file: TextIO) -> Iterator[str]:
    longest = limits.LINE.most
    for number, line in enumerate(iter(lambda: file.readline(longest + 1), ""), 1):
        if len(line) > longest:
            raise Located(None, path, number).error(limits.LINE.passed("the line holds"))
        # Spaces after a closing quote at the end of a line are no fault, though `csv` thinks so.
        yield line.rstrip(" \n") + "\n" if line.rstrip(" \n").endswith('"') else line


def _separator(line: str, is_header: IsHeader) -> str | None:
    """The separator under which this line is the header, if any."""
    splits = {}
    for separator in _SEPARATORS:
        with suppress(csv.Error):
            splits[separator] = next(csv.reader([line[:20_000]], delimiter=separator, skipinitialspace=True))
    fitting = [separator for separator, names in splits.items() if is_header(names)]
    return max(fitting, key=lambda separator: len(splits[separator]), default=None)


def _tabs(path: Path) -> Iterator[list[Located]]:
    import openpyxl

    if (names := archives.members(path)) is not None and (
        kind := archives.kind_of(names)
    ) != archives.WORKBOOK:
        raise InputError(f"{path}: this is {kind}.")
    with open_bytes(path) as file:
        packed = file.read(limits.LINE.most + 1)
    if len(packed) > limits.LINE.most:
        raise InputError(limits.LINE.passed(f"{path}: the workbook holds"))
    try:
        # zipfile gives no more of a part than the size that it declares.
        parts = zipfile.ZipFile(io.BytesIO(packed)).infolist()
        limits.check_unpacked(path, len(packed), sum(part.file_size for part in parts))
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about styles and extensions, which we don't read
            with closing(openpyxl.load_workbook(io.BytesIO(packed), read_only=True, data_only=True)) as book:
                tabs = [list(_tab_rows(path, tab)) for tab in book.worksheets if tab.sheet_state == "visible"]
    except HaluError:
        raise
    except zipfile.BadZipFile as error:
        raise InputError(f"{path}: this zip archive or workbook is cut off or damaged ({error}).") from error
    except Exception as error:  # a damaged workbook makes openpyxl raise errors of every kind
        raise InputError(
            f"{path}: cannot be read as an XLSX workbook ({str(error)[:100]}). Save it as XLSX or CSV."
        ) from error
    return iter(tabs)


def _tab_rows(path: Path, tab: Any) -> Iterator[Located]:
    tab.reset_dimensions()  # many programs declare a wrong size
    for number, cells in enumerate(
        islice(tab.iter_rows(max_col=_MOST_COLUMNS, values_only=True), _MOST_ROWS), 1
    ):
        if cells.count(None) < len(cells):
            last = max(position for position, cell in enumerate(cells) if cell is not None)
            yield Located(list(map(_cell, cells[: last + 1])), path, number, tab.title)


def write_tables(
    path: Path, tables: Mapping[str, Iterable[Mapping[str, Any]]], columns: Sequence[str]
) -> None:
    """A workbook with a sheet for each table, if the name ends in .xlsx. Else one CSV or TSV table of all."""
    if path.suffix.lower() == ".xlsx":
        _write_workbook(path, tables, columns)
        return
    with replacing(path) as file:
        file.write("\ufeff")  # without which Excel does not read UTF-8
        writer = csv.writer(
            file, delimiter="\t" if path.suffix.lower() == ".tsv" else ",", lineterminator="\n"
        )
        writer.writerow(columns)
        for row in chain.from_iterable(tables.values()):
            cells = (str(row.get(name, "")).replace("\r", "\n") for name in columns)
            writer.writerow(f"'{cell}" if _FORMULA.match(cell) else cell for cell in cells)


def _write_workbook(
    path: Path, tables: Mapping[str, Iterable[Mapping[str, Any]]], columns: Sequence[str]
) -> None:
    import openpyxl

    book = openpyxl.Workbook()
    book.remove(book.worksheets[0])
    for title, given in tables.items():
        rows, tab = list(given), book.create_sheet(title)
        used = [name for name in columns if any(name in row for row in rows)] or list(columns)
        for number, cells in enumerate([used, *([row.get(name, "") for name in used] for row in rows)], 1):
            for position, value in enumerate(cells, 1):
                if not isinstance(value, str):
                    tab.cell(number, position, value)
                elif value:
                    text = _NOT_IN_XML.sub(" ", value)[:_LONGEST_XLSX_TEXT]
                    tab.cell(number, position, text).data_type = "s"  # never a formula
        for position, name in enumerate(used, 1):
            longest = max(len(str(row.get(name, ""))) for row in [{name: name}, *rows])
            tab.column_dimensions[tab.cell(1, position).column_letter].width = min(longest + 2, 60)
        tab.freeze_panes = "A2"
    with replacing_bytes(path) as file:
        book.save(file)
