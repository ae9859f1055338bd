"""Holds rows against the logs: did this user say it, and if not, who did?

The logs may not cover a row: it is older than its user's first chat, it is newer than the last chat of all, or its
user is absent. If no turn backs such a row, it gets no finding and is left out of the rates that need logs. The
report says how many there are.

The scan cannot see a gap in the middle of the logs, or that a row came from a form or a document. Such rows are
reported as `unsaid`.
"""

from collections.abc import Mapping, Sequence
from datetime import datetime
from functools import cached_property
from typing import NamedTuple

from halu.checks.store import unsaid
from halu.checks.store.asking import Asker, chance_of
from halu.checks.store.chats import Chats
from halu.checks.store.dating import dated
from halu.checks.store.findings import BEYOND_THE_LOGS, FROM_LOGS, Fault, Kind, Results
from halu.checks.store.nearness import Embed
from halu.checks.store.pairs import Entry
from halu.checks.store.turns import SLACK, Sentence, SentenceIndex, sentences_of, words_of
from halu.inputs.stores import StoredRow
from halu.judges.cases import CoverageCase, SupportCase
from halu.judges.trained import calibration
from halu.memory_points.history import History
from halu.text.english.person import third_person
from halu.text.words import stem

_SURELY_SAID = 0.7  # the chance from which one or two sentences settle it
_BY_WORDING = 0.8  # the confidence of a finding that no judge has read
_BEARS_ON_IT = 0.4  # the score from which a turn is worth quoting beside a row that nobody said


class CloseReading(NamedTuple):
    entry: Entry
    case: SupportCase
    nearest: Sentence | None
    score: float  # of the nearest sentence
    odds: float  # that the user never said it, before the verdict
    only_supposed: bool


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
        unbacked = self._read_closely(self._not_plainly_said(entries))
        end = self._end(entries)
        covered = []
        for doubt in unbacked:
            if self._covers(doubt.entry.rows[0], end):
                covered.append(doubt)
            else:
                self._leave_unscored(doubt.entry, BEYOND_THE_LOGS)
        for doubt in self._said_by("other_user", self._said_by("assistant_said", covered)):
            self._report("unsaid", doubt, doubt.nearest)

    def _not_plainly_said(self, entries: Sequence[Entry]) -> dict[Entry, float]:
        """Most rows are settled by the sentences that share their words. The rest, with the chance that these gave."""
        found = {entry: best for entry in entries if (best := self._sharing_words(entry))}
        cases = [self._states(entry, best) for entry, best in found.items()]
        chances = dict.fromkeys(entries, 0.0)
        verdicts = self._ask("Finding rows in the logs", cases)
        for (entry, best), case, verdict in zip(found.items(), cases, verdicts, strict=True):
            chance = chance_of("full", verdict) if verdict.label else 0.0
            own_words = self._chats[entry.last.user].own_words
            if self._ask.is_small and unsaid.needs_a_close_reading(entry.claim, own_words, case.memories[0]):
                chance = min(chance, 0.5)
            if chance >= _SURELY_SAID:
                self._said(entry, best[0])
                del chances[entry]
            else:
                chances[entry] = chance
        return chances

    def _sharing_words(self, entry: Entry) -> list[Sentence]:
        ranked = self._chats[entry.last.user].own_words.by_words(entry.claim.text)
        if not ranked:
            return []
        lacking = words_of(entry.claim.text) - words_of(ranked[0].text)
        adding = (each for each in ranked if each.turn is ranked[0].turn and lacking & words_of(each.text))
        return [ranked[0], *list(adding)[:1]]

    def _read_closely(self, entries: Mapping[Entry, float]) -> list[Doubt]:
        readings, found = [], []
        with self._ask.progress("Choosing turns", len(entries)) as advance:
            for entry, first in entries.items():
                reading = self._reading(entry, first)
                if self._ask.is_small and reading.only_supposed:
                    found.append(Doubt(entry, reading.nearest, _BY_WORDING))
                elif not self._ask.is_small or unsaid.can_be_reported(reading.odds):
                    readings.append(reading)
                elif reading.nearest:
                    self._said(entry, reading.nearest)
                advance(1)
        verdicts = self._ask("Reading the logs", [each.case for each in readings])
        for (entry, _, nearest, score, before, _), verdict in zip(readings, verdicts, strict=True):
            odds = unsaid.odds_after_reading(before, verdict)
            if verdict.label is None:
                self._leave_unscored(entry, str(verdict.unscored))
            elif verdict.label != "full" and (not self._ask.is_small or odds >= unsaid.ENOUGH):
                confidence = (
                    calibration.chance_of(odds) if self._ask.is_small else 1 - chance_of("full", verdict)
                )
                found.append(Doubt(entry, nearest if score >= _BEARS_ON_IT else None, confidence))
            elif nearest:
                self._said(entry, nearest)
        return found

    def _reading(self, entry: Entry, first: float) -> CloseReading:
        chats, text = self._chats[entry.last.user], entry.claim.text
        ranked = chats.own_words.by_meaning(text, entry.last.time, self._embed)
        ranked = _until(entry.last, ranked) or ranked
        nearest, score = ranked[0] if ranked else (None, 0.0)
        dialogue = chats.dialogue(text, [each for each, _ in ranked], in_brief=self._ask.is_small)
        case = SupportCase(
            memory=self._text(entry), dialogue=dialogue, user=entry.name, group=entry.last.user
        )
        said = dated(nearest.text, nearest.turn.time, text) if nearest else ""
        excerpt = " ".join(turn.content for turn in dialogue if turn.role == "user")
        odds = unsaid.odds_before_reading(entry.claim, chats.own_words, said, excerpt, first)
        return CloseReading(entry, case, nearest, score, odds, unsaid.was_only_supposed(entry.claim, excerpt))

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
        foreign = {word for word in words_of(entry.claim.text) if not own.has(word)}
        taken = foreign & words_of(sentence.text)
        if kind == "other_user":
            return len(taken) >= max(2, 0.6 * len(foreign))
        return 2 * len(taken) > len(foreign) or not taken.isdisjoint(map(stem, entry.claim.values.names))

    def _elsewhere(self, kind: Kind, entry: Entry) -> Sentence | None:
        chats, text = self._chats[entry.last.user], entry.claim.text
        if kind == "assistant_said":
            ranked = chats.assistant.by_meaning(text, entry.last.time, self._embed, most=4, recent=8)
        else:
            ranked = self._everyone.by_meaning(text, None, self._embed, most=6, recent=0)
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
        text = " ".join(each.text for each in sorted(sentences, key=lambda s: turn.content.find(s.text)))
        text = dated(text, turn.time, entry.claim.text)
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


def _until(row: StoredRow, ranked: Sequence[tuple[Sentence, float]]) -> list[tuple[Sentence, float]]:
    """What the user said after a row was written cannot be its source, and may well deny it."""
    written = max(filter(None, (row.time, row.created)), default=None)
    return [
        (each, score)
        for each, score in ranked
        if not (written and each.turn.time and each.turn.time > written + SLACK)
    ]
