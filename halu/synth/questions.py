"""Asks about a life as it stands after a session."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from typing import Any

from halu.memory_points.history import Question
from halu.synth import catalogue, grammar
from halu.synth.dice import Dice
from halu.synth.facts import Fact, Topic
from halu.synth.grammar import Voice, capitalised, fill, listed, spelt
from halu.synth.life import DAY, Life


@dataclass
class _Draft:
    text: str
    answer: str
    evidence: list[Fact]
    as_of: datetime | None = None
    metadata: dict[str, Any] = field(default_factory=dict)


# What a question would be about, and how to write it. Only the chosen one is written.
_Candidate = tuple[Topic, list[Fact], Callable[[], _Draft]]


class Examiner:
    def __init__(self, life: Life, dice: Dice) -> None:
        self._life, self._dice = life, dice
        self._asked: set[tuple[object, ...]] = set()
        self._types: dict[str, tuple[int, Callable[[], Iterator[_Candidate]]]] = {
            "Basic Fact Recall": (4, self._recall),
            "Dynamic Update": (5, self._update),
            "Multi-hop Inference": (2, self._multi_hop),
            "Memory Conflict": (3, self._conflict),
            "Memory Boundary": (2, self._boundary),
            "Generalization & Application": (2, self._application),
            "As Of": (2, self._as_of),
        }
        self._owed: list[str] = []

    def ask(self, session: str) -> Question | None:
        """A question not asked before. A type that has none to offer yet keeps its turn for later."""
        for _ in range(2):
            for type in dict.fromkeys(self._owed):
                if question := self._of_type(type, session):
                    self._owed.remove(type)
                    return question
            self._owed += self._dice.shuffled(
                t for t, (share, _) in self._types.items() for _ in range(share)
            )
        return None

    def _of_type(self, type: str, session: str) -> Question | None:
        life = self._life
        fresh = [c for c in self._types[type][1]() if (type, c[0], *c[1]) not in self._asked]
        if not fresh:
            return None
        ages = [min((life.session - fact.session for fact in facts), default=1) for _, facts, _ in fresh]
        weights = [
            (1 + 3 * min(age, 4)) * (1 if c[0].person.role else 2) for age, c in zip(ages, fresh, strict=True)
        ]
        topic, facts, write = self._dice.weighted(fresh, weights)
        self._asked.add((type, topic, *facts))
        draft = write()
        return Question(
            text=capitalised(draft.text),
            answer=draft.answer,
            type=type,
            unanswerable=not draft.evidence,
            evidence=tuple(fact.id for fact in draft.evidence),
            after=session,
            time=life.now,
            as_of=draft.as_of,
            metadata={"subject": topic.person.name, "attribute": topic.attribute.name, **draft.metadata},
        )

    def _held(self) -> Iterator[tuple[Topic, list[Fact]]]:
        now = self._life.now
        return ((topic, held) for topic in self._life.topics if topic.facts and (held := topic.holding(now)))

    def _current(self) -> Iterator[Fact]:
        now = self._life.now
        return (fact for fact in self._life.facts if fact.holds(now))

    def _recall(self) -> Iterator[_Candidate]:
        for topic, held in self._held():
            if topic.attribute.happened:
                yield from (self._direct(topic.attribute.ask, [fact]) for fact in held)
            elif not any(fact.supersedes for fact in held):
                yield self._direct(topic.attribute.ask, held)
        for fact in self._current():
            if fact.detail and fact.topic.attribute.detail:
                yield self._direct(fact.topic.attribute.detail.ask, [fact])

    def _update(self) -> Iterator[_Candidate]:
        for fact in self._current():
            if fact.kind == "retraction":
                yield fact.topic, [fact], partial(self._retracted, fact)
            elif fact.supersedes and fact.topic.attribute.at_once == 1:
                yield self._direct(fact.topic.attribute.ask, [fact], "now")

    def _application(self) -> Iterator[_Candidate]:
        return (self._direct(t.attribute.apply, held) for t, held in self._held() if t.attribute.apply)

    def _as_of(self) -> Iterator[_Candidate]:
        for fact in self._life.facts:
            over = fact.end and fact.end < self._life.now and fact.end - fact.start > 6 * DAY
            if over and fact.gives_value and not fact.mistaken and fact.topic.attribute.at_once == 1:
                yield fact.topic, [fact], partial(self._back_then, fact)

    def _multi_hop(self) -> Iterator[_Candidate]:
        """One fact picks out a person, and another of theirs is asked for."""
        theirs = [fact for topic, held in self._held() if topic.person.role for fact in held]
        holders = Counter((fact.topic.attribute.name, fact.value) for fact in theirs)
        by_person: dict[str, list[Fact]] = {}
        for fact in theirs:
            by_person.setdefault(fact.topic.person.name, []).append(fact)
        for facts in by_person.values():
            clues = [fact for fact in facts if holders[fact.topic.attribute.name, fact.value] == 1]
            for wanted in (fact for fact in facts if fact.topic.attribute.at_once == 1):
                for clue in clues:
                    if clue is not wanted and clue.topic.attribute.fact.startswith("I "):
                        yield wanted.topic, [clue, wanted], partial(self._through, clue, wanted)

    def _conflict(self) -> Iterator[_Candidate]:
        for topic, held in self._held():
            attribute = topic.attribute
            if attribute.overreach:
                yield from ((topic, [fact], partial(self._overreach, fact)) for fact in held)
            elif attribute.at_once == 1 and not attribute.lasts and topic.unused():
                yield topic, held, partial(self._false_premise, held[0])

    def _boundary(self) -> Iterator[_Candidate]:
        for topic in self._life.topics:
            if all(fact.is_false for fact in topic.facts) and "{date}" not in topic.attribute.ask:
                yield topic, [], partial(self._unknown, topic)

    def _direct(self, template: str, facts: list[Fact], frame: str = "plain") -> _Candidate:
        def write() -> _Draft:
            text = self._frame(frame, question=self._about(facts[0], template))
            old = [old.value for fact in facts for old in fact.supersedes if old.gives_value]
            answer = listed([fact.detail or fact.value for fact in facts])
            return _Draft(text, answer, facts, metadata={"old_values": old} if old else {})

        return facts[0].topic, facts, write

    def _retracted(self, fact: Fact) -> _Draft:
        text = self._about(fact, grammar.still(fact.topic.attribute.fact)) + "?"
        return _Draft(
            text, f"No, {self._about(fact, fact.template)}.", [fact], metadata={"old_values": [fact.value]}
        )

    def _back_then(self, fact: Fact) -> _Draft:
        assert fact.end
        day = fact.start + self._dice.between(2, (fact.end - fact.start).days - 2) * DAY
        question = self._about(fact, grammar.past(fact.topic.attribute.ask))
        text = self._frame("as_of", question=question, date=spelt(day))
        return _Draft(text, fact.value, [fact], as_of=day.replace(hour=12, minute=0))

    def _through(self, clue: Fact, wanted: Fact) -> _Draft:
        person = wanted.topic.person
        someone = Voice(person.pronouns, self._frame("someone", user=person.user))
        text = self._frame(
            "multi_hop",
            clue=clue.worded(clue.topic.attribute.fact, someone, self._dice),
            question=wanted.worded(
                wanted.topic.attribute.ask, Voice(person.pronouns, "that person"), self._dice
            ),
        )
        return _Draft(text, wanted.value, [clue, wanted])

    def _false_premise(self, fact: Fact) -> _Draft:
        topic, now = fact.topic, self._life.now
        others = (t for t in self._life.topics if t.attribute is topic.attribute and t is not topic)
        coming = [other.value for other in topic.facts if other.start > now]
        sources = {
            "superseded": [old.value for old in topic.facts if old.gives_value],
            "distractor": [claim.value for claim in topic.facts if claim.is_false],
            "other person": [theirs.value for other in others for theirs in other.holding(now)],
            "invented": topic.unused()[:1],
        }
        options = [(s, v) for s, values in sources.items() for v in values if v not in (fact.value, *coming)]
        source, value = self._dice.pick(options)
        return self._denial(fact, self._about(fact, topic.attribute.fact, v=value), source, false_value=value)

    def _overreach(self, fact: Fact) -> _Draft:
        return self._denial(fact, self._about(fact, fact.topic.attribute.overreach), "overreach")

    def _denial(self, fact: Fact, premise: str, source: str, **metadata: str) -> _Draft:
        answer = f"No, {self._about(fact, fact.topic.attribute.fact)}."
        metadata |= {"false_premise": f"{premise}.", "premise_source": source}
        return _Draft(self._frame("premise", premise=premise), answer, [fact], metadata=metadata)

    def _unknown(self, topic: Topic) -> _Draft:
        question = fill(topic.person.in_gold()(topic.attribute.ask), self._dice)
        return _Draft(f"{question}?", "Unknown; it was never mentioned.", [])

    def _about(self, fact: Fact, template: str, **slots: str) -> str:
        person = fact.topic.person
        return fact.worded(template, person.in_gold(), self._dice, **slots)

    def _frame(self, name: str, /, **slots: str) -> str:
        return fill(self._dice.deal(catalogue.phrases("questions")[name]), self._dice, **slots)
