"""How well a judge agrees with labels, or with another judge."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from halu.checks.judge.cases import WRONG, LabelledCase
from halu.checks.judge.causes import CauseCase
from halu.judges.cascade import is_unsure
from halu.judges.kappa import kappas
from halu.records.base import Record
from halu.records.verdicts import LABELS, ItemVerdict, Task, Verdict

_RESAMPLES = 2000
_FEWEST_GROUPS = 5


@dataclass(frozen=True)
class ComparedCase:
    id: str
    task: Task
    expected: str | None  # a label of the task, `wrong`, or None where there is nothing to agree with
    verdict: Verdict
    group: str = ""  # rows of one group err together; one with none stands alone

    @property
    def should_accept(self) -> bool:
        return self.expected == LABELS[self.task][0]

    @property
    def accepted(self) -> bool:
        return self.verdict.label == LABELS[self.task][0]

    @property
    def agrees(self) -> bool:
        return not self.accepted if self.expected == WRONG else self.verdict.label == self.expected


class Disagreement(Record):
    id: str
    task: str
    expected: str
    label: str
    confidence: float | None
    quote: str


class Agreement(Record):
    """Figures on the `n` rows that have both labels. None means not measured.

    Two-way figures ask only whether a label is its task's best.
    """

    n: int
    unscored: int  # the judge gave no label
    unlabelled: int  # it gave one, but none was expected
    accuracy: float | None = None  # the very same label; `wrong` matches any but the best
    two_way_accuracy: float | None = None
    kappa: float | None = None  # two-way; needs expected labels on both sides
    kappa_low: float | None = None
    kappa_high: float | None = None
    resampled: str | None = None  # "groups", or "cases" where there are too few groups
    accepted: float | None = None  # of the rows not expected to get the best label, those that got it
    confusion: dict[str, dict[str, int]] = {}  # expected label, then the judge's
    disagreements: tuple[Disagreement, ...] = ()


class CascadePoint(Record):
    escalate_below: float
    passed_on: float
    agreement: Agreement


def rows_of_cases(
    cases: Sequence[LabelledCase], verdicts: Iterable[tuple[int, Verdict]]
) -> list[ComparedCase]:
    """Rows in the order of the cases, from what `decide` yields for them."""
    decided = dict(verdicts)
    return [
        ComparedCase(
            each.id, case.task, each.label, decided.get(at, Verdict(unscored="not judged")), case.group
        )
        for at, each in enumerate(cases)
        if not isinstance(case := each.case, CauseCase)
    ]


def rows_of_verdicts(
    expected: Iterable[ItemVerdict],
    judged: Iterable[ItemVerdict],
    group_of: Callable[[str], str] = lambda item: "",
) -> list[ComparedCase]:
    """Rows for what two judges of one run both took on. `group_of` gives an item's session or user."""
    labels = {(verdict.item, verdict.task, verdict.scope): verdict.label for verdict in expected}
    latest = {(verdict.item, verdict.task, verdict.scope): verdict for verdict in judged}
    return [
        ComparedCase(verdict.item, verdict.task, labels[key], verdict, group_of(verdict.item))
        for key, verdict in latest.items()
        if key in labels
    ]


def agreement(rows: Sequence[ComparedCase], *, worst: int = 10, seed: int = 0) -> Agreement:
    scored = [row for row in rows if row.verdict.label is not None]
    both = [row for row in scored if row.expected is not None]
    should_reject = [row for row in both if not row.should_accept]
    result = Agreement(
        n=len(both),
        unscored=len(rows) - len(scored),
        unlabelled=len(scored) - len(both),
        accuracy=_share([row.agrees for row in both]),
        two_way_accuracy=_share([row.accepted == row.should_accept for row in both]),
        accepted=_share([row.accepted for row in should_reject]),
        confusion=_confusion(both),
        disagreements=_worst(both, worst),
    )
    if not 0 < len(should_reject) < len(both):  # with one side only, kappa is 0 whatever the judge does
        return result
    return result.model_copy(update=_kappa_with_interval(both, seed))


