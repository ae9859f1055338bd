"""Takes each recorded user through answering, judging and tabulating, on one loading of its files."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from halu.analysis.table_cache import keep_tables, kept_tables
from halu.analysis.tables import UserTables, tabulate
from halu.errors import IncompleteError
from halu.judges.contract import Judge
from halu.judging.runner import judge_info, judge_user
from halu.progress import AdvanceShare, Progress, in_percent
from halu.readers.contract import Reader
from halu.recording.answering import answer_questions
from halu.records.manifest import JudgeInfo, Setup
from halu.runs.folder import Attempt, RunFolder, UserFolder
from halu.runs.recorded_user import RecordedUser
from halu.workflow.processes import Processes, process_count

_ANSWERING = 0.2  # about its share of a user's work
_WORTH_PROCESSES = 4_000_000  # bytes of events. With less, starting them takes longer than they save


def _unseen(share: float) -> None:
    """Progress that nobody watches."""


@dataclass(frozen=True)
class ScoredUser:
    tables: UserTables
    added: int  # verdicts


@dataclass(frozen=True)
class _Scorer:
    """It may be sent to another process."""

    run: Path
    setup: Setup
    reader: Reader | None
    judge: Judge
    info: JudgeInfo

    def score(self, user: UserFolder) -> ScoredUser:
        return self.judged(*self.answered(user))

    def answered(self, user: UserFolder, advance: AdvanceShare = _unseen) -> tuple[Attempt, RecordedUser]:
        attempt = user.counted()
        assert attempt
        history, trace = user.read_gold(), attempt.read_trace()
        if self.reader:
            answer_questions(
                history, trace, attempt, self.reader, self.run, lambda share: advance(share * _ANSWERING)
            )
        return attempt, RecordedUser(history, trace, self.setup)

    def judged(self, attempt: Attempt, recorded: RecordedUser, advance: AdvanceShare = _unseen) -> ScoredUser:
        left = 1 - _ANSWERING if self.reader else 1
        judged, added = judge_user(
            recorded, attempt, self.judge, self.info, lambda share: advance(share * left)
        )
        return ScoredUser(tabulate(judged, missing_verdicts=0), added)


class Scoring:
    """Of one run under one judge. Users may be scored early, while others are still being recorded."""

    def __init__(self, folder: RunFolder, judge: Judge, reader: Reader | None = None) -> None:
        self._folder, self._judge = folder, judge
        setup = folder.manifest.setup
        self._scorer = _Scorer(
            folder.path, setup, reader if "qa" in setup.stages else None, judge, judge_info(folder, judge)
        )
        self._scored: dict[str, ScoredUser] = {}
        self._processes: Processes | None = None

    def score(self, users: Sequence[UserFolder], advance: AdvanceShare) -> None:
        info, spent_before = judge_info(self._folder, self._judge), self._judge.usage()
        self._folder.save_judge(info)
        try:
            self._scored.update((user.id, scored) for user, scored in self._each(users, advance))
        finally:
            usage = info.usage + (self._judge.usage() - spent_before)
            self._folder.save_judge(info.model_copy(update={"usage": usage}))

    def finish(self, progress: Progress, *, as_default: bool = True) -> int:
        """Scores the users that are left, and keeps the tables. Returns how many verdicts were added.

        A run is read under the judge that finished last, unless that was not `as_default`.
        """
        folder, users = self._folder, [user for user in self._folder.users if user.counted()]
        kept = kept_tables(folder, self._scorer.info)
        if not kept or kept.totals.pending or kept.totals.unscored_reasons:
            left = [user for user in users if user.id not in self._scored]
            with (
                closing(self),
                in_percent(progress, f"Judging ({self._judge.name}), %", len(left)) as advance,
            ):
                self.start_processes(left, len(left))
                self.score(left, advance)
            keep_tables(
                folder, self._scorer.info, UserTables.joined([self._scored[user.id].tables for user in users])
            )
        finished = datetime.now(UTC) if as_default else folder.manifest.created
        folder.save_judge(judge_info(folder, self._judge).model_copy(update={"finished": finished}))
        return sum(scored.added for scored in self._scored.values())

    def start_processes(self, sample: Sequence[UserFolder], users: int) -> bool:
        """If that pays for this many users like those of the sample. Says whether there are any."""
        reader, megabytes = self._scorer.reader, self._judge.megabytes
        if not self._processes and sample and megabytes and (not reader or reader.in_processes):
            size = sum(attempt.events.stat().st_size for user in sample if (attempt := user.counted()))
            if (
                size * users / len(sample) >= _WORTH_PROCESSES
                and (count := process_count(users, megabytes)) > 1
            ):
                self._processes = Processes(count)
        return bool(self._processes)

    def close(self) -> None:
        if processes := self._processes:
            self._processes = None
            processes.close()

    def _each(
        self, users: Sequence[UserFolder], advance: AdvanceShare
    ) -> Iterator[tuple[UserFolder, ScoredUser]]:
        scorer = self._scorer
        if self._processes:
            for user, scored in self._processes.results(scorer.score, users):
                advance(1)
                yield user, scored
            return
        for position, user in enumerate(users):
            attempt, recorded = scorer.answered(user, advance)
            try:
                yield user, scorer.judged(attempt, recorded, advance)
            except IncompleteError:
                # `halu judge` gives no answers, and with these another judge can still finish the run.
                for later in users[position + 1 :] if scorer.reader else ():
                    scorer.answered(later)
                raise
