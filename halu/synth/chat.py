"""The rest of a conversation: requests and answers that say nothing lasting about the user.

The chat between the facts is never about the user. It consists of written conversations, each used once for a user,
and of tasks such as stories, sums and proofreading. Their details are made up afresh each time, but a reader will
recognise the kinds.
"""

from collections import Counter

from halu.synth import catalogue, number_problems, text_problems
from halu.synth.dialogue import DraftTurn, Exchange
from halu.synth.grammar import expand
from halu.synth.seeded_random import SeededRandom
from halu.synth.words import Words

_WORKED_OUT = number_problems.TASKS | text_problems.TASKS
_SHORTEST_EXPLANATION, _TYPICAL_SCENE = 300, 1200  # characters


class Chat:
    def __init__(self, rng: SeededRandom) -> None:
        self._rng = rng
        self._words = Words(rng)
        self._explanations = rng.shuffled(catalogue.explanations())  # each is used once
        self._scenes = tuple(catalogue.scenes())
        self._played: Counter[str] = Counter()
        self._said: set[tuple[str, str]] = set()

    def around(self, exchanges: list[Exchange], size: int) -> list[Exchange]:
        """A session of about `size` characters, with these exchanges somewhere in it."""
        exchanges = list(exchanges)
        room = size - sum(map(_size, exchanges))
        while more := self._filler(room if exchanges else max(room, _TYPICAL_SCENE)):
            exchanges.append(more)
            room -= _size(more)
        first, *rest = self._rng.shuffled(exchanges)
        first[0].text = f"{self._phrase('greeting')} {first[0].text}"
        for exchange in rest:
            if self._rng.chance(0.25):
                exchange[0].text = f"{self._phrase('transition')} {exchange[0].text}"
        if size > 2 * _TYPICAL_SCENE and self._rng.chance(0.4):
            rest.append([DraftTurn(self._phrase("farewell")), DraftTurn(self._phrase("farewell_reply"))])
        return [first, *rest]

    def _filler(self, room: int) -> Exchange:
        if room >= _TYPICAL_SCENE and not self._rng.chance(0.1):
            return self._scene()
        if room >= _SHORTEST_EXPLANATION and self._explanations:
            return [DraftTurn(text) for text in self._explanations.pop()]
        return self._scene() if room >= _TYPICAL_SCENE else []

    def _scene(self) -> Exchange:
        while True:
            name = self._rng.deal(self._scenes)
            scene = catalogue.scenes()[name]
            self._played[name] += 1
            if scene.limit and self._played[name] > scene.limit:
                continue
            slots = {slot: self._words.one(kind) for slot, kind in scene.cast.items()}
            if name in _WORKED_OUT:
                slots |= _WORKED_OUT[name](self._rng, self._words)
            pairs = len(scene.turns) // 2
            turns = scene.turns[: 2 * max(self._rng.between(1, pairs), self._rng.between(1, pairs))]
            texts = [self._words.write(turn, **slots) for turn in turns]
            if (opening := (texts[0], texts[1])) not in self._said:
                self._said.add(opening)
                return [DraftTurn(text) for text in texts]

    def _phrase(self, name: str) -> str:
        return expand(self._rng.deal(catalogue.phrases("dialogue")[name]), self._rng, str)


def _size(exchange: Exchange) -> int:
    return sum(len(turn.text) for turn in exchange)
