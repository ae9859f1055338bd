"""The lists of failures and of changes as compact data, which the page's script draws on demand.

The address holds the filters, the search and the open story. To show someone a failure, send the file and the part
of the address from `#` on:

```text
report.html#failures?fault=update&kind=missed&q=porto&item=ana/update/2.1
```

`q` is the search, and `item` opens that story. The filters are `fault`, `kind`, `verdict`, `type`, `user`, `stage`,
`cause`, `check` and `trait`. Their values are those of `halu report --failures --format json`, URL-encoded. A key
that is repeated matches any of its values.

A comparison's address looks like `#changes?change=worse&group=question&after=update`. Its keys are `run`, `change`,
`group`, `by`, `before`, `after`, `user`, `q` and `item`. With several runs, `in` names the one whose story is open.
"""

from collections.abc import Mapping, Sequence
from operator import attrgetter
from typing import Any

import polars as pl

from halu.analysis.changes import Result
from halu.analysis.comparison import Comparison
from halu.diagnosis.causes import CAUSES
from halu.diagnosis.kind import FailureKind
from halu.reports.changes import CHANGE_NAMES
from halu.reports.diagnosis import KIND_TITLES
from halu.reports.html.stories import Strings
from halu.reports.wording import shortened, stage_name

_LONGEST_TEXT = 240
_STAGE_NAMES: dict[str, str] = {cause: stage_name(cause).replace("_", " ") for cause in CAUSES}

col = pl.col


def failures_data(failures: pl.DataFrame, first_memory: Mapping[str, str]) -> dict[str, Any]:
    """Where the judge quoted nothing, `first_memory` shows what the system had instead."""
    of = col("item").str.extract(r"([^/]*)/[^/]*$")
    text_is = (
        pl.when(col("kind") == FailureKind.DISTRACTOR_STORED)
        .then(pl.lit("false claim"))
        .otherwise(of.replace({"point": "fact", "update": "new fact", "memory": "stored"}))
    )
    quoted = col("got").fill_null("") != ""
    got_is = (
        pl.when(quoted & col("error") & (col("stage") == "update"))
        .then(pl.lit("error"))
        .when(quoted & (col("stage") == "qa"))
        .then(pl.lit("answered"))
        .when(quoted & (col("kind") == FailureKind.OLD_VALUE_KEPT))
        .then(pl.lit("old value"))
        .when(of == "point")
        .then(pl.lit("nearest extracted"))
        .otherwise(pl.when(quoted).then(pl.lit("returned")).otherwise(pl.lit("returned first")))
    )
    instead = col("item").replace_strict(first_memory, default=None, return_dtype=pl.String)
    return _by_column(
        failures.with_columns(
            trait="traits", text_is=text_is, got_is=got_is, got=pl.when(quoted).then("got").otherwise(instead)
        ),
        values=("stage", "fault", "cause", "kind", "type", "verdict", "check", "trait", "text_is", "got_is"),
        texts=("why", "text", "expected", "got"),
        names={
            "fault": _STAGE_NAMES,
            "cause": _STAGE_NAMES,
            "stage": {stage: title.lower() for stage, title in KIND_TITLES.items()},
        },
    )


def changes_table(comparison: Comparison) -> pl.DataFrame:
    """`before` and `after` hold the cause, or else `right` or `wrong`."""

    def cells(result: Result) -> tuple[str, str | None]:
        return result.cause or ("right" if result.right else "wrong"), result.kind

    fields = ("item", "user", "group", "by", "change", "type", "text")
    sides = ("before", "before_kind", "after", "after_kind")
    rows = [
        (changes.run, *attrgetter(*fields)(each), *cells(each.before), *cells(each.after))
        for changes in comparison.changes
        for each in changes.items
    ]
    return pl.DataFrame(rows, schema=dict.fromkeys(("run", *fields, *sides), pl.String), orient="row")


def changes_data(changes: pl.DataFrame) -> dict[str, Any]:
    return _by_column(
        changes,
        values=changes.drop("item", "user", "text").columns,
        texts=("text",),
        names={"before": _STAGE_NAMES, "after": _STAGE_NAMES, "change": CHANGE_NAMES},
    )


def _by_column(
    table: pl.DataFrame, values: Sequence[str], texts: Sequence[str], names: Mapping[str, Mapping[str, str]]
) -> dict[str, Any]:
    """A cell is a position in `strings`, and an item's id is its user, a slash and its `place`.

    `values` stay as they are stored, since an address holds them. `names` has those that are shown otherwise.
    """
    strings = Strings({"": 0})
    table = table.with_columns(place=col("item").str.strip_prefix(col("user") + "/"))

    def cells(column: str) -> list[int]:
        own = table[column].fill_null("").to_list()
        cut = column in texts
        numbers = {
            each: strings[shortened(each, _LONGEST_TEXT) if cut else each] for each in dict.fromkeys(own)
        }
        return list(map(numbers.__getitem__, own))

    columns = {name: cells(name) for name in ("user", "place", *values, *texts)}
    return {"strings": list(strings), "columns": columns, "names": names}
