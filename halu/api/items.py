"""Writing a run's items to a file."""

import json
import logging
import sys
from pathlib import Path

import polars as pl

from halu.api.results import Run
from halu.errors import InputError
from halu.files.storing import replacing_bytes
from halu.reports.markup import as_csv

log = logging.getLogger("halu")

_FORMATS = {".csv": "csv", ".jsonl": "jsonl", ".ndjson": "jsonl", ".parquet": "parquet", "": "jsonl"}


def export_items(run: Run, out: Path | None) -> None:
    """The file's ending chooses the format. Standard output gets JSON Lines."""
    if not (format := _FORMATS.get(out.suffix.lower() if out else "")):
        raise InputError(f"{out}: for --format items, --out must end in .csv, .jsonl or .parquet.")
    if reason := run.data.incomplete_because:
        log.warning("The run is incomplete: %s.", reason)
    if not out or str(out) == "-":
        sys.stdout.buffer.write(run.items.write_ndjson().encode())
        sys.stdout.buffer.flush()
        return
    with replacing_bytes(out) as file:
        if format == "parquet":
            run.items.write_parquet(file)
        else:
            file.write((_as_csv(run.items) if format == "csv" else run.items.write_ndjson()).encode())


def _as_csv(items: pl.DataFrame) -> str:
    """A cell holds no list, so a context is given as JSON."""
    rows = (
        [json.dumps(cell, ensure_ascii=False) if isinstance(cell, list) else cell for cell in row]
        for row in items.iter_rows()
    )
    return as_csv(items.columns, rows)
