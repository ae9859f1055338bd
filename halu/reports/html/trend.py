"""A trend as one HTML file."""

from halu.analysis.trend import Trend
from halu.reports.charts.trend import trend_chart
from halu.reports.html.pages import cards, render_page
from halu.reports.trend import figures, findings, title_of


def trend_html(trend: Trend) -> str:
    return render_page(
        "trend.html",
        [],
        None,
        [],
        title=title_of(trend),
        findings=list(findings(trend)),
        charts=[trend_chart(trend)],
        figures=cards(figures(trend)),
    )
