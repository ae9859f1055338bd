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
from halu.adapters.designs.run_files import MOST_STATES, Span, checked, handed_over, write_indexes, write_run
from halu.adapters.designs.trajectory import Trajectory
from halu.adapters.designs.transcript import when
from halu.records.memory import Memory
from halu.records.usage import Usage

_OUTPUTS_KEPT = 8  # the latest; of older steps the model sees only its own thoughts and calls
_STATE_FILE = re.compile(r"trajectories/(\d{1,9})/state-(\d{1,9})\.txt$")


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

    def file(self, run: Trajectory) -> None:
        write_run(self.root, len(self.runs), run)
        self.runs.append(run)
        write_indexes(self.root, self.runs)

    def remove(self) -> None:
        self._temporary.cleanup()


class RunbookC:
    """Writes each run to files with indexes; a model investigates them with read-only list, search and show.

    It follows LongMemEval-V2's AgentRunbook-C, and needs `model` but no embedder. Each of an agent's runs
    becomes text files, with two indexes, in a temporary folder inside halu's run. For each question the model
    takes up to `steps` steps, and hands over an analysis and at most 20 states. This makes many calls, so give
    `--timeout search=600`.

    In place of the original's coding agent and shell, the model has three tools. `list` gives a folder's
    entries, `search` gives the lines that hold all the given words, and `show` gives a file, 12,000 characters
    at a time. Absolute paths, `..` and links are refused. The model sees the question's image but no
    screenshots. The fallback is the states that it opened.
    """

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
        return handed_over(analysis, spans, folder.runs, k, context_chars)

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
                    return step.text.strip(), checked(step.spans, folder.runs)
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
