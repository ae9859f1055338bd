"""Keeps keys and passwords out of files and messages."""

import os
import re
from collections.abc import Mapping
from typing import Any

HIDDEN = "[hidden]"

_SECRET_NAME = re.compile(
    r"(key|token|secret|password|passwd|pwd|credentials?|auth|authorization)$|(^|[_-])pass$", re.IGNORECASE
)
_URL_PASSWORD = re.compile(r"(?<=://)([^/\s:@]*):[^/\s]+@")
_INLINE_SECRET = re.compile(r"(?i)\b((?:api[_-]?key|password|secret|token)=|Bearer )[^\s&;'\"]+")
_SHORTEST = 6  # hiding every "1" or "test" would garble messages and protect nothing
_known: set[str] = set()


def keep_secret(value: str) -> None:
    """Hide this value wherever it turns up from now on."""
    _known.add(value)


def scrub(text: str) -> str:
    """The text without known secrets, values of key-like environment variables, and passwords in URLs."""
    from_environment = {
        value for name, value in os.environ.items() if _SECRET_NAME.search(name) and not name.endswith("PWD")
    }
    for secret in sorted(_known | from_environment, key=len, reverse=True):
        if len(secret) >= _SHORTEST:
            text = text.replace(secret, HIDDEN)
    return _INLINE_SECRET.sub(rf"\1{HIDDEN}", _URL_PASSWORD.sub(rf"\1:{HIDDEN}@", text))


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
    return scrub(os.fspath(value)) if isinstance(value, str | os.PathLike) else f"<{type(value).__name__}>"
