"""Drawing runs."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count, takewhile
from pathlib import Path

from halu.api.explaining import explainers
from halu.api.gating import labels
from halu.api.results import Run
from halu.errors import InputError, suggest
from halu.reports.charts.canvas import Chart
from halu.reports.charts.catalogue import CHARTS, Skipped, draw
from halu.reports.charts.charted_run import ChartedRun
from halu.reports.charts.holdings import Holdings, holdings_of
from halu.reports.charts.sheets import SIZES
from halu.runs.folder import RunFolder


def charts(
    runs: Sequence[Run], user: str | None = None, names: Sequence[str] = (), size: str = "page"
) -> Iterator[Chart | Skipped]:
    """`user` is whose facts the validity chart shows: an id or the start of one. `names` picks among the charts."""
    for name in names:
        if name not in CHARTS:
            raise InputError(
                f"There is no chart {name!r}.{suggest(name, CHARTS)} There are: {', '.join(CHARTS)}."
            )
    plans, chosen = {name: CHARTS[name] for name in names or CHARTS}, _user(runs, user)
    charted = [ChartedRun(name, run.report, run.data) for name, run in zip(labels(runs), runs, strict=True)]
    if "validity" in plans:  # the one chart that needs more than the run's tables
        charted = [replace(s, holdings=_holdings(run, chosen)) for s, run in zip(charted, runs, strict=True)]
    return draw(charted, plans, SIZES[size])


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
