"""A row for each item of a run, with its verdict, its cause and its texts.

`halu export RUN --format items --out FILE` writes a row for each item, and `halu.load(RUN).items` is the same table
as a polars frame. The file's ending chooses CSV, JSON Lines or Parquet, and standard output gets JSON Lines. A
column that does not apply is null.

- `item` is the id that `halu explain` takes. `user`, `session` and `repeat` give its place, counted from 1.
- `kind` is `point`, `distractor`, `memory`, `update` or `question`, and `type` is the data set's own type.
- `verdict` is the label that `judge` gave, with its `confidence` and the `quote` that decided it.
- `unscored` says why there is no verdict, and `error` how the system's call failed.
- `metric` is the metric that the item counts in, and `score` is what it adds. Without repeats, a metric is the mean
  of its scores.
- `failure`, `cause` and `why` give the kind of failure and the stage to blame. The questions' causes add up to the
  report's.
- `stale` says whether an update counts in `update.stale`, and `stale_quote` is the old value that came back.
- `lasted`, `retained` and `delivered` say whether the item is right in `update.lasting`, `update.retention` and
  `retrieval.recall`.
- `text` is the fact, the update or the memory.
- `question`, `reference` and `answer` are a question's texts. `context` lists what search returned, for an update
  too.

CSV is meant for spreadsheets: each cell is on one line, `context` is JSON, and text that would be taken for a
formula has a `'` in front. The other two formats hold the texts exactly.
"""

from collections.abc import Iterator
from typing import Any

import polars as pl

from halu.analysis.columns import Row
from halu.analysis.definitions import DEFINITIONS
from halu.analysis.run_data import RunData
from halu.judging.judged_user import JudgedUser
from halu.records.events import Searched
from halu.records.verdicts import VerdictKey
from halu.runs.folder import RunFolder
from halu.runs.items import Item

ITEM_COLUMNS: dict[str, Any] = {
    "item": str,
    "user": str,
    "session": int,
    "repeat": int,
    "kind": str,
    "type": str,
    "verdict": str,
    "confidence": float,
    "quote": str,
    "judge": str,
    "unscored": str,
    "error": str,
    "metric": str,
    "score": float,
    "failure": str,
    "cause": str,
    "why": str,
    "stale": bool,
    "stale_quote": str,
    "lasted": bool,
    "retained": bool,
    "delivered": bool,
    "text": str,
    "question": str,
    "reference": str,
    "answer": str,
    "context": pl.List(pl.String),
}
_TEXTS = ("quote", "stale_quote", "text", "question", "reference", "answer", "context")
_MESSAGES = ("unscored", "error")  # may quote a text, and must still show that there was one
# Columns that hold an item's part in another metric than its own.
_FLAGS = {
    "stale": "update.stale",
    "lasted": "update.lasting",
    "retained": "update.retention",
    "delivered": "retrieval.recall",
}
_ITEM = ("item", "repeat")

col = pl.col


def items_of(folder: RunFolder, judge: str | None, data: RunData, *, redact: bool) -> pl.DataFrame:
    """Scores and causes come from `data`, so that the rows add up to the report's figures."""
    items = _with_causes(_with_scores(pl.concat(_users(folder, judge)), data), data)
    if redact:
        items = items.with_columns(
            *(pl.lit(None, ITEM_COLUMNS[name]).alias(name) for name in _TEXTS),
            *(pl.when(col(name).is_not_null()).then(pl.lit("[redacted]")).alias(name) for name in _MESSAGES),
        )
    return items.with_columns(col("session", "repeat") + 1)


def _users(folder: RunFolder, name: str | None) -> Iterator[pl.DataFrame]:
    yield pl.DataFrame(schema=ITEM_COLUMNS)
    chosen = folder.judge(name)
    for number, repeat in enumerate(folder.repeats):
        judge = chosen and repeat.judge_like(chosen)
        for attempt, recorded in repeat.recorded():
            judged = JudgedUser(recorded, attempt.read_verdicts(judge) if judge else {}, judge)
            common = {"user": recorded.history.id, "repeat": number}
            rows = pl.DataFrame([row | common for row in _rows(judged)], schema=ITEM_COLUMNS)
            yield rows.sort("session", maintain_order=True)


def _rows(judged: JudgedUser) -> Iterator[Row]:
    def row(item: Item, kind: str, metric: str, key: VerdictKey) -> Row:
        found = {"item": item.id, "session": item.session, "kind": kind, "metric": metric}
        if not (verdict := judged.verdicts.get(key)):
            return found
        decided = {"verdict": verdict.label, "confidence": verdict.confidence, "quote": verdict.quote or None}
        return found | decided | {"judge": verdict.judge, "unscored": verdict.unscored}

    recorded = judged.recorded
    for point in recorded.points:
        kind, metric = "point", "extraction.recall"
        if point.point.distractor:
            kind, metric = "distractor", "extraction.false_memory_resistance"
        gold = {"type": point.point.type, "text": point.point.text}
        yield row(point, kind, metric, (point.id, "coverage", "extracted")) | gold
    for memory in recorded.memories:
        text = {"text": memory.memory.text}
        yield row(memory, "memory", "extraction.precision", (memory.id, "support", None)) | text
    for update in recorded.updates:
        stale = judged.verdicts.get((update.id, "stale", None))
        yield (
            row(update, "update", "update.accuracy", (update.id, "update", None))
            | {"type": update.point.type, "text": update.point.text, "context": _context(update.probe)}
            | {"stale_quote": stale.quote if stale and stale.label == "stale" else None}
            | _failed(update.probe.error)
        )
    for asked in recorded.questions:
        question, reader_error = asked.question, asked.answer and asked.answer.error
        yield (
            row(asked, "question", "qa.correct", (asked.id, "answer", None))
            | {"type": question.type, "question": question.text, "reference": question.answer or None}
            | {"answer": asked.response, "context": _context(asked.search)}
            | (_failed(asked.system_error) or ({"unscored": reader_error} if reader_error else {}))
        )


def _failed(error: str | None) -> Row:
    return {"error": error, "verdict": "omission"} if error else {}


def _context(search: Searched) -> list[str] | None:
    if search.error:
        return None
    return [search.context] if search.context else [memory.text for memory in search.memories]


def _with_scores(items: pl.DataFrame, data: RunData) -> pl.DataFrame:
    def observed(name: str) -> pl.DataFrame:
        values = DEFINITIONS[name].observe(data.frames).select(*_ITEM, "value")
        return values.clear() if data.why_unmeasured(DEFINITIONS[name]) else values

    for name in items["metric"].unique():
        scores = observed(name).select(*_ITEM, metric=pl.lit(name), score="value")
        items = items.update(scores, on=[*_ITEM, "metric"])
    for column, name in _FLAGS.items():
        items = items.update(observed(name).select(*_ITEM, (col("value") == 1).alias(column)), on=_ITEM)
    return items


def _with_causes(items: pl.DataFrame, data: RunData) -> pl.DataFrame:
    """An item may have failed in several ways. A question has a cause only if it counts as lost."""
    is_question = col("item").is_in(data.frames["questions"]["item"].implode())
    first = (
        data.frames["failures"]
        .with_columns(cause=pl.when(is_question).then("cause").otherwise("fault"))
        .sort(col("cause").is_null(), maintain_order=True)
        .unique(_ITEM, keep="first")
    )
    return items.update(first.select(*_ITEM, "cause", "why", failure="kind"), on=_ITEM)
