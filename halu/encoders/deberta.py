"""DeBERTa-v3 for sequence classification as an ONNX graph, built from its safetensors weights.

This is what spares users torch. Change `GRAPH_VERSION` with the graph, so that cached ones are rebuilt.
"""

import json
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

GRAPH_VERSION = 2
CLASSES = ("entailment", "neutral", "contradiction")
_BUCKETS = 256
_POSITIONS = 512
_LARGEST_WEIGHT = 64  # of an 8-bit layer. Beyond it, processors without VNNI instructions overflow
_END = 1 << 62


def position_rows(length: int) -> NDArray[np.int64]:
    """The row of the relative-position table for each distance from `-length` to `length`."""
    distance = np.arange(-length, length + 1)
    exact = _BUCKETS // 2  # further distances share buckets, on a log scale
    far = np.log(np.maximum(np.abs(distance), exact) / exact) / np.log((_POSITIONS - 1) / exact)
    bucket = np.where(
        np.abs(distance) <= exact, distance, np.sign(distance) * (np.ceil(far * (exact - 1)) + exact)
    )
    return np.asarray(np.clip(bucket + _BUCKETS, 0, 2 * _BUCKETS - 1), np.int64)


def build_graph(weights: Path, config: Path, deltas: Path | None = None) -> bytes:
    """A model from one sequence's `input_ids` and `position_rows` to the chance of each of `CLASSES`.

    `deltas` has low-rank additions to the weights and a head of its own, whose raw outputs the model then gives.
    A layer whose `outliers` it names works in 8 bits.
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
        self.length = self.op("Shape", "input_ids")
        self.rows = self.op("Slice", "rows", _ints(1), _ints(_END))
        self.rows_backwards = self.op("Slice", "rows", _ints(-2), _ints(-_END), _ints(0), _ints(-1))
        self.skewed_shape = self.op("Concat", _ints(0), self.length, _ints(-1), axis=0)

    def build(self) -> bytes:
        from onnx import TensorProto, helper

        # The table is kept in half precision: it is at least half of all the weights.
        tokens = self.op(
            "Gather", self.weights["embeddings.word_embeddings.weight"].astype(np.float16), "input_ids"
        )
        state = self.norm(self.op("Cast", tokens, to=TensorProto.FLOAT), "embeddings.LayerNorm")

        layers = self.config["num_hidden_layers"]
        for number in range(layers):
            layer = f"encoder.layer.{number}"
            attended = self.attention(state, f"{layer}.attention.self")
            if number == layers - 1:  # only the first token reaches the classifier
                state, attended = (self.op("Gather", x, _ints(0)) for x in (state, attended))
            state = self.residual(state, attended, f"{layer}.attention.output")
            wide = self.op("Gelu", self.dense(state, f"{layer}.intermediate.dense"))
            state = self.residual(state, wide, f"{layer}.output")

        outputs = self.dense(self.op("Gelu", self.dense(state, "pooler.dense")), "classifier")
        if not self.deltas:
            order = _ints(*(self.config["label2id"][name] for name in CLASSES))
            outputs = self.op("Softmax", self.op("Gather", outputs, order, axis=1))
        graph = helper.make_graph(
            self.nodes,
            "deberta",
            [
                helper.make_tensor_value_info(name, TensorProto.INT64, [name])
                for name in ("input_ids", "rows")
            ],
            [helper.make_tensor_value_info(outputs, TensorProto.FLOAT, [1, "outputs"])],
            self.constants,
        )
        operators = [helper.make_opsetid("", 20), helper.make_opsetid("com.microsoft", 1)]
        return bytes(helper.make_model(graph, opset_imports=operators, ir_version=9).SerializeToString())

    def attention(self, state: str, name: str) -> str:
        """Content to content, content to position and position to content."""
        scale = (3 * self.config["hidden_size"] / self.heads) ** -0.5
        query, key, value = (
            self.op(
                "Transpose",
                self.op("Reshape", self.dense(state, f"{name}.{part}_proj", by), _ints(0, self.heads, -1)),
                perm=[1, 0, 2],
            )
            for part, by in (("query", scale), ("key", 1), ("value", 1))
        )
        content = self.op("MatMul", query, self.transposed(key))
        to_position = self.by_position(query, self.positions(f"{name}.key_proj"), self.rows_backwards)
        from_position = self.by_position(key, self.positions(f"{name}.query_proj") * scale, self.rows)
        scores = self.op("Add", self.op("Add", content, to_position), self.transposed(from_position))
        mixed = self.op("MatMul", self.op("Softmax", scores), value)
        return self.op("Reshape", self.op("Transpose", mixed, perm=[1, 0, 2]), _ints(0, -1))

    def by_position(self, tokens: str, table: NDArray[np.float32], rows: str) -> str:
        """Each token's score for its distance from each other one.

        A token needs a window of its scores for all distances, and the next token's starts one further left.
        Cutting the scores into rows that are one shorter lines the windows up, far faster than a gather.
        """
        scores = self.op("MatMul", tokens, self.transposed(self.op("Gather", table, rows, axis=1)))
        start = self.op("Sub", self.length, _ints(1))
        flat = self.op("Slice", self.op("Reshape", scores, _ints(0, -1)), start, _ints(-1), _ints(1))
        return self.op("Slice", self.op("Reshape", flat, self.skewed_shape), _ints(0), self.length, _ints(2))

    def positions(self, projection: str) -> NDArray[np.float32]:
        """The relative-position table through a projection, by head. It does not depend on the input."""
        table = self.weight("encoder.rel_embeddings.weight")
        table = table - table.mean(axis=1, keepdims=True)
        table /= np.sqrt(table.var(axis=1, keepdims=True) + self.config["layer_norm_eps"])
        table = table * self.weight("encoder.LayerNorm.weight") + self.weight("encoder.LayerNorm.bias")
        table = table @ self.weight(f"{projection}.weight").T + self.weight(f"{projection}.bias")
        return np.array(table.reshape(len(table), self.heads, -1).transpose(1, 0, 2), dtype=np.float32)

    def transposed(self, by_head: str) -> str:
        return self.op("Transpose", by_head, perm=[0, 2, 1])

    def residual(self, state: str, update: str, name: str) -> str:
        return self.norm(self.op("Add", self.dense(update, f"{name}.dense"), state), f"{name}.LayerNorm")

    def dense(self, state: str, name: str, scale: float = 1) -> str:
        weight, bias = self.weight(f"{name}.weight").T * scale, self.weight(f"{name}.bias") * scale
        if (outliers := self.deltas.get(f"{name}.outliers")) is None:
            return self.op("Add", self.op("MatMul", state, weight), bias)
        if not len(outliers):
            return self.in_8_bits(state, weight, bias)
        # A few inputs grow fifty times as large as the rest, which would then all round to nothing.
        others = np.isin(np.arange(len(weight)), outliers, invert=True).astype(np.float32)
        rough = self.in_8_bits(self.op("Mul", state, others), weight * others[:, None], bias)
        few = self.op("Gather", state, outliers.astype(np.int64), axis=1)
        return self.op("Gemm", few, weight[outliers], rough)

    def in_8_bits(self, state: str, weight: NDArray[np.float32], bias: NDArray[np.float32]) -> str:
        steps = np.abs(weight).max(axis=0) / np.float32(_LARGEST_WEIGHT)
        whole, zeros = np.round(weight / steps).astype(np.int8), np.zeros(len(steps), np.int8)
        return self.op("DynamicQuantizeMatMul", state, whole, steps, zeros, bias, domain="com.microsoft")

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
