"""The people in a user's life and the facts about them, before anything is put into words.

The facts are about a user's persona, events and relationships, and many are also said of their relatives and
friends. A point's text is one sentence that holds the user's name and the point's `value`. Its `metadata.kind` says
how it came about:

- `new`: "I'm based in Leeds." It replaces nothing, so a second hobby leaves the first. "Until 4 May 2021" sets
  `valid_until` to the end of that day.
- `change`: "I've left Leeds and I live in Porto now." It supersedes the old point and any detail of it.
- `return`: "I live in Leeds again." An earlier value comes back, and supersedes the change or the retraction.
- `correction`: "I said …, when in fact …" It supersedes the slip, which no `As Of` question asks about.
- `announcement`: "From 4 May 2021, I will live in Ghent." `valid_from` is that date, and the old point holds until
  then.
- `retraction`: "I don't play squash any more." Its `value` is "no longer plays squash".
- `refinement`: "I drive a red Fiat Panda." It refines the point about the car, and has an attribute of its own with
  the value "red".
- `approved`: "How about Welsh?" "Yes, that one." The point is true, although the user never says the value.
- `rejected`: "How about Welsh?" "No, I'll pass." The point is a distractor.
- `claim`: the assistant says "If I recall correctly, you play netball", and the user passes over it. The point is a
  distractor.

A distractor's value is never true of that person and attribute, at any time. No point is superseded in the session
that says it. A hedged point ("is cutting down on wine") has in `metadata.overreach` what must not be stored ("has
given up wine completely").
"""

from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Literal

from halu.memory_points.history import Point
from halu.synth import catalogue, grammar
from halu.synth.catalogue import Attribute
from halu.synth.grammar import Pronouns, Voice
from halu.synth.seeded_random import SeededRandom

FactKind = Literal[
    "new", "change", "return", "correction", "announcement", "retraction", "refinement", "approved",
    "rejected", "claim",
]  # fmt: skip


@dataclass(frozen=True)
class Person:
    name: str
    pronouns: Pronouns
    user: str  # the user's full name
    role: str = ""  # what they are to the user; empty for the user

    def in_gold(self) -> Voice:
        return Voice(self.pronouns, f"{self.user}'s {self.role} {self.name}" if self.role else self.name)

    def to_assistant(self) -> Voice:
        return Voice(self.pronouns, f"my {self.role} {self.name}") if self.role else Voice(grammar.FIRST)

    def to_user(self) -> Voice:
        return Voice(self.pronouns, f"your {self.role} {self.name}") if self.role else Voice(grammar.SECOND)


@dataclass(eq=False)
class Topic:
    """One attribute of one person, and all that was ever said of it."""

    person: Person
    attribute: Attribute
    unused: list[str]  # values that nobody has yet given it, truly or falsely
    facts: list["LifeFact"] = field(default_factory=list)

    def holding(self, time: datetime) -> list["LifeFact"]:
        """The facts that give it a value at that time."""
        return [fact for fact in self.facts if fact.gives_value and fact.holds(time)]


@dataclass(eq=False)
class LifeFact:
    id: str
    topic: Topic
    kind: FactKind
    value: str
    session: int
    start: datetime
    end: datetime | None = None
    date: str = ""  # the date that its wording names
    detail: str = ""
    supersedes: list["LifeFact"] = field(default_factory=list)
    refines: "LifeFact | None" = None
    mistaken: bool = False  # corrected since, so it never really held

    @cached_property
    def is_false(self) -> bool:
        return self.kind in ("rejected", "claim")

    @cached_property
    def gives_value(self) -> bool:
        return not self.is_false and self.kind not in ("retraction", "refinement")

    @property
    def template(self) -> str:
        attribute = self.topic.attribute
        if self.kind == "retraction":
            return grammar.no_longer(attribute.fact)
        if self.kind == "announcement":
            return grammar.future(attribute.fact) + " from {date}"
        return attribute.detail.fact if attribute.detail and self.detail else attribute.fact

    def holds(self, time: datetime) -> bool:
        return not self.is_false and self.start <= time and (self.end is None or time < self.end)

    def worded(self, template: str, voice: Voice, rng: SeededRandom, **slots: str) -> str:
        old = self.supersedes[0].value if self.supersedes else ""
        known = {"v": self.value, "d": self.detail, "date": self.date, "old": old}
        return grammar.fill(voice(template), rng, **known | slots)

    def point(self, session: str, turns: tuple[str, ...], rng: SeededRandom) -> Point:
        person, attribute = self.topic.person, self.topic.attribute
        text = self.worded(self.template, person.in_gold(), rng)
        # A retraction must not have the value that it ends.
        value = text[text.index("no longer") :] if self.kind == "retraction" else self.detail or self.value
        metadata: dict[str, str] = {"kind": self.kind}
        if attribute.overreach and self.gives_value:
            metadata["overreach"] = self.worded(attribute.overreach, person.in_gold(), rng) + "."
        return Point(
            id=self.id,
            text=f"{text}.",
            type="relationship" if person.role else attribute.type,
            importance=min(attribute.importance, 0.4) if person.role or self.detail else attribute.importance,
            session=session,
            turns=turns,
            distractor=self.is_false,
            valid_from=self.start,
            valid_until=self.end,
            supersedes=tuple(old.id for old in self.supersedes),
            refines=(self.refines.id,) if self.refines else (),
            subject=person.name,
            attribute=attribute.detail.name if attribute.detail and self.detail else attribute.name,
            value=value,
            aliases=catalogue.aliases().get(value, ()),
            metadata=metadata,
        )
