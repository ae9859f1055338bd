"""The demo: two versions of a memory on synthetic data, and the gate between them."""

import tempfile
from pathlib import Path

from halu.adapters.baselines.demo import NotebookV1, NotebookV2
from halu.analysis.gate import GateResult
from halu.api.gating import gate
from halu.api.results import Run
from halu.api.running import run
from halu.config import Config
from halu.progress import Progress


def run_demo(out: Path | None, judge: str, progress: Progress) -> tuple[Run, Run, GateResult]:
    folder = out or Path(tempfile.mkdtemp(prefix="halu-demo-"))
    # Config(): a halu.toml that happens to lie here is about the user's own system.
    before, after = (
        run("synthetic:demo", system, out=folder / name, judge=judge, config=Config(), progress=progress)
        for name, system in (("v1", NotebookV1), ("v2", NotebookV2))
    )
    return before, after, gate(after, baseline=before, max_drop={"update.accuracy": 0.05})
