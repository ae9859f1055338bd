"""Puts a case as the pairs of texts that the model reads. Training uses the very same code.

- For `support`, the evidence is the true points, the user's turns, and the assistant's words together with the
  user's reply. A long memory is `full` only if each part is.
- For `update`, the old value is shown only to tell a missed change from a wrong one.
- For `stale`, each suspect memory is read alone, since a reader may get it alone.
- For `answer`, a long response is read at its two ends and where it comes nearest to the reference. Under
  `local`, the fewer of the reference's words it has, the surer the models must be.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from halu.judges.cases import AnswerCase, Case, CoverageCase, MemoriesCase, StaleCase, SupportCase, UpdateCase
from halu.judges.trained.passages import WHOLE, passages, size, unnamed
from halu.judges.trained.picker import Picker, picks_all
from halu.text.stamps import split_stamp, with_stamp
from halu.text.words import keywords

_LONGEST_CLAIM = 600  # characters
_MOST_SUSPECTS = 4  # memories that are read for an old value, besides any that have all of its words
_CURRENCIES = {"€": "euro", "$": "dollar", "£": "pound", "₹": "rupee"}
_SHORT_REPLY = 80  # bytes


class Passage(NamedTuple):
    source: int  # the position of its memory or turn
    text: str  # as the model reads it
    quote: str  # as it was written


@dataclass(frozen=True)
class Pair:
    evidence: tuple[Passage, ...]  # in the order written
    claim: str
    fact: str  # the part of the claim whose values the evidence must have
    best: Passage | None = None

    @property
    def texts(self) -> tuple[str, str]:
        joined = "".join(
            each.text
            if not n
            else f"{' ' if each.source == self.evidence[n - 1].source else ' | '}{each.text}"
            for n, each in enumerate(self.evidence)
        )
        return _spelt_alike(joined, self.claim), _spelt_alike(self.claim, joined)

    @property
    def sources(self) -> tuple[int, ...]:
        """The best first."""
        return tuple(dict.fromkeys(each.source for each in (*filter(None, [self.best]), *self.evidence)))

    def of_source(self, source: int) -> "Pair":
        return Pair(tuple(each for each in self.evidence if each.source == source), self.claim, self.fact)


def _spelt_alike(text: str, other: str) -> str:
    """With `110 euros` for `€110`, where the other text has the word. The models hardly know the two for the same."""
    for sign, word in _CURRENCIES.items():
        if sign in text and re.search(rf"\d {word}", other):
            text = re.sub(rf"(?<![A-Z]){re.escape(sign)}(\d(?:[\d,.]*\d)?)\b", rf"\1 {word}s", text)
    return text


def pairs_of(case: Case, picker: Picker) -> list[Pair]:
    """The case has its task's best label only if every pair has."""
    match case:
        case CoverageCase():
            point = _claim(case.point, case)
            return [_on_memories(case, point, point, picker)]
        case UpdateCase():
            new = _claim(case.new, case)
            return [_on_memories(case, new, f"Now: {new}", picker)]
        case StaleCase():
            return list(_stale(case, picker))
        case SupportCase():
            return list(_support(case, picker))
        case AnswerCase():
            return [_answer(case, picker)]


def with_old_value(pair: Pair, case: UpdateCase) -> Pair:
    """For an update that is not there: only the old value tells a missed change from a wrong one."""
    return replace(pair, claim=f"Before: {_claim(' '.join(case.old), case)[:300]} {pair.claim}")


def _claim(text: str, case: Case) -> str:
    return unnamed(" ".join(text.split()), case.user)[:_LONGEST_CLAIM]


def _chosen(found: Sequence[Passage], picked: Sequence[int], claim: str, fact: str) -> Pair:
    return Pair(tuple(found[n] for n in sorted(picked)), claim, fact, found[picked[0]] if picked else None)


def _memory_passages(case: MemoriesCase) -> list[Passage]:
    """Without their time stamps, and a text that comes twice only once."""
    found: dict[str, Passage] = {}
    for source, memory in enumerate(case.memories):
        for passage in passages(split_stamp(memory)[1]):
            found.setdefault(text := unnamed(passage, case.user), Passage(source, text, passage))
    return list(found.values())


def _on_memories(case: MemoriesCase, fact: str, claim: str, picker: Picker) -> Pair:
    found = _memory_passages(case)
    long = size(fact) > 100
    picked = picker.pick(
        fact, [each.text for each in found], room=700 if long else 480, most=5 if long else 4
    )
    if any(map(str.isdigit, fact)):  # it may name the day on which a memory was made
        for n in picked:
            stamp = split_stamp(case.memories[found[n].source])[0]
            day = stamp.date() if stamp else case.date_of(found[n].source)
            found[n] = found[n]._replace(text=with_stamp(found[n].text, day))
    return _chosen(found, picked, claim, fact)


