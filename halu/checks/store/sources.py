"""Holds rows against the logs: did this user say it, and if not, who did?

The logs may not cover a row: it is older than its user's first chat, it is newer than the last chat of all, or its
user is absent. If no turn backs such a row, it gets no finding and is left out of the rates that need logs. The
report says how many there are.

The scan cannot see a gap in the middle of the logs, or that a row came from a form or a document. Such rows are
reported as `unsaid`.
"""

from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from functools import cached_property
from typing import NamedTuple

from halu.checks.store.asking import Asker, chance_of
from halu.checks.store.claims import Claim
from halu.checks.store.findings import BEYOND_THE_LOGS, FROM_LOGS, Fault, Kind, LoggedTurn, Results
from halu.checks.store.nearness import Embed
from halu.checks.store.pairs import Entry
from halu.checks.store.turns import SLACK, Sentence, SentenceIndex, sentences_of, turns_of, words_of
from halu.inputs.stores import StoredRow
from halu.judges.cases import CoverageCase, SupportCase, Turn
from halu.memory_points.history import History
from halu.text.english.dates import anchor_dates
from halu.text.english.person import others, third_person
from halu.text.words import stem, words

_SURELY_SAID = 0.7  # the chance from which one or two sentences settle it
# How sure a small judge must be that nothing backs a row: where one turn has most of its words, and where none has.
_DESPITE_ITS_WORDS, _OTHERWISE = 0.97, 0.7
_MOST_WORDS = 0.65
_TURNS_READ = 3
_LONGEST_TURN = 1200  # characters. Of a longer one, only the sentences that bear on the row are read
_BEARS_ON_IT = 0.4  # the score from which a turn is worth quoting beside a row that nobody said


class Chats:
    """One user's logs."""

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


class Doubt(NamedTuple):
    """An entry for which the user's own words were not found."""

    entry: Entry
    nearest: Sentence | None
    confidence: float


