"""A trend as one HTML file."""

from halu.analysis.trend import Trend
from halu.reports.charts.trend import trend_chart
from halu.reports.html.pages import _cards, _render
from halu.reports.trend import figures, findings, title_of


def trend_html(trend: Trend) -> str:
    return _render(
        "trend.html",
        "",
        None,
        [],
        title=title_of(trend),
        findings=list(findings(trend)),
        charts=[trend_chart(trend)],
        figures=_cards(figures(trend)),
    )
