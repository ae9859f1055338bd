"""Intervals, and every decision that rests on them."""

from pages.metrics import listed
from parts import details, table

from halu.analysis.default_rules import GATED, WATCHED, default_margin
from halu.analysis.trend import DEFAULT_METRICS

ITEMS = (150, 750, 3000)


def page():
    yield "# Statistics and the gate"
    yield (
        "This page says how sure a [metric](metrics.md) is, and how halu decides that it has changed. "
        "[Gate a release](../how-to/gate-a-release.md) shows the steps, and [Accuracy](../accuracy.md) says how the "
        "methods fare in simulation."
    )
    yield "## Intervals"
    yield details("halu.analysis.statistics")
    yield "## Pairing two runs"
    yield details("halu.analysis.differences")
    yield "### When the data grows"
    yield details("halu.analysis.alignment")
    yield from gate()
    yield "## Comparing runs"
    yield details("halu.analysis.comparison")
    yield "### What changed"
    yield details("halu.analysis.changes")
    yield "## Trends"
    yield details("halu.analysis.trend")
    yield details("halu.analysis.moves")
    yield f"Without `--metric`, a trend follows whichever of these are measured: {listed(DEFAULT_METRICS)}."
    yield from reviews()


def gate():
    yield "## The gate"
    yield details("halu.analysis.gate")
    yield details("halu.analysis.side_effects")
    yield "### When some users collapse"
    yield details("halu.analysis.collapses")
    yield "### The default rules"
    yield "With a baseline and no rule, the gate puts a `--max-drop` on each of these metrics:"
    yield table(
        ("Metric", *(f"Margin on {count:,} items" for count in ITEMS)),
        (
            (f"`{name}`" + " (watched)" * (name in WATCHED), *(default_margin(name, n) for n in ITEMS))
            for name in (*GATED, *WATCHED)
        ),
    )
    yield (
        "A watched metric never holds up a pass, and appears among the rules only if it fails. `qa.correct` is not "
        "watched with the extractive reader."
    )
    yield details("halu.analysis.default_rules")
    yield "### Choosing a margin"
    yield details("halu.analysis.margins")
    yield "### What does not pass for quality"
    yield details("halu.analysis.against_baseline")


def reviews():
    yield "## Reviewed labels"
    yield (
        "[Review verdicts](../how-to/review-verdicts.md) shows the steps, and "
        "[Output files](outputs.md#the-review-sheet) describes the sheet."
    )
    yield "### Which cases are drawn"
    yield details("halu.reviews.choosing")
    yield "### Where a label applies"
    yield details("halu.reviews.labels")
    yield "### Corrected rates"
    yield from map(details, ("halu.reviews.correction", "halu.reviews.sampled_rates"))
    yield "### A model as the reviewer"
    yield details("halu.reviews.by_model")
