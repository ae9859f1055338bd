"""Metrics from release to release, a panel each."""

from collections.abc import Iterator
from functools import partial
from itertools import pairwise

from halu.analysis.trend import Trend
from halu.reports.charts.canvas import Canvas, Chart
from halu.reports.charts.lettering import SMALL, own_settings, width_of, wrapped
from halu.reports.charts.palette import DARK, GOOD, PAPER, QUIET, RULE, STAGE_PAINTS, Paint
from halu.reports.charts.scales import Scale, tick_label, ticks_around
from halu.reports.charts.sheets import SIZES, Size
from halu.reports.trend import described, metric_table, setup_note, title_of
from halu.reports.wording import NOT_MEASURED, shortened

_GUTTER, _GAP, _ABOVE, _HEIGHT, _BELOW = 44.0, 18.0, 46.0, 72.0, 30.0
_LEAST_PITCH, _LONGEST_LABEL = 22.0, 84.0  # for two panels abreast; of a release's name
_MOST_SETUP_NOTES = 6
_COLOURS = {"better": GOOD.colour, "worse": STAGE_PAINTS["reasoning"].colour}


def trend_chart(trend: Trend, size: Size = SIZES["page"]) -> Chart:
    canvas, title = Canvas(size), "Metrics by release"
    drawn = [name for name in trend.metrics if any(r.metrics[name].value is not None for r in trend.releases)]
    with own_settings():
        canvas.title(title, _provenance(trend))
        canvas.section()
        abreast = 2 if len(drawn) > 1 and _fits_twice(canvas, len(trend.releases)) else 1
        pitch = (canvas.width + _GAP) / abreast
        for place, name in enumerate(drawn):
            if place % abreast == 0:
                canvas.row()
                canvas.y = _ABOVE + _HEIGHT + _BELOW
            left = canvas.left + place % abreast * pitch
            _panel(canvas, trend, name, left, left + pitch - _GAP)
        canvas.notes += [f"{name} is {NOT_MEASURED}." for name in trend.metrics if name not in drawn]
        canvas.notes += _notes(trend)
        sheets = canvas.sheets()
    tables = [metric_table(trend, name) for name in trend.metrics]
    return Chart(
        "trend", title, size, sheets, frozenset(canvas.characters), tables, [], partial(trend_chart, trend)
    )


def _provenance(trend: Trend) -> str:
    """A picture travels without its report, so it says what it is of."""
    system, dataset, judge = (
        shortened(" / ".join(dict.fromkeys(getattr(each, key) or "none" for each in trend.releases)), 60)
        for key in ("system", "dataset", "judge")
    )
    return f"{system} on {dataset}, judge {judge}: {title_of(trend)}"


def _fits_twice(canvas: Canvas, releases: int) -> bool:
    return not canvas.size.narrow and (canvas.width - _GAP) / 2 - _GUTTER >= releases * _LEAST_PITCH


def _notes(trend: Trend) -> Iterator[str]:
    yield (
        "Whiskers are 95% intervals, and the axes need not start at zero. A triangle marks a move beyond noise. "
        "Releases are compared item by item, so a move can be real though whiskers overlap."
    )
    changed = [setup_note(each) for each in trend.releases if each.setup_changes]
    if changed:
        yield "A dashed line marks a change of set-up."
    yield from changed[:_MOST_SETUP_NOTES]
    if len(changed) > _MOST_SETUP_NOTES:
        yield "The table lists the later changes of set-up."
    if any(each.incomplete_because for each in trend.releases):
        yield "A hollow point is an incomplete run, which is not tested."


def _panel(canvas: Canvas, trend: Trend, name: str, left: float, right: float) -> None:
    figures = [each.metrics[name] for each in trend.releases]
    across = Scale(left + _GUTTER, right, [-0.5, len(figures) - 0.5])
    _heading(canvas, trend, name, left, right - left)
    measured = [figure for figure in figures if figure.value is not None]
    up = Scale(_ABOVE + _HEIGHT, _ABOVE, ticks_around(measured))
    for tick in up.ticks:
        canvas.box(across.start, up(tick) - 0.3, across.end - across.start, 0.6, Paint(RULE))
        canvas.label(across.start - 5, up(tick), tick_label(tick, measured[0].unit), "right")
    for place, (before, figure) in enumerate(pairwise(figures), 1):
        release = trend.releases[place]
        if release.setup_changes:
            canvas.line([across(place - 0.5)] * 2, [up.end - 4, up.start + 4], QUIET, linestyle=(0, (3, 2)))
        if release.comparable and before.value is not None and figure.value is not None:
            canvas.line([across(place - 1), across(place)], [up(before.value), up(figure.value)], DARK.colour)
    dot = min(5.0, max(2.0, (across(1) - across(0)) / 3))
    for place, (release, figure) in enumerate(zip(trend.releases, figures, strict=True)):
        x, move = across(place), trend.move_at(name, release.label)
        colour = _COLOURS[move.direction] if move else DARK.colour
        if figure.low is not None and figure.high is not None:
            canvas.line(
                [x, x], [up(figure.low), up(figure.high)], colour, "_", dot, alpha=1 if move else 0.45
            )
        if figure.value is not None:
            marker = "o" if not move else "^" if move.value > 0 else "v"
            face = PAPER if release.incomplete_because else colour
            canvas.line([x], [up(figure.value)], colour, marker, 9 if move else dot, mfc=face, zorder=3)
    _release_labels(canvas, trend, name, across, up.start + 16)


def _heading(canvas: Canvas, trend: Trend, name: str, left: float, width: float) -> None:
    canvas.write(left, _ABOVE - 30, wrapped(name, width, bold=True, most=1), bold=True)
    if move := trend.move_at(name, trend.first_moved[name] or ""):
        text, colour = f"First moved in {move.release}: {described(trend, move)}", _COLOURS[move.direction]
    else:
        text, colour = "Not tested" if name in trend.untested else "No move beyond noise", QUIET
    canvas.write(left, _ABOVE - 17, wrapped(text, width, size=SMALL, most=1), size=SMALL, colour=colour)


def _release_labels(canvas: Canvas, trend: Trend, name: str, across: Scale, middle: float) -> None:
    """As many as have room: first those that something happened at, then the ends, then at even steps."""
    room = max(_LONGEST_LABEL, across(1) - across(0) - 8)
    texts = [wrapped(each.label, room, size=SMALL, most=1)[0] for each in trend.releases]
    every = int((max(width_of(text, SMALL) for text in texts) + 6) // (across(1) - across(0))) + 1
    moved = [n for n, each in enumerate(trend.releases) if trend.move_at(name, each.label)]
    changed = [n for n, each in enumerate(trend.releases) if each.setup_changes]
    taken: list[tuple[float, float]] = []
    for place in dict.fromkeys([*moved, 0, len(texts) - 1, *changed, *range(0, len(texts), every)]):
        half = width_of(texts[place], SMALL, place in moved) / 2
        x = min(max(across(place), across.start - _GUTTER + half), across.end + _GAP / 2 - half)
        if all(abs(x - other) >= half + reach + 4 for other, reach in taken):
            taken.append((x, half))
            canvas.box(across(place) - 0.4, middle - 10, 0.8, 3, Paint(QUIET))
            canvas.write(
                x, middle, texts[place], size=SMALL, colour=QUIET, bold=place in moved, align="center"
            )
