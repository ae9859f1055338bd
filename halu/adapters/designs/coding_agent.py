"""LongMemEval-V2's coding-agent baseline: a command searches the history as files."""

import json
import logging
import math
import mimetypes
import os
import shutil
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.request import urlopen

from pydantic import BaseModel, ConfigDict, ValidationError

from halu.adapters.baselines.per_user import PerUser
from halu.adapters.commands import command_words
from halu.adapters.contract import Session
from halu.adapters.designs.child_process import CommandError, run_command
from halu.adapters.designs.file_tools import ToolError
from halu.adapters.designs.run_files import Span, checked, handed_over, write_indexes, write_run, write_text
from halu.adapters.designs.trajectory import Trajectory
from halu.adapters.designs.transcript import when
from halu.errors import InputError, first_problem
from halu.files import short_hash
from halu.llm.prompts import read_prompt
from halu.records.memory import Memory

log = logging.getLogger("halu")

_PROMPT = Path(__file__).parent / "prompts" / "coding-agent.txt"
_RESULT = "result.json"
_OUR_FILES = {"instructions.md", "question.json", "question.txt", "index.md", "actions.md", _RESULT}
_TIME_FOR_FILES = 300  # seconds that a search may take besides the command's own


class _Result(BaseModel):
    model_config = ConfigDict(extra="forbid")  # or a misspelt key would pass for "nothing found"

    notes: str = ""
    spans: list[Span] = []


class CodingAgent:
    """Keeps the history as files, which a command of your choice searches for each question.

    This is LongMemEval-V2's baseline, where the command is Codex with `gpt-5.4-mini`. It needs no extra:

        halu run --dataset longmemeval-v2-small --system coding-agent --out run \\
            --option command="codex exec --skip-git-repo-check --sandbox workspace-write -"

    - `command` is a command line or a JSON list of words. No shell reads it, and nothing of a question is put into it.
      An argument that names a file in the current folder, such as your script, is given as its full path.
    - `timeout` is the seconds that it gets for a question, by default 1,800. Then it is killed, with all it started.
    - `prompt` is a file that replaces the instructions.

    The command starts in a scratch folder, with the instructions on standard input and in `instructions.md`.
    `question.json` has `text`, `now` and `images`, and `question.txt` the text alone. Each session is a folder
    `trajectories/N/`, with `state-M.txt` for each message and `state-M.image-I.png` for its images; an image that is
    a web address is a `.url` file. `index.md` and `actions.md` list the sessions.

    It hands over `result.json`: `{"notes": "…", "spans": [{"trajectory": 0, "first_state": 2, "last_state": 3}]}`, with
    at most 20 states in all. The context is the notes and then those states, with their dates and images. If it writes
    no such file, what it printed is the context, as one memory. A time-out, an exit code other than 0 and a result that
    cannot be read are failed searches, shown with the end of its stderr. Unlike the original, none is tried again.

    Each question gets a new copy of the files and its own `TMPDIR`, outside the run's folder. Both are deleted
    afterwards, and processes left running are killed. The copying counts towards the search's time. This is no sandbox:
    the command has your rights, environment and home folder, and reads text from the data set. So use the agent's own
    sandbox, and switch off any memory that it keeps between sessions. Its tokens are not counted. Each update probe
    starts it too, which `--stages retrieval,qa` avoids. It has been run with small scripts, and not with Codex itself.
    """

    def __init__(
        self, command: str | list[str], timeout: float = 1800, prompt: str | Path | None = None
    ) -> None:
        if isinstance(timeout, bool) or not isinstance(timeout, int | float) or not 0 < timeout < math.inf:
            raise InputError(f"--option timeout takes a number of seconds above 0, not {timeout!r}.")
        program, *arguments = command_words(command)
        self._words = [program, *map(_from_anywhere, arguments)]
        self._timeout = timeout
        self._prompt = read_prompt(Path(prompt) if prompt else _PROMPT)
        self._users = PerUser[list[Trajectory]](list)
        self.hook_timeouts = {"search": timeout + _TIME_FOR_FILES}

    def describe(self) -> dict[str, Any]:
        return {"version": "1", "timeout": self._timeout, "prompt": short_hash(self._prompt)}

    def add(self, user: str, session: Session) -> list[Memory]:
        run = Trajectory.of(session)
        if run.states:
            self._users[user].append(run)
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
        if not (runs := self._users[user]):
            return []
        # Not under `workdir`, from where the run's gold is two steps up.
        with TemporaryDirectory(prefix="halu-agent-") as scratch:
            folder, temporary = Path(scratch, "history"), Path(scratch, "tmp")
            temporary.mkdir()
            _write_history(folder, runs)
            self._write_question(folder, query, time, images)
            env = {name: value for name, value in os.environ.items() if name != "OLDPWD"}
            env |= {"PWD": str(folder), **dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(temporary))}
            printed = run_command(self._words, folder, env, self._prompt, self._timeout)
            result = (
                _read_result(folder / _RESULT, runs)
                if (folder / _RESULT).exists()
                else _Result(notes=printed)
            )
        return handed_over(result.notes.strip(), result.spans, runs, k, context_chars)

    def memories(self, user: str) -> list[Memory]:
        return [memory for run in self._users[user] for memory in run.memories()]

    def forget(self, user: str) -> None:
        self._users.forget(user)

    def _write_question(self, folder: Path, query: str, time: datetime | None, images: Sequence[str]) -> None:
        question = {"text": query, "now": when(time), "images": _write_images(folder, "question", images)}
        write_text(folder / "question.json", json.dumps(question, ensure_ascii=False, indent=2))
        write_text(folder / "question.txt", query)
        write_text(folder / "instructions.md", self._prompt)


def _from_anywhere(argument: str) -> str:
    """The command starts in another folder than the one in which it was typed."""
    is_the_users = argument not in _OUR_FILES and os.path.isfile(argument)  # noqa: PTH113 (Path raises on a long one)
    return str(Path(argument).absolute()) if is_the_users else argument


def _write_history(folder: Path, runs: Sequence[Trajectory]) -> None:
    for number, run in enumerate(runs):
        own = write_run(folder, number, run)
        for position, state in enumerate(run.states):
            _write_images(own, f"state-{position}", state.images)
    write_indexes(folder, runs)


def _write_images(folder: Path, owner: str, images: Sequence[str]) -> list[str]:
    """Copies, since a command could write through a link, under names that tell nothing of the data set's."""
    names = []
    for number, image in enumerate(images):
        stem = f"{owner}.image-{number}"
        if image.startswith(("http://", "https://")):
            write_text(folder / (name := f"{stem}.url"), image)
        elif image.startswith("data:"):
            with urlopen(image) as inline:
                name = stem + (mimetypes.guess_extension(inline.headers.get_content_type()) or "")
                (folder / name).write_bytes(inline.read())
        elif Path(image).is_file():
            shutil.copyfile(image, folder / (name := stem + Path(image).suffix))
        else:
            log.warning("The image %s is left out: it is not there.", image)
            continue
        names.append(name)
    return names


def _read_result(file: Path, runs: Sequence[Trajectory]) -> _Result:
    try:
        result = _Result.model_validate_json(file.read_text(encoding="utf-8-sig", errors="replace"))
        checked(result.spans, runs)
    except (ValidationError, ToolError) as error:
        problem = first_problem(error) if isinstance(error, ValidationError) else error
        raise CommandError(f"the command's {_RESULT} cannot be used: {problem}") from None
    return result
