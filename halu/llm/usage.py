"""The tokens of a chat completion, from servers that each leave a different part out of their counts."""

from typing import Any

from halu.records.usage import Tokens

_CACHED = (
    "prompt_tokens_details.cached_tokens",
    "cached_tokens",
    "prompt_cache_hit_tokens",
    "cache_read_input_tokens",
)


def reported_tokens(body: Any) -> Tokens | None:
    """What the reply says that it cost, if it does."""
    prompt, output, total = (_count(body, f"{part}_tokens") for part in ("prompt", "completion", "total"))
    if not prompt:
        return Tokens(unsplit=total) if total else None
    if total - prompt - output == (cached := cached_tokens(body)):
        return Tokens(input=prompt + cached, output=output)
    # Thinking is billed as output. Some servers have it only in the total, and some only in the details.
    thinking = _count(body, "completion_tokens_details.reasoning_tokens")
    return Tokens(input=prompt, output=max(output + (thinking if thinking > output else 0), total - prompt))


def prompt_tokens(body: Any) -> int:
    return _count(body, "prompt_tokens")


def cached_tokens(body: Any) -> int:
    """Of the prompt. Whether `prompt_tokens` includes them depends on the server."""
    return max(_count(body, path) for path in _CACHED) + _count(body, "cache_creation_input_tokens")


def _count(body: Any, path: str) -> int:
    """0 for whatever is not a count."""
    value = body
    for name in ("usage", *path.split(".")):
        value = value.get(name) if isinstance(value, dict) else None
    if isinstance(value, str) and value.isdecimal():
        value = float(value)
    return int(value) if isinstance(value, int | float) and 0 < value < 1e12 else 0
