"""A run, or a comparison, as one HTML file."""

from collections import defaultdict

from halu.analysis.comparison import Comparison
from halu.api.plotting import charts
from halu.api.results import Run
from halu.api.stories import storytellers
from halu.reports.charts.catalogue import comparison_charts, draw
from halu.reports.charts.subject import Subject
from halu.reports.document import Command
from halu.reports.html.failures import story_data, worth_telling
from halu.reports.html.pages import comparison_html, report_html
from halu.runs.folder import RunFolder

MOST_STORIES = 8000  # keeps the page of a medium-size run quick to open


def report_page(run: Run, most_stories: int = MOST_STORIES) -> str:
    failures = run.failures()
    chosen = worth_telling(failures, most_stories)
    by_user: defaultdict[str, dict[str, None]] = defaultdict(dict)
    for failure in failures:
        if failure.item in chosen:
            by_user[failure.user][failure.item] = None
    stories = {}
    for teller in storytellers(run, [user for user in RunFolder(run.path).users if user.id in by_user]):
        user = teller.history.id
        stories[user] = story_data(user, ((item, teller.story(item)) for item in by_user[user]))
    judge = run.report.settings["judge"]
    flags = [*(["--judge", judge] if judge else []), *["--redact"] * run.redact]
    explain = Command(["halu", "explain", *flags, str(run.path)])
    return report_html(run.report, charts([run]), failures, stories, explain)


def comparison_page(comparison: Comparison) -> str:
    subjects = [Subject(name, report) for name, report in comparison.reports.items()]
    return comparison_html(comparison, draw(subjects, comparison_charts(comparison.metrics)))
