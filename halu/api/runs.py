"""Recording a run."""

import logging
from collections.abc import Mapping
from contextlib import closing, nullcontext
from pathlib import Path
from typing import Any

from halu.adapters.registry import Adapter, find_adapter
from halu.api.datasets import select
from halu.api.results import Run
from halu.config import Config, ConfigLike, RunSettings, load_config
from halu.errors import InputError
from halu.judges.registry import open_judge
from halu.readers.contract import Reader
from halu.readers.registry import open_reader
from halu.records.manifest import SYSTEM_READER, Setup
from halu.runs.cluster import record_on_cluster
from halu.runs.folder import RunFolder
from halu.runs.judging import judge_run
from halu.runs.overlap import judging_meanwhile
from halu.runs.progress import Progress, silent
from halu.runs.reading import read_questions
from halu.runs.recording import Hosts, Outcomes, Recorder
from halu.runs.starting import new_manifest, start_afresh, start_or_resume, system_info
from halu.runs.sweeps import split_off

log = logging.getLogger("halu")


def run(
    dataset: str | Path | None = None,
    system: str | type | None = None,
    *,
    out: str | Path,
    options: Mapping[str, Any] | None = None,
    judge: str | None = None,
    fresh: bool = False,
    retry_errors: bool = False,
    config: ConfigLike = None,
    progress: Progress = silent,
    **settings: Any,
) -> Run:
    """Drive a memory system through a data set and judge it, or finish the run that is in `out`.

    `system` is a class, or a name as for `--system`. `settings` are the other keys of `[run]` in
    halu.toml, such as `reader`, `k`, `users` and `stages`. A user whose recording failed does not
    raise: the run's report is then not `complete`.
    """
    config = load_config(config)
    config = config.override(
        run=config.run.override(dataset=dataset, options=options, **settings),
        judge=config.judge.override(name=judge),
    )
    if not (system := system or config.run.system):
        raise InputError("A run needs --system NAME, as a flag or under [run] in halu.toml.")
    # Whatever can be wrong is found before a call is paid for.
    adapter = find_adapter(system, config.run.options)
    job, folder = _Job(config, retry_errors, progress), RunFolder(out)
    with folder.writing():
        if fresh:
            start_afresh(folder)
        recorded = job.fill(folder, adapter, config.run)
        once = config.run.override(repeats=1, control=False, sweep=())
        for number in range(2, folder.manifest.repeats + 1):
            if not folder.repeat(number - 1).unfinished:
                log.info("Repeat %d of %d", number, folder.manifest.repeats)
                recorded += job.fill(folder.repeat(number), adapter, once)
            if not folder.repeat(number).started:
                break
        if not job.tried_recording:
            log.warning(
                "Recorded nothing: %s was already finished, and its figures are those of the earlier recording. "
                "Add --fresh to record again.",
                folder.path,
            )
        if folder.manifest.control:
            log.info("The control")
            job.fill(folder.control, find_adapter("window", {}), _for_control(once))
    return Run(folder.path, job.judge.name, config, tuple(dict.fromkeys(recorded)))


def shard_of(users: Mapping[str, str], shard: tuple[int, int] | None) -> dict[str, str]:
    """Every Nth user. With more shards than users, some get none."""
    index, count = shard or (1, 1)
    return dict(list(users.items())[index - 1 :: count])


def _for_control(settings: RunSettings) -> RunSettings:
    asking = tuple(stage for stage in settings.stages if stage in ("retrieval", "qa"))
    reader = None if settings.reader == SYSTEM_READER else settings.reader
    return settings.model_copy(update={"stages": asking, "reader": reader, "cluster": None, "jobs": 1})


class _Job:
    """What a run and its children share: the data and the judge."""

    def __init__(self, config: Config, retry_errors: bool, progress: Progress) -> None:
        if (config.run.control or config.run.sweep) and not _for_control(config.run).stages:
            raise InputError("--control and --sweep are about questions, so --stages needs retrieval or qa.")
        self.judging, self.judge = config.judge, open_judge(config.judge)
        self.selection = select(config.run)
        self.judge.prepare()
        self.retry_errors, self.progress = retry_errors, progress
        self.tried_recording = False

    def fill(self, folder: RunFolder, adapter: Adapter, settings: RunSettings) -> list[str]:
        """Record, read and judge whatever the folder lacks. Gives the users that were recorded."""
        with closing(Hosts(adapter, folder, settings.timeouts)) as hosts:
            reader = self._start(folder, hosts, settings)
            recorded = self._record(folder, hosts, settings)
        for each in (folder, *(split_off(folder, setting) for setting in settings.sweep)):
            if reader and "qa" in settings.stages:
                read_questions(each, reader, self.progress)
            judge_run(each, self.judge, self.judging, self.progress)
        return recorded

    def _start(self, folder: RunFolder, hosts: Hosts, settings: RunSettings) -> Reader | None:
        with hosts.lend() as (_, host):
            reader = open_reader(
                settings.reader, settings.reader_prompt, system_answers="answer" in host.hooks
            )
            system = system_info(host)
        setup = Setup(
            reader=reader.name if reader else SYSTEM_READER,
            reader_description=reader.describe() if reader else {},
            k=settings.k or self.selection.k,
            context_chars=settings.context_chars or self.selection.context_chars,
            stages=settings.stages,
            sweep=settings.sweep,
        )
        data = self.selection.info
        share = data.model_copy(update={"users": shard_of(data.users, settings.shard)})
        start_or_resume(folder, new_manifest(share, system, setup))
        if 1 < settings.repeats < folder.manifest.repeats:
            log.warning(
                "%s already has %d repeats, and all of them count.", folder.path, folder.manifest.repeats
            )
        # These may be asked for later, and are then added to what is there.
        folder.change(
            repeats=max(settings.repeats, folder.manifest.repeats),
            control=settings.control or folder.manifest.control,
            shard_of=data.users if settings.shard else None,
        )
        return reader

    def _record(self, folder: RunFolder, hosts: Hosts, settings: RunSettings) -> list[str]:
        waiting = {
            user.id: user
            for user in folder.users
            if not (attempt := user.counted()) or (self.retry_errors and attempt.read_trace().system_errors)
        }
        if not waiting:
            return []
        self.tried_recording = True
        if kept := len(folder.users) - len(waiting):
            log.info("Resuming: %d of %d users are finished and kept.", kept, len(folder.users))
        for history in self.selection.histories(set(waiting)):
            waiting[history.id].write_gold(history)
        users, adapter = list(waiting.values()), hosts.adapter
        if adapter.shared and settings.jobs > 1:
            log.info("%s asks for a single instance, so users are recorded one at a time.", adapter.name)
        jobs = 1 if adapter.shared else min(settings.jobs, len(users))
        folder.change(jobs=max(jobs, folder.manifest.jobs))
        # With one job the machine is left to the system, so that its latency is its own.
        overlap = settings.jobs > 1 or settings.cluster
        meanwhile = (
            judging_meanwhile(folder, self.judge, self.judging) if overlap else nullcontext(lambda user: None)
        )
        sessions = sum(self.selection.session_counts[id] for id in waiting)
        with meanwhile as on_finished, self.progress("Recording sessions", sessions) as advance:
            outcomes = Outcomes(on_finished)
            if settings.cluster:
                jobs = record_on_cluster(
                    settings.cluster, adapter, folder, users, settings.timeouts, outcomes, advance
                )
            else:
                Recorder(folder, hosts, outcomes, advance).record(users, jobs)
        folder.change(jobs=max(jobs, folder.manifest.jobs))
        return outcomes.finished
