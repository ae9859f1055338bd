"""Tokens, roughly: each model counts in its own way."""

CHARACTERS_PER_TOKEN = 4


def rough_tokens(text: str) -> int:
    """Counting bytes allows for scripts that take more tokens than English."""
    return -(-len(text.encode(errors="replace")) // CHARACTERS_PER_TOKEN)
