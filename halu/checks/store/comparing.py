"""Holds rows against one another: which repeat an earlier one, and which another one ends."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from halu.checks.store.asking import Asker, chance_of, odds_of
from halu.checks.store.claims import tells_of_change
from halu.checks.store.findings import FROM_LOGS, Fault, Kind, Results
from halu.checks.store.pairs import Entry, Pair, Rivals, is_before
from halu.checks.store.signs import READ
from halu.inputs.stores import StoredRow
from halu.judges.cases import CoverageCase, StaleCase
from halu.judges.trained import calibration
from halu.records.verdicts import Verdict

# These are log odds of a conflict.
_WORTH_READING, _WORTH_AN_LLM = -3.5, -5.0  # by the wording alone
_ENOUGH = -1.2  # by the wording and a small judge together
_CLEAR = 2.0
_SAID_AS_A_CHANGE = 1.0  # what it adds if the user's own words for the later row tell of one
_SURE = 0.9
_REPEATS = 0.7  # the chance from which one row is taken to repeat another
_REPEATS_AT_LENGTH = 0.97  # a small judge overlooks the part of a long row that is new
_LONG = 7  # terms


class Suspect(NamedTuple):
    pair: Rivals
    odds: float

    @property
    def kind(self) -> Kind:
        return "outdated" if self.pair.ordered else "contradiction"


class Comparer:
    """`scanned` are the rows that may get a finding. Any row of the store may be the other side."""

    def __init__(self, ask: Asker, scanned: Collection[StoredRow], results: Results) -> None:
        self._ask, self._scanned, self._results = ask, scanned, results

    def suspects(self, rivals: Sequence[Rivals]) -> list[Suspect]:
        """The pairs that may conflict, after a first reading."""
        by_odds = sorted(rivals, key=lambda pair: -pair.odds)
        pairs = [pair for pair in by_odds if self._is_worth_reading(pair) and self._own(pair.older)]
        best = {pair.older: pair for pair in reversed(pairs)}
        found = self._read("Comparing rows", list(best.values()))
        # One row that clearly ends another is enough.
        settled = {each.pair.older for each in found if each.pair.ordered and each.odds >= _CLEAR}
        rest = [pair for pair in pairs if pair.older not in settled and pair is not best[pair.older]]
        return found + self._read("Comparing more rows", rest)

    def _is_worth_reading(self, pair: Rivals) -> bool:
        if not self._ask.is_small:
            return pair.odds >= _WORTH_AN_LLM
        return pair.odds >= _WORTH_READING and not pair.are_two_of_many

    def _read(self, label: str, pairs: Sequence[Rivals]) -> list[Suspect]:
        cases = [
            StaleCase(old=(old,), new=new, memories=(old,), **self._about(pair.older))
            for pair in pairs
            for old, new in [map(self._gist, (pair.older, pair.newer))]
        ]
        found = []
        for pair, verdict in zip(pairs, self._ask(label, cases), strict=True):
            suspect = Suspect(pair, odds_of("stale", verdict))
            if verdict.label is None:
                self._leave_unscored(pair.older, suspect.kind, verdict)
            elif self._ask.is_small:
                found.append(suspect._replace(odds=suspect.odds + pair.signs.odds(READ)))
            elif verdict.label == "stale":
                found.append(suspect)
        return [each for each in found if each.odds >= _ENOUGH - _SAID_AS_A_CHANGE]

    def conflicts(self, suspects: Sequence[Suspect]) -> None:
        """Call it once the logs are read: a row that nobody said ends nothing."""
        unfounded = {f.row for f in self._results.faults if f.kind in FROM_LOGS and f.confidence >= _SURE}
        suspects = [each for each in suspects if each.pair.newer.last not in unfounded]
        if self._ask.is_small:
            suspects = self._not_restated(
                [each for each in map(self._as_said, suspects) if each.odds >= _ENOUGH]
            )
        likeliest: dict[Entry, Suspect] = {}
        for suspect in sorted(suspects, key=lambda each: (not each.pair.ordered, -each.odds)):
            likeliest.setdefault(suspect.pair.older, suspect)
        for older, suspect in likeliest.items():
            newer = suspect.pair.newer.last
            confidence = calibration.chance_of(suspect.odds)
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
            elif (chance := chance_of("full", verdict)) >= self._needed_to_repeat(pair.newer):
                faults.append(Fault("duplicate", row, first, first.text, chance))

    def _needed_to_repeat(self, entry: Entry) -> float:
        if not self._ask.is_small:
            return 0.5
        return _REPEATS_AT_LENGTH if len(entry.claim.terms) >= _LONG else _REPEATS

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

    def _gist(self, entry: Entry) -> str:
        return entry.claim.gist if self._ask.is_small else entry.last.text

    def _about(self, entry: Entry) -> dict[str, Any]:
        return {"user": entry.name, "group": entry.last.user}

    def _own(self, entry: Entry) -> list[StoredRow]:
        return [row for row in entry.rows if row in self._scanned]

    def _leave_unscored(self, entry: Entry, kind: Kind, verdict: Verdict) -> None:
        for row in self._own(entry):
            self._results.leave_unscored(row, [kind], str(verdict.unscored))
