"""Puts a session's facts into the mouths of the user and the assistant.

The wording comes from templates, in British English. Facts are stated more plainly than people state them, with
dates in full, so **expect a system to score higher here than on real conversations**. Attributes change
independently, and faster than in life: someone can move city and keep their hairdresser.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from halu.synth import catalogue, grammar
from halu.synth.facts import LifeFact, Person
from halu.synth.grammar import Voice, capitalised, fill
from halu.synth.seeded_random import SeededRandom


@dataclass
class DraftTurn:
    text: str
    facts: list[LifeFact] = field(default_factory=list)


Exchange = list[DraftTurn]  # the user first, then the two in turn, the assistant last


class Dialogue:
    def __init__(self, rng: SeededRandom) -> None:
        self._rng = rng
        self._said: set[str] = set()

    def exchanges(self, introduced: Sequence[LifeFact], facts: Sequence[LifeFact]) -> list[Exchange]:
        """`introduced` is a newcomer's tie to the user, followed by facts about them."""
        told = [fact for fact in facts if fact.kind not in ("approved", "rejected", "claim")]
        exchanges = []
        if introduced:
            tie, *theirs = introduced
            newcomer = theirs[0].topic.person
            theirs += [fact for fact in told if fact.topic.person == newcomer]
            told = [fact for fact in told if fact not in theirs]
            exchanges.append(self._introduction(tie, theirs))
        exchanges += [self._news(group) for group in self._groups(told)]
        exchanges += [self._proposal(fact) for fact in facts if fact.kind in ("approved", "rejected")]
        hosts = self._rng.shuffled(exchanges)
        for position, claim in enumerate(fact for fact in facts if fact.kind == "claim"):
            if position >= len(hosts):
                hosts.append([DraftTurn(self._phrase("pause")), DraftTurn(self._phrase("pause_reply"))])
                exchanges.append(hosts[-1])
            # Only an exchange's last turn will do: whatever the user says next then opens another subject.
            last = hosts[position][-1]
            clause = claim.worded(claim.template, claim.topic.person.to_user(), self._rng)
            last.text += " " + self._phrase("claim", fact=clause)
            last.facts.append(claim)
        return exchanges

    def _groups(self, facts: Sequence[LifeFact]) -> Iterator[list[LifeFact]]:
        """Up to three facts to a message, all about one person so that a pronoun is clear."""
        by_person: dict[Person, list[LifeFact]] = {}
        for fact in self._rng.shuffled(facts):
            by_person.setdefault(fact.topic.person, []).append(fact)
        for person, left in by_person.items():
            while left:
                count = 3 if person.role else self._rng.weighted((1, 2, 3), (6, 3, 1))
                yield left[:count]
                left = left[count:]

    def _introduction(self, tie: LifeFact, theirs: list[LifeFact]) -> Exchange:
        person = theirs[0].topic.person
        opening = self._sentence(tie, Voice(grammar.FIRST))
        voice = Voice(person.pronouns)
        text = " ".join([opening, *(self._sentence(fact, voice) for fact in theirs)])
        return [
            DraftTurn(text, [tie, *theirs]),
            DraftTurn(self._phrase("reply_introduction", name=person.name)),
        ]

    def _news(self, facts: list[LifeFact]) -> Exchange:
        first, person = facts[0], facts[0].topic.person
        voice = person.to_assistant()
        led = first.kind in ("new", "change") and not first.date and self._rng.chance(0.6)
        text = self._sentence(first, voice, f"lead_{first.kind}" if led else "")
        for fact in facts[1:]:
            link = "also_other" if person.role else "also"
            text += " " + self._sentence(fact, voice, link if fact.kind in ("new", "change") else "")
        if request := self._request(facts[-1]):
            question, answer = (fill(part, self._rng, v=facts[-1].value) for part in request)
            return [DraftTurn(f"{text} {question}", facts), DraftTurn(answer)]
        return [DraftTurn(text, facts), DraftTurn(self._reply(facts))]

    def _request(self, fact: LifeFact) -> tuple[str, str] | None:
        if fact.topic.person.role or fact.kind not in ("new", "change", "return"):
            return None
        unsaid = [pair for pair in catalogue.requests(fact.topic.attribute.name) if pair[0] not in self._said]
        if not unsaid or self._rng.chance(0.4):
            return None
        request = self._rng.pick(unsaid)
        self._said.add(request[0])
        return request

    def _sentence(self, fact: LifeFact, voice: Voice, frame: str = "") -> str:
        attribute, rng = fact.topic.attribute, self._rng

        def said(template: str, **slots: str) -> Callable[[], str]:
            return lambda: fact.worded(template, voice, rng, **slots)

        match fact.kind:
            case "change":
                return self._phrase(frame or "plain", fact=said(rng.deal(attribute.change)))
            case "correction":
                slip = said(attribute.fact, v=fact.supersedes[0].value)
                return self._phrase("correction", slip=slip, fact=said(attribute.fact))
            case "retraction":
                negated = rng.pick((grammar.no_longer, grammar.not_any_more))
                return self._phrase("retraction", fact=said(negated(attribute.fact)))
            case "announcement":
                return self._phrase("announcement", fact=said(grammar.future(attribute.fact)), date=fact.date)
            case "return" | "refinement":
                return self._phrase(fact.kind, fact=said(fact.template))
        form = rng.deal((attribute.fact, *attribute.say))
        beside = any(
            other is not fact and other.session < fact.session for other in fact.topic.holding(fact.start)
        )
        if beside and not attribute.happened and not frame:
            frame = "beside"
        return self._phrase(frame or "plain", fact=said(form))

    def _reply(self, facts: list[LifeFact]) -> str:
        fact = facts[-1]
        person, attribute = fact.topic.person, fact.topic.attribute
        kind: str = "several" if len(facts) > 1 else "event" if attribute.happened else fact.kind
        if person.role and kind != "correction":
            kind = "other"
        if len(facts) == 1 and not attribute.happened and self._rng.chance(0.4):
            voice = Voice(person.pronouns, person.name) if person.role else person.to_user()
            frame = "echo_change" if fact.kind in ("change", "return") else "echo"
            reply = self._phrase(frame, fact=fact.worded(fact.template, voice, self._rng))
        else:
            reply = self._phrase(f"reply_{kind}", name=person.name, date=fact.date)
        if person.role:
            return reply
        for about in reversed(facts):
            unsaid = [remark for remark in about.topic.attribute.remarks if remark not in self._said]
            if unsaid and about.kind not in ("retraction", "correction"):
                remark = self._rng.pick(unsaid)
                self._said.add(remark)
                return f"{reply} {capitalised(fill(remark, self._rng, v=about.value))}."
        return reply

    def _proposal(self, fact: LifeFact) -> Exchange:
        """The user never names the value: it becomes true, or does not, by their answer alone."""
        attribute = fact.topic.attribute
        approved = fact.kind == "approved"
        return [
            DraftTurn(fill(self._rng.deal(attribute.advice), self._rng)),
            DraftTurn(self._phrase("proposal", v=fact.value), [fact]),
            DraftTurn(self._phrase(fact.kind), [fact] if approved else []),
            DraftTurn(self._phrase(f"reply_{fact.kind}")),
        ]

    def _phrase(self, name: str, /, **slots: str | Callable[[], str]) -> str:
        return capitalised(fill(self._rng.deal(catalogue.phrases("dialogue")[name]), self._rng, **slots))
