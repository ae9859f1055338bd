"""Recording a run."""

import logging
import platform
from collections.abc import Mapping
from contextlib import closing
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

from halu.adapters.host import Host
from halu.adapters.registry import find_adapter
from halu.api.datasets import Selection, select
from halu.api.results import Run
from halu.config import Config, ConfigLike, RunSettings, load_config
from halu.errors import InputError
from halu.judges.registry import open_judge
from halu.readers.contract import Reader
from halu.readers.registry import open_reader
from halu.records.manifest import SYSTEM_READER, DataInfo, Manifest, Setup, SystemInfo
from halu.runs.folder import RunFolder
from halu.runs.judging import judge_run
from halu.runs.progress import Progress, silent
from halu.runs.reading import read_questions
from halu.runs.recording import Hosts, Recorder
from halu.version import __version__

log = logging.getLogger("halu")

_LIBRARIES = ("numpy", "onnxruntime", "polars", "pystemmer", "scipy", "tokenizers", "openai", "instructor")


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
    # Whatever can be wrong is found before a call is paid for.
    job = _Job(config, system, retry_errors, progress)
    folder = RunFolder(out)
    with folder.writing():
        if fresh:
            start_afresh(folder)
        recorded = job.fill(folder, config.run.repeats)
        for number in range(2, folder.manifest.repeats + 1):
            if folder.repeat(number - 1).unfinished:
                break
            log.info("Repeat %d of %d", number, folder.manifest.repeats)
            with (child := folder.repeat(number)).writing():
                recorded += job.fill(child)
    if not job.tried_recording:
        log.warning(
            "Recorded nothing: %s was already finished, and its figures are those of the earlier recording. "
            "Add --fresh to record again.",
            folder.path,
        )
    return Run(folder.path, job.judge.name, config, tuple(dict.fromkeys(recorded)))


class _Job:
    """What one `run` command was asked to do."""

    def __init__(
        self, config: Config, system: str | type | None, retry_errors: bool, progress: Progress
    ) -> None:
        self.config, self.settings, self.retry_errors, self.progress = (
            config,
            config.run,
            retry_errors,
            progress,
        )
        if not (system := system or config.run.system):
            raise InputError("A run needs --system NAME, as a flag or under [run] in halu.toml.")
        self.adapter = find_adapter(system, config.run.options)
        self.judge = open_judge(config.judge)
        self.selection = select(config.run)
        self.judge.prepare()
        self.tried_recording = False

    def fill(self, folder: RunFolder, repeats: int = 1) -> list[str]:
        """Record, read and judge whatever the folder lacks. Gives the users that were recorded."""
        settings = self.settings
        with closing(Hosts(self.adapter, folder, settings.timeouts)) as hosts:
            host = hosts.take()
            hosts.give_back(host)
            reader = open_reader(
                settings.reader, settings.reader_prompt, system_answers="answer" in host.hooks
            )
            start_or_resume(
                folder,
                new_manifest(
                    self.selection.info, _system_info(host), _setup(settings, self.selection, reader)
                ),
            )
            if repeats > folder.manifest.repeats:
                folder.save(folder.manifest.model_copy(update={"repeats": repeats}))
            recorded = self._record(folder, hosts)
        if reader and "qa" in settings.stages:
            read_questions(folder, reader, self.progress)
        judge_run(folder, self.judge, self.config.judge, self.progress)
        return recorded

    def _record(self, folder: RunFolder, hosts: Hosts) -> list[str]:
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
        if self.adapter.shared and self.settings.jobs > 1:
            log.info("%s asks for a single instance, so users are recorded one at a time.", self.adapter.name)
        jobs = 1 if self.adapter.shared else min(self.settings.jobs, len(waiting))
        if jobs > folder.manifest.jobs:
            folder.save(folder.manifest.model_copy(update={"jobs": jobs}))
        with self.progress(
            "Recording sessions", sum(self.selection.session_counts[id] for id in waiting)
        ) as advance:
            recorder = Recorder(folder, hosts, advance)
            recorder.record(list(waiting.values()), jobs)
        return recorder.finished


def _setup(settings: RunSettings, selection: Selection, reader: Reader | None) -> Setup:
    return Setup(
        reader=reader.name if reader else SYSTEM_READER,
        reader_description=reader.describe() if reader else {},
        k=settings.k or selection.k,
        context_chars=settings.context_chars or selection.context_chars,
        stages=settings.stages,
    )


def _system_info(host: Host) -> SystemInfo:
    adapter = host.adapter
    options, description = adapter.recorded_options, host.describe()
    declared = description.get("version", getattr(host.instance, "version", None))
    return SystemInfo(
        name=adapter.name,
        options=options,
        source_sha256=adapter.source_sha256,
        version=str(declared) if isinstance(declared, str | int | float) else None,
        description=description,
        hooks=tuple(sorted(host.hooks)),
    )


def new_manifest(data: DataInfo, system: SystemInfo, setup: Setup) -> Manifest:
    versions = {
        "halu": __version__,
        "python": platform.python_version(),
        **{name: version(name) for name in _LIBRARIES},
    }
    return Manifest(created=datetime.now(UTC), versions=versions, data=data, system=system, setup=setup)


def start_afresh(folder: RunFolder) -> None:
    if moved := folder.set_aside():
        log.info("The earlier run was moved to %s.", moved)


def start_or_resume(folder: RunFolder, manifest: Manifest) -> None:
    if folder.has_orphans:
        raise InputError(f"{folder.path} has recordings but no manifest.json. Restore it, or add --fresh.")
    if not folder.started:
        folder.save(manifest)
    elif differences := folder.manifest.differences(manifest):
        if any(user.counted() for user in folder.users):
            raise InputError(
                f"{folder.path} holds another run: {'; '.join(differences)}. "
                "Choose another --out, or add --fresh to start again."
            )
        # Nothing in it counts, so there is nothing to mix: mending a broken adapter needs no --fresh.
        folder.set_aside(keep_workdirs=True)
        folder.save(manifest)
