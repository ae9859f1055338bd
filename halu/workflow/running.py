"""Records whatever a run and its children lack, and has it scored."""

import gc
import logging
from contextlib import ExitStack, closing
from pathlib import Path

from halu.adapters.registry import Adapter, find_adapter
from halu.config import Config, RunSettings
from halu.errors import InputError
from halu.judges.contract import Judge, JudgeLike
from halu.judges.registry import open_judge
from halu.plugins.process import working_in
from halu.progress import Progress
from halu.readers.contract import Reader, ReaderLike
from halu.readers.registry import open_reader
from halu.recording.cluster import record_on_cluster
from halu.recording.selection import Selection, select, shard_of
from halu.recording.sweeps import split_off
from halu.recording.workers import Hosts, Outcomes, Recorder
from halu.records.manifest import SYSTEM_READER, Setup, SystemInfo
from halu.records.origin import Origin
from halu.runs.folder import RunFolder
from halu.runs.resume import new_manifest, start_or_resume, system_info
from halu.workflow.background import scoring_meanwhile
from halu.workflow.scoring import Scoring

log = logging.getLogger("halu")


def _for_control(settings: RunSettings) -> RunSettings:
    asking = tuple(stage for stage in settings.stages if stage in ("retrieval", "qa"))
    reader = None if settings.reader == SYSTEM_READER else settings.reader
    return settings.model_copy(update={"stages": asking, "reader": reader, "cluster": None, "jobs": 1})


def _note_interpreter(folder: RunFolder, now: SystemInfo) -> None:
    """The manifest names the one that recorded last, which is where `whatif` and `systems clean` find the product."""
    before = folder.manifest.system
    if (before.python, before.python_version) == (now.python, now.python_version) or not folder.unfinished:
        return
    if any(user.counted() for user in folder.users):
        shown = (
            f"{each.python} (Python {each.python_version})" if each.python else "halu's own process"
            for each in (before, now)
        )
        log.warning("The finished users were recorded in %s, and the rest will be in %s.", *shown)
    folder.change(
        system=before.model_copy(update={"python": now.python, "python_version": now.python_version})
    )


class Running:
    """What a run and its children share: the data and the judge."""

    def __init__(
        self,
        config: Config,
        judge: JudgeLike,
        reader: ReaderLike | None,
        retry_errors: bool,
        progress: Progress,
        *,
        opened: Judge | None = None,  # these two, where the caller has them already
        selection: Selection | None = None,
    ) -> None:
        if (config.run.control or config.run.sweep) and not _for_control(config.run).stages:
            raise InputError("--control and --sweep are about questions, so --stages needs retrieval or qa.")
        self.settings, self.own_reader = config.run, None if isinstance(reader, str) else reader
        self.judge = opened or open_judge(config.judge, judge)
        self.selection = selection or select(config.run)
        self.judge.prepare()
        self.retry_errors, self.progress = retry_errors, progress
        self.tried_recording = False
        self.home = Path.cwd()  # which the settings' paths start from. A system may leave it
        self.origin = Origin.of(config, self.home)

    def complete(self, folder: RunFolder, adapter: Adapter) -> list[str]:
        """The run, its repeats and its control. Gives the users that were recorded."""
        recorded = self._fill(folder, adapter, self.settings)
        once = self.settings.override(repeats=1, control=False, sweep=())
        for number in range(2, folder.manifest.repeats + 1):
            if not folder.repeat(number - 1).unfinished:
                log.info("Repeat %d of %d", number, folder.manifest.repeats)
                recorded += self._fill(folder.repeat(number), adapter, once)
            if not folder.repeat(number).started:
                break
        if not self.tried_recording:
            log.warning(
                "Recorded nothing: %s was already finished, and its figures are those of the earlier recording. "
                "Add --fresh to record again.",
                folder.path,
            )
        if folder.manifest.control:
            log.info("The control")
            self._fill(folder.control, find_adapter("window", {}), _for_control(once))
        return list(dict.fromkeys(recorded))

    def _fill(self, folder: RunFolder, adapter: Adapter, settings: RunSettings) -> list[str]:
        with ExitStack() as processes:
            with closing(Hosts(adapter, folder, settings.timeouts)) as hosts:
                reader = self._start(folder, hosts, settings)
                scoring = processes.enter_context(closing(Scoring(folder, self.judge, reader)))
                recorded = self._record(folder, hosts, settings, scoring)
            gc.collect()  # a store that lives in this process is done with
            sweep = [split_off(folder, setting) for setting in settings.sweep]
            with working_in(self.home):
                for each in (scoring, *(Scoring(child, self.judge, reader) for child in sweep)):
                    each.finish(self.progress)
        return recorded

    def _start(self, folder: RunFolder, hosts: Hosts, settings: RunSettings) -> Reader | None:
        with hosts.lend() as (_, host):
            with working_in(self.home):
                reader = open_reader(
                    settings.reader if self.own_reader is None else self.own_reader,
                    settings.reader_prompt,
                    system_answers="answer" in host.hooks,
                )
            remote = hosts.adapter.remote
            interpreter = {"python": remote.python, "python_version": remote.python_version} if remote else {}
            system = system_info(host).model_copy(update={"misreports": dict(host.misreports), **interpreter})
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
        _note_interpreter(folder, system)
        if 1 < settings.repeats < folder.manifest.repeats:
            log.warning(
                "%s already has %d repeats, and all of them count.", folder.path, folder.manifest.repeats
            )
        # These may be asked for later, and are then added to what is there.
        folder.change(
            repeats=max(settings.repeats, folder.manifest.repeats),
            control=settings.control or folder.manifest.control,
            shard_of=data.users if settings.shard else None,
            origin=self.origin,
        )
        return reader

    def _record(self, folder: RunFolder, hosts: Hosts, settings: RunSettings, scoring: Scoring) -> list[str]:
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
        with working_in(self.home):
            for id, gold in self.selection.gold(set(waiting)):
                waiting[id].write_gold(gold)
        users, adapter = list(waiting.values()), hosts.adapter
        if adapter.shared and settings.jobs > 1:
            log.info("%s asks for a single instance, so users are recorded one at a time.", adapter.name)
        jobs = 1 if adapter.shared else min(settings.jobs, len(users))
        folder.change(jobs=max(jobs, folder.manifest.jobs))
        # With one job this process is left to the system, so that its latency is its own.
        meanwhile = scoring_meanwhile(
            scoring, len(users), here_too=bool(settings.jobs > 1 or settings.cluster)
        )
        sessions = sum(self.selection.session_counts[id] for id in waiting)
        with meanwhile as on_finished, self.progress("Recording sessions", sessions) as advance:
            outcomes = Outcomes(on_finished)
            if settings.cluster:
                record_on_cluster(
                    settings.cluster, adapter, folder, users, settings.timeouts, outcomes, advance
                )
            else:
                Recorder(folder, hosts, outcomes, advance).record(users, jobs)
        return outcomes.finished
