"""Reads the wording in `wording/*.toml`. The templates' notation is explained in `grammar`.

The wording is TOML in `halu/synth/wording/`. A fact is written once, in the first person, with `~` after a verb
that agrees with its subject. The third person, retractions, announcements and questions about the past are derived
from that.

```toml
[bank]
values = "Alder Bank; Tessera Bank; Oakmere Savings; Fenwold Mutual"
fact = "I bank~ with {v}"
say = "my current account is with {v}"
change = "I've moved my account from {old} to {v}"
ask = "who do~ I bank with"
```

After a change, raise `VERSION` in `halu/synth/generate.py` and pin the new hash in `tests/test_synth.py`.
"""

import tomllib
from functools import cache
from importlib.resources import files
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict


def _split(value: Any) -> Any:
    return [part.strip() for part in value.split(";")] if isinstance(value, str) else value


Options = Annotated[tuple[str, ...], BeforeValidator(_split)]  # a list, or one string with semicolons


class Entry(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Detail(Entry):
    """A later refinement `{d}`, which leaves the fact valid and ends with it."""

    name: str
    values: Options
    fact: str
    ask: str


class Attribute(Entry):
    """Something that can be true of a person, with `{v}` for its value."""

    name: str
    type: Literal["persona", "event", "relationship"]
    importance: float = 0.5
    values: Options = ()  # by default, people's names
    fact: str  # the gold's wording
    say: Options = ()  # other ways to say it
    change: Options = ()  # ways to say that it replaces `{old}`; without them it can only be corrected
    ask: str
    apply: str = ""  # a practical question that the value answers
    remarks: Options = ()  # what the assistant may add
    advice: Options = ()  # how the user asks the assistant to propose a value
    overreach: str = ""  # what a careless reader makes of a hedge
    detail: Detail | None = None
    at_once: int = 1  # how many values can coexist
    pace: int = 3  # how often it changes, relative to the others
    shared: bool = False  # also said of relatives and friends
    ends: bool = False  # can be retracted
    planned: bool = False  # a change can be announced in advance
    guessable: bool = False  # other facts hint at it, so it is never asked as unanswerable
    lasts: tuple[int, int] | None = None  # expires on `{date}`, after this many days

    @property
    def happened(self) -> bool:
        """Whether it is a past event, on `{date}`."""
        return "{date}" in self.fact and not self.lasts


class People(Entry):
    women: Options
    men: Options
    surname_starts: Options
    surname_ends: Options
    female_roles: Options
    male_roles: Options
    other_roles: Options


class Scene(Entry):
    """A stretch of chat. Its slots come from its cast, from the function of its name, or from `words.toml`."""

    turns: tuple[str, ...]  # the user first; it may stop after any of the assistant's
    limit: int | None = None  # times for one user, where more would repeat its material
    cast: dict[str, str] = {}  # slots that keep one value throughout, and the word list that each comes from


@cache
def read(name: str) -> dict[str, Any]:
    return tomllib.loads((files("halu.synth") / "wording" / f"{name}.toml").read_text(encoding="utf-8"))


@cache
def attributes() -> tuple[Attribute, ...]:
    return tuple(
        Attribute.model_validate({"name": name.replace("_", " "), "type": type, **entry})
        for type in ("persona", "event", "relationship")
        for name, entry in read(type).items()
    )


@cache
def people() -> People:
    return People.model_validate(read("people"))


@cache
def aliases() -> dict[str, tuple[str, ...]]:
    return {value: tuple(_split(others)) for value, others in read("aliases").items()}


@cache
def phrases(name: str) -> dict[str, tuple[str, ...]]:
    """A file of named lists of templates."""
    return {key: tuple(_split(options)) for key, options in read(name).items()}


@cache
def scenes() -> dict[str, Scene]:
    return {name: Scene.model_validate(entry) for name, entry in read("scenes").items()}


def explanations() -> list[list[str]]:
    """Conversations that are written out in full."""
    return list(read("explanations")["conversations"])


def requests(attribute: str) -> list[tuple[str, str]]:
    return [(question, answer) for question, answer in read("requests").get(attribute, ())]


def tie(role: str) -> dict[str, Any]:
    """The attribute that names the user's sister, cousin or friend."""
    return {key: text.replace("{role}", role) for key, text in read("tie").items()} | {"importance": 0.7}
