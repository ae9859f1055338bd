"""One user's facts as bars of validity, under what the system held at each time.

Facts that replace one another form a group, and the groups with most changes come first. Up to 16 facts are shown,
or 8 with three runs or more. The thin bar is the gold. The strip above it follows the memory in which the judge
found the fact, and is blank before the fact was said and once it has ended and gone.

- *held*: that memory is in the store, or the judge found the fact in other words in the final store.
- *still held, no longer true*: it is in the store unflagged, or a search returned the old value as true. Dates may
  still let a reader tell, so this is wider than `update.stale`.
- *flagged outdated*: the fact has ended, and the memory is kept under the `outdated` flag.
- *not extracted in full* and *change not found*: the verdict on its session, or on its probe, was not the best one.
- *still true, but gone or flagged*: that memory was deleted, rewritten or flagged. Only the final store is judged
  again, so a rewrite of a fact that later ends shows here too.
- *not seen*: the system has no `memories` hook, or no verdict names a memory to follow.
"""

from collections.abc import Iterator, Sequence
from itertools import groupby
from math import ceil
from typing import TypeVar

from halu.reports.charts.canvas import Canvas
from halu.reports.charts.charted_run import ChartedRun, measured
from halu.reports.charts.holdings import HeldFact, Holdings, State
from halu.reports.charts.lettering import LEADING, SMALL, width_of, wrapped
from halu.reports.charts.palette import (
    DEEP_UPDATE,
    FAINT_UPDATE,
    GOOD,
    INK,
    LIGHT,
    NEUTRAL,
    PALE,
    RULE,
    STAGE_PAINTS,
    Paint,
)
from halu.reports.document import Table
from halu.reports.wording import shortened

Value = TypeVar("Value")

# What goes wrong in updating takes a shade of that stage's colour.
_STATES: dict[State, tuple[str, Paint]] = {
    "held": ("held", GOOD),
    "stale": ("still held, no longer true", STAGE_PAINTS["update"]),
    "retired": ("flagged outdated", Paint(NEUTRAL.colour, "||")),
    "missed": ("not extracted in full", STAGE_PAINTS["extraction"]),
    "change missed": ("change not found", FAINT_UPDATE),
    "lost": ("still true, but gone or flagged", DEEP_UPDATE),
    "unseen": ("not seen", Paint(LIGHT.colour, "xxxx")),
}
_TRUE, _UNDATED = Paint(INK), NEUTRAL
_MOST_FACTS, _MOST_OF_A_CHAIN = 16, 6
_TEXT = 0.37  # of a wide chart. In a narrow one, a fact stands above its strips
_WIDEST_RUN, _STRIP, _DATE = 100.0, 10.0, 58.0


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
        "The thin bar is when a fact was true. Above it is what the system held.",
        size=SMALL,
    )
    canvas.legend(
        {"true": _TRUE} | {name: paint for state, (name, paint) in _STATES.items() if state in states}
    )

    names = list(held) if len(held) > 1 else []
    gutter = min(_WIDEST_RUN, max(width_of(name, SMALL) for name in names) + 1) if names else 0
    left = canvas.left + (0 if canvas.size.narrow else _TEXT * canvas.width + 9) + (gutter + 5) * bool(names)
    step = (canvas.right - left) / len(first.times)
    canvas.section()
    _ruler(canvas, first, left, step)
    rows = []
    for number, count in chosen:
        for place in range(count):
            canvas.row()
            if not place:
                canvas.box(canvas.left, 0, canvas.width, 0.7, Paint(RULE))
                canvas.y += 5
            facts = {name: run.chains[number][place] for name, run in held.items()}
            _fact(canvas, facts, left, step, gutter)
            rows += [[f.text, *[name] * bool(names), *_in_words(f)] for name, f in facts.items()]
    for stage in ("extraction", "update"):
        canvas.links[f"this user's faults of {stage}"] = {"user": first.user, "fault": stage}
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
    for number in range(0, len(holdings.times), ceil(_DATE / step)):
        x, time = left + number * step, holdings.times[number]
        if x + _DATE - 3 <= canvas.right + canvas.size.margin:
            canvas.box(x, 4, 0.7, 25, Paint(RULE))
            canvas.label(
                x + 3, 15, [f"{'session ' * (not number)}{number + 1}", f"{time:%Y-%m-%d}" if time else ""]
            )
    canvas.y = 29


def _fact(canvas: Canvas, facts: dict[str, HeldFact], left: float, step: float, gutter: float) -> None:
    gold, narrow = next(iter(facts.values())), canvas.size.narrow
    lines = wrapped(gold.text, canvas.width * (1 if narrow else _TEXT), size=SMALL, most=3)
    text, strips = len(lines) * SMALL * LEADING, len(facts) * (_STRIP + 1) + 4
    height = text + 1 + strips if narrow else max(text, strips)
    canvas.write(canvas.left, canvas.y + (text if narrow else height) / 2, lines, size=SMALL)
    top = canvas.y + (height - strips) / (1 if narrow else 2)
    for name, fact in facts.items():
        if gutter:
            canvas.label(left - 5, top + _STRIP / 2, wrapped(name, gutter, size=SMALL, most=1), "right")
        canvas.box(left, top, canvas.right - left, _STRIP, Paint(PALE))
        for state, start, end in _spans(fact.held):
            if state:
                canvas.box(left + start * step, top, (end - start) * step, _STRIP, _STATES[state][1])
        top += _STRIP + 1
    for true, start, end in _spans(gold.true):
        if true is not False:
            canvas.box(left + start * step, top + 0.5, (end - start) * step, 3, _TRUE if true else _UNDATED)
    canvas.y += height + (4 if narrow else 7)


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
