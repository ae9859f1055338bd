"""Running a BERT-style ONNX model on the CPU: tokens, batches and a memo."""

import os
import threading
from collections import OrderedDict, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from halu.encoders.tokenizer import PairTokenizer

Floats = NDArray[np.float32]
Integers = NDArray[np.int64]
Key = TypeVar("Key", bound=Hashable)

_PAD_TO = 4
_BATCH_TOKENS = 768
_MOST_THREADS = 8


class Encoder:
    """A tokenizer and its ONNX session. Both may be used from several threads."""

    def __init__(self, graph: Path, tokenizer: Path, max_tokens: int) -> None:
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # read when ONNX Runtime starts
        import loky  # which counts a container's cores, and not its host's
        import onnxruntime

        self._pool = ThreadPoolExecutor(min(loky.cpu_count(), _MOST_THREADS))
        self.tokens = PairTokenizer(tokenizer, max_tokens)
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 3
        options.intra_op_num_threads = 1  # the inputs are small, so cores do better with one each
        self._session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])

    def run(self, inputs: Iterable[dict[str, Integers]]) -> Iterator[Floats]:
        """The model's output for each."""
        return self._pool.map(lambda each: self._session.run(None, each)[0], inputs)


def batches(sequences: Sequence[list[int]]) -> Iterator[tuple[list[int], Integers, Integers]]:
    """Positions, padded token ids and attention mask of each batch.

    A sequence's padding depends on its own length alone, so its result does not depend on its company.
    """
    by_width = defaultdict(list)
    for position, sequence in enumerate(sequences):
        by_width[-(-len(sequence) // _PAD_TO) * _PAD_TO].append(position)
    for width, positions in by_width.items():
        size = max(1, _BATCH_TOKENS // width)
        for start in range(0, len(positions), size):
            batch = positions[start : start + size]
            ids, mask = np.zeros((2, len(batch), width), dtype=np.int64)
            for row, position in enumerate(batch):
                ids[row, : len(sequences[position])] = sequences[position]
                mask[row, : len(sequences[position])] = 1
            yield batch, ids, mask


class Memo(Generic[Key]):
    """The most recently used rows of a function that computes many at once."""

    def __init__(self, compute: Callable[[list[Key]], Floats], width: int, size: int) -> None:
        self._compute, self._width, self._size = compute, width, size
        self._rows: OrderedDict[Key, Floats] = OrderedDict()
        self._lock = threading.Lock()

    def __call__(self, keys: Sequence[Key]) -> Floats:
        with self._lock:
            found = {key: self._rows[key] for key in keys if key in self._rows}
        if missing := [key for key in dict.fromkeys(keys) if key not in found]:
            # Copies, or one surviving row would keep its whole batch in memory.
            found.update(zip(missing, map(np.copy, self._compute(missing)), strict=True))
        with self._lock:
            for key, row in found.items():
                self._rows[key] = row
                self._rows.move_to_end(key)
            while len(self._rows) > self._size:
                self._rows.popitem(last=False)
        return np.array([found[key] for key in keys], dtype=np.float32).reshape(len(keys), self._width)
