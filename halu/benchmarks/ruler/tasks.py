"""RULER's tasks, under its own names and with its own settings."""

from dataclasses import dataclass
from typing import Literal

from halu.errors import InputError, suggest

Kind = Literal["number", "uuid", "word"]


@dataclass(frozen=True)
class Needles:
    """Sentences that each give a key a value, hidden in a haystack."""

    haystack: Literal["noise", "prose", "needles"]
    key: Kind = "word"
    value: Kind = "number"
    keys: int = 1
    values: int = 1  # of each key
    asked: int = 1  # keys


NEEDLES = {
    "niah_single_1": Needles("noise"),
    "niah_single_2": Needles("prose"),
    "niah_single_3": Needles("prose", value="uuid"),
    "niah_multikey_1": Needles("prose", keys=4),
    "niah_multikey_2": Needles("needles"),
    "niah_multikey_3": Needles("needles", key="uuid", value="uuid"),
    "niah_multivalue": Needles("prose", values=4),
    "niah_multiquery": Needles("prose", keys=4, asked=4),
}
GROUPS = {"retrieval": tuple(NEEDLES), "tracing": ("vt",), "aggregation": ("cwe", "fwe")}
GROUP_OF = {task: group for group, tasks in GROUPS.items() for task in tasks}
QA = "qa"  # SQuAD or HotpotQA among other paragraphs. It is read from RULER's files, and not generated


def tasks_named(names: str) -> list[str]:
    """Tasks and groups with commas between them. None stands for all."""
    known = {**GROUPS, **{task: (task,) for task in GROUP_OF}}
    wanted = [name.strip().lower() for name in names.split(",")] if names else list(GROUPS)
    for name in wanted:
        if name not in known:
            raise InputError(f"RULER has no task {name!r}.{suggest(name, known)} It has {', '.join(known)}.")
    return list(dict.fromkeys(task for name in wanted for task in known[name]))
