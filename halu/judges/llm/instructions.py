"""The judge's prompts: ours, or the user's in their place.

`--judge-prompts DIR` replaces any of the files below, and a file that is not there stays halu's. Each task has
its own. `common.txt` goes with every request, `key_parts.txt` with `coverage` and `update`, and `rules.txt`
with answers that a benchmark grades by its own rules. The files are plain instructions with no placeholders,
and the labels stay the same. Their hashes go into the manifest.
"""

from collections.abc import Collection
from pathlib import Path

from halu.errors import InputError, suggest
from halu.files import short_hash
from halu.llm.prompts import read_prompt
from halu.records.verdicts import LABELS

OUR_PROMPTS = Path(__file__).with_name("prompts")
_FILES = {name: f"{name}.txt" for name in ("common", "key_parts", *LABELS, "rules")}


class Instructions:
    """A file for each task, and three that tasks share. One that the user's folder lacks stays ours."""

    def __init__(self, folder: Path | None = None) -> None:
        replaced = _files_in(folder) if folder else {}
        self._texts = {
            name: read_prompt(replaced.get(file, OUR_PROMPTS / file)) for name, file in _FILES.items()
        }

    def hashes(self) -> dict[str, str]:
        return {name: short_hash(text) for name, text in self._texts.items()}

    def for_tasks(self, tasks: Collection[str]) -> str:
        needed = {"common", *tasks, *(["key_parts"] if "coverage" in tasks or "update" in tasks else [])}
        return "\n\n".join(text for name, text in self._texts.items() if name in needed)


def _files_in(folder: Path) -> dict[str, Path]:
    expected = (
        f"Judge prompts are a folder with any of {', '.join(_FILES.values())}; ours are in {OUR_PROMPTS}."
    )
    if not folder.is_dir():
        raise InputError(f"{folder}: {'not a folder' if folder.exists() else 'no such folder'}. {expected}")
    files = {path.name: path for path in sorted(folder.glob("[!.]*.txt"))}
    for name, path in files.items():
        # A misspelt name would leave our prompt in use while the user believes that it is theirs.
        if name not in _FILES.values():
            raise InputError(f"{path}: no prompt has this name.{suggest(name, _FILES.values())} {expected}")
    if not files:
        raise InputError(f"{folder}: there is no prompt in it. {expected}")
    return files
