"""A run, or a comparison, as one HTML file."""

from collections import defaultdict

from halu.analysis.comparison import Comparison
from halu.analysis.failure_counts import Failure, answers_first, failures_of
from halu.api.explaining import explainers
from halu.api.plotting import charts
from halu.api.results import Run
from halu.reports.charts.catalogue import comparison_charts, draw
from halu.reports.charts.charted_run import ChartedRun
from halu.reports.document import ShellCommand
from halu.reports.html.failures import explanation_data, worth_explaining
from halu.reports.html.pages import comparison_html, report_html
from halu.reports.wording import judge_name
from halu.runs.folder import RunFolder

MOST_EXPLANATIONS = 8000  # keeps the page of a medium-size run quick to open


def report_page(run: Run, most_explanations: int = MOST_EXPLANATIONS) -> str:
    failures = answers_first(failures_of(run.data))
    by_user: defaultdict[str, dict[str, list[Failure]]] = defaultdict(dict)
    for failure in map(Failure.model_validate, worth_explaining(failures, most_explanations).to_dicts()):
        by_user[failure.user].setdefault(failure.item, []).append(failure)
    explanations = {}
    for explainer in explainers(run, [user for user in RunFolder(run.path).users if user.id in by_user]):
        user = explainer.history.id
        explained = ((item, explainer.explanation(item, rows)) for item, rows in by_user[user].items())
        explanations[user] = explanation_data(user, explained)
    judge = judge_name(run.report.settings)
    flags = [*(["--judge", judge] if judge else []), *["--redact"] * run.redact]
    explain = ShellCommand(["halu", "explain", *flags, str(run.path)])
    return report_html(run.report, charts([run]), failures, explanations, explain)


def comparison_page(comparison: Comparison) -> str:
    charted = [ChartedRun(name, report) for name, report in comparison.reports.items()]
    return comparison_html(comparison, draw(charted, comparison_charts(comparison.metrics)))
