"""A run, or a comparison, as one HTML file."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from functools import partial

import polars as pl

from halu.analysis.alignment import changed_users
from halu.analysis.comparison import Comparison
from halu.analysis.failure_counts import Failure, answers_first, failures_of
from halu.api.explaining import explainers
from halu.api.plotting import charts
from halu.api.results import Run, RunLike
from halu.reports.charts.catalogue import comparison_charts, draw
from halu.reports.charts.charted_run import ChartedRun
from halu.reports.document import ShellCommand
from halu.reports.explanation import Explainer
from halu.reports.html.lists import changes_table
from halu.reports.html.marking import MarkableExplainer
from halu.reports.html.pages import comparison_html, report_html
from halu.reports.html.stories import RunStories, worth_explaining
from halu.reports.wording import judge_name
from halu.runs.folder import RunFolder

MOST_EXPLANATIONS = 8000  # keeps the page of a medium-size run quick to open


def report_page(run: Run, most_explanations: int = MOST_EXPLANATIONS) -> str:
    failures = answers_first(failures_of(run.data))
    examples = [pattern.example for pattern in run.report.diagnosis.patterns]
    chosen = worth_explaining(failures, ("stage", "kind"), most_explanations)
    stories = _stories("", run, [*chosen, *examples], markable=not run.redact)
    return report_html(run.report, charts([run]), failures, stories)


def comparison_page(
    comparison: Comparison, sources: Sequence[RunLike], most_explanations: int = MOST_EXPLANATIONS
) -> str:
    """`sources` are what was compared, in order: each a loaded run, or the path of a baseline file."""
    changes = changes_table(comparison)
    chosen = worth_explaining(changes, ("run", "by", "change"), most_explanations // len(sources))
    told = changes.filter(pl.col("item").is_in(chosen))
    stories, charted = [], []
    for (name, report), source in zip(comparison.reports.items(), sources, strict=True):
        run = source if isinstance(source, Run) else None
        own = told.filter(run=name)
        if run and name == comparison.baseline:
            # Where a user's data has changed, an id may stand for another item in the baseline.
            others = (other.data for other in sources if isinstance(other, Run))
            moved = [user for other in others for user in changed_users(run.data, other)]
            own = told.filter(~pl.col("user").is_in(moved))
        stories.append(_stories(name, run, own["item"].to_list()) if run else RunStories(name))
        charted.append(ChartedRun(name, report, run.data if run else None))
    drawn = draw(charted, comparison_charts(comparison.metrics))
    return comparison_html(comparison, drawn, changes, stories)


def _stories(name: str, run: Run, items: Collection[str], *, markable: bool = False) -> RunStories:
    by_user: defaultdict[str, dict[str, list[Failure]]] = defaultdict(dict)
    for item in items:
        by_user[item.rsplit("/", 2)[0]][item] = []
    failures = failures_of(run.data).filter(pl.col("item").is_in(list(items)))
    for failure in map(Failure.model_validate, failures.to_dicts()):
        by_user[failure.user][failure.item].append(failure)
    judge = judge_name(run.report.settings)
    flags = [*(["--judge", judge] if judge else []), *["--redact"] * run.redact]
    flags += [word for sheet in run.reviews for word in ("--reviews", str(sheet))]
    stories = RunStories(name, ShellCommand(["halu", "explain", *flags, str(run.path)]), markable=markable)
    users = [user for user in RunFolder(run.path).users if user.id in by_user]
    kind = partial(MarkableExplainer, gold=run.data.gold) if markable else Explainer
    for explainer in explainers(run, users, kind):
        user = explainer.history.id
        stories.add(user, ((item, explainer.explanation(item, rows)) for item, rows in by_user[user].items()))
    return stories
