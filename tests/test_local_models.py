import os
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from halu.encoders.encoder import Memo
from halu.encoders.hub import Pinned
from halu.encoders.local import LocalModels
from halu.errors import UnavailableError

# From transformers in float32, at the pinned revision. The long pair reaches the log-scaled positions.
REFERENCE = {
    ("I moved to Lisbon in March.", "The speaker lives in Lisbon."): [0.98388, 0.01416, 0.00196],
    ("Ana owns two cats 🐈 and a naïve café.", "Ana owns no pets."): [0.00016, 0.00022, 0.99962],
    ("She plays chess on Sundays with her uncle, who is 81. " * 22, "Her uncle is a doctor."): [
        0.00064,
        0.99897,
        0.00039,
    ],
    ("", "x"): [0.12284, 0.54443, 0.33273],
}


def test_the_graph_gives_what_transformers_gives(local_models):
    assert local_models.entail(list(REFERENCE)) == pytest.approx(np.array(list(REFERENCE.values())), abs=2e-5)


def test_embeddings_are_unit_rows_that_follow_meaning(local_models):
    tea, drink, car, _ = rows = local_models.embed(
        ["I like tea", "Tea is my drink", "The car broke down", ""]
    )
    assert np.linalg.norm(rows, axis=1) == pytest.approx(1, abs=1e-5)
    assert tea @ drink > 0.6 > 0.2 > tea @ car


def test_odd_text_is_taken(local_models):
    texts = ["word " * 5000, "half an emoji \ud83d", "[SEP] [CLS]", "\0"]
    assert np.isfinite(local_models.embed(texts)).all()
    assert local_models.entail([(texts[1], texts[2])]).sum() == pytest.approx(1)
    assert local_models.embed([]).shape == (0, 384)
    assert local_models.entail([]).shape == (0, 3)


def test_a_result_depends_on_neither_its_batch_nor_its_thread(local_models):
    pairs = [(f"Ana has {'very ' * (n % 3)}many cats, {n} in all.", "Ana has pets.") for n in range(6)]
    models = LocalModels()
    with ThreadPoolExecutor(3) as pool:
        alone = list(pool.map(lambda pair: models.entail([pair])[0], pairs))
    assert np.array(alone) == pytest.approx(local_models.entail(pairs), abs=1e-6)


def test_the_memo_computes_each_key_once_and_forgets_the_oldest():
    asked = []

    def lengths(keys):
        asked.extend(keys)
        return np.array([[len(key)] for key in keys], dtype=np.float32)

    memo = Memo(lengths, width=1, size=2)
    assert memo(["a", "bb", "a", "ccc"]).ravel().tolist() == [1, 2, 1, 3]
    memo(["ccc", "a"])
    assert asked == ["a", "bb", "ccc", "a"]


def closed_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


def fetch_in_a_new_process(**environment):
    code = "from halu.encoders.local import LocalModels; LocalModels().fetch()"
    inherited = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
    return subprocess.run(
        [sys.executable, "-c", code], env=inherited | environment, capture_output=True, text=True
    )


@pytest.mark.parametrize(("offline", "cause"), [("1", "HF_HUB_OFFLINE"), ("0", "refused")])
def test_with_no_hub_the_error_gives_the_cause_and_the_alternatives(tmp_path, offline, cause):
    failed = fetch_in_a_new_process(
        HF_HUB_CACHE=str(tmp_path), HF_HUB_OFFLINE=offline, HF_ENDPOINT=f"http://127.0.0.1:{closed_port()}"
    )
    message = failed.stderr.splitlines()[-1]
    assert message.startswith("halu.errors.UnavailableError")
    for part in (cause, "halu models fetch", "--judge lexical", "--judge llm:MODEL", "--system bm25"):
        assert part in message


def test_cached_models_need_no_network(local_models):
    fetched = fetch_in_a_new_process(HF_ENDPOINT=f"http://127.0.0.1:{closed_port()}")
    assert (fetched.returncode, fetched.stderr) == (0, "")


def test_a_derived_file_is_built_once_and_a_failed_build_leaves_none(tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.cached_assets_path", lambda *_: tmp_path)
    model = Pinned("some/model", "abc", "weights", megabytes=1)

    def full_disk():
        raise OSError("No space left on device")

    with pytest.raises(UnavailableError, match="No space left"):
        model.derived("graph.onnx", full_disk)
    assert model.derived("graph.onnx", lambda: b"first").read_bytes() == b"first"
    assert model.derived("graph.onnx", lambda: b"second").read_bytes() == b"first"
