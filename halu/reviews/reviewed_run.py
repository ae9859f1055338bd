"""A run with labels in the place of its verdicts, and what the labels say of its judge."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from halu.analysis.run_data import RunData
from halu.analysis.summary import JudgeAgreement, ReviewSummary
from halu.analysis.table_cache import load_tables, with_judge_spending
from halu.analysis.tables import Tables, UserTables, tabulate
from halu.judging.judged_user import JudgedUser
from halu.judging.runner import count_missing
from halu.records.manifest import JudgeInfo
from halu.records.metric import Corrected
from halu.records.verdicts import VerdictKey, Verdicts
from halu.reviews.cases import UserCases
from halu.reviews.labels import Labels, in_sheet, last_word
from halu.reviews.page_ids import PAGE_PREFIX
from halu.reviews.sampled_rates import SampledRates
from halu.reviews.sheet import Row
from halu.runs.folder import RunFolder


@dataclass(frozen=True)
class ReviewedRun:
    tables: Tables
    summary: ReviewSummary
    corrected: dict[str, Corrected]  # by metric


def users_of(folder: RunFolder, judge: JudgeInfo) -> Iterator[UserCases]:
    for attempt, recorded in folder.recorded():
        yield UserCases(JudgedUser(recorded, attempt.read_verdicts(judge), judge))


def judged_data(folder: RunFolder, judge: JudgeInfo) -> RunData:
    """Under the judge's own verdicts, and of the first repeat only."""
    return RunData.of([load_tables(folder, judge)])


def reviewed_run(folder: RunFolder, judge: JudgeInfo, rows: Sequence[Row], *, correct: bool) -> ReviewedRun:
    """Without `correct`, random samples only replace their verdicts, as all other labels do."""
    labels, tally, parts = Labels(rows, folder.manifest.data.users), _Tally(rows), []
    sampled = correct and any(row.sample and row.label for row in rows)
    rates = SampledRates(rows, judged_data(folder, judge), judge) if sampled else None
    for cases in users_of(folder, judge):
        found = labels.found_in(cases)
        reviewed = labels.applied(cases, judge, found)
        # What a label brings up is no gap in the judge's work.
        parts.append(tabulate(reviewed, 0 if judge.imported else count_missing(cases.judged)))
        tally.add(cases.judged.verdicts, found)
        if rates:
            rates.add(cases, found, reviewed, parts[-1].frames)
    joined = UserTables.joined(parts)
    return ReviewedRun(
        with_judge_spending(Tables(folder.manifest, judge, joined.totals, joined.frames)),
        tally.summary(list(rates.notes()) if rates else []),
        dict(rates.figures()) if rates else {},
    )


class _Tally:
    def __init__(self, rows: Sequence[Row]) -> None:
        # A sheet that is given twice, or is part of another, counts once.
        self._labelled = {_identity(row): row for row in rows if row.label}
        self._judge_said: dict[object, str | None] = {}
        self._verdicts: Counter[str] = Counter()

    def add(self, verdicts: Verdicts, found: Mapping[VerdictKey, list[Row]]) -> None:
        for key, rows in found.items():
            said = verdicts[key].label if key in verdicts else None
            for row in rows:
                if row.key == in_sheet(key) or _identity(row) not in self._judge_said:
                    self._judge_said[_identity(row)] = said
            last = last_word(key, rows)
            self._verdicts["disputed" if not last else "kept" if last.label == said else "changed"] += 1

    def summary(self, notes: list[str]) -> ReviewSummary:
        compared, agreed = Counter[tuple[str, bool, bool, str]](), Counter[tuple[str, bool, bool, str]]()
        for identity, row in self._labelled.items():
            if said := self._judge_said.get(identity):
                group = (row.reviewer, row.by_model, bool(row.sample), row.key[1])
                compared[group] += 1
                agreed[group] += said == row.label
        unused = [row for identity, row in self._labelled.items() if identity not in self._judge_said]
        if any(row.case.startswith(PAGE_PREFIX) for row in unused):
            notes.append(
                "Some labels from an HTML report fit no case here. They carry further once they have passed "
                "through `halu review RUN --reviews SHEET --sample 0 --out FILE`, on the run of that report."
            )
        if disputed := self._verdicts["disputed"]:
            notes.append(f"Rows with the same case disagree, so {disputed:,} other items keep their verdict.")
        fields = ("reviewer", "model_labelled", "random", "task")
        return ReviewSummary(
            labels=len(self._labelled),
            unused=len(unused),
            changed=self._verdicts["changed"],
            agreement=tuple(
                JudgeAgreement.model_validate(
                    dict(zip(fields, group, strict=True), agreed=agreed[group], n=count)
                )
                for group, count in sorted(compared.items())
            ),
            notes=tuple(notes),
        )


def _identity(row: Row) -> object:
    return row.case, row.key, row.label, row.reviewer, bool(row.sample)
