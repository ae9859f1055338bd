"""Streams the rows of a Parquet file, each as the JSON object that it stands for."""

from collections.abc import Iterator
from pathlib import Path

from halu.errors import InputError
from halu.files.json_values import Located
from halu.files.opening import open_bytes

_MARK = b"PAR1"
_ROWS_AT_ONCE = 256  # a row may hold a whole book


def is_parquet(path: Path) -> bool:
    if not path.is_file():  # a look into a pipe would use up its start
        return False
    with open_bytes(path) as file:
        return file.peek(4).startswith(_MARK)


def read_parquet_rows(path: Path) -> Iterator[Located]:
    """A row's number, from 1, stands for its line."""
    import polars as pl

    try:
        table = pl.scan_parquet(path.resolve(), glob=False, hive_partitioning=False)
        for start in range(0, table.select(pl.len()).collect().item(), _ROWS_AT_ONCE):
            rows = table.slice(start, _ROWS_AT_ONCE).collect().iter_rows(named=True)
            yield from (Located(row, path, number) for number, row in enumerate(rows, start + 1))
    except (OSError, pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        reason = str(error).partition("\n")[0]
        raise InputError(
            f"{path}: this Parquet file cannot be read. Is it packed, or cut off? ({reason})"
        ) from error
