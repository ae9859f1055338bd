"""Decides what happens to one user, session by session."""

from collections.abc import Callable, Sequence
from datetime import datetime, timedelta

from halu.synth import catalogue
from halu.synth.catalogue import Attribute
from halu.synth.facts import FactKind, LifeFact, Person, Topic
from halu.synth.grammar import HE, SHE, spelt
from halu.synth.seeded_random import SeededRandom

DAY = timedelta(days=1)


class Life:
    """Each step adds one fact to the current session, or returns None if nothing is fit for it.

    A session touches a topic at most once, so no fact is ended in the session that says it.
    """

    def __init__(self, rng: SeededRandom, times: Sequence[datetime], companions: int) -> None:
        self._rng, self.times = rng, times
        self.session = 0
        self.facts: list[LifeFact] = []
        self._met: dict[str, int] = {}  # the session in which each person was introduced
        people = catalogue.people()
        self._names = {SHE: rng.shuffled(people.women), HE: rng.shuffled(people.men)}
        pronouns = rng.pick((SHE, HE))
        name = (
            f"{self._names[pronouns].pop()} {rng.pick(people.surname_starts)}{rng.pick(people.surname_ends)}"
        )
        self.user = Person(name, pronouns, name)
        self._strangers = rng.shuffled(
            [(role, SHE) for role in people.female_roles]
            + [(role, HE) for role in people.male_roles]
            + [(role, rng.pick((SHE, HE))) for role in people.other_roles]
        )[:companions]
        self.topics = [
            Topic(self.user, a, list(a.values) or self._some_names()) for a in catalogue.attributes()
        ]

    @property
    def now(self) -> datetime:
        return self.times[self.session]

    def _some_names(self) -> list[str]:
        return [self._names[pronouns].pop() for pronouns in (SHE, HE) * 3]

    def introduce(self) -> list[LifeFact]:
        """A relative or friend, and the first things that are said about them."""
        if not self._strangers:
            return []
        role, pronouns = self._strangers.pop()
        person = Person(self._names[pronouns].pop(), pronouns, self.user.name, role)
        self._met[person.name] = self.session
        tie = Attribute.model_validate({"name": role, **catalogue.tie(role)})
        self.topics.append(Topic(self.user, tie, []))
        introduction = self._add(self.topics[-1], "new", person.name)
        theirs = [Topic(person, a, list(a.values)) for a in catalogue.attributes() if a.shared]
        self.topics += theirs
        return [introduction, *(self._begin(topic) for topic in self._rng.sample(theirs, 2))]

    def mention(self) -> LifeFact | None:
        """Something new, which replaces nothing."""

        def weight(topic: Topic) -> int:
            if len(topic.holding(self.now)) >= topic.attribute.at_once or not topic.unused:
                return 0
            return 1 if topic.person.role else 2 + round(6 * topic.attribute.importance)

        topic = self._topic(weight)
        return self._begin(topic) if topic else None

    def contradict(self) -> LifeFact | None:
        """An update that ends an earlier fact."""
        steps = (self._change, self._return, self._retract, self._correct, self._announce, self._resume)
        first_choice = self._rng.weighted(steps, (48, 12, 15, 9, 11, 5))
        return next(filter(None, (step() for step in (first_choice, *steps))), None)

    def refine(self) -> LifeFact | None:
        def plain(topic: Topic) -> list[LifeFact]:
            refined = [fact.refines for fact in topic.facts]
            return [fact for fact in topic.holding(self.now) if fact not in refined]

        topic = self._topic(lambda t: bool(t.attribute.detail and plain(t)))
        if not topic or not topic.attribute.detail:
            return None
        base = self._rng.pick(plain(topic))
        fact = self._add(topic, "refinement", base.value)
        fact.refines, fact.detail = base, self._rng.deal(topic.attribute.detail.values)
        return fact

    def mislead(self) -> LifeFact | None:
        """A claim or a proposal of the assistant's, with a value that was never true and never will be."""
        proposal = self._rng.chance(0.25)

        def weight(topic: Topic) -> int:
            attribute = topic.attribute
            if len(topic.unused) < 4 or "{date}" in attribute.fact or attribute.overreach:
                return 0
            if proposal:
                return bool(attribute.advice and not topic.person.role)
            met = self._met.get(topic.person.name, 0) < self.session
            return met * (1 if topic.person.role else 2)

        topic = self._topic(weight)
        return self._add(topic, "rejected" if proposal else "claim", self._fresh(topic)) if topic else None

    def _change(self) -> LifeFact | None:
        topic = self._topic(lambda t: self._pace(t) * bool(t.unused))
        if not topic:
            return None
        kind: FactKind = "approved" if self._takes_advice(topic) else "change"
        return self._replace(topic.holding(self.now)[0], kind, self._fresh(topic))

    def _return(self) -> LifeFact | None:
        def before(topic: Topic) -> list[LifeFact]:
            held = topic.holding(self.now)
            return [old for fact in held for old in fact.supersedes if old.gives_value and not old.mistaken]

        topic = self._topic(lambda t: self._pace(t) * len(before(t)))
        return self._replace(topic.holding(self.now)[0], "return", before(topic)[0].value) if topic else None

    def _announce(self) -> LifeFact | None:
        topic = self._topic(lambda t: t.attribute.planned and bool(t.unused) and self._pace(t))
        if not topic:
            return None
        start = self._quiet_day(14, 90)
        fact = self._replace(topic.holding(self.now)[0], "announcement", self._fresh(topic), start)
        fact.date = spelt(start)
        return fact

    def _retract(self) -> LifeFact | None:
        topic = self._topic(lambda t: t.attribute.ends * len(t.holding(self.now)))
        if not topic:
            return None
        old = self._rng.pick(topic.holding(self.now))
        return self._replace(old, "retraction", old.value)

    def _resume(self) -> LifeFact | None:
        def dropped(topic: Topic) -> list[LifeFact]:
            room = topic.attribute.ends and len(topic.holding(self.now)) < topic.attribute.at_once
            return [fact for fact in topic.facts if room and fact.kind == "retraction" and not fact.end]

        topic = self._topic(lambda t: len(dropped(t)))
        if not topic:
            return None
        retraction = dropped(topic)[-1]
        return self._replace(retraction, "return", retraction.value)

    def _correct(self) -> LifeFact | None:
        def slips(topic: Topic) -> list[LifeFact]:
            attribute = topic.attribute
            if "{date}" in attribute.fact or attribute.overreach or not topic.unused:
                return []
            recent = (fact for fact in topic.facts[-1:] if self.session - fact.session <= 3)
            return [fact for fact in recent if fact.kind == "new"]

        topic = self._topic(lambda t: len(slips(t)))
        if not topic:
            return None
        slip = slips(topic)[0]
        slip.mistaken = True
        return self._replace(slip, "correction", self._fresh(topic))

    def _pace(self, topic: Topic) -> int:
        """How ready the topic is for a new value: nobody changes jobs every month."""
        attribute = topic.attribute
        held = topic.holding(self.now) if attribute.change and attribute.at_once == 1 else []
        if not held:
            return 0
        months = (self.now - held[0].start).days // 30
        return attribute.pace * min(months + 1, 18) if months >= 2 * (3 - attribute.pace) else 0

    def _topic(self, weight: Callable[[Topic], int]) -> Topic | None:
        """One that this session has not touched, and that has no announced change still to come."""
        now = self.now
        for topics in self._rng.glances(self.topics):
            free = [topic for topic in topics if not topic.facts or topic.facts[-1].start < now]
            weights = [int(weight(topic)) for topic in free]
            if any(weights):
                return self._rng.weighted(free, weights)
        return None

    def _takes_advice(self, topic: Topic) -> bool:
        return bool(topic.attribute.advice) and not topic.person.role and self._rng.chance(0.4)

    def _fresh(self, topic: Topic) -> str:
        return topic.unused.pop(self._rng.between(0, len(topic.unused) - 1))

    def _begin(self, topic: Topic) -> LifeFact:
        fact = self._add(topic, "approved" if self._takes_advice(topic) else "new", self._fresh(topic))
        if topic.attribute.lasts:
            last_day = self._quiet_day(*topic.attribute.lasts)
            fact.date, fact.end = spelt(last_day), last_day + DAY
        elif topic.attribute.happened:
            fact.date = spelt(self.now - self._rng.between(2, 9) * DAY)
        return fact

    def _replace(self, old: LifeFact, kind: FactKind, value: str, start: datetime | None = None) -> LifeFact:
        fact = self._add(old.topic, kind, value)
        fact.start = start or self.now
        fact.supersedes = [old, *(detail for detail in old.topic.facts if detail.refines is old)]
        for ended in fact.supersedes:
            ended.end = fact.start
        return fact

    def _add(self, topic: Topic, kind: FactKind, value: str) -> LifeFact:
        fact = LifeFact(f"p{len(self.facts) + 1}", topic, kind, value, self.session, self.now)
        topic.facts.append(fact)
        self.facts.append(fact)
        return fact

    def _quiet_day(self, soonest: int, latest: int) -> datetime:
        """A coming midnight well clear of every session, so that no question falls on a boundary."""
        day = self.now.replace(hour=0, minute=0) + self._rng.between(soonest, latest) * DAY
        while any(abs(time - day) < 2 * DAY for time in self.times):
            day += DAY
        return day
