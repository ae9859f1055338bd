"""Metrics over a series of releases."""

from collections.abc import Iterator

from halu.analysis.moves import Move
from halu.analysis.trend import Release, Trend
from halu.reports.document import Block, Heading, Paragraph, Table
from halu.reports.wording import amount, counted, interval, listed, number

METHOD = (
    "Each release is paired item by item with the comparable one before it, and with the first. "
    "A move is beyond noise after allowing for all of these comparisons."
)
_ORDERS = {"time": "by time of recording", "label": "by label", "given": "in the order given"}


def trend_document(trend: Trend) -> Iterator[Block]:
    yield Heading(title_of(trend))
    yield from findings(trend)
    yield from figures(trend)


def title_of(trend: Trend) -> str:
    return f"{counted(len(trend.releases), 'release')}, {_ORDERS[trend.order]}"


def findings(trend: Trend) -> Iterator[Block]:
    for move in trend.moves:
        first = trend.first_moved[move.metric] == move.release
        text = f"{move.metric} {'first moved' if first else 'moved again'} in {move.release}: {described(trend, move)}."
        yield Paragraph(text, "good" if move.direction == "better" else "bad")
    if still := [
        name for name in trend.metrics if not trend.first_moved[name] and name not in trend.untested
    ]:
        yield Paragraph(f"No move beyond noise in {listed(still, 'or')}.")
    if trend.untested:
        yield Paragraph(f"Not tested, since no two releases could be paired on it: {listed(trend.untested)}.")
    yield from (Paragraph(setup_note(each), "warning") for each in trend.releases if each.setup_changes)
    yield from (Paragraph(f"Warning: {warning}", "warning") for warning in trend.warnings)
    yield Paragraph(METHOD, "quiet")


def figures(trend: Trend) -> Iterator[Block]:
    yield Heading("Releases")
    rows = [
        (each.label, (each.recorded or "")[:16].replace("T", " "), each.system, each.system_version or "")
        for each in trend.releases
    ]
    yield Table(("release", "recorded (UTC)", "system", "version"), rows, text_columns=4)
    for name in trend.metrics:
        yield Heading(name)
        yield metric_table(trend, name)
        reasons = {each.metrics[name].reason: each.label for each in reversed(trend.releases)}
        for reason, label in reasons.items():
            if reason:
                yield Paragraph(f"Not measured in {label}: {reason}.", "quiet")


def metric_table(trend: Trend, name: str) -> Table:
    rows = []
    for release in trend.releases:
        figure, move = release.metrics[name], trend.move_at(name, release.label)
        marks = [
            move and (move.direction if move.kind == "step" else f"drifted {move.direction}"),
            release.setup_changes and "new set-up",
            release.incomplete_because and "incomplete",
        ]
        count = "" if figure.value is None else f"{figure.n:,}"
        mark = ", ".join(each for each in marks if isinstance(each, str))
        rows.append((release.label, number(figure.value, figure.unit), interval(figure), count, mark))
    return Table(("release", "value", "95% interval", "items", ""), rows)


def described(trend: Trend, move: Move) -> str:
    unit = next(each.metrics[move.metric].unit for each in trend.releases if each.label == move.release)
    change = amount(move.value, unit, signed=True)
    return f"{change} {'from' if move.kind == 'step' else 'in a drift since'} {move.since}"


def setup_note(release: Release) -> str:
    consequence = "" if release.comparable else " No move is claimed across that change."
    return f"The set-up changed in {release.label}: {'; '.join(release.setup_changes)}.{consequence}"


def trend_rows(trend: Trend) -> tuple[list[str], list[list[object]]]:
    """A row for each release and metric."""
    of_figure, of_move = ("value", "low", "high", "n", "unit"), ("direction", "kind", "since", "value", "p")
    header = ["release", "recorded", "metric", *of_figure, "moved", "move_kind", "since", "change", "p"]
    rows: list[list[object]] = [
        [
            release.label,
            release.recorded,
            name,
            *(getattr(figure, key) for key in of_figure),
            *(getattr(trend.move_at(name, release.label), key, None) for key in of_move),
            trend.first_moved[name] == release.label,
            "; ".join(release.setup_changes),
            not release.incomplete_because,
        ]
        for release in trend.releases
        for name, figure in release.metrics.items()
    ]
    return [*header, "first_move", "setup_changes", "complete"], rows
