"""The failure table and its explanations as compact data, which the page's script draws on demand."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import polars as pl

from halu.reports.document import Block, Heading, Paragraph, ShellCommand, Table
from halu.reports.wording import inert, shortened

_NAMES = ("stage", "kind", "type", "cause")
_TEXTS = ("text", "expected", "got")
_LONGEST_TEXT = 240


class _Strings(dict[str, int]):
    """Gives each distinct text a number, so that it is in the page once."""

    def __missing__(self, text: str) -> int:
        self[text] = len(self)
        return self[text]


def table_data(failures: pl.DataFrame) -> dict[str, Any]:
    """By column. A cell is a position in `strings`, and an item's id is its user, a slash and its `place`."""
    strings = _Strings({"": 0})
    table = failures.with_columns(place=pl.col("item").str.strip_prefix(pl.col("user") + "/"))

    def cells(column: str, shown: Callable[[str], str]) -> list[int]:
        values = table[column].fill_null("").to_list()
        numbers = {value: strings[shown(value)] for value in dict.fromkeys(values)}
        return list(map(numbers.__getitem__, values))

    columns = {
        name: cells(name, str) for name in ("user", "place")
    }  # as they are, for looking up explanations
    columns |= {name: cells(name, inert) for name in _NAMES}
    columns |= {name: cells(name, partial(shortened, width=_LONGEST_TEXT)) for name in _TEXTS}
    return {"strings": list(strings), "columns": columns}


def worth_explaining(failures: pl.DataFrame, most: int) -> pl.DataFrame:
    """Those whose explanations fit. Only the commonest kinds lose any, and they keep their first ones."""
    by_kind = failures.group_by("stage", "kind", maintain_order=True).agg("item")["item"].to_list()
    chosen: set[str] = set()
    for left, items in zip(range(len(by_kind), 0, -1), sorted(by_kind, key=len), strict=True):
        chosen.update(items[: max(0, most - len(chosen)) // left])
    return failures.filter(pl.col("item").is_in(list(chosen)))


def explanation_data(user: str, explanations: Iterable[tuple[str, Iterable[Block]]]) -> dict[str, Any]:
    """One user's explanations, by place. They quote the same memories again and again, so those are shared."""
    strings = _Strings()  # as they are until the end, so that each is made inert once

    def packed(block: Block) -> list[Any]:
        match block:
            case Heading(text):
                return ["heading", strings[text]]
            case Paragraph(text):
                return ["paragraph", strings[text]]
            case ShellCommand():
                return ["command", strings[block.line]]
            case Table(header, rows):
                return ["table", *([strings[cell] for cell in row] for row in (header, *rows) if row)]

    told = {
        # The dialog's title gives the id already.
        item.removeprefix(f"{user}/"): [packed(block) for block in blocks if block != Heading(item)]
        for item, blocks in explanations
    }
    return {"explanations": told, "strings": list(map(inert, strings))}
