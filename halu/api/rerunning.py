"""Repeating a run from its manifest."""

import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from halu.api.results import Run
from halu.config import Config
from halu.errors import InputError
from halu.files import reading_as
from halu.judges.registry import open_judge
from halu.plugins.process import no_silent_exit, working_in
from halu.progress import Progress, silent
from halu.runs.folder import RunFolder
from halu.runs.resume import start_afresh
from halu.studies.rerunning import changes_since, judge_again, plan_again, settings_again, system_again

log = logging.getLogger("halu")


def rerun(
    run: Path,
    out: Path,
    given: Config,
    *,
    judge: str | None = None,
    judging: Mapping[str, Any] | None = None,
    allow_changes: bool = False,
    fresh: bool = False,
    progress: Progress = silent,
) -> Run:
    """Record the same run again in `out`, or raise an `InputError` that names all that has changed since.

    `given.run` has what the manifest cannot keep: secrets, and the places of files that have moved. `judging`
    has such keys of [judge].
    """
    home, source = Path.cwd(), RunFolder(run)
    old, folder = source.manifest, RunFolder(home / out)
    if folder.path.resolve().is_relative_to(run.resolve()) or run.resolve().is_relative_to(
        folder.path.resolve()
    ):
        raise InputError(f"--out needs a folder of its own, apart from {run}.")
    settings = settings_again(source, given.run)
    old_judge, judge_settings = judge_again(source, judge)
    config = given.override(run=settings, judge=judge_settings.override(**judging or {}))
    with no_silent_exit(), working_in(home), reading_as(settings.encoding):
        plan, opened = plan_again(old, config), open_judge(config.judge)
        with working_in(home):  # a system may leave it, even while it is imported
            adapter = system_again(old, settings)
        changes = changes_since(old, plan.manifest(plan.built(adapter)), old_judge, opened)
        listed = "".join(f"\n  - {change}" for change in (*changes.setup, *changes.besides))
        if changes.setup and not allow_changes:
            raise InputError(
                f"{run} cannot be repeated as it was. Since it was recorded:{listed}\n"
                "Restore that, or add --allow-changes to run it as it is now."
            )
        if listed:
            log.warning("Since %s was recorded:%s", run, listed)
        running = plan.running(opened, False, progress)
        with folder.writing():
            if fresh:
                start_afresh(folder)
            recorded = running.complete(folder, adapter)
            folder.change(shard_of=None if changes.setup else old.shard_of)
    return Run(out, f"{opened.name}@{opened.version}", config, tuple(recorded))


def moved_figures(old: Path, new: Run) -> list[str]:
    """The metrics whose values differ. Timing and the judge's spending are left out, as are slices."""
    judge = new.judge if RunFolder(old).manifest.judge_named(new.judge or "") else None
    before, after = Run(old, judge, new.config).report.metrics, new.report.metrics
    return [
        name
        for name, figure in before.items()
        if not name.startswith(("latency.", "cost.judge."))
        and figure.unit != "seconds"
        and "[" not in name
        and name in after
        and figure.value != after[name].value
    ]
