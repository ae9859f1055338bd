"""Metrics over a series of releases: their order, their set-ups and their moves.

`halu trend` follows metrics over a series of run folders or baseline files, each of which is a *release*. A
release's label is its folder's or file's name. `--order label` sorts those as versions, as in `1.9`, `1.10rc1`,
`v1.10`.

Another judge, reader, k, context budget or data set is a *change of set-up*. The chart's line breaks there, and
only releases that share a set-up are compared. A change of the users, `--sessions`, `--stages` or `--jobs` is named
too, but the items in common are still compared. Incomplete runs and costs are shown, and not tested.
"""

import re
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Literal

from halu.analysis.moves import LabelledRun, Move, changes_in, moves_among
from halu.analysis.pairing import other_data, other_setup
from halu.records.base import Record
from halu.records.metric import Metric
from halu.records.shown import Shown

Order = Literal["time", "label", "given"]

# Few, since each further metric makes a move harder to prove.
DEFAULT_METRICS = (
    "extraction.recall",
    "extraction.precision",
    "update.accuracy",
    "update.lasting",
    "update.retention",
    "retrieval.recall",
    "qa.ceiling",
    "qa.correct",
)
# Settings that leave two runs comparable, and that a reader should still know of.
_LESSER_SETTINGS = {"users": "the number of users", "sessions": "--sessions", "jobs": "--jobs"}
_BEFORE_A_RELEASE = ("dev", "a", "alpha", "b", "beta", "pre", "rc")


class Release(Record):
    label: str
    recorded: str | None
    system: str
    system_version: str | None
    dataset: str
    judge: str | None
    setup_changes: tuple[str, ...] = ()  # since the release before
    comparable: bool = True  # with the release before: only the system differs
    incomplete_because: str | None = None
    metrics: dict[str, Metric]


class Trend(Shown):
    """What `halu trend --format json` prints."""

    version: int = 1
    order: Order
    metrics: tuple[str, ...]
    releases: tuple[Release, ...]
    """Each release's `label`, `metrics` and `setup_changes`."""
    moves: tuple[Move, ...]
    """Each move's `metric`, `release`, `since`, `kind` (`step` or `drift`), `direction` and `value`."""
    first_moved: dict[str, str | None]
    """For each metric, the first release at which it moved, or null."""
    untested: tuple[str, ...] = ()
    """The metrics for which no two releases could be paired."""
    warnings: tuple[str, ...] = ()

    def move_at(self, metric: str, release: str) -> Move | None:
        return next((move for move in self.moves if (move.metric, move.release) == (metric, release)), None)


def trend_of(runs: Sequence[LabelledRun], metrics: Sequence[str], order: Order) -> Trend:
    warnings = [
        f"{run.label} is incomplete, so it is not tested: {why}."
        for run in runs
        if (why := run.data.incomplete_because)
    ]
    runs = _ordered(runs, order)
    stretches = _stretches([run for run in runs if not run.data.incomplete_because])
    series = [(name, changes_in(name, stretch)) for name in metrics for stretch in stretches]
    tested = {name for name, changes in series if changes is not None}
    place = {run.label: number for number, run in enumerate(runs)}
    moves = sorted(moves_among([changes or () for _, changes in series]), key=lambda m: place[m.release])
    return Trend(
        order=order,
        metrics=tuple(metrics),
        releases=tuple(_releases(runs, metrics)),
        moves=tuple(moves),
        first_moved={name: next((m.release for m in moves if m.metric == name), None) for name in metrics},
        untested=tuple(name for name in metrics if name not in tested),
        warnings=tuple(warnings),
    )


def natural_order(label: str) -> list[tuple[int, int, str]]:
    """As versions are ordered: 1.9, 1.10rc1, v1.10, 1.10.1."""
    key: list[tuple[int, int, str]] = []
    plain = re.sub(r"\bv(?=\d)", "", label.casefold())
    for digits, word, numbered in re.findall(r"(\d+)|([^\W\d_]+)(?=(\d?))", plain):
        if word in _BEFORE_A_RELEASE and key and (numbered or len(word) > 1):  # 2b is after 2, and 2b1 before
            key.append((0, _BEFORE_A_RELEASE.index(word), ""))
        else:
            key.append((3, int(digits), "") if digits else (2, 0, word))
    return [*key, (1, 0, "")]


def _ordered(runs: Sequence[LabelledRun], order: Order) -> list[LabelledRun]:
    def time(run: LabelledRun) -> float:
        recorded = run.data.settings["recorded"]
        return datetime.fromisoformat(recorded).timestamp() if recorded else float("inf")

    if order == "given":
        return list(runs)
    return sorted(runs, key=lambda run: (time(run) if order == "time" else 0, natural_order(run.label)))


def _obstacles(before: LabelledRun, run: LabelledRun) -> list[str]:
    """Why a difference between the two would not be the system's alone."""
    reasons = [why.replace("the baseline", before.label) for why in other_setup(before.data, run.data)]
    if before.data.gold and run.data.gold and other_data(before.data, run.data):
        reasons.append(f"the data is not that of {before.label}")
    return reasons


def _stretches(runs: Sequence[LabelledRun]) -> list[list[LabelledRun]]:
    """Releases that share a set-up. One that goes back to an earlier set-up joins that stretch again."""
    stretches: list[list[LabelledRun]] = []
    for run in runs:
        if fitting := next((each for each in reversed(stretches) if not _obstacles(each[-1], run)), None):
            fitting.append(run)
        else:
            stretches.append([run])
    return stretches


def _figure(run: LabelledRun, metric: str) -> Metric:
    """A release may lack a slice, or a benchmark's own metric."""
    if metric in run.metrics:
        return run.metrics[metric]
    whole = run.metrics.get(metric.partition("[")[0].partition("@")[0])
    unit, better = (whole.unit, whole.better) if whole else ("rate", "higher")
    return Metric(unit=unit, better=better, reason=(whole and whole.reason) or "the run has no such items")


def _releases(runs: Sequence[LabelledRun], metrics: Sequence[str]) -> Iterator[Release]:
    for before, run in zip([runs[0], *runs], runs, strict=False):
        settings, obstacles = run.data.settings, _obstacles(before, run)
        yield Release(
            label=run.label,
            recorded=settings["recorded"],
            system=settings["system"],
            system_version=settings["system_version"],
            dataset=settings["dataset"],
            judge=settings["judge"],
            setup_changes=(*obstacles, *_lesser_changes(before, run)),
            comparable=not obstacles,
            incomplete_because=run.data.incomplete_because,
            metrics={name: _figure(run, name) for name in metrics},
        )


def _lesser_changes(before: LabelledRun, run: LabelledRun) -> Iterator[str]:
    old, new = dict(before.data.settings), dict(run.data.settings)
    edited = any(old[key] != new[key] for key in ("dataset_sha256", "errata_sha256"))
    if edited and not other_data(before.data, run.data):
        yield "the data has changed, so only the items in common are compared"
    for key, name in _LESSER_SETTINGS.items():
        if old[key] != new[key]:
            yield f"{name} went from {old[key] or 'all'} to {new[key] or 'all'}"
    if (stages := run.data.settings["stages"]) != old["stages"]:
        yield f"--stages is now {','.join(stages)}"
