"""The pinned entailment models, and our training added to them.

The models' revisions are pinned, and recorded in each run's manifest. halu's training ships in the package as
small changes to their weights. halu adds these to the download and builds an ONNX graph, once, under
`HF_HOME/assets`, so torch is not needed. `halu models fetch` does all of this ahead of time. To work offline,
copy `HF_HOME`. If the models cannot be had, the run stops and says so: it never changes judge by itself.

No verdict depends on another case, and one kind of processor always gives the same verdict. The models work in
8 bits, though, and processors of different kinds round differently, so a close call can go the other way. For a
gate with a very tight margin, judge the baseline on the kind of machine that judges the runs.
"""

from pathlib import Path

from halu.encoders import deberta
from halu.encoders.encoder import Floats, Memo
from halu.encoders.hub import Pinned
from halu.encoders.local import ENTAILER, TOKENIZER, classify, loaded
from halu.files import sha256_of
from halu.judges.trained.outputs import OUTPUT_COUNT

BASES = {
    "small": Pinned(
        "cross-encoder/nli-deberta-v3-xsmall",
        "a150876415327c80daeff35ca6f68f5ed8cf5c24",
        "model.safetensors",
        megabytes=285,
    ),
    "large": ENTAILER,
    "multilingual": Pinned(
        "MoritzLaurer/mDeBERTa-v3-base-xnli-multilingual-nli-2mil7",
        "b5113eb38ab63efdd7f280f8c144ea8b13f978ce",
        "model.safetensors",
        megabytes=560,
    ),
}
MOST_TOKENS = 384
DELTAS = Path(__file__).with_name("deltas")


class TunedModel:
    """One of the bases with our deltas added. It is fetched, built and loaded when first used."""

    def __init__(self, size: str) -> None:
        self._base, self._deltas = BASES[size], DELTAS / f"{size}.safetensors"
        self._digest = sha256_of(self._deltas)[:12]
        self.outputs = Memo(self._outputs, OUTPUT_COUNT, size=100_000)

    def describe(self) -> dict[str, str]:
        return {"name": self._base.name, "revision": self._base.revision, "deltas": self._digest}

    def fetch(self) -> Path:
        base = self._base
        base.file(TOKENIZER)
        return base.derived(
            f"graph-{deberta.GRAPH_VERSION}-{self._digest}.onnx",
            lambda: deberta.build_graph(base.file(base.weights), base.file("config.json"), self._deltas),
        )

    def _outputs(self, pairs: list[tuple[str, str]]) -> Floats:
        return classify(loaded(self._base, self.fetch(), MOST_TOKENS), pairs, OUTPUT_COUNT)
