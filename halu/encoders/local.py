"""Two small English models that run on the CPU: one embeds sentences, one judges entailment."""

import threading
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from halu.encoders import deberta
from halu.encoders.encoder import Encoder, Floats, Memo, batches
from halu.encoders.hub import Pinned

EMBEDDER = Pinned(
    "Xenova/all-MiniLM-L6-v2", "751bff37182d3f1213fa05d7196b954e230abad9", "onnx/model.onnx", megabytes=90
)
ENTAILER = Pinned(
    "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli",
    "6f5cf0a2b59cabb106aca4c287eed12e357e90eb",
    "model.safetensors",
    megabytes=370,
)
_DIMENSIONS = 384
TOKENIZER = "tokenizer.json"

# A loaded model takes hundreds of megabytes, so the whole process shares one of each.
_encoders: dict[Path, Encoder] = {}
_loading = threading.Lock()


class LocalModels:
    """Cheap to make, and safe across threads. Each model is fetched and loaded when first used."""

    def __init__(self) -> None:
        self._embeddings = Memo(_embed, _DIMENSIONS, size=50_000)
        self._entailments = Memo(_entail, len(deberta.CLASSES), size=100_000)

    def fetch(self) -> None:
        """Put both models on disk, ready to load, or raise `UnavailableError`. Offline once they are."""
        self.fetch_embedder()
        _entailer_graph()
        ENTAILER.file(TOKENIZER)

    def fetch_embedder(self) -> None:
        _embedder_graph()
        EMBEDDER.file(TOKENIZER)

    def describe(self) -> dict[str, Any]:
        return {
            "embedding": {"name": EMBEDDER.name, "revision": EMBEDDER.revision},
            "entailment": {"name": ENTAILER.name, "revision": ENTAILER.revision},
        }

    def embed(self, texts: Sequence[str]) -> Floats:
        """A row of unit length for each text, from its first 256 tokens."""
        return self._embeddings(texts)

    def entail(self, pairs: Sequence[tuple[str, str]]) -> Floats:
        """For each (premise, hypothesis), the chances of entailment, neutrality and contradiction."""
        return self._entailments(pairs)


@cache
def _embedder_graph() -> Path:
    return EMBEDDER.file(EMBEDDER.weights)


@cache
def _entailer_graph() -> Path:
    return ENTAILER.derived(
        f"graph-{deberta.GRAPH_VERSION}.onnx",
        lambda: deberta.build_graph(ENTAILER.file(ENTAILER.weights), ENTAILER.file("config.json")),
    )


def loaded(model: Pinned, graph: Path, max_tokens: int) -> Encoder:
    with _loading:
        if graph not in _encoders:
            tokenizer = model.file(TOKENIZER)
            try:
                _encoders[graph] = Encoder(graph, tokenizer, max_tokens)
            except Exception as error:  # onnxruntime's errors derive from Exception alone
                raise model.unavailable(f"loaded (if {graph} is damaged, delete it)", error) from error
        return _encoders[graph]


def _embed(texts: list[str]) -> Floats:
    encoder = loaded(EMBEDDER, _embedder_graph(), max_tokens=256)
    rows = np.empty((len(texts), _DIMENSIONS), dtype=np.float32)
    padded = list(batches([encoder.tokens(text) for text in texts]))
    inputs = (
        {"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * ids} for _, ids, mask in padded
    )
    for (positions, _, mask), states in zip(padded, encoder.run(inputs), strict=True):
        rows[positions] = (states * mask[:, :, None].astype(np.float32)).sum(axis=1)
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    return rows


def _entail(pairs: list[tuple[str, str]]) -> Floats:
    return classify(loaded(ENTAILER, _entailer_graph(), max_tokens=512), pairs, len(deberta.CLASSES))


def classify(encoder: Encoder, pairs: Sequence[tuple[str, str]], outputs: int) -> Floats:
    """A DeBERTa model's row of outputs for each pair. Each is read alone, so that no other affects its rounding."""
    sequences = (np.array(encoder.tokens(*pair), dtype=np.int64) for pair in pairs)
    inputs = ({"input_ids": ids, "rows": deberta.position_rows(len(ids))} for ids in sequences)
    return np.array(list(encoder.run(inputs)), dtype=np.float32).reshape(len(pairs), outputs)
