"""Takes a store's rows through every check.

Each verdict is cached when it arrives. So the same command resumes a scan that was stopped, and a later scan pays
only for what has changed. `--sample N` scans N rows, and holds each against all of its user's store.

With logs, `--estimate` assumes that every row needs a close reading, and leaves out the questions about who else
said a row.
"""

import logging
import random
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from halu.analysis.gate import Rule
from halu.checks.store import wording
from halu.checks.store.asking import Asker
from halu.checks.store.comparing import Comparer
from halu.checks.store.findings import BEYOND_THE_LOGS, KINDS, ONLY_ENGLISH, Results, Scan
from halu.checks.store.nearness import Embed
from halu.checks.store.pairs import Entry, Neighbours, Pair, Rivals, entries_of
from halu.checks.store.rates import by_user, held_to, rates, unjudged
from halu.checks.store.sources import SourceFinder
from halu.checks.store.statements import user_name
from halu.errors import InputError
from halu.files.field_names import keyword
from halu.inputs.stores import StoredRow
from halu.judges.contract import NOT_ENGLISH, Judge
from halu.memory_points.history import History
from halu.text.language import all_english

log = logging.getLogger("halu")


class Scanner:
    """`sample` is how many rows to draw. Each is still held against all of its user's store."""

    def __init__(
        self, rows: Sequence[StoredRow], logs: Sequence[History] | None, sample: int | None, seed: int
    ) -> None:
        self._logs, self._stored = logs, len(rows)
        self._current: defaultdict[str, list[StoredRow]] = defaultdict(list)
        for row in (row for row in rows if not row.retired):
            self._current[row.user].append(row)
        places = random.Random(seed).sample(range(len(rows)), min(sample or len(rows), len(rows)))
        self._drawn = [rows[place] for place in sorted(places)]
        self.scanned = [row for row in self._drawn if not row.retired]
        self.owners = None if logs is None else _owners({row.user for row in rows}, logs)
        self.results = Results()

    def run(self, ask: Asker, embed: Embed) -> None:
        results, scanned = self.results, set(self.scanned)
        users = list(dict.fromkeys(row.user for row in self.scanned))
        entries, rivals, repeats = list[Entry](), list[Rivals](), list[Pair]()
        with ask.progress("Choosing pairs", sum(len(self._current[user]) for user in users)) as advance:
            for user in users:
                own = entries_of(self._current[user], self._name(user))
                entries += own
                if facts := self._facts(own, ask.judge.english_only):
                    neighbours = Neighbours(facts, embed)
                    rivals += neighbours.rivals()
                    repeats += neighbours.repeats()
                advance(len(self._current[user]))
        comparer = Comparer(ask, scanned, results)
        suspects = comparer.suspects(rivals)
        if self._logs is not None and self.owners is not None:
            others = {suspect.pair.newer for suspect in suspects}
            skipped = {f.row for f in results.faults if f.kind == "not_a_fact"}
            wanted = [
                e
                for e in entries
                if e.last not in skipped and (e in others or not scanned.isdisjoint(e.rows))
            ]
            SourceFinder(ask, embed, self._logs, self.owners, results).check(wanted)
        comparer.conflicts(suspects)
        comparer.duplicates(entries, repeats)
        results.faults = [fault for fault in results.faults if fault.row in scanned]

    def _facts(self, entries: Sequence[Entry], english_only: bool) -> list[Entry]:
        """Reports what the wording alone shows, and returns the entries that are worth comparing."""
        facts = []
        # A short note rarely shows its language, so the user's rows are looked at together.
        foreign = not all_english(entry.last.text for entry in entries[:40])
        last = [] if foreign else [entry.last for entry in entries]
        talk = {fault.row: fault for fault in wording.out_of_voice(last, entries[0].name)}
        for entry in entries:
            no_fact = wording.no_fact(entry.last) or talk.get(entry.last)
            if not no_fact:
                facts.append(entry)
            if fault := no_fact or next(filter(None, map(wording.unanchored, entry.rows)), None):
                rows = entry.rows if no_fact else filter(wording.unanchored, entry.rows)
                self.results.faults += [fault._replace(row=row) for row in rows]
            if foreign or not all_english([entry.last.text]):
                for row in entry.rows:
                    self.results.leave_unscored(row, ["unanchored", "not_a_fact"], ONLY_ENGLISH)
                    if english_only:
                        self.results.leave_unscored(
                            row, ["outdated", "contradiction", "duplicate"], str(NOT_ENGLISH.unscored)
                        )
        return [] if foreign and english_only else facts

    def _name(self, user: str) -> str | None:
        rows, history = self._current[user], (self.owners or {}).get(user)
        given = next((row.user_name for row in rows if row.user_name), history.name if history else None)
        return user_name(given, user, [row.text for row in rows])

    def report(self, store: str, judge: Judge, limits: Sequence[Rule]) -> Scan:
        figures = rates(self.scanned, self.results, with_logs=self._logs is not None)
        users = by_user(self.scanned, self.results)
        ranks = {each.user: rank for rank, each in enumerate(users)}
        kinds = list(KINDS)
        faults = sorted(
            self.results.faults, key=lambda f: (ranks[f.row.user], kinds.index(f.kind), -f.confidence)
        )
        return Scan(
            store=store,
            judge=judge.name,
            judge_version=judge.version,
            memories=len(self._drawn),
            stored=self._stored,
            retired=len(self._drawn) - len(self.scanned),
            beyond_the_logs=len(self._beyond_the_logs()),
            rates=figures,
            users=users,
            notes=list(self._notes(judge)),
            checks=[held_to(rule, figures[rule.metric]) for rule in limits],
            findings=[fault.finding for fault in faults],
        )

    def _beyond_the_logs(self) -> list[StoredRow]:
        return [row for row in self.scanned if self.results.unscored.get((row, "unsaid")) == BEYOND_THE_LOGS]

    def _notes(self, judge: Judge) -> Iterator[str]:
        """What a reader must know before trusting the rates."""
        if untimed := sum(not row.time for row in self.scanned):
            also = ", and are taken to fall within the logs" if self.owners else ""
            yield (
                f"Rows with no time: {untimed:,}. Their conflicts have no order unless the wording gives one{also}. "
                "--time-field names the field."
            )
        if not any(self._current):
            yield "No row names a user, so all are taken for one person's. --user-field names the field."
        if judge.name == "lexical" and any(fault.kind == "unsaid" for fault in self.results.faults):
            yield "The lexical judge often takes a row in other words for one that nobody said. --judge local is surer."
        yield from self._notes_on_logs()
        failed = unjudged(self.results)
        for reason, count in Counter(failed[row] for row in self.scanned if row in failed).most_common(3):
            yield f"Rows that the judge could not score: {count:,}, as {reason.rstrip('.')}."

    def _notes_on_logs(self) -> Iterator[str]:
        causes = Counter[str]()
        for row in self._beyond_the_logs():
            history = (self.owners or {}).get(row.user)
            start = history and next((each.time for each in history.sessions if each.time), None)
            early = start and row.created and row.created < start
            causes["early" if early else "late" if history else "absent"] += 1
        for cause, opening in (
            (
                "early",
                "The logs do not reach back far enough to tell who said rows that are older than they are",
            ),
            ("late", "The logs end too early to tell who said rows that are newer than they are"),
            ("absent", "The logs lack some users, so nothing tells who said their rows"),
        ):
            if causes[cause]:
                yield f"{opening}: {causes[cause]:,}. Those are no findings, and are left out of the logs' rates."


def _owners(users: set[str], logs: Sequence[History]) -> dict[str, History]:
    """Each user's logs: by id, by name, by a part of a namespace, or because each side has just one."""
    known = {keyword(each.name): each for each in logs if each.name} | {
        keyword(each.id): each for each in logs
    }
    exact = {each.id: each for each in logs}
    found = {}
    for user in users:
        parts = (known.get(keyword(part)) for part in (user, *user.split("/")[::-1]))
        if history := exact.get(user) or next(filter(None, parts), None):
            found[user] = history
    if not found and len(users) == len(logs) == 1:
        if "" not in users and logs[0].id != "user":  # which is the id of a log that names nobody
            log.warning("The store's user %r is taken for the logs' user %r.", min(users), logs[0].id)
        return dict.fromkeys(users, logs[0])
    if not found:
        ours, theirs = (", ".join(map(repr, sorted(ids)[:3])) for ids in (users, exact))
        raise InputError(
            f"The store and the logs have no user in common: the store has {ours:.200}, and the logs {theirs:.200}. "
            "--user-field and --log-user-field name the fields. --user says whose a dump or a log is that names nobody."
        )
    return found
