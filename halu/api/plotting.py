"""Drawing runs."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count, takewhile
from pathlib import Path
from typing import Any, Literal, NamedTuple

from matplotlib.figure import Figure

from halu.analysis.comparison import usual_metrics
from halu.analysis.own_metrics import Asked, Metrics
from halu.api.explaining import explainers
from halu.api.gating import labels, measured
from halu.api.keywords import checked_keywords, several
from halu.api.results import Reviews, Run, RunLike, load
from halu.config import ConfigLike
from halu.errors import IncompleteError, InputError, suggest
from halu.plugins.loading import stored_name
from halu.reports.charts.canvas import Chart
from halu.reports.charts.catalogue import CHARTS, Plans, Skipped, draw, quality_chart, sweep_charts
from halu.reports.charts.charted_run import ChartedRun
from halu.reports.charts.holdings import Holdings, holdings_of
from halu.reports.charts.sheets import SIZES
from halu.runs.folder import RunFolder
from halu.studies.folder import Cell, StudyFolder, folder_name

log = logging.getLogger("halu")

_NO_SWEEP = (
    "nothing was varied. That takes a run with --sweep, "
    "or runs of one system on the same data that differ only in k, the context budget or one option"
)


@checked_keywords
def plot(
    *runs: RunLike | Sequence[RunLike],
    chart: str | None = None,
    metrics: Metrics = (),
    size: Literal["page", "slide", "column"] = "page",
    title: bool = True,
    dataset: str | None = None,
    user: str | None = None,
    judge: str | None = None,
    config: ConfigLike = None,
    redact: bool = False,
    reviews: Reviews = None,
) -> Figure:
    """One chart of one or more runs, or of a study, as a matplotlib figure.

    `chart` is a name that `halu plot --help` lists. Without one, it is the sweep if k or an option was varied,
    else `quality` if `metrics` are given, else `errors-by-stage`. `metrics` are for the sweep and `quality`, and
    may be functions: see `halu.metric`. `title=False` leaves off the heading, as for a paper. `dataset` chooses
    among a study's data sets. `user` is whose facts `validity` shows.

    The figure shows in a notebook, and its `savefig` embeds TrueType fonts in a PDF. A sweep has an `Axes` for
    each metric. pyplot is not used, and neither the backend nor `rcParams` is changed.
    """
    given = [run for each in runs for run in several(each)]
    opened = to_draw(given, dataset, judge=judge, config=config, redact=redact, reviews=reviews)
    reasons = []
    for found in charts(opened, user, [chart] if chart else [], size, metrics, titled=title, only_one=True):
        if isinstance(found, Chart):
            return found.figure()
        reasons.append(found.reason)
    raise IncompleteError(f"{chart or 'A chart'} cannot be drawn: {reasons[0]}.")


class Drawn(NamedTuple):
    run: Run
    cell: Cell | None = None  # its place in a study


def to_draw(given: Sequence[RunLike], dataset: str | None = None, **reading: Any) -> list[Drawn]:
    """Each run, and each run of a study. `reading` is as `load` takes it."""
    found, datasets = list[Drawn](), dict[str, None]()
    for source in given:
        if not (study := StudyFolder(Path(source))).started:
            found.append(Drawn(load(source, **reading)))
            continue
        judged: dict[str, Any] = reading | {"judge": reading.get("judge") or study.read().judge}
        for cell, path in study.cells():
            datasets[cell.dataset] = None
            if dataset not in (None, cell.dataset):
                continue
            if cell.state == "started" and _has_verdicts(RunFolder(path), judged["judge"]):
                found.append(Drawn(load(path, **judged), cell))
            else:
                log.warning("%s on %s is not drawn: it has no judged run.", cell.system, cell.dataset)
    if dataset and dataset not in datasets:
        raise InputError(
            f"No study here has the data set {dataset!r}.{suggest(dataset, datasets)} "
            f"There are: {', '.join(datasets) or 'none'}."
        )
    if not given:
        raise InputError("There is nothing to draw: give at least one run.")
    if not found:
        raise IncompleteError("There is nothing to draw: the study has no judged run yet.")
    return found


def _has_verdicts(folder: RunFolder, judge: str) -> bool:
    return folder.started and folder.manifest.judge_named(stored_name(judge)) is not None


def charts(
    given: Sequence[Run | Drawn],
    user: str | None = None,
    names: Sequence[str] = (),
    size: str = "page",
    metrics: Metrics = (),
    *,
    titled: bool = True,
    only_one: bool = False,
) -> Iterator[Chart | Skipped]:
    """`user` is whose facts the validity chart shows: an id or the start of one. `names` picks among the charts.

    A sweep takes in all of a study's data sets. Any other chart is drawn for each, unless there is to be `only_one`.
    """
    if size not in SIZES:
        raise InputError(f"There is no size {size!r}.{suggest(size, SIZES)} There are: {', '.join(SIZES)}.")
    drawn = [each if isinstance(each, Drawn) else Drawn(each) for each in given]
    asked = Asked(several(metrics))
    charted = _charted(drawn, asked, with_sweeps=not names or not CHARTS.keys() >= set(names))
    wanted = asked.resolved(run.report for run in charted)
    sweeps = sweep_charts(charted, wanted)
    plans = _chosen(names, sweeps, wanted, usual_metrics(run.report for run in charted))
    groups: dict[str | None, list[tuple[ChartedRun, Run]]] = {}
    for shown, each in zip(charted, drawn, strict=True):
        groups.setdefault(shown.dataset, []).append((shown, each.run))
    if user:
        _user([each.run for each in drawn], user)  # fails now, and not at the last chart

    def side_by_side(name: str, dataset: str | None) -> Iterator[Chart | Skipped]:
        runs, prefix = [run for _, run in groups[dataset]], f"{folder_name(dataset)}-" if dataset else ""
        shown = [replace(s, name=label) for (s, _), label in zip(groups[dataset], labels(runs), strict=True)]
        if name == "validity":  # the one chart that needs more than the run's tables
            chosen = _user([each.run for each in drawn] if user else runs, user)
            shown = [replace(s, holdings=_holdings(run, chosen)) for s, run in zip(shown, runs, strict=True)]
        return draw(shown, {prefix * (len(groups) > 1) + name: plans[name]}, SIZES[size], titled=titled)

    def every() -> Iterator[Chart | Skipped]:
        if "sweep" in names and not sweeps:
            yield Skipped("sweep", "Quality against a setting", _NO_SWEEP)
        for name in plans:
            if name in sweeps:
                yield from draw(charted, {name: plans[name]}, SIZES[size], titled=titled, side_by_side=False)
                continue
            if only_one and len(groups) > 1:
                known = ", ".join(filter(None, groups))
                raise InputError(f"The chart {name} is of one data set. Choose it with dataset=: {known}.")
            for dataset in groups:
                yield from side_by_side(name, dataset)

    return every()


def _charted(drawn: Sequence[Drawn], asked: Asked, *, with_sweeps: bool) -> list[ChartedRun]:
    runs = [each.run for each in drawn]
    children = [child for run in runs if with_sweeps for child in run.sweep.values()]
    found = measured([*runs, *children], asked)
    reports = (report for _, report in found[len(runs) :])
    return [
        ChartedRun(
            name,
            report,
            data,
            sweep={setting: next(reports) for setting in run.sweep} if with_sweeps else {},
            family=cell.family if cell else None,
            dataset=cell.dataset if cell else None,
        )
        for name, (run, cell), (data, report) in zip(labels(runs), drawn, found[: len(runs)], strict=True)
    ]


def _chosen(names: Sequence[str], sweeps: Plans, metrics: Sequence[str], usual: Sequence[str]) -> Plans:
    every = {**sweeps, **quality_chart(metrics or usual), **CHARTS}
    chosen: list[str] = []
    for name in names or [name for name in every if metrics or name != "quality"]:
        if name not in (known := ["sweep", *every]):
            raise InputError(
                f"There is no chart {name!r}.{suggest(name, known)} There are: {', '.join(known)}."
            )
        chosen += sweeps if name == "sweep" else [name]
    if metrics and CHARTS.keys() >= set(names or ["quality"]):
        raise InputError(f"Metrics are chosen for the charts sweep and quality, and not for {names[0]}.")
    return {name: every[name] for name in chosen}


def save(chart: Chart, folder: Path, format: str) -> list[Path]:
    """A file for each sheet."""
    folder.mkdir(parents=True, exist_ok=True)
    paths = [_path(folder, chart.name, format, sheet) for sheet in range(len(chart.sheets))]
    for sheet, path in enumerate(paths):
        path.write_bytes(chart.render(format, sheet))
    return paths


def left_over(chart: Chart | Skipped, folder: Path, format: str) -> list[Path]:
    """Files of an earlier command that would pass for sheets of this chart."""
    drawn = 0 if isinstance(chart, Skipped) else len(chart.sheets)
    return list(takewhile(Path.exists, (_path(folder, chart.name, format, sheet) for sheet in count(drawn))))


def _path(folder: Path, name: str, format: str, sheet: int) -> Path:
    return folder / (f"{name}-{sheet + 1}.{format}" if sheet else f"{name}.{format}")


def _user(runs: Sequence[Run], wanted: str | None) -> str | None:
    finished = [list(run.data.gold) for run in runs]
    every = list(dict.fromkeys(user for users in finished for user in users))
    if wanted is None:
        return max(every, key=lambda user: sum(user in users for users in finished), default=None)
    fitting = [wanted] if wanted in every else [user for user in every if user.startswith(wanted)]
    if len(fitting) != 1:
        raise InputError(
            f"--user {wanted!r} fits {'several users' if fitting else 'no finished user'}.{suggest(wanted, every)} "
            f"There are: {', '.join((fitting or every)[:8]) or 'none'}."
        )
    return fitting[0]


def _holdings(run: Run, user: str | None) -> Holdings | str:
    if user is None:
        return "no user was recorded to the end"
    if not run.data.settings["judge"]:
        return "the run has not been judged"
    for explainer in explainers(run, [each for each in RunFolder(run.path).users if each.id == user]):
        return holdings_of(explainer.judged, redact=run.redact)
    return "it does not have this user"