class SourceFinder:
    """`owners` gives the logs of each user of the store who has some."""

    def __init__(
        self,
        ask: Asker,
        embed: Embed,
        logs: Sequence[History],
        owners: Mapping[str, History],
        results: Results,
    ) -> None:
        self._ask, self._embed, self._results = ask, embed, results
        self._all = {history.id: Chats(history) for history in logs}
        self._chats = {user: self._all[history.id] for user, history in owners.items()}
        self._last = max(filter(None, (chats.end for chats in self._all.values())), default=None)

    def check(self, entries: Sequence[Entry]) -> None:
        for entry in entries:
            if entry.last.user not in self._chats:
                self._leave_unscored(entry, BEYOND_THE_LOGS)
        entries = [entry for entry in entries if entry.last.user in self._chats]
        doubts = self._read_closely(self._not_plainly_said(entries))
        end = self._end(entries)
        covered = []
        for doubt in doubts:
            if self._covers(doubt.entry.rows[0], end):
                covered.append(doubt)
            else:
                self._leave_unscored(doubt.entry, BEYOND_THE_LOGS)
        for doubt in self._said_by("other_user", self._said_by("assistant_said", covered)):
            self._report("unsaid", doubt, doubt.nearest)

    def _not_plainly_said(self, entries: Sequence[Entry]) -> list[Entry]:
        """Most rows are settled by the sentences that share their words, which is quick to read."""
        found = {entry: best for entry in entries if (best := self._sharing_words(entry))}
        cases = [self._states(entry, best) for entry, best in found.items()]
        settled = set()
        for (entry, best), verdict in zip(
            found.items(), self._ask("Finding rows in the logs", cases), strict=True
        ):
            if chance_of("full", verdict) >= _SURELY_SAID:
                self._said(entry, best[0])
                settled.add(entry)
        return [entry for entry in entries if entry not in settled]

    def _sharing_words(self, entry: Entry) -> list[Sentence]:
        ranked = self._chats[entry.last.user].own_words.by_words(entry.claim.text)
        if not ranked:
            return []
        lacking = words_of(entry.claim.text) - words_of(ranked[0].text)
        adding = (each for each in ranked if each.turn is ranked[0].turn and lacking & words_of(each.text))
        return [ranked[0], *list(adding)[:1]]

    def _read_closely(self, entries: Sequence[Entry]) -> list[Doubt]:
        nearest, cases = [], []
        with self._ask.progress("Choosing turns", len(entries)) as advance:
            for entry in entries:
                chats = self._chats[entry.last.user]
                ranked = chats.own_words.by_meaning(entry.claim.text, entry.last.time, self._embed)
                ranked = _until(entry.last, ranked) or ranked
                nearest.append(ranked[0] if ranked else (None, 0.0))
                dialogue = _dialogue(
                    chats, [each for each, _ in ranked], chats.assistant.by_words(entry.claim.text, 1)
                )
                cases.append(
                    SupportCase(
                        memory=self._text(entry), dialogue=dialogue, user=entry.name, group=entry.last.user
                    )
                )
                advance(1)
        doubts = []
        verdicts = self._ask("Reading the logs", cases)
        for entry, (sentence, score), verdict in zip(entries, nearest, verdicts, strict=True):
            confidence = 1 - chance_of("full", verdict)
            if verdict.label is None:
                self._leave_unscored(entry, str(verdict.unscored))
            elif verdict.label != "full" and (
                not self._ask.is_small or confidence >= _needed(entry, sentence)
            ):
                doubts.append(Doubt(entry, sentence if score >= _BEARS_ON_IT else None, confidence))
            elif sentence:
                self._said(entry, sentence)
        return doubts

    def _end(self, entries: Sequence[Entry]) -> datetime | None:
        """When the logs were exported. None if they back later rows too, as of a store that was filled afterwards."""
        end = self._last
        later = [row for row in (e.rows[0] for e in entries) if end and row.time and row.time > end + SLACK]
        return None if 2 * sum(row in self._results.said_in for row in later) >= len(later) else end

    def _covers(self, row: StoredRow, end: datetime | None) -> bool:
        start = self._chats[row.user].start
        # In a store that was filled afterwards, only the fact's own time says when it was said.
        said = row.time if row.created and self._last and row.created > self._last + SLACK else row.created
        too_early = start and said and said < start - SLACK
        return not too_early and not (end and row.time and row.time > end + SLACK)

    def _said_by(self, kind: Kind, doubts: Sequence[Doubt]) -> list[Doubt]:
        """Reports the rows that the assistant or another user said, and returns the rest."""
        found = {doubt: best for doubt in doubts if (best := self._elsewhere(kind, doubt.entry))}
        cases = [self._states(doubt.entry, [best]) for doubt, best in found.items()]
        label = "Reading the assistant" if kind == "assistant_said" else "Reading other users"
        reported = set()
        for (doubt, best), verdict in zip(found.items(), self._ask(label, cases), strict=True):
            if verdict.label == "full" or self._takes_from(kind, doubt.entry, best):
                self._report(kind, doubt, best)
                reported.add(doubt)
        return [doubt for doubt in doubts if doubt not in reported]

    def _takes_from(self, kind: Kind, entry: Entry, sentence: Sentence) -> bool:
        """Whether the sentence has those of the row's words that this user never used. A hedged guess may."""
        own = self._chats[entry.last.user].own_words
        unsaid = {word for word in words_of(entry.claim.text) if not own.has(word)}
        taken = unsaid & words_of(sentence.text)
        if kind == "other_user":
            return len(taken) >= max(2, 0.6 * len(unsaid))
        return 2 * len(taken) > len(unsaid) or not taken.isdisjoint(map(stem, entry.claim.values.names))

    def _elsewhere(self, kind: Kind, entry: Entry) -> Sentence | None:
        chats, text = self._chats[entry.last.user], entry.claim.text
        if kind == "assistant_said":
            ranked = chats.assistant.by_meaning(text, entry.last.time, self._embed, recent=10)
        else:
            ranked = self._everyone.by_meaning(text, None, self._embed, recent=0)
        own = chats.turns[0].user if chats.turns else None
        return next(
            (
                each
                for each, score in ranked
                if score >= _BEARS_ON_IT and (kind == "assistant_said" or each.turn.user != own)
            ),
            None,
        )

    @cached_property
    def _everyone(self) -> SentenceIndex:
        return SentenceIndex(
            each for chats in self._all.values() for each in sentences_of(chats.turns, "user")
        )

    def _states(self, entry: Entry, sentences: Sequence[Sentence]) -> CoverageCase:
        turn = sentences[0].turn
        text = _anchored(
            " ".join(each.text for each in sorted(sentences, key=lambda s: turn.content.find(s.text))), turn
        )
        said = (
            third_person(text, entry.name, "assistant")
            if turn.role == "assistant"
            else f"{turn.speaker or 'User'}: {text}"
        )
        return CoverageCase(point=self._text(entry), memories=(said,), user=entry.name, group=entry.last.user)

    def _text(self, entry: Entry) -> str:
        return entry.claim.text if self._ask.is_small else entry.last.text

    def _said(self, entry: Entry, sentence: Sentence) -> None:
        self._results.said_in.update(dict.fromkeys(entry.rows, sentence.turn._replace(content=sentence.text)))

    def _report(self, kind: Kind, doubt: Doubt, sentence: Sentence | None) -> None:
        turn = sentence.turn if sentence else None
        self._results.faults += [
            Fault(kind, row, turn, sentence.text if sentence else row.text, doubt.confidence)
            for row in doubt.entry.rows
        ]

    def _leave_unscored(self, entry: Entry, reason: str) -> None:
        for row in entry.rows:
            self._results.leave_unscored(row, FROM_LOGS, reason)


