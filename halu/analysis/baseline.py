"""A run's labels in one small file, to commit and gate against. It holds no text from the conversations.

`halu export RUN --format baseline` writes one small JSON file to commit. It has ids, labels, hashes and timings. It
has no conversation text, and leaves out the system's options and description. A run that is unfinished, or has over
2% system errors in a stage, cannot be exported as one.

A baseline is tied to the version of its judge. Against a baseline of `local@1`, the gate judges the run with that
version too, and prints the command that moves the baseline to the current one. Against another version of an `llm:`
or `cascade:` judge, the gate calls no LLM. It exits 3, and prints the commands that judge the baseline's run again
or make this run the new baseline. Neither records anything.
"""

import json
from collections import defaultdict
from pathlib import Path
from typing import Any, Literal, TextIO

import polars as pl
from pydantic import TypeAdapter, ValidationError

from halu.analysis.columns import COLUMNS, FOR_DIAGNOSIS
from halu.analysis.run_data import RunData
from halu.analysis.run_summary import RunSummary
from halu.errors import InputError, first_problem
from halu.files import read_json_values
from halu.records.base import Record

VERSION = 1
_PLACE = ("item", "user", "session", "repeat")
_PRIVATE_SETTINGS = ("options", "system_description")  # may quote prompts or hosts
# What a file may lack: those, and keys that came after it was written.
_ABSENT_SETTINGS: dict[str, Any] = {
    **{key: {} for key in _PRIVATE_SETTINGS},
    **dict.fromkeys(("benchmark", "errata_sha256", "shard", "max_k")),
    "notes": [],
    "sweep": [],
    "repeats": 1,
    "judge_version": 1,
    "judge_agreement": {},
}


class PackedTable(Record):
    """Most items share their labels with many others, so each distinct row is written once."""

    columns: list[str]
    rows: list[list[Any]]
    # By "repeat user/kind": a `session.position=row` for each item, space-separated.
    items: dict[str, str]


_EMPTY = PackedTable(columns=[], rows=[], items={})


class BaselineFile(Record):
    kind: Literal["halu-baseline"]
    version: int
    settings: dict[str, Any]
    obstacles: dict[str, str]
    gold: dict[str, str]
    traced_by_ceiling: bool = False
    spending: list[dict[str, Any]]
    tables: dict[str, PackedTable]


def write_baseline(data: RunData, file: TextIO) -> None:
    baseline = BaselineFile(
        kind="halu-baseline",
        version=VERSION,
        settings={key: value for key, value in data.settings.items() if key not in _PRIVATE_SETTINGS},
        obstacles=data.obstacles,
        gold=data.gold,
        traced_by_ceiling=data.traced_by_ceiling,
        spending=data.frames["spending"]
        .group_by("hook", "name", "repeat", maintain_order=True)
        .sum()
        .to_dicts(),
        tables={
            name: _pack(frame)
            for name, frame in data.frames.items()
            if name not in (*FOR_DIAGNOSIS, "spending")
        },
    )
    # A line a table: small, and a diff still shows which stage moved.
    head, tables = baseline.model_dump(exclude={"tables"}), baseline.tables.items()
    lines = ",\n".join(f"{json.dumps(name)}:{table.model_dump_json()}" for name, table in tables)
    file.write(f'{json.dumps(head)[:-1]},\n"tables": {{\n{lines}\n}}}}\n')


def read_baseline(path: Path) -> RunData:
    found = next(read_json_values(path, data=False), None)
    if not found or not isinstance(found.value, dict) or found.value.get("kind") != "halu-baseline":
        raise InputError(f"{path} is neither a run folder nor a file from `halu export --format baseline`.")
    if isinstance(version := found.value.get("version"), int) and version > VERSION:
        raise InputError(
            f"{path} has format version {version}, and this halu reads up to {VERSION}. Upgrade halu."
        )
    baseline = found.parse(BaselineFile)
    try:
        settings = TypeAdapter(RunSummary).validate_python(_ABSENT_SETTINGS | baseline.settings)
        frames = {
            name: _unpack(baseline.tables.get(name, _EMPTY), columns) for name, columns in COLUMNS.items()
        }
        frames["spending"] = pl.DataFrame(baseline.spending, schema=COLUMNS["spending"] | {"repeat": int})
    except (ValueError, LookupError, TypeError, pl.exceptions.PolarsError) as error:
        problem = first_problem(error) if isinstance(error, ValidationError) else error
        raise InputError(f"{path} is damaged: {problem}. Export the baseline again.") from error
    earlier = {
        need: "an earlier release made the baseline"
        for table, need in (("searches", "checklist"), ("lasting", "lasting"))
        if table not in baseline.tables
    }
    # Before `traced` was stored, every answer was.
    frames["questions"] = frames["questions"].with_columns(
        traced=pl.coalesce("traced", pl.col("label").is_not_null())
    )
    return RunData(
        settings,
        frames,
        baseline.obstacles | earlier,
        baseline.gold,
        traced_by_ceiling=baseline.traced_by_ceiling,
    )


def _pack(frame: pl.DataFrame) -> PackedTable:
    labels = frame.drop(_PLACE)
    if "seconds" in labels.columns:
        labels = labels.with_columns(pl.col("seconds").round(6))
    distinct: dict[tuple[Any, ...], int] = {}
    items = defaultdict(list)
    for item, repeat, row in zip(frame["item"], frame["repeat"], labels.rows(), strict=True):
        prefix, _, place = item.rpartition("/")
        items[f"{repeat} {prefix}"].append(f"{place}={distinct.setdefault(row, len(distinct))}")
    packed = {prefix: " ".join(entries) for prefix, entries in items.items()}
    return PackedTable(columns=labels.columns, rows=list(map(list, distinct)), items=packed)


def _unpack(table: PackedTable, columns: dict[str, Any]) -> pl.DataFrame:
    if not table.items:
        return pl.DataFrame(schema=columns | {"repeat": int})
    stored = dict(zip(table.columns, zip(*table.rows, strict=True), strict=True))
    absent = [None] * len(table.rows)  # a column that came after the file was written
    labels = pl.DataFrame(
        [
            pl.Series(name, stored.get(name, absent), kind)
            for name, kind in columns.items()
            if name not in _PLACE
        ]
    )
    key, entry = pl.col("key").str.splitn(" ", 2).struct, pl.col("entry").str.splitn("=", 2).struct
    items = (
        pl.DataFrame(
            {"key": list(table.items), "entry": [entries.split() for entries in table.items.values()]}
        )
        .with_columns(repeat=key[0].cast(pl.Int64), prefix=key[1], user=key[1].str.replace(r"/[^/]*$", ""))
        .explode("entry")
        .with_columns(
            item=pl.concat_str("prefix", entry[0], separator="/"),
            session=entry[0].str.splitn(".", 2).struct[0].cast(pl.Int64) - 1,
            row=entry[1].cast(pl.UInt32),
        )
    )
    if items["row"].has_nulls():
        raise ValueError("an item has no row")
    return items.select(_PLACE).hstack(labels[items["row"]]).select(*columns, "repeat")
