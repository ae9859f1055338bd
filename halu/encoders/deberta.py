"""DeBERTa-v3 for sequence classification as an ONNX graph, built from its safetensors weights.

This is what spares users torch. Change `GRAPH_VERSION` with the graph, so that cached ones are rebuilt.
"""

import json
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

GRAPH_VERSION = 1
CLASSES = ("entailment", "neutral", "contradiction")
_BUCKETS = 256
_POSITIONS = 512


def position_inputs(length: int) -> dict[str, NDArray[np.int64]]:
    """The rows of the relative-position table that this length uses, and each token pair's among them."""
    distance = np.arange(length)[:, None] - np.arange(length)
    exact = _BUCKETS // 2  # further distances share buckets, on a log scale
    far = np.log(np.maximum(np.abs(distance), exact) / exact) / np.log((_POSITIONS - 1) / exact)
    bucket = np.where(
        np.abs(distance) <= exact, distance, np.sign(distance) * (np.ceil(far * (exact - 1)) + exact)
    )
    row = np.clip(bucket + _BUCKETS, 0, 2 * _BUCKETS - 1).astype(np.int64)
    return {"rows": np.arange(row.min(), row.max() + 1, dtype=np.int64), "offsets": row - row.min()}


def build_graph(weights: Path, config: Path, deltas: Path | None = None) -> bytes:
    """A model from `input_ids`, `attention_mask` and `position_inputs` to the chance of each of `CLASSES`.

    `deltas` has low-rank additions to the weights and a head of its own, whose raw outputs the model then gives.
    """
    from safetensors.numpy import load_file

    settings = json.loads(config.read_text(encoding="utf-8"))
    return _Builder(load_file(weights), settings, load_file(deltas) if deltas else {}).build()


