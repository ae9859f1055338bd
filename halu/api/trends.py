"""Following metrics from release to release."""

from collections.abc import Sequence
from pathlib import Path
from typing import get_args

from halu.analysis.moves import LabelledRun
from halu.analysis.own_metrics import Asked, Metrics
from halu.analysis.trend import DEFAULT_METRICS, Order, Trend, trend_of
from halu.api.gating import labels, measured, to_compare
from halu.api.keywords import several
from halu.api.results import Run, RunLike
from halu.config import ConfigLike
from halu.errors import IncompleteError, InputError
from halu.files import well_formed


def trend(
    *runs: RunLike | Sequence[RunLike],
    metrics: Metrics = (),
    order: Order = "time",
    judge: str | None = None,
    config: ConfigLike = None,
) -> Trend:
    """Metrics over run folders or baseline files, with the releases at which they really moved.

    `order` is `time` (of recording), `label` (the folder's or file's name, as a version) or `given`.
    `metrics` are names or functions: see `halu.metric`.
    """
    given = [run for each in runs for run in several(each)]
    given = list({Path(run).resolve(): run for run in given}.values())  # as two patterns may match one
    if not given:
        raise InputError("A trend needs run folders or baseline files.")
    if order not in get_args(Order):
        raise InputError(f"order is one of {', '.join(get_args(Order))}, not {order!r}.")
    sources, asked = to_compare(given, judge=judge, config=config), Asked(several(metrics))
    found = measured(sources, asked, config)
    loaded = [
        LabelledRun(label, data, report.metrics)
        for label, (data, report) in zip(_labels(sources), found, strict=True)
    ]
    return trend_of(loaded, _chosen(asked.resolved(report for _, report in found), loaded), order)


def _labels(sources: Sequence[Run | Path]) -> list[str]:
    """Without what all of them end in, as `v1/run` and `v2/run` do."""
    full = list(map(well_formed, labels(sources)))
    names = [name.removesuffix(".json") for name in full]
    if len({name.rpartition("/")[2] for name in names}) == 1:
        names = [name.partition("/")[0] for name in names]
    return names if len(set(names)) == len(names) else full


def _chosen(wanted: Sequence[str], runs: Sequence[LabelledRun]) -> list[str]:
    known = {name: figure for run in runs for name, figure in run.metrics.items()}
    valued = {name for run in runs for name, figure in run.metrics.items() if figure.value is not None}
    names = wanted or [name for name in DEFAULT_METRICS if name in valued]
    if valued.isdisjoint(names):
        name = (*names, "update.accuracy")[0]
        raise IncompleteError(f"There is nothing to follow: {name} is not measured ({known[name].reason}).")
    return list(names)