def _needed(entry: Entry, nearest: Sentence | None) -> float:
    if not nearest:
        return _OTHERWISE
    claim, said = entry.claim, Claim(nearest.turn.content[:_LONGEST_TURN], ())
    has_its_values = set(claim.values.names) - {"user"} <= set(
        words(said.text)
    ) and not claim.has_another_value(said)
    has_its_words = len(claim.terms & said.terms) >= _MOST_WORDS * len(claim.terms)
    same_person = others(claim.text) >= others(nearest.text) and not Claim(nearest.text, ()).is_wish
    return _DESPITE_ITS_WORDS if has_its_words and has_its_values and same_person else _OTHERWISE


def _until(row: StoredRow, ranked: Sequence[tuple[Sentence, float]]) -> list[tuple[Sentence, float]]:
    """What the user said after a row was written cannot be its source, and may well deny it."""
    written = max(filter(None, (row.time, row.created)), default=None)
    return [
        (each, score)
        for each, score in ranked
        if not (written and each.turn.time and each.turn.time > written + SLACK)
    ]


def _dialogue(chats: Chats, ranked: Sequence[Sentence], assistant: Collection[Sentence]) -> tuple[Turn, ...]:
    """The best turns, each with the one that it answers, and the reply to what the assistant said of the matter."""
    best = list(dict.fromkeys(each.place for each in ranked))[:_TURNS_READ]
    places = {
        *best,
        *(place - 1 for place in best),
        *(each.place + step for each in assistant for step in (0, 1)),
    }
    dialogue = []
    for place in sorted(each for each in places if 0 <= each < len(chats.turns)):
        turn = chats.turns[place]
        text = turn.content
        if len(text) > _LONGEST_TURN:
            own = [each.text for each in (*ranked, *assistant) if each.place == place][:3]
            text = " ".join(sorted(own, key=text.find)) or text[-_LONGEST_TURN // 4 :]
        if turn.role in ("user", "assistant"):
            dialogue.append(Turn(role=turn.role, speaker=turn.speaker, content=_anchored(text, turn)))
    return tuple(dialogue)


def _anchored(text: str, turn: LoggedTurn) -> str:
    """A good store writes a date where the user said "last week", so the turn gets its day."""
    has_relative_date = turn.time and anchor_dates(text, turn.time.date()) != text
    return f"{text} (Said on {turn.time:%d %B %Y}.)" if has_relative_date else text
