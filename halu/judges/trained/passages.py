"""Cuts memories, turns and responses into passages that are short enough to choose among."""

import re
from collections.abc import Iterator
from functools import lru_cache

from halu.text.words import sentences

WHOLE = 280  # bytes, which go with tokens better than characters do. A text up to this is never cut
_FULL = 140  # a passage takes no further sentence once it has this many
_PAUSE = re.compile(r"(?<=[;,|])\s+|(?<=[；，、])")


def size(text: str) -> int:
    return len(text.encode(errors="replace"))


@lru_cache(maxsize=8_000)
def passages(text: str) -> tuple[str, ...]:
    if size(whole := " ".join(text.split())) <= WHOLE:
        return (whole,) if whole else ()
    found: list[str] = []
    for piece in _pieces(text):
        if found and size(found[-1]) < _FULL and size(found[-1]) + size(piece) < WHOLE:
            found[-1] += f" {piece}"
        else:
            found.append(piece)
    return tuple(found)


def _pieces(text: str) -> Iterator[str]:
    """Sentences. A very long one, such as a line of JSON, is cut at its pauses, and failing that anywhere."""
    for sentence in (" ".join(each.split()) for each in sentences(text)):
        for part in [sentence] if size(sentence) <= 2 * WHOLE else _PAUSE.split(sentence):
            step = len(part) if size(part) <= 2 * WHOLE else len(part) * WHOLE // size(part)
            yield from (part[start : start + step] for start in range(0, len(part), step or 1))


@lru_cache(maxsize=256)
def _names(user: str) -> re.Pattern[str]:
    # Only Latin letters make a boundary: in Chinese and Korean, a name runs straight into the next word.
    spellings = dict.fromkeys([user, *user.split()[:1]])
    return re.compile(rf"(?<![A-Za-zÀ-ɏ])(?:{'|'.join(map(re.escape, spellings))})(?![A-Za-zÀ-ɏ])")


def unnamed(text: str, user: str | None) -> str:
    """With `User` for the user's name, as most stores write it."""
    return _names(user.strip()).sub("User", text) if user and len(user.strip()) > 1 else text