class _Builder:
    def __init__(
        self, weights: dict[str, NDArray[Any]], config: dict[str, Any], deltas: dict[str, NDArray[Any]]
    ) -> None:
        self.weights = {name.removeprefix("deberta."): value for name, value in weights.items()}
        self.config, self.deltas = config, deltas
        self.heads: int = config["num_attention_heads"]
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def build(self) -> bytes:
        from onnx import TensorProto, helper

        # The table is kept in half precision: it is at least half of all the weights.
        tokens = self.op(
            "Gather", self.weights["embeddings.word_embeddings.weight"].astype(np.float16), "input_ids"
        )
        state = self.norm(self.op("Cast", tokens, to=TensorProto.FLOAT), "embeddings.LayerNorm")
        mask = self.op("Cast", self.op("Unsqueeze", "attention_mask", _ints(1, 2)), to=TensorProto.FLOAT)
        padding = self.op("Mul", self.op("Sub", mask, np.float32(1)), np.float32(1e9))

        layers = self.config["num_hidden_layers"]
        for number in range(layers):
            layer = f"encoder.layer.{number}"
            attended = self.attention(state, padding, f"{layer}.attention.self")
            if number == layers - 1:  # only the first token reaches the classifier
                state, attended = (self.op("Gather", x, np.int64(0), axis=1) for x in (state, attended))
            state = self.residual(state, attended, f"{layer}.attention.output")
            wide = self.op("Gelu", self.dense(state, f"{layer}.intermediate.dense"))
            state = self.residual(state, wide, f"{layer}.output")

        outputs = self.dense(self.op("Gelu", self.dense(state, "pooler.dense")), "classifier")
        if not self.deltas:
            order = _ints(*(self.config["label2id"][name] for name in CLASSES))
            outputs = self.op("Softmax", self.op("Gather", outputs, order, axis=1))
        shapes = {
            "input_ids": ["batch", "length"],
            "attention_mask": ["batch", "length"],
            "rows": ["rows"],
            "offsets": ["length", "length"],
        }
        graph = helper.make_graph(
            self.nodes,
            "deberta",
            [helper.make_tensor_value_info(name, TensorProto.INT64, shape) for name, shape in shapes.items()],
            [helper.make_tensor_value_info(outputs, TensorProto.FLOAT, ["batch", "outputs"])],
            self.constants,
        )
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 20)], ir_version=9)
        return bytes(model.SerializeToString())

    def attention(self, state: str, padding: str, name: str) -> str:
        """Content to content, content to position and position to content."""
        query, key, value = (
            self.op(
                "Transpose",
                self.op("Reshape", self.dense(state, f"{name}.{part}_proj"), _ints(0, 0, self.heads, -1)),
                perm=[0, 2, 1, 3],
            )
            for part in ("query", "key", "value")
        )
        content = self.op("MatMul", query, self.op("Transpose", key, perm=[0, 1, 3, 2]))
        shape = self.op("Shape", content)

        def by_position(tokens: str, projection: str, offsets: str) -> str:
            table = self.op("Gather", self.projected_positions(f"{name}.{projection}"), "rows", axis=1)
            scores = self.op("MatMul", tokens, self.op("Transpose", table, perm=[0, 2, 1]))
            return self.op("GatherElements", scores, self.op("Expand", offsets, shape), axis=3)

        to_position = by_position(query, "key_proj", "offsets")
        from_position = by_position(key, "query_proj", self.op("Transpose", "offsets"))
        scores = self.op("Sum", content, to_position, self.op("Transpose", from_position, perm=[0, 1, 3, 2]))
        scale = np.float32((3 * self.config["hidden_size"] / self.heads) ** -0.5)
        shares = self.op("Softmax", self.op("Add", self.op("Mul", scores, scale), padding))
        mixed = self.op("Transpose", self.op("MatMul", shares, value), perm=[0, 2, 1, 3])
        return self.op("Reshape", mixed, _ints(0, 0, -1))

    def projected_positions(self, projection: str) -> NDArray[np.float32]:
        """The relative-position table through a projection, by head. It does not depend on the input."""
        table = self.weight("encoder.rel_embeddings.weight")
        table = table - table.mean(axis=1, keepdims=True)
        table /= np.sqrt(table.var(axis=1, keepdims=True) + self.config["layer_norm_eps"])
        table = table * self.weight("encoder.LayerNorm.weight") + self.weight("encoder.LayerNorm.bias")
        table = table @ self.weight(f"{projection}.weight").T + self.weight(f"{projection}.bias")
        return np.array(table.reshape(len(table), self.heads, -1).transpose(1, 0, 2), dtype=np.float32)

    def residual(self, state: str, update: str, name: str) -> str:
        return self.norm(self.op("Add", self.dense(update, f"{name}.dense"), state), f"{name}.LayerNorm")

    def dense(self, state: str, name: str) -> str:
        return self.op(
            "Add", self.op("MatMul", state, self.weight(f"{name}.weight").T), self.weight(f"{name}.bias")
        )

    def norm(self, state: str, name: str) -> str:
        scale, bias = self.weight(f"{name}.weight"), self.weight(f"{name}.bias")
        return self.op("LayerNormalization", state, scale, bias, epsilon=self.config["layer_norm_eps"])

    def weight(self, name: str) -> NDArray[np.float32]:
        weight = self.deltas.get(name, self.weights[name]).astype(np.float32)
        if (
            down := self.deltas.get(name.replace(".weight", ".down"))
        ) is not None and name not in self.deltas:
            weight += self.deltas[name.replace(".weight", ".up")].astype(np.float32) @ down.astype(np.float32)
        return weight

    def op(self, kind: str, *inputs: str | NDArray[Any] | np.generic, **attributes: Any) -> str:
        """Add a node and return the name of its output. An array among the inputs becomes a constant."""
        from onnx import helper, numpy_helper

        names = []
        for value in inputs:
            if not isinstance(value, str):
                self.constants.append(numpy_helper.from_array(np.asarray(value), f"c{len(self.constants)}"))
                value = self.constants[-1].name
            names.append(str(value))
        output = f"{kind}{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, names, [output], **attributes))
        return output


def _ints(*values: int) -> NDArray[np.int64]:
    return np.array(values, dtype=np.int64)
