"""The failure table and its explanations as compact data, which the page's script draws on demand."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from halu.analysis.failure_counts import Failure
from halu.reports.document import Block, Heading, Paragraph, ShellCommand, Table
from halu.reports.wording import inert, shortened

_NAMES = ("user", "stage", "kind", "type", "cause")
_TEXTS = ("text", "expected", "got")
_LONGEST_TEXT = 240


class _Strings(dict[str, int]):
    """Gives each distinct text a number, so that it is in the page once."""

    def __missing__(self, text: str) -> int:
        self[text] = len(self)
        return self[text]


def table_data(failures: Sequence[Failure]) -> dict[str, Any]:
    """By column. A cell is a position in `strings`, and an item's id is its user, a slash and its `place`."""
    strings = _Strings({"": 0})
    columns = {name: [strings[inert(getattr(f, name) or "")] for f in failures] for name in _NAMES}
    columns["user"] = [strings[f.user] for f in failures]  # as it is, since explanations are looked up by it
    columns["place"] = [strings[f.item.removeprefix(f"{f.user}/")] for f in failures]
    for name in _TEXTS:
        columns[name] = [strings[shortened(getattr(f, name) or "", _LONGEST_TEXT)] for f in failures]
    return {"strings": list(strings), "columns": columns}


def worth_explaining(failures: Sequence[Failure], most: int) -> set[str]:
    """The items whose explanations fit. Only the commonest kinds lose any, and they keep their first ones."""
    by_kind: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
    for failure in failures:
        by_kind[failure.stage, failure.kind].append(failure.item)
    chosen: set[str] = set()
    for left, items in zip(range(len(by_kind), 0, -1), sorted(by_kind.values(), key=len), strict=True):
        chosen.update(items[: max(0, most - len(chosen)) // left])
    return chosen


def explanation_data(user: str, explanations: Iterable[tuple[str, Iterable[Block]]]) -> dict[str, Any]:
    """One user's explanations, by place. They quote the same memories again and again, so those are shared."""
    strings = _Strings()

    def packed(block: Block) -> list[Any]:
        match block:
            case Heading(text):
                return ["heading", strings[inert(text)]]
            case Paragraph(text):
                return ["paragraph", strings[inert(text)]]
            case ShellCommand():
                return ["command", strings[inert(block.line)]]
            case Table(header, rows):
                return ["table", *([strings[inert(cell)] for cell in row] for row in (header, *rows) if row)]

    told = {
        # The dialog's title gives the id already.
        item.removeprefix(f"{user}/"): [packed(block) for block in blocks if block != Heading(item)]
        for item, blocks in explanations
    }
    return {"explanations": told, "strings": list(strings)}
