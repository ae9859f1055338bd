"""A user's own metrics: functions over a run's items, turned into definitions like the built-in ones."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from operator import itemgetter
from typing import Any, get_args, overload

import polars as pl

from halu.analysis import statistics
from halu.analysis.definitions import DEFINITIONS, Definition
from halu.analysis.gate import resolve
from halu.analysis.metrics import measure
from halu.analysis.run_data import RunData, own_table
from halu.analysis.summary import Report
from halu.errors import InputError
from halu.records.metric import Better, Unit

Function = Callable[[pl.DataFrame], Any]
Metrics = str | Function | Iterable[str | Function]
Source = tuple[RunData, Callable[[], pl.DataFrame] | None]  # with what gives its items, which a file lacks

_RESERVED = ("cost.", "control.", "gain.")
_NO_ITEMS = "a baseline file has no questions, answers or contexts for your own metric; give the run's folder"
_COLUMNS = {"item": str, "user": str, "session": int, "repeat": int, "kind": str, "type": str}
_NO_ROWS = pl.DataFrame(schema=_COLUMNS | {"error": bool, "value": float, "weight": float})

col = pl.col


@dataclass(frozen=True)
class OwnMetric:
    function: Function
    name: str
    better: Better = "higher"
    unit: Unit | None = None

    def __call__(self, items: pl.DataFrame) -> Any:
        return self.function(items)


@overload
def metric(
    function: Function, /, *, name: str | None = None, better: Better = "higher", unit: Unit | None = None
) -> OwnMetric: ...


@overload
def metric(
    *, name: str | None = None, better: Better = "higher", unit: Unit | None = None
) -> Callable[[Function], OwnMetric]: ...


def metric(
    function: Function | None = None,
    /,
    *,
    name: str | None = None,
    better: Better = "higher",
    unit: Unit | None = None,
) -> OwnMetric | Callable[[Function], OwnMetric]:
    """Give your own metric a name, a direction or a unit. It also works as a decorator.

    Any function can stand where `report`, `compare`, `gate`, `trend` and `plot` take a metric's name. It is given
    `Run.items`, and returns a boolean or a number for each row: as a series, a list, an array or a polars
    expression. The figure is their mean, and None or NaN leaves a row out. A row that is left out counts as
    unscored if the system or the judge failed on it, so that an outage cannot pass a gate.

        @halu.metric(better="lower")
        def answer_length(items):
            return items["answer"].str.len_chars()

    The name is the function's by default. The unit is `rate` if every value lies from 0 to 1, and else `number`.
    A baseline file holds no texts, so such a metric is not measured in it.
    """
    if function is None:
        return partial(metric, name=name, better=better, unit=unit)
    if not callable(function):
        raise InputError(f"A metric is a name or a function over a run's items, and {function!r} is neither.")
    named = function.func if isinstance(function, partial) else function
    name = name or getattr(
        named, "name" if isinstance(named, OwnMetric) else "__name__", type(named).__name__
    )
    if name in DEFINITIONS or name.startswith(_RESERVED) or "[" in name:
        raise InputError(
            f"Your metric cannot be named {name!r}: that reads as a built-in one, or as a slice."
        )
    for what, value, known in (("better", better, get_args(Better)), ("unit", unit, (None, *get_args(Unit)))):
        if value not in known:
            raise InputError(f"{name}: {what} is one of {', '.join(filter(None, known))}, not {value!r}.")
    return OwnMetric(function, name.strip("<>"), better, unit)


class Asked:
    """The metrics that one call was given, as names or as functions."""

    def __init__(self, given: Iterable[str | Function]) -> None:
        self._own: dict[str, OwnMetric] = {}
        self._names = [self._name_of(each) for each in given]

    def _name_of(self, given: str | Function) -> str:
        if isinstance(given, str):
            return given
        own = given if isinstance(given, OwnMetric) else metric(given)
        if self._own.setdefault(own.name, own) != own:
            raise InputError(
                f"Two metrics are named {own.name}. `halu.metric(function, name=...)` names one."
            )
        return own.name

    def by_name(self, limits: Any) -> Any:
        return {self._name_of(key): limits[key] for key in limits} if isinstance(limits, Mapping) else limits

    def resolved(self, reports: Iterable[Report]) -> list[str]:
        """As the reports spell them."""
        figures = [each for report in reports for each in report.metrics.items()]
        known = dict(figures) | {name: figure for name, figure in figures if figure.value is not None}
        return list(dict.fromkeys(resolve(name, known) for name in self._names))

    def added_to(self, sources: Sequence[Source]) -> list[RunData]:
        """The runs are taken together, since a metric must have one unit in all of them."""
        found = [data for data, _ in sources]
        items = [load() if load and self._own else None for _, load in sources]
        for own in self._own.values():
            rows = [None if each is None else _observed(own, each) for each in items]
            definition = _definition(own, pl.concat([_NO_ROWS, *(each for each in rows if each is not None)]))
            found = [_with(definition, data, each) for data, each in zip(found, rows, strict=True)]
        return found


def with_own_figures(report: Report, data: RunData) -> Report:
    if not data.own:
        return report
    return report.model_copy(update={"metrics": report.metrics | measure(data, data.own)})


def own_names(report: Report) -> list[str]:
    return [
        n for n in report.metrics if n not in DEFINITIONS and "[" not in n and not n.startswith(_RESERVED)
    ]


def _values(own: OwnMetric, items: pl.DataFrame) -> pl.Series:
    try:
        given = own(items.clone())
        given = items.select(given) if isinstance(given, pl.Expr) else given
    except Exception as error:
        raise InputError(f"Your metric {own.name} raised {type(error).__name__}: {error}") from error
    if isinstance(given, pl.DataFrame) and given.width == 1:
        given = given.to_series()
    wanted = (
        f"Your metric {own.name} must give a boolean, a number or None for each of the {len(items):,} rows"
    )
    if not isinstance(given, Iterable) or isinstance(given, str | bytes | Mapping | pl.DataFrame):
        raise InputError(f"{wanted}, and gave one {type(given).__name__}. halu takes the mean itself.")
    try:
        values = pl.Series([None if each is None else _number(each) for each in given], dtype=pl.Float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{wanted}: {error}.") from error
    if len(values) != len(items):
        raise InputError(f"{wanted}, and gave {len(values):,}. To leave a row out, give None for it.")
    if values.is_infinite().any():
        raise InputError(f"{wanted}, and gave infinity for {items['item'].filter(values.is_infinite())[0]}.")
    return values.fill_nan(None)


def _number(value: Any) -> float:
    if isinstance(value, str | bytes | Iterable):
        raise TypeError(f"it gave a {type(value).__name__} for one")
    return float(value)


def _observed(own: OwnMetric, items: pl.DataFrame) -> pl.DataFrame:
    """The rows that have a value, and those of the same kinds that may lack one because something failed."""
    scored, failed = col("value").is_not_null(), col("error").is_not_null() | col("unscored").is_not_null()
    return (
        items.with_columns(col("session", "repeat") - 1, value=_values(own, items))
        .filter(scored | (failed & scored.any().over("kind")))
        .select(*_COLUMNS, col("error").is_not_null(), "value", weight=pl.repeat(1.0, pl.len()))
    )


def _definition(own: OwnMetric, rows: pl.DataFrame) -> Definition:
    values = rows["value"].drop_nulls()
    is_share = values.is_between(0, 1).all()
    if own.unit == "rate" and not is_share:
        raise InputError(f"Your metric {own.name} is a rate, so its values must lie from 0 to 1.")
    unit = own.unit or ("rate" if is_share else "number")
    return Definition(
        own.name,
        itemgetter(own_table(own.name)),
        better=own.better,
        unit=unit,
        statistic=None if unit == "rate" and values.is_in([0.0, 1.0]).all() else statistics.weighted_mean,
        paired="memory" not in rows["kind"],
        slices=("user",) if rows["type"].has_nulls() else ("type", "user"),
    )


def _with(definition: Definition, data: RunData, rows: pl.DataFrame | None) -> RunData:
    key = own_table(definition.name)
    obstacle = _NO_ITEMS if rows is None else "your function gave no value" if rows.is_empty() else None
    return replace(
        data,
        frames=data.frames | {key: _NO_ROWS if rows is None else rows},
        obstacles=data.obstacles | ({key: obstacle} if obstacle else {}),
        own={**data.own, definition.name: definition},
    )
