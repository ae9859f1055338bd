"""The pinned entailment models, and our training added to them."""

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
