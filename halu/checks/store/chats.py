"""One user's logs, and the excerpt of them that a judge reads for a row."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

from halu.checks.store.dating import dated
from halu.checks.store.turns import Sentence, SentenceIndex, sentences_of, turns_of
from halu.judges.cases import Turn
from halu.memory_points.history import History
from halu.text.words import sentences

_TURNS, _TURNS_IN_BRIEF = 3, 2
_SENTENCES = 3  # of those turns, besides each one's best
_LONGEST_TURN = 1200  # characters. A longer one is always cut to the sentences that bear on the row
_LONGEST_CONTEXT = 300
_OPENING = 2  # the sentences of a turn that may answer the turn before


class Chats:
    def __init__(self, history: History) -> None:
        self.turns = turns_of(history)
        times = [turn.time for turn in self.turns if turn.time]
        self.start, self.end = min(times, default=None), max(times, default=None)

    @cached_property
    def own_words(self) -> SentenceIndex:
        return SentenceIndex(sentences_of(self.turns, "user"))

    @cached_property
    def assistant(self) -> SentenceIndex:
        return SentenceIndex(sentences_of(self.turns, "assistant"))

    def dialogue(self, row: str, ranked: Sequence[Sentence], *, in_brief: bool) -> tuple[Turn, ...]:
        """The turns of the best sentences. A small judge does as well with them `in_brief`, in half the time."""
        found = []
        for place, parts in sorted(self._bearing_on(row, ranked, in_brief).items()):
            turn = self.turns[place]
            text = turn.content
            if in_brief or len(text) > _LONGEST_TURN:
                text = " ".join(sorted(dict.fromkeys(parts), key=text.find))
            if turn.role in ("user", "assistant"):
                found.append(Turn(role=turn.role, speaker=turn.speaker, content=dated(text, turn.time, row)))
        return tuple(found)

    def _bearing_on(self, row: str, ranked: Sequence[Sentence], in_brief: bool) -> dict[int, list[str]]:
        """By turn: the best sentences, what they follow or answer, and what the assistant said of the matter."""
        places = list(dict.fromkeys(each.place for each in ranked))[: _TURNS_IN_BRIEF if in_brief else _TURNS]
        ranked = [each for each in ranked if each.place in places]
        best_of_each = {each.place: each for each in reversed(ranked)}
        parts = defaultdict[int, list[str]](list)
        for each in (*ranked[:_SENTENCES], *best_of_each.values()):
            before = sentences(each.turn.content.partition(each.text)[0])
            parts[each.place] += [each.text, *(_last(before) if each is ranked[0] else ())]
            if each.place and (len(before) < _OPENING or not in_brief):
                parts[each.place - 1] += _last(sentences(self.turns[each.place - 1].content))
        for each in self.assistant.by_words(row, 1):
            parts[each.place].append(each.text)
            for reply in self.turns[each.place + 1 : each.place + 2]:
                parts[each.place + 1] += sentences(reply.content[:_LONGEST_CONTEXT])[:1]
        return parts


def _last(texts: Sequence[str]) -> list[str]:
    return [text[-_LONGEST_CONTEXT:] for text in texts[-1:]]
