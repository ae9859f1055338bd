"""Embeds a text as the mean of its tokens' vectors, taken from a model that is on disk anyway."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from halu.encoders.encoder import Floats
from halu.encoders.hub import Pinned
from halu.encoders.local import TOKENIZER
from halu.encoders.tokenizer import PairTokenizer

_TABLE = "deberta.embeddings.word_embeddings.weight"
_SAMPLE = 20_000  # the commonest tokens, whose mean stands for what all vectors share


class TokenVectors:
    """Rougher than a sentence model, but it spares a second download of half a gigabyte."""

    def __init__(self, model: Pinned) -> None:
        self._model = model

    def fetch_embedder(self) -> None:
        for filename in (self._model.weights, TOKENIZER):
            self._model.file(filename)

    def describe(self) -> dict[str, Any]:
        return {"embedding": {"name": self._model.name, "revision": self._model.revision}}

    @cached_property
    def _loaded(self) -> tuple[PairTokenizer, Floats, Floats]:
        from safetensors import safe_open

        with safe_open(self._model.file(self._model.weights), "numpy") as file:
            table = file.get_tensor(_TABLE)
        centre = table[:_SAMPLE].mean(axis=0, dtype=np.float32)
        return PairTokenizer(self._model.file(TOKENIZER), 256), table, centre

    def embed(self, texts: Sequence[str]) -> Floats:
        tokens, table, centre = self._loaded
        rows = np.empty((len(texts), len(centre)), dtype=np.float32)
        for n, text in enumerate(texts):
            ids = np.array(tokens(text)[1:-1], dtype=np.int64)
            # Tokens are numbered from the commonest, and the rare ones say most.
            rows[n] = np.log1p(ids / 500) @ (table[ids] - centre)
        rows /= np.linalg.norm(rows, axis=1, keepdims=True) + 1e-9
        return rows
