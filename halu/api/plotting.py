"""Drawing runs."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count, takewhile
from pathlib import Path
from typing import Literal

from matplotlib.figure import Figure

from halu.analysis.definitions import HEADLINES
from halu.analysis.gate import resolve
from halu.api.explaining import explainers
from halu.api.gating import labels
from halu.api.keywords import checked_keywords, several
from halu.api.results import Reviews, Run, RunLike, load
from halu.config import ConfigLike
from halu.errors import IncompleteError, InputError, suggest
from halu.reports.charts.canvas import Chart
from halu.reports.charts.catalogue import CHARTS, Plans, Skipped, draw, quality_chart, sweep_charts
from halu.reports.charts.charted_run import ChartedRun
from halu.reports.charts.holdings import Holdings, holdings_of
from halu.reports.charts.sheets import SIZES
from halu.runs.folder import RunFolder

_NO_SWEEP = (
    "nothing was varied. That takes a run with --sweep, "
    "or runs of one system on the same data that differ only in k, the context budget or one option"
)


@checked_keywords
def plot(
    *runs: RunLike | Sequence[RunLike],
    chart: str | None = None,
    metrics: str | Sequence[str] = (),
    size: Literal["page", "slide", "column"] = "page",
    title: bool = True,
    user: str | None = None,
    judge: str | None = None,
    config: ConfigLike = None,
    redact: bool = False,
    reviews: Reviews = None,
) -> Figure:
    """One chart of one or more runs, as a matplotlib figure.

    `chart` is a name that `halu plot --help` lists. Without one, it is the sweep if k or an option was varied,
    else `quality` if `metrics` are given, else `errors-by-stage`. `metrics` are for the sweep and `quality`.
    `title=False` leaves off the heading, as for a paper. `user` is whose facts `validity` shows.

    The figure shows in a notebook, and its `savefig` embeds TrueType fonts in a PDF. A sweep has an `Axes` for
    each metric. pyplot is not used, and neither the backend nor `rcParams` is changed.
    """
    opened = [
        load(run, judge=judge, config=config, redact=redact, reviews=reviews)
        for given in runs
        for run in several(given)
    ]
    if not opened:
        raise InputError("There is nothing to draw: give at least one run.")
    reasons = []
    for found in charts(opened, user, [chart] if chart else [], size, several(metrics), titled=title):
        if isinstance(found, Chart):
            return found.figure()
        reasons.append(found.reason)
    raise IncompleteError(f"{chart or 'A chart'} cannot be drawn: {reasons[0]}.")


def charts(
    runs: Sequence[Run],
    user: str | None = None,
    names: Sequence[str] = (),
    size: str = "page",
    metrics: Sequence[str] = (),
    *,
    titled: bool = True,
) -> Iterator[Chart | Skipped]:
    """`user` is whose facts the validity chart shows: an id or the start of one. `names` picks among the charts."""
    if size not in SIZES:
        raise InputError(f"There is no size {size!r}.{suggest(size, SIZES)} There are: {', '.join(SIZES)}.")
    known = {name: figure for run in runs for name, figure in run.report.metrics.items()}
    metrics, chosen = list(dict.fromkeys(resolve(name, known) for name in metrics)), _user(runs, user)
    swept = not names or not CHARTS.keys() >= set(names)
    charted = [
        ChartedRun(name, run.report, run.data, sweep={s: r.report for s, r in run.sweep.items() if swept})
        for name, run in zip(labels(runs), runs, strict=True)
    ]
    sweeps = sweep_charts(charted, metrics)
    plans = _chosen(names, sweeps, metrics)

    def drawn() -> Iterator[Chart | Skipped]:
        if "sweep" in names and not sweeps:
            yield Skipped("sweep", "Quality against a setting", _NO_SWEEP)
        for name, plan in plans.items():
            shown = charted
            if name == "validity":  # the one chart that needs more than the run's tables
                shown = [
                    replace(s, holdings=_holdings(r, chosen)) for s, r in zip(charted, runs, strict=True)
                ]
            yield from draw(shown, {name: plan}, SIZES[size], titled=titled, side_by_side=name not in sweeps)

    return drawn()


def _chosen(names: Sequence[str], sweeps: Plans, metrics: Sequence[str]) -> Plans:
    every = {**sweeps, **quality_chart(metrics or HEADLINES), **CHARTS}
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
