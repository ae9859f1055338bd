"""Judging a run that is already recorded."""

import logging
from typing import Any

from halu.api.results import Run, RunLike, load
from halu.config import ConfigLike
from halu.judges.registry import Estimate, estimate, open_judge
from halu.runs.folder import RunFolder
from halu.runs.judging import judge_run, open_cases
from halu.runs.progress import Progress, silent

log = logging.getLogger("halu")


def judge(
    run: RunLike,
    judge: str | None = None,
    *,
    config: ConfigLike = None,
    progress: Progress = silent,
    **settings: Any,
) -> Run:
    """Add a judge's verdicts to a run, beside any others. `settings` are the other keys of `[judge]` in halu.toml."""
    opened = load(run, config=config)
    chosen = opened.config.judge.override(name=judge, **settings)
    the_judge = open_judge(chosen)
    the_judge.prepare()
    folder = RunFolder(opened.path)
    with folder.writing():
        if not sum(judge_run(each, the_judge, chosen, progress) for each in (folder, *folder.children)):
            log.info("Nothing to judge: %s already has every verdict from %s.", folder.path, the_judge.name)
    return Run(folder.path, the_judge.name, opened.config)


def estimate_judging(
    run: RunLike, judge: str | None = None, *, config: ConfigLike = None, **settings: Any
) -> Estimate:
    """What `judge` would send to an LLM, without sending it."""
    opened = load(run, config=config)
    the_judge = open_judge(opened.config.judge.override(name=judge, **settings))
    folder = RunFolder(opened.path)
    calls = (cases for each in (folder, *folder.children) for cases in open_cases(each, the_judge))
    return sum((estimate(the_judge, cases) for cases in calls), Estimate())
