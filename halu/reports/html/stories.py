"""Items' stories as compact data, which the page's script draws on demand."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from halu.reports.document import Block, Heading, Paragraph, ShellCommand, Table
from halu.reports.wording import inert


class Strings(dict[str, int]):
    """Gives each distinct text a number, so that it is in the page once."""

    def __missing__(self, text: str) -> int:
        self[text] = len(self)
        return self[text]


@dataclass(frozen=True)
class RunStories:
    """Those of one run that the page holds. A baseline file has none."""

    name: str
    explain: ShellCommand | None = None  # tells any other, once the item is put after it
    markable: bool = False  # their verdicts, by the reader
    by_user: dict[str, dict[str, Any]] = field(default_factory=dict)
    # For each item, the first memory that its story lists: the best search result, or the nearest extracted.
    first_memory: dict[str, str] = field(default_factory=dict)

    @property
    def items(self) -> list[str]:
        return [f"{user}/{place}" for user, data in self.by_user.items() for place in data["explanations"]]

    def add(self, user: str, stories: Iterable[tuple[str, Iterable[Block]]]) -> None:
        """One user's stories quote the same memories again and again, so those are shared."""
        strings, told = Strings(), {}  # as they are until the end, so that each is made inert once
        for item, story in stories:
            blocks = [block for block in story if block != Heading(item)]  # the dialog's title gives the id
            told[item.removeprefix(f"{user}/")] = [_packed(block, strings) for block in blocks]
            lists = (block.rows for block in blocks if isinstance(block, Table) and block.text_columns == 3)
            if memories := next(lists, None):
                self.first_memory[item] = memories[0][1]
        self.by_user[user] = {"explanations": told, "strings": list(map(inert, strings))}


def _packed(block: Block, strings: Mapping[str, int]) -> list[Any]:
    match block:
        case Heading(text):
            return ["heading", strings[text]]
        case Paragraph(text):
            return ["paragraph", strings[text]]
        case ShellCommand():
            return ["command", strings[block.line]]
        case Table(header, rows):
            return ["table", *([strings[cell] for cell in row] for row in (header, *rows) if row)]


def worth_explaining(rows: pl.DataFrame, kinds: Iterable[str], most: int) -> list[str]:
    """The items whose stories fit. Only the commonest kinds lose any, and they keep their first ones."""
    by_kind = rows.group_by(*kinds, maintain_order=True).agg("item")["item"].to_list()
    chosen: dict[str, None] = {}
    for left, items in zip(range(len(by_kind), 0, -1), sorted(by_kind, key=len), strict=True):
        chosen |= dict.fromkeys(items[: max(0, most - len(chosen)) // left])
    return list(chosen)
