"""Texts as the token ids of a BERT-style model."""

import json
from pathlib import Path
from typing import Any

from halu.files import well_formed

_MOST_CHARACTERS_PER_TOKEN = 12


class PairTokenizer:
    def __init__(self, tokenizer: Path, max_tokens: int) -> None:
        from tokenizers import Tokenizer

        spec = json.loads(tokenizer.read_text(encoding="utf-8"))
        special = {token["content"]: token["id"] for token in spec["added_tokens"]}
        self._first, self._separator = special["[CLS]"], special["[SEP]"]
        # With no added tokens, a "[SEP]" in a user's text stays text.
        plain: dict[str, Any] = {
            "truncation": None,
            "padding": None,
            "post_processor": None,
            "added_tokens": [],
        }
        loaded: Any = Tokenizer.from_str(json.dumps(spec | plain))
        self._tokenizer = loaded.compile() if hasattr(loaded, "compile") else loaded  # tokenizers 1.0, or 0.x
        self._max_tokens = max_tokens

    def __call__(self, *texts: str) -> list[int]:
        """One text, or a pair of them. What does not fit is cut from the end of the longer one."""
        most = self._max_tokens * _MOST_CHARACTERS_PER_TOKEN
        parts = [list(self._tokenizer.encode(well_formed(text[:most])).ids) for text in texts]
        for _ in range(sum(map(len, parts)) + len(parts) + 1 - self._max_tokens):
            max(parts, key=len).pop()
        return [self._first, *(token for part in parts for token in (*part, self._separator))]
