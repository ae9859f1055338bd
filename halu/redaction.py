"""Keeps keys and passwords out of files and messages."""

import html
import os
import re
from base64 import b64encode
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any
from urllib.parse import unquote

HIDDEN = "[hidden]"

_SECRET_NAME = re.compile(
    r"(key|token|secret|password|passwd|pwd|credentials?|auth|authorization)$|(^|[_-])pass$", re.IGNORECASE
)
_URL_PASSWORD = re.compile(r"(?<=://)([^/\s:@]*):[^/\s]+@")
_INLINE_SECRET = re.compile(r"(?i)\b((?:api[_-]?key|password|secret|token)=|Bearer )[^\s&;'\"]+")
_SHORTEST = 6  # hiding every "1" or "test" would garble messages and protect nothing
_known: set[str] = set()

# A stretch of text that could be a key, however it is escaped or masked.
_WORD = re.compile(r"(?:[\w%+/.*•●…~&#;-]|\\+(?=[/ux]))+", re.ASCII)
# Parts of a sentence, an address or a path turn up in messages for good reasons.
_NO_KEY = re.compile(r"\s|://|^([~.]*|[A-Z]:)[/\\][A-Za-z.][a-z.]*[/\\]")
_ESCAPE = re.compile(r"\\+(?:u00|x)([0-9a-f]{2})", re.IGNORECASE)
_MASK = re.compile(r"[*•●…#]+|\.{2,}|x{3,}|_{3,}")
_RUN = re.compile(r"[a-z0-9]+")
_PLAIN_WORD = re.compile(r"[a-z]{1,10}")  # as in sk-proj-… or no-key-required: no secret, and common in prose
# The letters and digits in a row that a word must share with a key.
_PIECE_IN_A_MESSAGE = 8
_PIECE_IN_DATA = 12
_SHORTEST_PART = 4  # or, in a message, all that the word has


def keep_secret(value: str) -> None:
    """Hide this value wherever it turns up from now on."""
    _known.add(value)


def scrub(text: str) -> str:
    """A message without secrets, whole or in part: servers repeat a key cut, masked or encoded."""
    text = _without_whole_secrets(text)
    keys = [_key(each) for each in _secrets() if not _NO_KEY.search(each)]

    def shown(word: str) -> str:  # a message may be scrubbed twice, and the mark itself must then stay
        return HIDDEN if f"[{word}]" != HIDDEN and any(key.may_be_in(word) for key in keys) else word

    return _WORD.sub(lambda at: shown(at[0]), text)


def without_key(text: str, key: str) -> str:
    """Data without the words that surely come from this key. Unlike a message, it must not be garbled."""
    if len(key) < _PIECE_IN_DATA:
        return text
    return _WORD.sub(lambda at: HIDDEN if _key(key).is_in(at[0]) else at[0], text)


def _secrets() -> list[str]:
    """Those that we were told of, and the values of key-like environment variables; the longest first."""
    from_environment = {
        value for name, value in os.environ.items() if _SECRET_NAME.search(name) and not name.endswith("PWD")
    }
    return sorted(
        (each for each in _known | from_environment if len(each) >= _SHORTEST), key=len, reverse=True
    )


def _without_whole_secrets(text: str) -> str:
    for secret in _secrets():
        text = text.replace(secret, HIDDEN)
    return _INLINE_SECRET.sub(rf"\1{HIDDEN}", _URL_PASSWORD.sub(rf"\1:{HIDDEN}@", text))


class _Key:
    """Recognises a key's parts by their letters and digits, since encodings differ most in the rest."""

    def __init__(self, key: str) -> None:
        self._key = key.lower()
        self._secret_part = _letters(
            "".join(p for p in re.split("[-_]", key) if not _PLAIN_WORD.fullmatch(p))
        )
        self._spellings = [letters for each in _spellings(key) if len(letters := _letters(each)) >= _SHORTEST]

    def is_in(self, word: str, piece: int = _PIECE_IN_DATA) -> bool:
        word = _unescaped(word)
        start, *rest = _MASK.split(word)
        end = rest[-1].rstrip(".;") if rest else ""
        if (rest and start[1:] and self._key.startswith(start)) or (end[1:] and self._key.endswith(end)):
            return True
        letters = _letters(word)
        pieces = (letters[at : at + piece] for at in range(len(letters) - piece + 1))
        return any(each in spelling for each in pieces for spelling in self._spellings)

    def may_be_in(self, word: str) -> bool:
        runs = _RUN.findall(_unescaped(word))
        letters = "".join(runs)
        return (
            self.is_in(word, _PIECE_IN_A_MESSAGE)
            or any(spelling in letters for spelling in self._spellings)
            or any(len(run) >= _SHORTEST_PART and run in self._secret_part for run in (*runs, letters))
        )


_key = lru_cache(_Key)


def _spellings(key: str) -> Iterator[str]:
    raw = key.encode(errors="replace")
    yield key
    yield raw.hex()
    for start in range(3):  # base64 takes three bytes at a time, so it depends on what came before the key
        yield b64encode(raw[start:]).decode()[: len(raw[start:]) * 4 // 3]


def _unescaped(word: str) -> str:
    return _ESCAPE.sub(lambda at: chr(int(at[1], 16)), html.unescape(unquote(unquote(word)))).lower()


def _letters(text: str) -> str:
    return "".join(_RUN.findall(text.lower()))


def scrub_settings(value: Any, name: str = "") -> Any:
    """Nested settings as plain JSON values that are safe to store. Secrets found are remembered."""
    if isinstance(value, Mapping):
        return {str(key): scrub_settings(inner, str(key)) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [scrub_settings(inner, name) for inner in value]
    if value is None or isinstance(value, bool) or (isinstance(value, str) and value.startswith("env:")):
        return value
    if _SECRET_NAME.search(name):
        keep_secret(str(value))
        return HIDDEN
    if isinstance(value, int | float):
        return value
    # Not str(): a client object's repr holds its address, which differs on every run, and maybe its key.
    if not isinstance(value, str | os.PathLike):
        return f"<{type(value).__name__}>"
    # Whole secrets only: a chance likeness to today's key must not change a system's fingerprint.
    return _without_whole_secrets(os.fspath(value))
