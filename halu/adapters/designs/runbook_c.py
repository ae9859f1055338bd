"""AgentRunbook-C, from LongMemEval-V2: runs kept as files, which a model investigates when asked."""

import re
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal

from pydantic import BaseModel

from halu.adapters.baselines.per_user import PerUser
from halu.adapters.contract import Session
from halu.adapters.designs import options
from halu.adapters.designs.controller import Controller, Request
from halu.adapters.designs.file_tools import FileTools, ToolError
from halu.adapters.designs.rag_slices import LONGEST_STATE
from halu.adapters.designs.trajectory import Trajectory
from halu.adapters.designs.transcript import clipped, when
from halu.files import well_formed
from halu.records.memory import Memory
from halu.records.usage import Usage

MOST_STATES = 20
_OUTPUTS_KEPT = 8  # the latest; of older steps the model sees only its own thoughts and calls
_STATE_FILE = re.compile(r"trajectories/(\d{1,9})/state-(\d{1,9})\.txt$")


class Span(BaseModel):
    trajectory: int
    first_state: int
    last_state: int


class Step(BaseModel):
    thought: str
    tool: Literal["list", "search", "show", "finish"]
    path: str
    text: str
    start: int
    spans: list[Span]


class _Folder:
    """One user's runs as files. They are removed with this object, as no later process could use them."""

    def __init__(self, workdir: Path | None) -> None:
        self._temporary = TemporaryDirectory(prefix="runs-", dir=workdir)
        self.root = Path(self._temporary.name)
        self.runs: list[Trajectory] = []
        self._entries: list[tuple[tuple[str, str], str, str]] = []

    def file(self, run: Trajectory) -> None:
        number = len(self.runs)
        folder = self.root / "trajectories" / str(number)
        folder.mkdir(parents=True)
        for position, state in enumerate(run.states):
            _write(folder / f"state-{position}.txt", state.text)
        about = " | ".join(f"{name}: {_line(value, 400)}" for name, value in run.about.items())
        opening = "" if "goal" in run.about else f" | opens: {_line(run.states[0].text, 160)}"
        row = f"trajectory {number} | states: {len(run.states)} | {about}{opening}"
        outlines = (f"state {n}: {_line(state.outline, 400)}" for n, state in enumerate(run.states))
        _write(folder / "summary.md", "\n".join([row, *outlines]))
        self.runs.append(run)
        order = run.about.get("start_url", ""), run.about.get("goal", "")
        self._entries.append((order, row, "\n".join([row, *run.actions, ""])))
        self._entries.sort(key=lambda entry: entry[0])
        _write(self.root / "index.md", "\n".join(short for _, short, _ in self._entries))
        _write(self.root / "actions.md", "\n".join(long for _, _, long in self._entries))

    def holds(self, span: Span) -> bool:
        known = 0 <= span.trajectory < len(self.runs)
        return known and 0 <= span.first_state <= span.last_state < len(self.runs[span.trajectory].states)

    def remove(self) -> None:
        self._temporary.cleanup()


class RunbookC:
    """Writes each run to files with indexes; a model investigates them with read-only list, search and show."""

    def __init__(
        self,
        model: str | None = None,
        base_url: str | None = None,
        steps: int = 30,
        workdir: Path | None = None,
    ) -> None:
        self._model = Controller("runbook-c", model, base_url, ["investigation"])
        self._steps = options.count("steps", steps)
        if workdir:
            Path(workdir).mkdir(parents=True, exist_ok=True)
        self._users = PerUser(lambda: _Folder(workdir))

    def describe(self) -> dict[str, Any]:
        return {"version": "1", "steps": self._steps} | self._model.describe()

    def usage(self) -> Usage:
        return self._model.usage()

    def add(self, user: str, session: Session) -> list[Memory]:
        run = Trajectory.of(session)
        if run.states:
            self._users[user].file(run)
        return run.memories()

    def search(
        self,
        user: str,
        query: str,
        k: int,
        time: datetime | None = None,
        images: Sequence[str] = (),
        context_chars: int | None = None,
    ) -> list[Memory]:
        """The model's analysis, then the spans that it chose."""
        folder = self._users[user]
        if not folder.runs:
            return []
        analysis, spans = self._investigate(folder, {"question": query, "now": when(time)}, images)
        room = context_chars or (MOST_STATES + 1) * LONGEST_STATE
        found = [Memory(text=clipped(analysis, room // 2 if spans else room))] if analysis else []
        spans = spans[: k - len(found)] if k else spans
        for done, span in enumerate(spans):
            run = folder.runs[span.trajectory]
            states = run.states[span.first_state : span.last_state + 1]
            left = room - sum(len(memory.text) for memory in found)
            found.append(
                Memory(
                    text=run.span(
                        span.first_state, span.last_state, left * len(states) // _size(spans[done:])
                    ),
                    time=run.time,
                    sources=tuple(state.id for state in states),
                    images=tuple(image for state in states for image in state.images),
                )
            )
        return found

    def memories(self, user: str) -> list[Memory]:
        return [memory for run in self._users[user].runs for memory in run.memories()]

    def forget(self, user: str) -> None:
        self._users[user].remove()
        self._users.forget(user)

    def _investigate(
        self, folder: _Folder, asked: dict[str, Any], images: Sequence[str]
    ) -> tuple[str, list[Span]]:
        """If the model never finishes, the states that it opened stand in, the latest first."""
        tools = FileTools(folder.root)
        asked = asked | {"index.md": tools.show("index.md")}
        taken: list[dict[str, Any]] = []
        opened: dict[tuple[int, int], Span] = {}
        for left in range(self._steps, 0, -1):
            document = asked | {"steps": taken, "steps_left": left}
            step = self._model.ask(Request("investigation", document, images), Step)
            if step is None:
                break
            try:
                if step.tool == "finish":
                    return step.text.strip(), _checked(step.spans, folder)
                output = _use(tools, step)
                if step.tool == "show" and (state := _STATE_FILE.search(step.path)):
                    run, position = int(state[1]), int(state[2])
                    opened[run, position] = Span(trajectory=run, first_state=position, last_state=position)
            except ToolError as error:
                output = f"Error: {error}"
            taken.append(step.model_dump() | {"output": output})
            if len(taken) > _OUTPUTS_KEPT:
                taken[-_OUTPUTS_KEPT - 1]["output"] = "(no longer shown)"
        return "", list(reversed(opened.values()))[:MOST_STATES]


def _use(tools: FileTools, step: Step) -> str:
    if step.tool == "search":
        return tools.search(step.path, step.text, step.start)
    return tools.list(step.path, step.start) if step.tool == "list" else tools.show(step.path, step.start)


def _checked(spans: list[Span], folder: _Folder) -> list[Span]:
    for span in spans:
        if not folder.holds(span):
            raise ToolError(f"There is no span {span}. States count from 0.")
    if _size(spans) > MOST_STATES:
        raise ToolError(f"The spans hold {_size(spans)} states, and at most {MOST_STATES} are allowed.")
    return spans


def _size(spans: Sequence[Span]) -> int:
    return sum(span.last_state - span.first_state + 1 for span in spans)


def _line(text: str, size: int) -> str:
    return " ".join(text[: 2 * size].split())[:size]


def _write(path: Path, text: str) -> None:
    path.write_text(well_formed(text), encoding="utf-8")
