"""Finds the releases at which a metric really moved.

Each release is paired with the one before it, which finds a *step*, and with the first, which finds a slow *drift*.
The p-values of all releases and metrics are corrected together by Holm's method, and a move needs p < 0.05. So
fewer metrics make a move easier to prove. A comparison in which no item changed is not counted. A move never
changes the exit code.

A few users say little about the noise of one comparison. So a difference is also tested against the larger of its
own standard error and the usual one of that metric's steps, with the degrees of freedom of all the steps. If a
drift is proved and one step makes up most of it, the move is placed at that step, with the drift's p-value.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice, pairwise
from math import sqrt
from statistics import fmean
from typing import Literal

from halu.analysis.comparison import SIGNIFICANT
from halu.analysis.differences import Difference
from halu.analysis.pairing import other_data, pair
from halu.analysis.run_data import RunData
from halu.analysis.statistics import holm, two_sided_p
from halu.records.base import Record
from halu.records.metric import Metric

_ONE_STANDARD_ERROR = 0.8413  # the chance that goes with it
_OWN_EVIDENCE = 2 / 3  # of a further step, which shares a run with the one before


class Move(Record):
    """A difference beyond noise: a step from the last comparable release, or a drift from the first."""

    metric: str
    release: str
    since: str
    kind: Literal["step", "drift"]
    direction: Literal["better", "worse"]
    value: float
    low: float  # the 95% interval
    high: float
    p: float  # Holm-corrected over every comparison of the trend


@dataclass(frozen=True)
class LabelledRun:
    label: str
    data: RunData
    metrics: Mapping[str, Metric]


@dataclass(frozen=True)
class Change:
    """Of one metric between two releases, in which some item went differently."""

    metric: str
    before: LabelledRun
    run: LabelledRun
    kind: Literal["step", "drift"]
    difference: Difference
    users: int
    p: float

    @property
    def error(self) -> float:
        low, high = self.difference.bounds(_ONE_STANDARD_ERROR, self.run.metrics[self.metric].unit)
        return max(high - self.difference.value, self.difference.value - low)


def changes_in(metric: str, stretch: Sequence[LabelledRun]) -> list[Change] | None:
    """Among releases that share a set-up. None if no two could be paired.

    A comparison in which nothing changed, or that would repeat another, is left out, so as not to weaken the rest.
    """
    if not stretch[0].data.definition(metric):  # a cost is a total, with no items to pair
        return None
    runs = [run for run in stretch if metric in run.metrics and run.metrics[metric].value is not None]
    found: list[Change] = []
    paired_any = False

    def compare(before: LabelledRun, run: LabelledRun, kind: Literal["step", "drift"]) -> bool:
        nonlocal paired_any
        paired = pair(before.data, run.data, metric)
        paired_any |= bool(difference := paired.difference)
        if not difference or not (paired.worse or paired.better or abs(difference.value) > 1e-12):
            return False
        found.append(Change(metric, before, run, kind, difference, paired.users, difference.p))
        return True

    for before, run in pairwise(runs):
        if compare(before, run, "step") and len(found) > 1 and not other_data(runs[0].data, run.data):
            compare(runs[0], run, "drift")
    return _with_shared_noise(found) if paired_any else None


def _with_shared_noise(changes: list[Change]) -> list[Change]:
    """Five users say little about the noise of one comparison, and all the steps together say much more."""
    steps = [each for each in changes if each.kind == "step"]
    if len(steps) < 2:
        return changes
    usual = sqrt(fmean(step.error**2 for step in steps))
    freedom = int(max(1, min(step.users for step in steps) - 1) * (1 + _OWN_EVIDENCE * (len(steps) - 1)))
    return [
        replace(each, p=min(each.p, two_sided_p(each.difference.value, max(each.error, usual), freedom)))
        if usual
        else each
        for each in changes
    ]


def moves_among(series: Sequence[Sequence[Change]]) -> Iterator[Move]:
    """Each of `series` is from `changes_in`. Together they are all that was looked at."""
    corrected = iter(holm([change.p for changes in series for change in changes]))
    for changes in series:
        has_moved = False
        for place, (change, p) in enumerate(zip(changes, list(islice(corrected, len(changes))), strict=True)):
            # Once a metric has moved, its distance from the first release is no news.
            if p < SIGNIFICANT and (change.kind == "step" or not has_moved):
                has_moved = True
                yield _move(change if change.kind == "step" else _origin(change, changes[:place]), p)


def _origin(drift: Change, earlier: Sequence[Change]) -> Change:
    """A step that noise hid at first may be proved only by later releases. Then it is most of the drift."""

    def share(step: Change) -> float:
        return step.difference.value / drift.difference.value

    largest = max((each for each in earlier if each.kind == "step"), key=share)
    return largest if share(largest) > 0.5 and largest.p < SIGNIFICANT else drift


def _move(change: Change, p: float) -> Move:
    figure, value = change.run.metrics[change.metric], change.difference.value
    low, high = change.difference.bounds(0.975, figure.unit)
    return Move(
        metric=change.metric,
        release=change.run.label,
        since=change.before.label,
        kind=change.kind,
        direction="better" if (value > 0) == (figure.better == "higher") else "worse",
        value=value,
        low=low,
        high=high,
        p=p,
    )
