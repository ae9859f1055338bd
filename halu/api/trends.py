"""Following metrics from release to release."""

from collections.abc import Sequence
from pathlib import Path
from typing import get_args

from halu.analysis.baseline import read_baseline
from halu.analysis.gate import resolve
from halu.analysis.moves import LabelledRun
from halu.analysis.summary import summarise
from halu.analysis.trend import DEFAULT_METRICS, Order, Trend, trend_of
from halu.api.gating import labels, to_compare
from halu.api.results import Run, RunLike
from halu.config import ConfigLike, load_config
from halu.errors import IncompleteError, InputError
from halu.files import well_formed


def trend(
    *runs: RunLike | Sequence[RunLike],
    metrics: str | Sequence[str] = (),
    order: Order = "time",
    judge: str | None = None,
    config: ConfigLike = None,
) -> Trend:
    """Metrics over run folders or baseline files, with the releases at which they really moved.

    `order` is `time` (of recording), `label` (the folder's or file's name, as a version) or `given`.
    """
    given = [run for each in runs for run in ([each] if isinstance(each, Run | str | Path) else each)]
    given = list({Path(run).resolve(): run for run in given}.values())  # as two patterns may match one
    if not given:
        raise InputError("A trend needs run folders or baseline files.")
    if order not in get_args(Order):
        raise InputError(f"order is one of {', '.join(get_args(Order))}, not {order!r}.")
    sources, prices = to_compare(given, judge=judge, config=config), load_config(config).prices
    loaded = []
    for label, source in zip(_labels(sources), sources, strict=True):
        data = source.data if isinstance(source, Run) else read_baseline(source)
        report = source.report if isinstance(source, Run) else summarise(data, prices)
        loaded.append(LabelledRun(label, data, report.metrics))
    return trend_of(loaded, _chosen([metrics] if isinstance(metrics, str) else metrics, loaded), order)


def _labels(sources: Sequence[Run | Path]) -> list[str]:
    """Without what all of them end in, as `v1/run` and `v2/run` do."""
    full = list(map(well_formed, labels(sources)))
    names = [name.removesuffix(".json") for name in full]
    if len({name.rpartition("/")[2] for name in names}) == 1:
        names = [name.partition("/")[0] for name in names]
    return names if len(set(names)) == len(names) else full


def _chosen(wanted: Sequence[str], runs: Sequence[LabelledRun]) -> list[str]:
    known = {name: figure for run in runs for name, figure in run.metrics.items()}
    measured = {
        name: figure for run in runs for name, figure in run.metrics.items() if figure.value is not None
    }
    names = [resolve(name, known | measured) for name in wanted] or [
        name for name in DEFAULT_METRICS if name in measured
    ]
    if not any(name in measured for name in names):
        name = (*names, "update.accuracy")[0]
        raise IncompleteError(f"There is nothing to follow: {name} is not measured ({known[name].reason}).")
    return list(dict.fromkeys(names))
