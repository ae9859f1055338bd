"""Holds rows against the logs: did this user say it, and if not, who did?"""

from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from functools import cached_property
from typing import NamedTuple

from halu.checks.store.asking import Asker, chance_of
from halu.checks.store.findings import BEYOND_THE_LOGS, FROM_LOGS, Fault, Kind, LoggedTurn, Results
from halu.checks.store.nearness import Embed
from halu.checks.store.pairs import Entry
from halu.checks.store.turns import SLACK, Sentence, SentenceIndex, sentences_of, turns_of, words_of
from halu.inputs.stores import StoredRow
from halu.judges.cases import CoverageCase, SupportCase, Turn
from halu.memory_points.history import History
from halu.text.english.dates import anchor_dates
from halu.text.english.person import third_person

_SURELY_SAID = 0.7  # the chance from which one or two sentences settle it
_SURELY_NOT = 0.7  # the same for a small judge's verdict that nothing in the logs backs a row
_TURNS_READ = 4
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
        self, ask: Asker, embed: Embed, logs: Sequence[History], owners: Mapping[str, History], results: Results
    ) -> None:
        self._ask, self._embed, self._results = ask, embed, results
        self._all = {history.id: Chats(history) for history in logs}
        self._chats = {user: self._all[history.id] for user, history in owners.items()}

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
        for (entry, best), verdict in zip(found.items(), self._ask("Finding rows in the logs", cases), strict=True):
            if chance_of("full", verdict) >= _SURELY_SAID:
                self._said(entry, best[0].turn)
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
                nearest.append(ranked[0] if ranked else (None, 0.0))
                dialogue = _dialogue(chats, [each for each, _ in ranked], chats.assistant.by_words(entry.claim.text, 1))
                cases.append(
                    SupportCase(memory=self._text(entry), dialogue=dialogue, user=entry.name, group=entry.last.user)
                )
                advance(1)
        doubts = []
        verdicts = self._ask("Reading the logs", cases)
        for entry, (sentence, score), verdict in zip(entries, nearest, verdicts, strict=True):
            confidence = 1 - chance_of("full", verdict)
            if verdict.label is None:
                self._leave_unscored(entry, str(verdict.unscored))
            elif verdict.label != "full" and (confidence >= _SURELY_NOT or not self._ask.is_small):
                doubts.append(Doubt(entry, sentence if score >= _BEARS_ON_IT else None, confidence))
            elif sentence:
                self._said(entry, sentence.turn)
        return doubts

    def _end(self, entries: Sequence[Entry]) -> datetime | None:
        """When the logs were exported. None if later rows come from them too, as in a store that was filled afterwards."""
        end = max(filter(None, (chats.end for chats in self._all.values())), default=None)
        later = [row for row in (e.rows[0] for e in entries) if end and row.time and row.time > end + SLACK]
        return None if 2 * sum(row in self._results.said_in for row in later) >= len(later) else end

    def _covers(self, row: StoredRow, end: datetime | None) -> bool:
        start = self._chats[row.user].start
        too_early = start and row.created and row.created < start - SLACK
        return not too_early and not (end and row.time and row.time > end + SLACK)

    def _said_by(self, kind: Kind, doubts: Sequence[Doubt]) -> list[Doubt]:
        """Reports the rows that the assistant or another user said, and returns the rest."""
        found = {doubt: best for doubt in doubts if (best := self._elsewhere(kind, doubt.entry))}
        cases = [self._states(doubt.entry, [best]) for doubt, best in found.items()]
        label = "Reading the assistant" if kind == "assistant_said" else "Reading other users"
        reported = set()
        for (doubt, best), verdict in zip(found.items(), self._ask(label, cases), strict=True):
            if verdict.label == "full" or (kind == "assistant_said" and _takes_from(doubt, best, verdict.label)):
                self._report(kind, doubt, best)
                reported.add(doubt)
        return [doubt for doubt in doubts if doubt not in reported]

    def _elsewhere(self, kind: Kind, entry: Entry) -> Sentence | None:
        chats, text = self._chats[entry.last.user], entry.claim.text
        if kind == "assistant_said":
            ranked = chats.assistant.by_meaning(text, entry.last.time, self._embed, recent=10)
        else:
            ranked = self._everyone.by_meaning(text, None, self._embed, recent=0)
        own = chats.turns[0].user if chats.turns else None
        return next(
            (each for each, score in ranked if score >= _BEARS_ON_IT and (kind == "assistant_said" or each.turn.user != own)),
            None,
        )

    @cached_property
    def _everyone(self) -> SentenceIndex:
        return SentenceIndex(each for chats in self._all.values() for each in sentences_of(chats.turns, "user"))

    def _states(self, entry: Entry, sentences: Sequence[Sentence]) -> CoverageCase:
        turn = sentences[0].turn
        text = _anchored(" ".join(each.text for each in sorted(sentences, key=lambda s: turn.content.find(s.text))), turn)
        said = third_person(text, entry.name, "assistant") if turn.role == "assistant" else f"{turn.speaker or 'User'}: {text}"
        return CoverageCase(point=self._text(entry), memories=(said,), user=entry.name, group=entry.last.user)

    def _text(self, entry: Entry) -> str:
        return entry.claim.text if self._ask.is_small else entry.last.text

    def _said(self, entry: Entry, turn: LoggedTurn) -> None:
        self._results.said_in.update(dict.fromkeys(entry.rows, turn))

    def _report(self, kind: Kind, doubt: Doubt, sentence: Sentence | None) -> None:
        turn = sentence.turn if sentence else None
        self._results.faults += [
            Fault(kind, row, turn, sentence.text if sentence else row.text, doubt.confidence) for row in doubt.entry.rows
        ]

    def _leave_unscored(self, entry: Entry, reason: str) -> None:
        for row in entry.rows:
            self._results.leave_unscored(row, FROM_LOGS, reason)


def _takes_from(doubt: Doubt, sentence: Sentence, label: str | None) -> bool:
    """An assistant's guess is hedged, so it seldom states the row. It is enough that the row's words are its own."""
    words = words_of(doubt.entry.claim.text)
    unsaid = words - words_of(doubt.nearest.text if doubt.nearest else "")
    return label == "partial" or 2 * len(unsaid & words_of(sentence.text)) >= max(len(unsaid), 1)


def _dialogue(chats: Chats, ranked: Sequence[Sentence], assistant: Collection[Sentence]) -> tuple[Turn, ...]:
    """The best turns, each with the one that it answers, and the reply to what the assistant said of the matter."""
    best = list(dict.fromkeys(each.place for each in ranked))[:_TURNS_READ]
    places = {*best, *(place - 1 for place in best), *(each.place + step for each in assistant for step in (0, 1))}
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
