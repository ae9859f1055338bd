"""Read-only tools over one folder, for a model to call. There is no shell and no regular expression."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path, PureWindowsPath

LONGEST_OUTPUT = 12_000
_LONGEST_MATCH = 240
_LONGEST_LINE = 4_000
_MATCHES_A_FILE = 3  # when a folder is searched, so that one page cannot fill the output


class ToolError(Exception):
    """A call that cannot be carried out. The message is for the model."""


class FileTools:
    """Paths are relative to the folder. Links are neither followed nor listed."""

    def __init__(self, folder: Path) -> None:
        self._root = folder.resolve()

    def list(self, path: str, start: int = 1) -> str:
        place = self._inside(path)
        if not place.is_dir():
            raise ToolError("That is a file. Use show.")
        entries = (entry for entry in sorted(place.iterdir()) if not entry.is_symlink())
        return _page((entry.name + "/" * entry.is_dir() for entry in entries), start) or "Nothing is there."

    def search(self, path: str, text: str, start: int = 1) -> str:
        """Lines that hold every word of the text, in any case, in a file or under a folder."""
        wanted = text.casefold().split()
        if not wanted:
            raise ToolError("Give the text to search for.")
        return _page(self._matches(self._inside(path), wanted), start) or "No line holds all of these words."

    def show(self, path: str, start: int = 1) -> str:
        place = self._inside(path)
        if not place.is_file():
            raise ToolError("That is not a file. Use list.")
        return _page((f"{number}: {line}" for number, line in _lines(place)), start) or "Nothing is there."

    def _inside(self, path: str) -> Path:
        asked = PureWindowsPath(path)  # it knows both separators, and drives
        if asked.anchor or ".." in asked.parts:
            raise ToolError("A path must be relative, and stay inside the folder.")
        place = self._root.joinpath(*asked.parts)
        try:
            if place.resolve(strict=True) == place:  # so no part of it is a link
                return place
        except (OSError, ValueError, RuntimeError):  # missing, too long, a null byte, a loop of links
            pass
        raise ToolError("There is no such file or folder.")

    def _matches(self, place: Path, wanted: Iterable[str]) -> Iterator[str]:
        for file in _files(place):
            name, found = file.relative_to(self._root).as_posix(), 0
            for number, line in _lines(file):
                folded = line.casefold()
                if all(word in folded for word in wanted):
                    found += 1
                    if found > _MATCHES_A_FILE and file != place:
                        yield f"{name}: more lines match"
                        break
                    start = max(0, min(map(folded.find, wanted)) - _LONGEST_MATCH // 3)
                    yield f"{name}:{number}: {line[start : start + _LONGEST_MATCH].strip()}"


def _files(place: Path) -> Iterator[Path]:
    if place.is_file():
        yield place
    for folder, inner, names in os.walk(place):
        inner.sort()
        files = (Path(folder, name) for name in sorted(names))
        yield from (file for file in files if file.is_file() and not file.is_symlink())


def _lines(file: Path) -> Iterator[tuple[int, str]]:
    """Numbered from 1. A very long line counts as several, so that all of it can be shown."""
    with file.open(encoding="utf-8", errors="replace") as opened:
        for number, line in enumerate(iter(lambda: opened.readline(_LONGEST_LINE), ""), 1):
            yield number, line.rstrip("\n")


def _page(lines: Iterable[str], start: int) -> str:
    shown, room = [], LONGEST_OUTPUT
    for number, line in enumerate(lines, 1):
        if number < start:
            continue
        room -= len(line) + 1
        if room < 0:
            shown.append(f"(There is more: call again with start={number}.)")
            break
        shown.append(line)
    return "\n".join(shown)
