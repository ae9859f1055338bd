"""Everything that halu writes."""

from math import inf

from pages.diagnosis import explaining
from parts import attribute_docs, details, table

from halu.analysis.changes import ChangedItem
from halu.analysis.comparison import Comparison
from halu.analysis.failure_counts import Diagnosis, Failure
from halu.analysis.gate import Check, GateResult
from halu.analysis.items import ITEM_COLUMNS
from halu.analysis.summary import Report
from halu.analysis.trend import Trend
from halu.api.pages import MOST_EXPLANATIONS
from halu.checks.store.findings import Finding, Scan
from halu.records.metric import Metric
from halu.reports.charts.catalogue import CHARTS, quality_chart
from halu.reports.charts.lettering import SMALL
from halu.reports.charts.sheets import POINTS_PER_INCH, SIZES
from halu.reviews.sheet import COLUMNS

JSON = {
    "A figure": {"Field of a figure": Metric},
    "`halu report`": {
        "Field": Report,
        "Field of `diagnosis`": Diagnosis,
        "Field of a failure, with `--failures`": Failure,
    },
    "`halu gate`": {"Field": GateResult, "Field of a check": Check},
    "`halu compare`": {"Field": Comparison, "Field of a changed item": ChangedItem},
    "`halu trend`": {"Field": Trend},
    "`halu scan`": {"Field": Scan, "Field of a finding": Finding},
}


def page():
    yield "# Output files"
    yield (
        "This page describes what halu writes. [Commands](commands.md) has the flags that choose a format, and "
        "[Input files](inputs.md) describes what halu reads."
    )
    yield "## The run folder"
    yield details("halu.runs")
    yield "### Format versions"
    yield details("halu.records.manifest")
    yield "### Stopping and resuming"
    yield details("halu.runs.resume")
    yield "### Merging shards"
    yield details("halu.runs.merging")
    yield "### When a cluster fails"
    yield details("halu.recording.cluster")
    yield "## Text, Markdown and CSV"
    yield details("halu.reports.markup")
    yield "## JSON"
    yield (
        "These are the fields of `--format json` that a program is likely to need. There are more, and later "
        "releases may add others. Each result has a `version`, which is that of its format."
    )
    for heading, records in JSON.items():
        yield f"### {heading}"
        yield from (described(record, title) for title, record in records.items())
    yield "## Baseline files"
    yield details("halu.analysis.baseline")
    yield "## A row for each item"
    yield explaining("halu.analysis.items", ITEM_COLUMNS)
    yield "## The review sheet"
    yield explaining("halu.reviews.sheet", COLUMNS)
    yield from map(details, ("halu.reviews.merging", "halu.reviews.case_files"))
    yield "### The labels"
    yield details("halu.reviews.evidence")
    yield from html()
    yield "## Redacting"
    yield details("halu.reports")
    yield from charts()


def described(record, title):
    """Only the fields that have a docstring, since those are the ones for users."""
    computed = {name: field.description for name, field in record.model_computed_fields.items()}
    meanings = computed | attribute_docs(record)
    return table((title, "Meaning"), ((f"`{name}`", text) for name, text in meanings.items() if text))


def html():
    yield "## The HTML report"
    yield details("halu.reports.html")
    yield (
        f"A page holds up to {MOST_EXPLANATIONS:,} stories. Beyond that, the commonest kinds of failure go without, "
        "and each such row gives its `halu explain` command, which holds the run's path as you gave it."
    )
    yield "### Addresses"
    yield details("halu.reports.html.lists")
    yield "### Marking verdicts"
    yield details("halu.reports.html.marking")


def charts():
    yield "## Charts"
    yield "`halu plot` draws these charts, of one run or of several side by side:"
    yield explaining("halu.reports.charts.catalogue", [*CHARTS, *quality_chart(())])
    yield "### Reading a chart"
    yield details("halu.reports.charts")
    yield "### Sweep charts"
    yield details("halu.reports.charts.sweep")
    yield "### The validity chart"
    # From `halu demo --out demo`, then `halu plot demo/v2 --chart validity --out docs/images`.
    yield "![When facts were true, and what the system held](../images/validity.png)"
    yield details("halu.reports.charts.validity")
    yield "### Sizes and fonts"
    yield table(
        ("`--size`", "Width", "Height", "Smallest type", "PNG"),
        ((f"`{name}`", *measures(size)) for name, size in SIZES.items()),
    )
    yield from map(details, ("halu.reports.charts.sheets", "halu.reports.charts.lettering"))


def measures(size):
    width, height = (f"{side * size.zoom / POINTS_PER_INCH:.1f} inches" for side in (size.width, size.height))
    if not size.fixed_height:
        height = "as needed" if size.height == inf else f"up to {height}"
    return width, height, f"{SMALL * size.zoom:.1f} points", f"{size.dots_per_inch} dpi"