def agreement_by_task(
    rows: Sequence[ComparedCase], *, worst: int = 10, seed: int = 0
) -> dict[Task, Agreement]:
    """Prefer this for rows of several tasks: pooled, kappa gives credit for telling the tasks apart."""
    by_task = {task: [row for row in rows if row.task == task] for task in LABELS}
    return {task: agreement(part, worst=worst, seed=seed) for task, part in by_task.items() if part}


def cascade_bound(rows: Sequence[ComparedCase], thresholds: Iterable[float]) -> list[CascadePoint]:
    """What a cascade would reach if its second judge always gave the expected label: an upper bound."""
    labelled = [row for row in rows if row.expected is not None]
    points = []
    for threshold in thresholds:
        unsure = [is_unsure(row.verdict, threshold) for row in labelled]
        mended = [_as_expected(row) if passed else row for row, passed in zip(labelled, unsure, strict=True)]
        points.append(
            CascadePoint(
                escalate_below=threshold, passed_on=_share(unsure) or 0.0, agreement=agreement(mended)
            )
        )
    return points


def _as_expected(row: ComparedCase) -> ComparedCase:
    return replace(
        row, verdict=Verdict(label=LABELS[row.task][-1] if row.expected == WRONG else row.expected)
    )


def _share(flags: Sequence[bool]) -> float | None:
    return sum(flags) / len(flags) if flags else None


def _confusion(rows: Sequence[ComparedCase]) -> dict[str, dict[str, int]]:
    counts = Counter((row.expected, row.verdict.label) for row in rows)
    tasks, expected = {row.task for row in rows}, {row.expected for row in rows}
    labels = dict.fromkeys(label for task in LABELS if task in tasks for label in LABELS[task])
    return {
        one: {other: counts[one, other] for other in labels} for one in (*labels, WRONG) if one in expected
    }


def _worst(rows: Sequence[ComparedCase], count: int) -> tuple[Disagreement, ...]:
    """Two-way errors come first: confidence is about those, and says nothing on `partial` against `none`."""
    wrong = sorted(
        (row for row in rows if not row.agrees),
        key=lambda row: (row.accepted == row.should_accept, -(row.verdict.confidence or 0.0)),
    )
    return tuple(
        Disagreement.model_validate(
            {**dict(row.verdict), "id": row.id, "task": row.task, "expected": row.expected}
        )
        for row in wrong[:count]
    )


def _kappa_with_interval(rows: Sequence[ComparedCase], seed: int) -> dict[str, float | str]:
    """A 95% percentile bootstrap by group, never narrower than the one by case."""
    cells = [2 * row.should_accept + row.accepted for row in rows]
    groups = [row.group or position for position, row in enumerate(rows)]
    number = {group: index for index, group in enumerate(dict.fromkeys(groups))}
    tables = np.zeros((len(number), 4))
    np.add.at(tables, ([number[group] for group in groups], cells), 1)
    whole = tables.sum(axis=0)
    kappa = float(kappas(whole.reshape(2, 2)))

    random = np.random.default_rng(seed)
    # Half a row in each cell, or else ten cases with no error would prove a judge perfect.
    smoothed = (whole + 0.5) / (len(rows) + 2)
    samples = [random.multinomial(len(rows), smoothed, _RESAMPLES).astype(float)]
    by_group = _FEWEST_GROUPS <= len(tables) < len(rows)
    if by_group:
        draws = (random.integers(len(tables), size=len(tables)) for _ in range(_RESAMPLES))
        samples.append(np.array([tables[drawn].sum(axis=0) for drawn in draws]))
    ends = [
        kappa,
        *(end for each in samples for end in np.nanpercentile(kappas(each.reshape(-1, 2, 2)), [2.5, 97.5])),
    ]
    return {
        "kappa": kappa,
        "kappa_low": float(min(ends)),
        "kappa_high": float(max(ends)),
        "resampled": "groups" if by_group else "cases",
    }
