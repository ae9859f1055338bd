"""One user's facts as bars of validity, under what the system held at each time."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from math import ceil
from typing import TypeVar

from halu.reports.charts.canvas import LEADING, LEFT, RIGHT, SMALL, Canvas, width_of, wrapped
from halu.reports.charts.charted_run import ChartedRun, measured
from halu.reports.charts.holdings import HeldFact, Holdings, State
from halu.reports.charts.palette import GOOD, INK, PALE, QUIET, RULE, STAGE_PAINTS, Paint
from halu.reports.document import Table
from halu.reports.wording import shortened

Value = TypeVar("Value")

# What goes wrong in updating takes a shade of that stage's colour.
_STATES: dict[State, tuple[str, Paint]] = {
    "held": ("held", GOOD),
    "stale": ("still held, no longer true", STAGE_PAINTS["update"]),
    "retired": ("flagged outdated", Paint("#9aa3b0", "||")),
    "missed": ("not extracted in full", STAGE_PAINTS["extraction"]),
    "change missed": ("change not found", Paint("#ebc9dc")),
    "lost": ("still true, but gone or flagged", Paint("#8a3d68", "..")),
    "unseen": ("not seen", Paint("#d3d8df", "xxxx")),
}
_TRUE, _UNDATED = Paint(INK), Paint("#9aa3b0")
_MOST_FACTS, _MOST_OF_A_CHAIN = 16, 6
_TEXT, _WIDEST_RUN, _STRIP, _TINY = 235.0, 90.0, 10.0, 7.5


def validity(canvas: Canvas, runs: Sequence[ChartedRun]) -> None:
    first = next((s.holdings for s in runs if isinstance(s.holdings, Holdings) and s.holdings.chains), None)

    def why_not(run: ChartedRun) -> str | None:
        if isinstance(run.holdings, str):
            return run.holdings
        if not run.holdings.chains:
            return "the data has no facts with a validity"
        return None if first and _gold(run.holdings) == _gold(first) else "it is of other data"

    held = {s.name: s.holdings for s in measured(canvas, runs, why_not) if isinstance(s.holdings, Holdings)}
    assert first
    chosen = _chosen(canvas, first, _MOST_FACTS if len(held) < 3 else _MOST_FACTS // 2)
    states = {
        s for run in held.values() for n, count in chosen for f in run.chains[n][:count] for s in f.held
    }
    canvas.paragraph(
        f"The facts of {shortened(first.user, 60)}. "
        "The thin bar is when a fact was true. Above it is what the system held."
    )
    canvas.legend(
        {"true": _TRUE} | {name: paint for state, (name, paint) in _STATES.items() if state in states}
    )

    names = list(held) if len(held) > 1 else []
    gutter = min(_WIDEST_RUN, max(width_of(name, _TINY) for name in names) + 1) if names else 0
    left = LEFT + _TEXT + gutter + 14
    step = (RIGHT - left) / len(first.times)
    _ruler(canvas, first, left, step)
    rows = []
    for number, count in chosen:
        canvas.box(LEFT, canvas.y, RIGHT - LEFT, 0.7, Paint(RULE))
        canvas.y += 5
        for place in range(count):
            facts = {name: run.chains[number][place] for name, run in held.items()}
            _fact(canvas, facts, left, step, gutter)
            rows += [[f.text, *[name] * bool(names), *_in_words(f)] for name, f in facts.items()]
    canvas.tables.append(Table(("fact", *["run"] * bool(names), "true in sessions", "held"), rows, 4))
    if any(None in fact.true for n, count in chosen for fact in first.chains[n][:count]):
        canvas.notes.append("A grey thin bar: the data does not say when the fact became true.")
    if blind := [name for name, run in held.items() if not run.store_seen]:
        whose = f" of {', '.join(blind)}" if names else ""
        canvas.notes.append(
            f"The store{whose} was not seen, which takes a memories hook. "
            "All that is known is what was found in the session of each change."
        )


def _gold(holdings: Holdings) -> list[object]:
    return [[(fact.id, fact.true) for fact in chain] for chain in holdings.chains]


def _chosen(canvas: Canvas, holdings: Holdings, room: int) -> list[tuple[int, int]]:
    """The chains that fit, each with how many of its facts."""
    chosen = []
    for number, chain in enumerate(holdings.chains):
        if (count := min(len(chain), _MOST_OF_A_CHAIN)) > room:
            break
        chosen.append((number, count))
        room -= count
    cut = any(count < len(holdings.chains[number]) for number, count in chosen)
    canvas.notes.append(
        "The facts that changed most come first"
        + (f", each with its first {_MOST_OF_A_CHAIN} values." if cut else ".")
    )
    return chosen


def _ruler(canvas: Canvas, holdings: Holdings, left: float, step: float) -> None:
    canvas.y += 14
    canvas.write(left - 8, canvas.y - 5.5, "session", size=_TINY, colour=QUIET, align="right")
    for number in range(0, len(holdings.times), ceil(52 / step)):
        x, time = left + number * step, holdings.times[number]
        if x + 46 <= RIGHT + 10:
            canvas.box(x, canvas.y - 10, 0.7, 24, Paint(RULE))
            lines = [f"{number + 1}", f"{time:%Y-%m-%d}" if time else ""]
            canvas.write(x + 3, canvas.y - 0.5, lines, size=_TINY, colour=QUIET)
    canvas.y += 14


def _fact(canvas: Canvas, facts: dict[str, HeldFact], left: float, step: float, gutter: float) -> None:
    gold = next(iter(facts.values()))
    lines = wrapped(gold.text, _TEXT, size=SMALL, most=3)
    own = len(facts) * (_STRIP + 1) + 4
    height = max(own, len(lines) * SMALL * LEADING)
    canvas.write(LEFT, canvas.y + height / 2, lines, size=SMALL)
    top = canvas.y + (height - own) / 2
    for name, fact in facts.items():
        if gutter:
            label = wrapped(name, gutter, size=_TINY, most=1)
            canvas.write(left - 5, top + _STRIP / 2, label, size=_TINY, colour=QUIET, align="right")
        canvas.box(left, top, RIGHT - left, _STRIP, Paint(PALE + "90"))
        for state, start, end in _spans(fact.held):
            if state:
                canvas.box(left + start * step, top, (end - start) * step, _STRIP, _STATES[state][1])
        top += _STRIP + 1
    for true, start, end in _spans(gold.true):
        if true is not False:
            canvas.box(left + start * step, top + 0.5, (end - start) * step, 3, _TRUE if true else _UNDATED)
    canvas.y += height + 7


def _spans(values: Sequence[Value]) -> Iterator[tuple[Value, int, int]]:
    start = 0
    for value, same in groupby(values):
        end = start + len(list(same))
        yield value, start, end
        start = end


def _in_words(fact: HeldFact) -> list[str]:
    def sessions(start: int, end: int) -> str:
        return f"{end}" if end == start + 1 else f"{start + 1} to {end}"

    true = [
        sessions(a, b) if value else f"until {b}" for value, a, b in _spans(fact.true) if value is not False
    ]
    held = [f"{sessions(a, b)}: {_STATES[state][0]}" for state, a, b in _spans(fact.held) if state]
    return [", ".join(true), "; ".join(held)]
