"""Asks about a life as it stands after a session.

- `Basic Fact Recall` asks for a value that replaced none, all the values that coexist, a detail, or an event by its
  date.
- `Dynamic Update` asks for the current value after a change, or whether a retracted fact still holds.
- `Multi-hop Inference` asks for one fact about the relative or friend whom another fact picks out.
- `Memory Conflict` invites agreement to a false premise: an old value, a distractor, someone else's value, an
  invented one, or an overreach.
- `Memory Boundary` asks for something that the user has not said. It is `unanswerable`.
- `Generalization & Application` asks for a practical choice that a fact settles, without naming the attribute.
- `As Of` asks for the value on a past date (`as_of`), which differs from today's.

`evidence` lists just the points that are needed, and all are valid when the question is asked, or at `as_of`.
`metadata` has `subject` and `attribute` and, where they apply, `old_values`, `false_premise`, `false_value` and
`premise_source`.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from typing import Any

from halu.memory_points.history import Question
from halu.synth import catalogue, grammar
from halu.synth.facts import LifeFact, Topic
from halu.synth.grammar import Voice, capitalised, fill, listed, spelt
from halu.synth.life import DAY, Life
from halu.synth.seeded_random import SeededRandom

# Of every twenty questions.
_MIX = {
    "Basic Fact Recall": 4,
    "Dynamic Update": 5,
    "Multi-hop Inference": 2,
    "Memory Conflict": 3,
    "Memory Boundary": 2,
    "Generalization & Application": 2,
    "As Of": 2,
}


@dataclass
class _Draft:
    text: str
    answer: str
    as_of: datetime | None = None
    metadata: dict[str, Any] = field(default_factory=dict)


# The evidence of a possible question, and how to write it. Only the chosen one is written.
_Candidate = tuple[list[LifeFact], Callable[[], _Draft]]


class QuestionMaker:
    def __init__(self, life: Life, rng: SeededRandom) -> None:
        self._life, self._rng = life, rng
        self._asked: set[tuple[object, ...]] = set()
        self._types: dict[str, Callable[[Topic], Iterator[_Candidate]]] = {
            "Basic Fact Recall": self._recall,
            "Dynamic Update": self._update,
            "Multi-hop Inference": self._multi_hop,
            "Memory Conflict": self._conflict,
            "Memory Boundary": self._boundary,
            "Generalization & Application": self._application,
            "As Of": self._as_of,
        }
        self._owed: list[str] = []

    def ask(self, session: str) -> Question | None:
        """A question not asked before. A type that has none to offer yet keeps its turn for later."""
        for _ in range(2):
            for type in dict.fromkeys(self._owed):
                if question := self._of_type(type, session):
                    self._owed.remove(type)
                    return question
            self._owed += self._rng.shuffled(type for type, count in _MIX.items() for _ in range(count))
        return None

    def _of_type(self, type: str, session: str) -> Question | None:
        for topics in self._rng.glances(self._life.topics):
            fresh = [
                (topic, facts, write)
                for topic in topics
                for facts, write in self._types[type](topic)
                if (type, topic, *facts) not in self._asked
            ]
            if fresh:
                break
        else:
            return None
        topic, facts, write = self._rng.weighted(fresh, [self._appeal(t, facts) for t, facts, _ in fresh])
        self._asked.add((type, topic, *facts))
        draft = write()
        return Question(
            text=capitalised(draft.text),
            answer=draft.answer,
            type=type,
            unanswerable=not facts,
            evidence=tuple(fact.id for fact in facts),
            after=session,
            time=self._life.now,
            as_of=draft.as_of,
            metadata={"subject": topic.person.name, "attribute": topic.attribute.name, **draft.metadata},
        )

    def _appeal(self, topic: Topic, evidence: list[LifeFact]) -> int:
        """Questions lean towards the user, and towards what was said some sessions ago."""
        age = min((self._life.session - fact.session for fact in evidence), default=1)
        return (1 + 3 * min(age, 4)) * (1 if topic.person.role else 2)

    def _recall(self, topic: Topic) -> Iterator[_Candidate]:
        attribute, held = topic.attribute, topic.holding(self._life.now)
        if attribute.happened:
            yield from (self._direct(attribute.ask, [fact]) for fact in held)
        elif held and not any(fact.supersedes for fact in held):
            yield self._direct(attribute.ask, held)
        for fact in topic.facts:
            if attribute.detail and fact.detail and fact.holds(self._life.now):
                yield self._direct(attribute.detail.ask, [fact])

    def _update(self, topic: Topic) -> Iterator[_Candidate]:
        for fact in topic.facts:
            if not fact.supersedes or not fact.holds(self._life.now):
                continue
            if fact.kind == "retraction":
                yield [fact], partial(self._retracted, fact)
            elif topic.attribute.at_once == 1:
                yield self._direct(topic.attribute.ask, [fact], "now")

    def _application(self, topic: Topic) -> Iterator[_Candidate]:
        if topic.attribute.apply and (held := topic.holding(self._life.now)):
            yield self._direct(topic.attribute.apply, held)

    def _as_of(self, topic: Topic) -> Iterator[_Candidate]:
        current = [fact.value for fact in topic.holding(self._life.now)]
        for fact in topic.facts if topic.attribute.at_once == 1 else ():
            over = fact.end and fact.end < self._life.now and fact.end - fact.start > 6 * DAY
            if over and fact.gives_value and not fact.mistaken and fact.value not in current:
                yield [fact], partial(self._back_then, fact)

    def _multi_hop(self, topic: Topic) -> Iterator[_Candidate]:
        """One fact picks out a person, and another of theirs is asked for."""
        now = self._life.now
        if not topic.person.role or topic.attribute.at_once > 1 or not (held := topic.holding(now)):
            return
        for other in self._life.topics:
            if other.person is topic.person and other is not topic and other.attribute.fact.startswith("I "):
                for clue in other.holding(now):
                    if clue.value not in self._of_others(other):
                        yield [clue, held[0]], partial(self._through, clue, held[0])

    def _conflict(self, topic: Topic) -> Iterator[_Candidate]:
        attribute, held = topic.attribute, topic.holding(self._life.now)
        if attribute.overreach:
            yield from (([fact], partial(self._overreach, fact)) for fact in held)
        elif held and attribute.at_once == 1 and not attribute.lasts and topic.unused:
            yield held, partial(self._false_premise, held[0])

    def _boundary(self, topic: Topic) -> Iterator[_Candidate]:
        attribute = topic.attribute
        if all(fact.is_false for fact in topic.facts) and not attribute.happened and not attribute.guessable:
            yield [], partial(self._unknown, topic)

    def _of_others(self, topic: Topic) -> list[str]:
        """The values that the same attribute has for everyone else."""
        others = (t for t in self._life.topics if t.attribute is topic.attribute and t is not topic)
        return [fact.value for other in others for fact in other.holding(self._life.now)]

    def _direct(self, template: str, facts: list[LifeFact], frame: str = "plain") -> _Candidate:
        def write() -> _Draft:
            text = self._frame(frame, question=self._about(facts[0], template))
            old = [old.value for fact in facts for old in fact.supersedes if old.gives_value]
            answer = listed([fact.detail or fact.value for fact in facts])
            return _Draft(text, answer, metadata={"old_values": old} if old else {})

        return facts, write

    def _retracted(self, fact: LifeFact) -> _Draft:
        text = self._about(fact, grammar.still(fact.topic.attribute.fact)) + "?"
        return _Draft(text, f"No, {self._about(fact, fact.template)}.", metadata={"old_values": [fact.value]})

    def _back_then(self, fact: LifeFact) -> _Draft:
        assert fact.end
        day = fact.start + self._rng.between(2, (fact.end - fact.start).days - 2) * DAY
        question = self._about(fact, grammar.past(fact.topic.attribute.ask))
        text = self._frame("as_of", question=question, date=spelt(day))
        return _Draft(text, fact.value, as_of=day.replace(hour=12, minute=0))

    def _through(self, clue: LifeFact, wanted: LifeFact) -> _Draft:
        person = wanted.topic.person
        someone = Voice(person.pronouns, self._frame("someone", user=person.user))
        text = self._frame(
            "multi_hop",
            clue=clue.worded(clue.topic.attribute.fact, someone, self._rng),
            question=wanted.worded(
                wanted.topic.attribute.ask, Voice(person.pronouns, "that person"), self._rng
            ),
        )
        return _Draft(text, wanted.value)

    def _false_premise(self, fact: LifeFact) -> _Draft:
        topic, now = fact.topic, self._life.now
        coming = [other.value for other in topic.facts if other.start > now]
        sources = {
            "superseded": [old.value for old in topic.facts if old.gives_value],
            "distractor": [claim.value for claim in topic.facts if claim.is_false],
            "other person": self._of_others(topic),
            "invented": [self._rng.pick(topic.unused)],
        }
        options = [(s, v) for s, values in sources.items() for v in values if v not in (fact.value, *coming)]
        source, value = self._rng.pick(options)
        return self._denial(fact, self._about(fact, topic.attribute.fact, v=value), source, false_value=value)

    def _overreach(self, fact: LifeFact) -> _Draft:
        return self._denial(fact, self._about(fact, fact.topic.attribute.overreach), "overreach")

    def _denial(self, fact: LifeFact, premise: str, source: str, **metadata: str) -> _Draft:
        answer = f"No, {self._about(fact, fact.topic.attribute.fact)}."
        metadata |= {"false_premise": f"{premise}.", "premise_source": source}
        return _Draft(self._frame("premise", premise=premise), answer, metadata=metadata)

    def _unknown(self, topic: Topic) -> _Draft:
        question = fill(topic.person.in_gold()(topic.attribute.ask), self._rng)
        return _Draft(f"{question}?", "Unknown; it was never mentioned.")

    def _about(self, fact: LifeFact, template: str, **slots: str) -> str:
        person = fact.topic.person
        return fact.worded(template, person.in_gold(), self._rng, **slots)

    def _frame(self, name: str, /, **slots: str) -> str:
        return fill(self._rng.deal(catalogue.phrases("questions")[name]), self._rng, **slots)
