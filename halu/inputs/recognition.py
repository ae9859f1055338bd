"""Tells what a JSON or Parquet file holds, by its first value and never by its name."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any, Literal, NamedTuple

from halu.benchmarks.contract import Benchmark
from halu.benchmarks.registry import BENCHMARKS, OWN_DATA
from halu.errors import InputError
from halu.files import Located, read_json_values
from halu.files.parquet import is_parquet, read_parquet_rows
from halu.inputs import native
from halu.inputs.chat_exports import is_exported_chat
from halu.inputs.log_fields import LogFields
from halu.inputs.tables import is_table
from halu.inputs.traces.finding import spans_in

_DATA_SETS = "; ".join(
    [
        'halu\'s format starts with {"kind": "halu", "version": 1}',
        *(each.how_to_tell for each in BENCHMARKS if each.how_to_tell),
    ]
)


class Recognised(NamedTuple):
    format: Benchmark | Literal["native", "log"]
    lines: Iterator[Located]


def recognise(path: Path, logs: LogFields | None = None) -> Recognised:
    """`logs` says where a chat log keeps its fields, if the caller takes chat logs."""
    if is_parquet(path):
        return _parquet(path)
    lines = read_json_values(_file_in(path) if path.is_dir() else path)
    if (first := next(lines, None)) is None:
        raise InputError(f"{path}: the file is empty.")
    if format := _format_of(first.value, logs):
        return Recognised(format, chain([first], lines))
    advice = " `halu data convert` reads chat logs and sheets."
    if logs:
        has = f", out of {', '.join(first.value):.200}" if isinstance(first.value, dict) else ""
        advice = f"\nIf it is a chat log, name its fields with --messages-field, --role-field and --text-field{has}."
    raise first.error(f"this is not a data set: {_DATA_SETS}.{advice}")


def _parquet(path: Path) -> Recognised:
    """Only benchmarks are published in this form."""
    rows = read_parquet_rows(path)
    if (first := next(rows, None)) is None:
        raise InputError(f"{path}: the file is empty.")
    if isinstance(format := _format_of(first.value, None), Benchmark):
        return Recognised(format, chain([first], rows))
    raise InputError(
        f"{path}: this is a Parquet file, and of no benchmark that halu knows. Save it as JSON Lines."
    )


def _format_of(first: Any, logs: LogFields | None) -> Benchmark | Literal["native", "log"] | None:
    fields = first if isinstance(first, dict) else {}
    if native.is_header(fields):
        return "native"
    if sure := next((each for each in BENCHMARKS if each.recognises(fields)), None):
        return sure
    if logs and (_is_log(first, logs) or logs != LogFields()):
        return "log"
    if native.has_kind(fields):
        return "native"
    return next((each for each in BENCHMARKS if each.resembles(fields)), None)


def _is_log(first: Any, fields: LogFields) -> bool:
    chats = [first, *(fields.inner(first) or [])[:3]]
    return fields.recognises(first) or any(map(is_exported_chat, chats)) or any(spans_in(first, fields))


def _file_in(folder: Path) -> Path:
    if file := next(filter(None, (each.file_in(folder) for each in BENCHMARKS)), None):
        return file
    raise InputError(f"{folder}: this folder is not a data set: {_DATA_SETS}.")


def benchmark_of_results(path: Path, format: str | None) -> Benchmark:
    """Whose result file this is. `format` overrules its content. Answers alone can be to any data set."""
    if format:
        return next(each for each in BENCHMARKS if each.results_format == format)
    if not (path.is_file() and is_table(path)) and (first := next(read_json_values(path), None)):
        fields = first.value if isinstance(first.value, dict) else {}
        return next((each for each in BENCHMARKS if each.recognises_results(fields)), OWN_DATA)
    return OWN_DATA
