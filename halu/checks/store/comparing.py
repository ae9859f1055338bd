"""Holds rows against one another: which repeat an earlier one, and which another one ends."""

import math
from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple

from halu.checks.store.asking import Asker, chance_of
from halu.checks.store.claims import tells_of_change
from halu.checks.store.findings import FROM_LOGS, Fault, Kind, Results
from halu.checks.store.pairs import Entry, Pair, is_before
from halu.inputs.stores import StoredRow
from halu.judges.cases import CoverageCase, StaleCase
from halu.records.verdicts import Verdict

# A small judge's two readings are added to the odds that the wording gives. No reading counts for more than this.
_MOST = 3.0
_SECOND_READING = (-1.2, 1.8)  # the least and the most that it adds
_SAID_AS_A_CHANGE = 1.0  # where the user's own words for the later row tell of one
_ENOUGH = {("local", 2): -0.7}  # for a conflict; 0 unless a judge and version was seen to need less
_WORTH_READING = -2.3  # from there, the odds by wording under which a pair is hardly ever a conflict
_WORTH_AN_LLM = -4.0
_SURE = 0.9
_REPEATS = 0.7  # the chance from which one row is taken to repeat another


class Suspect(NamedTuple):
    pair: Pair
    odds: float

    @property
    def kind(self) -> Kind:
        return "outdated" if self.pair.ordered else "contradiction"