def _stale(case: StaleCase, picker: Picker) -> Iterator[Pair]:
    """Each memory that may hold the old value, alone, since so a reader may get it."""
    new, olds = _claim(case.new, case), [_claim(old, case) for old in case.old]
    found = [
        Passage(source, unnamed(passage, case.user), passage)
        for source, memory in enumerate(case.memories)
        for passage in passages(split_stamp(memory)[1])
    ]
    suspects = _suspicion([each.text for each in found], olds, new, picker)
    by_source: dict[int, list[int]] = {}
    for n in sorted(suspects, key=lambda n: -suspects[n]):
        by_source.setdefault(found[n].source, []).append(n)
    for place, (source, own) in enumerate(by_source.items()):
        score = suspects[own[0]]
        if place < 2 or (place < _MOST_SUSPECTS and score >= 0.3) or score >= 2:
            # What follows may take it back.
            following = [n for n in [own[0] + 1] if n < len(found) and found[n].source == source]
            picked = list(dict.fromkeys([*own[:2], *following]))
            claim = f"Still: {' '.join(olds)[:_LONGEST_CLAIM]} Although now: {new}"
            yield _chosen(found, picked, claim, olds[0] if len(olds) == 1 else "")


def _suspicion(texts: Sequence[str], olds: Sequence[str], new: str, picker: Picker) -> dict[int, float]:
    """By position, how much each text looks like an old value."""
    if len(texts) == 1:
        return {0: 0.0}  # it is read whatever its score, which takes a model to find
    scores = dict[int, float]()
    for old in olds:
        telling = set(keywords(old)) - set(keywords(new))
        for n, near in picker.nearness(old, texts).items():
            share = len(telling.intersection(keywords(texts[n]))) / (len(telling) or 1)
            scores[n] = max(scores.get(n, -1), near + share + (share == 1))
    return scores


def _support(case: SupportCase, picker: Picker) -> Iterator[Pair]:
    found = [
        Passage(
            source, f"{_speaker(turn.role, turn.speaker, case.user)}: {unnamed(passage, case.user)}", passage
        )
        for source, turn in enumerate(case.dialogue)
        for passage in passages(turn.content)
    ]
    said = len(found)
    found += [
        Passage(source, f"True: {_claim(point, case)}", point)
        for source, point in enumerate(case.points, len(case.dialogue))
    ]
    roles = [case.dialogue[each.source].role if n < said else "point" for n, each in enumerate(found)]
    backing = [n for n, role in enumerate(roles) if role != "assistant"]
    others = [n for n, role in enumerate(roles) if role == "assistant"]

    def with_question(n: int) -> list[int]:
        """A short reply means little without what it replies to."""
        replies = 0 < n < said and roles[n] != "assistant" and found[n - 1].source != found[n].source
        length = size(found[n].quote)
        asked = replies and found[n - 1].quote.endswith(("?", "？"))
        return [n - 1, n] if replies and length <= (_SHORT_REPLY if asked else _SHORT_REPLY // 2) else [n]

    def among(positions: list[int], claim: str, room: int, most: int, embedded: int) -> list[int]:
        texts = [" ".join(unnamed(found[m].quote, case.user) for m in with_question(n)) for n in positions]
        if picks_all(texts, room=room, most=most):  # they are read in the order said, so need no ranking
            return positions
        return [positions[n] for n in picker.pick(claim, texts, room=room, most=most, embedded=embedded)]

    for part in passages(split_stamp(case.memory)[1]) or ("",):
        claim = _claim(part, case)
        picked = [
            m for n in among(backing, claim, room=560, most=5, embedded=10) for m in with_question(n)[::-1]
        ]
        lacking = set(keywords(claim)).difference(["user"], *(keywords(found[n].text) for n in picked))
        # The assistant's words count where the user took them up, so they come with the reply.
        for n in among(
            [n for n in others if not lacking.isdisjoint(keywords(found[n].text))], claim, WHOLE, 1, 3
        ):
            picked += [n, *[later for later in range(n, said) if roles[later] != "assistant"][:1]]
        yield _chosen(found, list(dict.fromkeys(picked)), claim, claim)


def _speaker(role: str, speaker: str | None, user: str | None) -> str:
    return unnamed(speaker, user) if speaker and role == "user" else role.capitalize()


def _answer(case: AnswerCase, picker: Picker) -> Pair:
    question, reference = _claim(case.question, case), _claim(case.reference, case)
    found = [Passage(0, unnamed(passage, case.user), passage) for passage in passages(case.response)]
    picked = list(range(len(found)))
    if sum(size(each.text) for each in found) > 3 * WHOLE:
        texts = [each.text for each in found]
        # By the reference alone, or the question's words would crowd out the rest of a list.
        near = [] if case.unanswerable else picker.pick(reference, texts, room=2 * WHOLE, most=4)
        near += picker.pick(question, texts, room=WHOLE, most=1)
        picked = list(dict.fromkeys([*near, len(found) - 1, 0]))  # a response concludes at one of its ends
    claim = "It cannot be known." if case.unanswerable else f"The answer is: {reference}"
    pair = _chosen(found, picked, claim, "" if case.unanswerable else reference)
    return Pair(
        (Passage(-1, f"Question: {question} Response:", ""), *pair.evidence), claim, pair.fact, pair.best
    )
