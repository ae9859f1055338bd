"""Judging a run that is already recorded."""

import logging
from pathlib import Path

from halu.api.keywords import checked_keywords
from halu.api.results import Run, RunLike, load
from halu.config import ConfigLike
from halu.judges.contract import JudgeLike
from halu.judges.registry import open_judge
from halu.judging import runner
from halu.llm.estimate import Estimate
from halu.progress import Progress, silent
from halu.runs.folder import RunFolder
from halu.workflow.scoring import Scoring

log = logging.getLogger("halu")


@checked_keywords
def judge(
    run: RunLike,
    judge: JudgeLike | None = None,
    *,
    cache: bool | None = None,
    weights: str | Path | None = None,
    prompts: str | Path | None = None,
    batch_size: int | None = None,
    concurrency: int | None = None,
    requests_per_minute: float | None = None,
    token_budget: int | None = None,
    escalate_below: float | None = None,
    config: ConfigLike = None,
    progress: Progress = silent,
) -> Run:
    """Add a judge's verdicts to a run, beside any others. `judge` is a name, a class or an object.

    The keywords are the keys of `[judge]` in halu.toml, which supplies those that are not given.
    """
    opened = load(run, config=config)
    settings = opened.config.judge.override(
        cache=cache,
        weights=weights,
        prompts=prompts,
        batch_size=batch_size,
        concurrency=concurrency,
        requests_per_minute=requests_per_minute,
        token_budget=token_budget,
        escalate_below=escalate_below,
    )
    chosen, folder = open_judge(settings, judge), RunFolder(opened.path)
    chosen.prepare()
    with folder.writing():
        if not sum(Scoring(each, chosen).finish(progress) for each in (folder, *folder.children)):
            log.info("Nothing to judge: %s already has every verdict from %s.", folder.path, chosen.name)
    return Run(folder.path, folder.manifest.name_of(runner.judge_info(folder, chosen)), opened.config)


def estimate_judging(run: RunLike, *, config: ConfigLike = None) -> Estimate:
    """What `judge` would send to an LLM, without sending it."""
    opened = load(run, config=config)
    chosen, folder = open_judge(opened.config.judge), RunFolder(opened.path)
    return sum((runner.estimate_judging(each, chosen) for each in (folder, *folder.children)), Estimate())
