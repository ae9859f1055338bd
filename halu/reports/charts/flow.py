"""Questions from asked to correct, with the loss at each stage."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from halu.records.metric import Metric
from halu.reports.charts.bars import Bar, BarGroup, draw_bars
from halu.reports.charts.canvas import Canvas
from halu.reports.charts.causes import blamed, link_causes, note_causes, shown_causes, spoken, why_untraced
from halu.reports.charts.charted_run import ChartedRun, counted_share, measured, note_method
from halu.reports.charts.lettering import SMALL, width_of
from halu.reports.charts.palette import CAUSE_PAINTS, DARK, GOOD, LIGHT, PALE, PALE_GOOD, Paint
from halu.reports.document import Table
from halu.reports.wording import interval, number

_HEIGHT, _AROUND = 130.0, 64.0  # of the tallest bar, and of the text above and below it


@dataclass(frozen=True)
class _Step:
    name: str
    count: int
    metric: Metric | None  # its share of the traced questions
    paint: Paint
    is_loss: bool = True

    @property
    def amount(self) -> str:
        unknown = self.metric and self.metric.value is None
        return "?" if unknown else f"{'−' * (self.is_loss and self.count > 0)}{self.count:,}"

    @property
    def details(self) -> list[str]:
        return [number(self.metric.value, "rate"), interval(self.metric)] if self.metric else ["", ""]


def question_flow(canvas: Canvas, runs: Sequence[ChartedRun]) -> None:
    shown = measured(canvas, runs, why_untraced)
    canvas.notes.append("Shares are of the questions that have a verdict, with their 95% intervals.")
    note_causes(canvas, shown)
    note_method(canvas, shown)
    link_causes(canvas)
    flows = {run.name: _steps(run, shown_causes(shown)) for run in shown}
    texts = [text for steps in flows.values() for step in steps for text in (step.name, *step.details)]
    needed = max(map(len, flows.values())) * (max(width_of(text, SMALL) for text in texts) + 3)
    if needed > canvas.width:
        groups = [_lying(name * (len(runs) > 1), steps) for name, steps in flows.items()]
        draw_bars(canvas, groups, name_runs=False, reach="to 100%")
        return
    for name, steps in flows.items():
        canvas.section(name * (len(runs) > 1))
        _standing(canvas, steps)
        rows = [[step.name, step.amount, *step.details] for step in steps]
        canvas.tables.append(Table((name, "questions", "share", "95% interval"), rows))


def _steps(run: ChartedRun, causes: Sequence[str]) -> list[_Step]:
    found, first, last = run.report.diagnosis, "asked", "correct"
    asked = run.frames["questions"] if run.data else None
    if run.by_ceiling:
        first, last = "answerable", "qa.ceiling"
        asked = None if asked is None else asked.filter(pl.col("has_evidence") | pl.col("traced"))
    total, right = found.traced if asked is None else len(asked), found.traced - found.lost
    kept = counted_share(run, "questions", pl.col("traced"), pl.col("cause").is_null(), right, found.traced)
    return [
        _Step(first, total, None, DARK, is_loss=False),
        *[_Step("unscored", total - found.traced, None, LIGHT)] * (total > found.traced),
        *(_Step(spoken(c), run.report.causes.get(c, 0), blamed(run, c), CAUSE_PAINTS[c]) for c in causes),
        _Step(last, right, kept, GOOD, is_loss=False),
    ]


def _standing(canvas: Canvas, steps: Sequence[_Step]) -> None:
    tallest = max(_HEIGHT / 2, min(_HEIGHT, canvas.room - canvas.y - _AROUND))
    left, pitch = steps[0].count, canvas.width / len(steps)
    floor, scale = canvas.y + 22 + tallest, tallest / left
    for place, step in enumerate(steps):
        x, top = canvas.left + (place + 0.5) * pitch, floor - left * scale
        left -= step.count * step.is_loss
        if place < len(steps) - 1:  # those still on their way
            canvas.box(x - 0.3 * pitch, floor - left * scale, pitch, left * scale, Paint(PALE))
        canvas.box(x - 0.3 * pitch, top, 0.6 * pitch, step.count * scale, step.paint.plain)
        canvas.write(x, top - 9, step.amount, size=11, bold=True, align="center")
        canvas.write(x, floor + 11, step.name, size=SMALL, align="center")
        canvas.label(x, floor + 29, step.details, "center")
    canvas.y += tallest + _AROUND


def _lying(run: str, steps: Sequence[_Step]) -> BarGroup:
    """Where the steps do not fit side by side. Each loss starts where those still on their way end."""
    first, traced = steps[0], sum(step.count for step in steps if step.metric)
    left, bars = traced, []
    for step in steps:
        if step.metric:
            left -= step.count
            parts = [(left / traced, PALE_GOOD), (step.count / traced, step.paint.plain)]
            bars.append(Bar(step.name, run, step.metric, parts, [step.amount], whisker=not step.is_loss))
    unscored = f", {first.count - traced:,} unscored" * (first.count > traced)
    return BarGroup(f"{run}: " * bool(run) + f"{first.count:,} {first.name}{unscored}", bars)
