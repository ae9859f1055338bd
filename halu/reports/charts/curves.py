"""Finds what was varied among some runs, and joins those that differ in nothing else into curves."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import isfinite
from typing import Any, NamedTuple

from halu.analysis.summary import Report
from halu.redaction import HIDDEN
from halu.reports.charts.charted_run import ChartedRun

SWEPT = ("k", "context_chars")
_SET_UP = (*SWEPT, "reader", "judge", "judge_version", "system_version")
_NOT_KEPT = re.compile(rf"<\w+>|{re.escape(HIDDEN)}")  # an object or a secret, which says nothing on an axis


class Variable(NamedTuple):
    name: str
    is_option: bool = False

    @property
    def label(self) -> str:
        return f"option {self.name}" if self.is_option and self.name in _SET_UP else self.name


class Value(NamedTuple):
    """They sort with the numbers first, and by size."""

    is_text: bool
    number: float
    text: str

    @classmethod
    def of(cls, value: Any) -> "Value":
        if isinstance(value, int | float) and not isinstance(value, bool) and isfinite(value):
            return cls(False, value, f"{value:.12g}")
        text = value if isinstance(value, str) else json.dumps(value, sort_keys=True, ensure_ascii=False)
        return cls(True, 0, text)


DEFAULT = Value(True, -1, "default")  # of an option that a run was not given


@dataclass(frozen=True)
class Curve:
    """Runs of one system on the same data that differ in one variable alone."""

    data: tuple[object, ...]
    system: str
    held: dict[Variable, Value]  # every other variable
    points: dict[Value, Report]
    runs: list[ChartedRun]

    @property
    def name(self) -> str:
        first, *others = {run.family for run in self.runs}
        return first if first and not others else self.system


def varied_in(runs: Sequence[ChartedRun]) -> list[Variable]:
    given = (option for run in runs for option in run.report.settings["options"].items())
    options = dict.fromkeys(name for name, value in given if not _NOT_KEPT.fullmatch(str(value)))
    variables = [*map(Variable, SWEPT), *(Variable(name, is_option=True) for name in options)]
    return [each for each in variables if any(len(curve.points) > 1 for curve in _joined(runs, each))]


def curves_of(runs: Sequence[ChartedRun], varied: Variable) -> list[Curve]:
    """A lone point is kept for comparison, if its system has no curve on that data and has the variable."""
    every = _joined(runs, varied)
    with_a_curve = {(curve.data, curve.name) for curve in every if len(curve.points) > 1}
    return [
        curve
        for curve in every
        if len(curve.points) > 1
        or (
            DEFAULT not in curve.points
            and (curve.data, curve.name) not in with_a_curve
            and any(curve.data == data for data, _ in with_a_curve)
        )
    ]


def names_of(curves: Sequence[Curve]) -> list[str]:
    """The system, and what tells the curve from others on its data. A system's curves are named alike on all data."""
    names = []
    for curve in curves:
        rivals = [other for other in curves if other.data == curve.data]
        told = [
            f"{variable.label}={value.text}"
            for variable, value in curve.held.items()
            if any(
                other.held.get(variable) != value
                for other in rivals
                if other.name == curve.name or not (variable.is_option or variable.name == "system_version")
            )
        ]
        names.append(", ".join([curve.name, *told]))
    placed = [(curve.data, name) for curve, name in zip(curves, names, strict=True)]
    return [
        name if placed.count((curve.data, name)) == 1 else f"{name} ({curve.runs[0].name})"
        for curve, name in zip(curves, names, strict=True)
    ]


def _joined(runs: Sequence[ChartedRun], varied: Variable) -> list[Curve]:
    alike: defaultdict[object, list[Curve]] = defaultdict(list)
    for run in runs:
        settings, held = run.report.settings, _variables(run.report)
        held.pop(varied, None)
        data = settings["dataset_sha256"], settings["users"], settings["sessions"], settings["errata_sha256"]
        points, curves = dict(_points(run, varied)), alike[data, settings["system"], frozenset(held.items())]
        # A second run at the same value starts a curve of its own, so that neither hides the other.
        if not (curve := next((each for each in curves if each.points.keys().isdisjoint(points)), None)):
            curves.append(curve := Curve(data, settings["system"], held, {}, []))
        curve.points.update(points)
        curve.runs.append(run)
    return [curve for curves in alike.values() for curve in curves]


def _points(run: ChartedRun, varied: Variable) -> Iterator[tuple[Value, Report]]:
    children = [
        child for setting, child in run.sweep.items() if Variable(setting.partition("=")[0]) == varied
    ]
    for report in (*children, run.report):
        yield _variables(report).get(varied, DEFAULT), report


def _variables(report: Report) -> dict[Variable, Value]:
    settings = report.settings
    set_up = {Variable(name): value for name in _SET_UP if (value := settings.get(name)) is not None}
    options = {Variable(name, is_option=True): value for name, value in settings["options"].items()}
    return {variable: Value.of(value) for variable, value in (options | set_up).items()}
