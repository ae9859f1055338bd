"""The demo: two versions of a memory on a small data set, what a fix would win, and the gate between them."""

import tempfile
from pathlib import Path

from halu.adapters.baselines.demo import DEMO_DATA, NotebookV1, NotebookV2
from halu.api.gating import gate
from halu.api.repairing import whatif
from halu.api.results import Run
from halu.api.running import run
from halu.config import Config
from halu.progress import Progress
from halu.reports.demo import DemoResult

DATASET = DEMO_DATA / "dataset.jsonl"
K = 5  # a user has 20 facts, and at the default search would return them all


def run_demo(out: Path | None, judge: str, progress: Progress) -> tuple[Run, Run, DemoResult]:
    folder = out or Path(tempfile.mkdtemp(prefix="halu-demo-"))
    # Config(): a halu.toml that happens to lie here is about the user's own system.
    before, after = (
        run(DATASET, system, out=folder / name, k=K, judge=judge, config=Config(), progress=progress)
        for name, system in (("v1", NotebookV1), ("v2", NotebookV2))
    )
    verdict = gate(after, baseline=before, max_drop={"update.accuracy": 0.05})
    return before, after, DemoResult(verdict, whatif(after, progress=progress))
