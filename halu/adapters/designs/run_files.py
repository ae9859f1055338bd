"""A user's runs as files for an agent to search, and the spans of them that it hands over."""

from collections.abc import Sequence
from pathlib import Path

from pydantic import BaseModel

from halu.adapters.designs.file_tools import ToolError
from halu.adapters.designs.rag_slices import LONGEST_STATE
from halu.adapters.designs.trajectory import Trajectory
from halu.adapters.designs.transcript import clipped
from halu.files import well_formed
from halu.records.memory import Memory

MOST_STATES = 20


class Span(BaseModel):
    trajectory: int
    first_state: int
    last_state: int


def write_run(root: Path, number: int, run: Trajectory) -> Path:
    """Returns the run's own folder."""
    folder = root / "trajectories" / str(number)
    folder.mkdir(parents=True)
    for position, state in enumerate(run.states):
        write_text(folder / f"state-{position}.txt", state.text)
    outlines = (f"state {n}: {_line(state.outline, 400)}" for n, state in enumerate(run.states))
    write_text(folder / "summary.md", "\n".join([_row(number, run), *outlines]))
    return folder


def write_indexes(root: Path, runs: Sequence[Trajectory]) -> None:
    ordered = sorted(
        enumerate(runs), key=lambda each: [each[1].about.get(name, "") for name in ("start_url", "goal")]
    )
    rows = [(_row(number, run), run.actions) for number, run in ordered]
    write_text(root / "index.md", "\n".join(row for row, _ in rows))
    write_text(root / "actions.md", "\n".join("\n".join([row, *actions, ""]) for row, actions in rows))


def write_text(path: Path, text: str) -> None:
    path.write_text(well_formed(text), encoding="utf-8")


def checked(spans: list[Span], runs: Sequence[Trajectory]) -> list[Span]:
    for span in spans:
        known = 0 <= span.trajectory < len(runs)
        if not (known and 0 <= span.first_state <= span.last_state < len(runs[span.trajectory].states)):
            raise ToolError(f"There is no span {span}. States count from 0.")
    if _size(spans) > MOST_STATES:
        raise ToolError(f"The spans hold {_size(spans)} states, and at most {MOST_STATES} are allowed.")
    return spans


def handed_over(
    analysis: str, spans: Sequence[Span], runs: Sequence[Trajectory], k: int, context_chars: int | None
) -> list[Memory]:
    """The analysis, then the spans, which share the room that is left."""
    room = context_chars or (MOST_STATES + 1) * LONGEST_STATE
    found = [Memory(text=clipped(analysis, room // 2 if spans else room))] if analysis else []
    spans = spans[: k - len(found)] if k else spans
    for done, span in enumerate(spans):
        run = runs[span.trajectory]
        states = run.states[span.first_state : span.last_state + 1]
        left = room - sum(len(memory.text) for memory in found)
        found.append(
            Memory(
                text=run.span(span.first_state, span.last_state, left * len(states) // _size(spans[done:])),
                time=run.time,
                sources=tuple(state.id for state in states),
                images=tuple(image for state in states for image in state.images),
            )
        )
    return found


def _row(number: int, run: Trajectory) -> str:
    about = " | ".join(f"{name}: {_line(value, 400)}" for name, value in run.about.items())
    opening = "" if "goal" in run.about else f" | opens: {_line(run.states[0].text, 160)}"
    return f"trajectory {number} | states: {len(run.states)} | {about}{opening}"


def _size(spans: Sequence[Span]) -> int:
    return sum(span.last_state - span.first_state + 1 for span in spans)


def _line(text: str, size: int) -> str:
    return " ".join(text[: 2 * size].split())[:size]
