"""Gating a run whose judge has another version than the baseline's, so that an upgrade breaks nobody's CI."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from halu.analysis.gate import WayOn
from halu.analysis.run_data import RunData
from halu.api.results import Run
from halu.judges.registry import is_free, open_judge
from halu.progress import Progress
from halu.runs.folder import RunFolder
from halu.workflow.scoring import Scoring

log = logging.getLogger("halu")


def under_the_judge_of(baseline: RunData, run: Run, progress: Progress) -> Run:
    """The run as the baseline's version of its judge sees it, if that is known or costs nothing to find out."""
    if not (versions := _versions(baseline, run)):
        return run
    wanted, folder = f"{run.data.settings['judge']}@{versions[0]}", RunFolder(run.path)
    known = folder.manifest.judge_named(wanted)
    if not is_free(wanted):
        return replace(run, judge=wanted) if known else run
    under = replace(run, judge=wanted)
    if not known or under.data.incomplete_because:
        # The weights in halu.toml are those of the run's own version.
        judge = open_judge(run.config.judge.model_copy(update={"weights": None}), wanted)
        if judge.version != versions[0]:  # this halu no longer has it
            return run
        log.info("The baseline was judged by %s, so this run is judged by it too.", wanted)
        judge.prepare()
        with folder.writing():
            for each in (folder, *folder.children):
                Scoring(each, judge).finish(progress, as_default=False)
        under = replace(run, judge=wanted)
    return under


def across_versions(source: Path, baseline: RunData, run: Run) -> Iterator[WayOn]:
    """How to bring the two under one version. Judging again with an LLM costs money, so it is left to the user."""
    name, versions = run.data.settings["judge"] or "", _versions(baseline, run)
    if not versions or not (is_free(name) or name.startswith(("llm:", "cascade:"))):
        return

    def judge(folder: object) -> list[str]:
        return ["halu", "judge", str(folder), "--judge", name]

    def export(folder: object, file: object) -> list[str]:
        return ["halu", "export", str(folder), "--judge", name, "--format", "baseline", "--out", str(file)]

    before, now = versions
    if is_free(name):
        if before < now:
            purpose = (
                f"The baseline was judged by {name}@{before}, so this run was gated under that version too. "
                f"To move to {name}@{now}, which is right more often, "
            )
            if source.is_file():
                yield WayOn(
                    purpose=f"{purpose}make this run the baseline:", commands=[export(run.path, source)]
                )
            else:
                yield WayOn(purpose=f"{purpose}judge the baseline again:", commands=[judge(source)])
        return
    both = f"The baseline was judged by version {before} of {name}, and this run by version {now}."
    if now < before:
        purpose = f"{both} Judge this run again, with the halu that made the baseline:"
        yield WayOn(purpose=purpose, commands=[judge(run.path)])
        return
    again = f"{both} Judge the baseline's run again, which records nothing but calls the LLM"
    if source.is_file():
        purpose = f"{again}. BASELINE_RUN is the folder that the baseline was exported from:"
        yield WayOn(purpose=purpose, commands=[judge("BASELINE_RUN"), export("BASELINE_RUN", source)])
        yield WayOn(purpose="Or make this run the new baseline:", commands=[export(run.path, source)])
    else:
        yield WayOn(purpose=f"{again}:", commands=[judge(source)])
        purpose = "Or make this run the new baseline, and give that file as --baseline:"
        yield WayOn(purpose=purpose, commands=[export(run.path, "halu-baseline.json")])


def _versions(baseline: RunData, run: Run) -> tuple[int, int] | None:
    """The baseline's and the run's, if they are two versions of one judge."""
    before, now = (side.settings["judge_version"] or 0 for side in (baseline, run.data))
    return (
        (before, now) if baseline.settings["judge"] == run.data.settings["judge"] and before != now else None
    )
