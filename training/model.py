"""DeBERTa-v3 in PyTorch, frozen, with a low-rank delta on each linear layer. `halu/encoders/deberta.py` is its twin."""

import json

import torch
from safetensors.torch import load_file
from torch import nn
from torch.nn import functional

from halu.encoders.deberta import CLASSES, position_rows

_LINEAR = (
    *(f"attention.self.{part}_proj" for part in ("query", "key", "value")),
    *("attention.output.dense", "intermediate.dense", "output.dense"),
)
_SCALE = 2.0
_INPUTS_PER_OUTLIER = 96  # the largest inputs of a feed-forward layer stay in full precision


class Tuned(nn.Module):
    def __init__(self, base, rank, frozen_layers):
        super().__init__()
        self.config = json.loads(base.file("config.json").read_text(encoding="utf-8"))
        stored = load_file(base.file(base.weights))
        self.base = {name.removeprefix("deberta."): value.float() for name, value in stored.items()}
        self.layers = range(self.config["num_hidden_layers"])
        self.down, self.up = {}, {}
        self.peaks = {}  # of each linear layer's inputs, as seen outside training
        tuned = [f"encoder.layer.{n}.{name}" for n in self.layers[frozen_layers:] for name in _LINEAR]
        for name in (*tuned, "pooler.dense"):
            outputs, inputs = self.base[f"{name}.weight"].shape
            self.down[name] = nn.Parameter(torch.randn(rank, inputs) * (3 * inputs) ** -0.5)
            self.up[name] = nn.Parameter(torch.zeros(outputs, rank))
        # `partial` and `declines` start as a less likely `neutral`.
        rows = [self.config["label2id"][name] for name in (*CLASSES, "neutral", "neutral")]
        self.head = nn.Parameter(self.base["classifier.weight"][rows].clone())
        self.head_bias = nn.Parameter(self.base["classifier.bias"][rows] - torch.tensor([0, 0, 0, 1.0, 2.0]))
        self.deltas = nn.ParameterList([*self.down.values(), *self.up.values()])
        self.positions = self.norm(self.base["encoder.rel_embeddings.weight"], "encoder.LayerNorm")

    def forward(self, ids, mask):
        state = self.norm(self.base["embeddings.word_embeddings.weight"][ids], "embeddings.LayerNorm")
        padding = (mask[:, None, None, :] - 1) * 1e9
        places = torch.arange(ids.shape[1])
        by_pair = torch.from_numpy(position_rows(len(places)))[places[:, None] - places + len(places)]
        rows, offsets = by_pair.unique(return_inverse=True)
        for number in self.layers:
            layer = f"encoder.layer.{number}"
            attended = self.attention(state, padding, f"{layer}.attention.self", rows, offsets)
            if number == self.layers[-1]:
                state, attended = state[:, 0], attended[:, 0]
            state = self.residual(state, attended, f"{layer}.attention.output")
            wide = functional.gelu(self.dense(state, f"{layer}.intermediate.dense"))
            state = self.residual(state, wide, f"{layer}.output")
        return functional.linear(
            functional.gelu(self.dense(state, "pooler.dense")), self.head, self.head_bias
        )

    def attention(self, state, padding, name, rows, offsets):
        def by_head(inputs, part):
            projected = self.dense(inputs, f"{name}.{part}_proj")
            return projected.unflatten(-1, (self.config["num_attention_heads"], -1)).transpose(-3, -2)

        query, key, value = (by_head(state, part) for part in ("query", "key", "value"))
        content = query @ key.mT
        to_position = (query @ by_head(self.positions[rows], "key").mT).gather(3, offsets.expand_as(content))
        from_position = (key @ by_head(self.positions[rows], "query").mT).gather(
            3, offsets.T.expand_as(content)
        )
        scores = (content + to_position + from_position.mT) * (3 * query.shape[-1]) ** -0.5 + padding
        return (scores.softmax(-1) @ value).transpose(1, 2).flatten(2)

    def residual(self, state, update, name):
        return self.norm(state + self.dense(update, f"{name}.dense"), f"{name}.LayerNorm")

    def dense(self, inputs, name):
        if not self.training and name.startswith("encoder"):
            peaks = inputs.abs().flatten(end_dim=-2).amax(0)
            self.peaks[name] = peaks.maximum(self.peaks.get(name, peaks))
        outputs = functional.linear(inputs, self.base[f"{name}.weight"], self.base[f"{name}.bias"])
        if name in self.down:
            low = functional.linear(inputs, self.down[name])
            outputs = outputs + functional.linear(low, self.up[name] * _SCALE)
        return outputs

    def norm(self, state, name):
        scale, bias = self.base[f"{name}.weight"], self.base[f"{name}.bias"]
        return functional.layer_norm(state, scale.shape, scale, bias, self.config["layer_norm_eps"])

    def shipped(self):
        """What `deberta.build_graph` adds to the base weights, and the head that it puts on them."""
        tensors = {"classifier.weight": self.head, "classifier.bias": self.head_bias}
        for name in self.down:
            tensors |= {f"{name}.down": self.down[name], f"{name}.up": self.up[name] * _SCALE}
        tensors = {name: tensor.detach().half().contiguous() for name, tensor in tensors.items()}
        for name, peaks in self.peaks.items():
            count = 0 if "attention" in name else len(peaks) // _INPUTS_PER_OUTLIER
            tensors[f"{name}.outliers"] = peaks.topk(count).indices.short()
        return tensors

    def restore(self, path):
        """The reverse of `shipped`."""
        tensors = load_file(path)
        self.head.data, self.head_bias.data = (
            tensors[f"classifier.{part}"].float() for part in ("weight", "bias")
        )
        for name in self.down:
            self.down[name].data = tensors[f"{name}.down"].float()
            self.up[name].data = tensors[f"{name}.up"].float() / _SCALE