class Comparer:
    """`scanned` are the rows that may get a finding. Any row of the store may be the other side."""

    def __init__(self, ask: Asker, scanned: Collection[StoredRow], results: Results) -> None:
        self._ask, self._scanned, self._results = ask, scanned, results
        self._enough = _ENOUGH.get((ask.judge.name, ask.judge.version), 0.0)

    def suspects(self, rivals: Sequence[Pair]) -> list[Suspect]:
        """The pairs that may conflict, after a first reading."""
        floor = self._enough + _WORTH_READING if self._ask.is_small else _WORTH_AN_LLM
        by_odds = sorted(rivals, key=lambda pair: -pair.odds)
        pairs = [pair for pair in by_odds if pair.odds >= floor and self._own(pair.older)]
        best = {pair.older: pair for pair in reversed(pairs)}
        found = self._read("Comparing rows", list(best.values()))
        # One row that clearly ends another is enough.
        settled = {each.pair.older for each in found if each.pair.ordered and each.odds >= _MOST}
        rest = [pair for pair in pairs if pair.older not in settled and pair is not best[pair.older]]
        return found + self._read("Comparing more rows", rest)

    def _read(self, label: str, pairs: Sequence[Pair]) -> list[Suspect]:
        cases = [
            StaleCase(old=(old,), new=self._text(pair.newer), memories=(old,), **self._about(pair.older))
            for pair in pairs
            for old in [self._text(pair.older)]
        ]
        found = []
        for pair, verdict in zip(pairs, self._ask(label, cases), strict=True):
            suspect = Suspect(pair, _odds("stale", verdict))
            if verdict.label is None:
                self._leave_unscored(pair.older, suspect.kind, verdict)
            elif self._ask.is_small:
                found.append(suspect._replace(odds=suspect.odds + pair.odds))
            elif verdict.label == "stale":
                found.append(suspect)
        least = self._enough - _SECOND_READING[1] - _SAID_AS_A_CHANGE
        return [each for each in found if not self._ask.is_small or each.odds >= least]

    def conflicts(self, suspects: Sequence[Suspect]) -> None:
        """Call it once the logs are read: a row that nobody said ends nothing."""
        unfounded = {f.row for f in self._results.faults if f.kind in FROM_LOGS and f.confidence >= _SURE}
        suspects = [each for each in suspects if each.pair.newer.last not in unfounded]
        if self._ask.is_small:
            suspects = self._not_restated(self._read_again(list(map(self._as_said, suspects))))
        likeliest: dict[Entry, Suspect] = {}
        for suspect in sorted(suspects, key=lambda each: (not each.pair.ordered, -each.odds)):
            likeliest.setdefault(suspect.pair.older, suspect)
        for older, suspect in likeliest.items():
            newer = suspect.pair.newer.last
            confidence = 1 / (
                1 + math.exp((self._enough - suspect.odds) / 2 if self._ask.is_small else -suspect.odds)
            )
            self._results.faults += [
                Fault(suspect.kind, row, newer, newer.text, confidence) for row in self._own(older)
            ]

    def duplicates(self, entries: Sequence[Entry], repeats: Sequence[Pair]) -> None:
        """Call it after `conflicts`: going back to an old value is no repeat."""
        faults = self._results.faults
        for first, *copies in (entry.rows for entry in entries):
            faults += [
                Fault("duplicate", row, first, first.text, 1.0) for row in copies if row in self._scanned
            ]
        ended_by = {
            f.row: f.related for f in faults if f.kind == "outdated" and isinstance(f.related, StoredRow)
        }
        pairs = [
            pair
            for pair in repeats
            if pair.newer.rows[0] in self._scanned
            and not ((end := ended_by.get(pair.older.last)) and not is_before(pair.newer.last, end))
        ]
        verdicts = self._ask("Looking for repeats", [self._states(pair.older, pair.newer) for pair in pairs])
        for pair, verdict in zip(pairs, verdicts, strict=True):
            row, first = pair.newer.rows[0], pair.older.rows[0]
            if verdict.label is None:
                self._results.leave_unscored(row, ["duplicate"], str(verdict.unscored))
            elif (chance := chance_of("full", verdict)) >= (_REPEATS if self._ask.is_small else 0.5):
                faults.append(Fault("duplicate", row, first, first.text, chance))

    def _as_said(self, suspect: Suspect) -> Suspect:
        newer = suspect.pair.newer
        said = self._results.said_in.get(newer.last)
        changed = (
            said
            and suspect.pair.ordered
            and tells_of_change(said.content)
            and not newer.claim.tells_of_change
        )
        return suspect._replace(odds=suspect.odds + _SAID_AS_A_CHANGE * bool(changed))

    def _read_again(self, suspects: Sequence[Suspect]) -> list[Suspect]:
        """A second question, where it could change the result: does one row say that the other is over?"""
        least, most = _SECOND_READING
        open_ = [each for each in suspects if each.odds + least < self._enough <= each.odds + most]
        cases = [list(self._ends(each.pair)) for each in open_]
        verdicts = iter(self._ask("Reading conflicts again", [case for own in cases for case in own]))
        again = {
            each.pair: each.odds + max(least, *(most / _MOST * _odds("full", next(verdicts)) for _ in own))
            for each, own in zip(open_, cases, strict=True)
        }
        weighed = (each._replace(odds=again.get(each.pair, each.odds)) for each in suspects)
        return [each for each in weighed if each.odds >= self._enough]

    def _ends(self, pair: Pair) -> Iterator[CoverageCase]:
        for old, new in [(pair.older, pair.newer), (pair.newer, pair.older)][: 1 if pair.ordered else 2]:
            yield CoverageCase(
                point=f"It is no longer true that {old.claim.text}",
                memories=(new.claim.text,),
                **self._about(old),
            )

    def _not_restated(self, suspects: Sequence[Suspect]) -> list[Suspect]:
        """A row that repeats another, or adds detail to it, does not end it."""
        asked = [
            (each, self._states(memory, point))
            for each in suspects
            for old, new in [(each.pair.older, each.pair.newer)]
            if not old.claim.has_another_value(new.claim)
            for memory, point in [(new, old), (old, new)][: 2 if each.pair.alike else 1]
        ]
        verdicts = self._ask("Checking conflicts", [case for _, case in asked])
        restated = {
            each
            for (each, _), verdict in zip(asked, verdicts, strict=True)
            if chance_of("full", verdict) >= _REPEATS
        }
        return [each for each in suspects if each not in restated]

    def _states(self, memory: Entry, point: Entry) -> CoverageCase:
        return CoverageCase(point=self._text(point), memories=(self._text(memory),), **self._about(point))

    def _text(self, entry: Entry) -> str:
        return entry.claim.text if self._ask.is_small else entry.last.text

    def _about(self, entry: Entry) -> dict[str, Any]:
        return {"user": entry.name, "group": entry.last.user}

    def _own(self, entry: Entry) -> list[StoredRow]:
        return [row for row in entry.rows if row in self._scanned]

    def _leave_unscored(self, entry: Entry, kind: Kind, verdict: Verdict) -> None:
        for row in self._own(entry):
            self._results.leave_unscored(row, [kind], str(verdict.unscored))


def _odds(label: str, verdict: Verdict) -> float:
    chance = min(max(chance_of(label, verdict), 1e-4), 1 - 1e-4)
    return min(max(math.log(chance / (1 - chance)), -_MOST), _MOST)
