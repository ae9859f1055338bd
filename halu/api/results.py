"""Reading a run."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from halu.config import Config, ConfigLike, load_config
from halu.records.manifest import Manifest
from halu.runs.folder import RunFolder

if TYPE_CHECKING:
    from halu.analysis.summary import Report
    from halu.runs.tables import Tables


@dataclass(frozen=True)
class Run:
    """A run folder, as seen through one judge's verdicts."""

    path: Path
    judge: str | None = None  # None: the one that finished last
    config: Config = field(default_factory=Config, repr=False)
    recorded: tuple[str, ...] = ()  # the users that the call which returned this recorded

    def __fspath__(self) -> str:
        return str(self.path)

    @property
    def manifest(self) -> Manifest:
        return RunFolder(self.path).manifest

    @cached_property
    def tables(self) -> "Tables":
        from halu.runs.tables import load_tables

        folder = RunFolder(self.path)
        return load_tables(folder, folder.judge(self.judge))

    @cached_property
    def report(self) -> "Report":
        from halu.analysis.summary import summarise

        return summarise(self.tables, self.config.prices)


RunLike = Run | str | Path


def load(run: RunLike, *, judge: str | None = None, config: ConfigLike = None) -> Run:
    """Open a run folder. `judge` chooses among its verdicts."""
    if isinstance(run, Run):
        return (
            run
            if judge is config is None
            else load(run.path, judge=judge or run.judge, config=config or run.config)
        )
    RunFolder(run).judge(judge)  # fails now, and not at the first use
    return Run(Path(run), judge, load_config(config))


def report(run: RunLike, *, judge: str | None = None, config: ConfigLike = None) -> "Report":
    """A run's metrics, with intervals and slices."""
    return load(run, judge=judge, config=config).report
