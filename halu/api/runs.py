"""Recording a run."""

import logging
import platform
import random
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime
from importlib.metadata import version
from itertools import islice
from pathlib import Path
from typing import Any

from halu.adapters.host import Host
from halu.adapters.registry import find_adapter
from halu.api.results import Run
from halu.config import ConfigLike, RunSettings, load_config
from halu.errors import InputError
from halu.files import sha256_of
from halu.formats.datasets import read_histories
from halu.judges.registry import open_judge
from halu.memory_points.history import History
from halu.readers.contract import Reader
from halu.readers.registry import open_reader
from halu.records.manifest import SYSTEM_READER, DataInfo, Manifest, Setup, SystemInfo
from halu.runs.folder import RunFolder, UserFolder
from halu.runs.judging import judge_run
from halu.runs.progress import Progress, silent
from halu.runs.reading import read_questions
from halu.runs.recording import Hosts, Recorder
from halu.text.language import looks_english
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
    chosen = config.run.override(dataset=dataset, options=options, **settings)
    system = system or chosen.system
    if chosen.dataset is None or system is None:
        missing = "--dataset FILE" if chosen.dataset is None else "--system NAME"
        raise InputError(f"A run needs {missing}, as a flag or under [run] in halu.toml.")

    # Whatever can be wrong is found here, before a call is paid for.
    adapter = find_adapter(system, chosen.options)
    judging = config.judge.override(name=judge)
    the_judge = open_judge(judging)
    selection = _select(chosen.dataset, chosen)
    the_judge.prepare()

    folder = RunFolder(out)
    with folder.writing():
        if fresh:
            start_afresh(folder)
        with closing(Hosts(adapter, folder, chosen.timeouts)) as hosts:
            host = hosts.take()
            hosts.give_back(host)
            reader = open_reader(chosen.reader, chosen.reader_prompt, system_answers="answer" in host.hooks)
            setup = _setup(chosen, reader)
            start_or_resume(folder, new_manifest(selection.info, _system_info(host), setup))
            waiting = _users_to_record(folder, retry_errors)
            recorded = _record(folder, hosts, waiting, selection, chosen.jobs, progress) if waiting else []
        if reader and "qa" in setup.stages:
            read_questions(folder, reader, progress)
        judge_run(folder, the_judge, judging, progress)
    return Run(folder.path, judge=the_judge.name, config=config, recorded=tuple(recorded))


@dataclass(frozen=True)
class _Selection:
    path: Path
    info: DataInfo
    session_counts: dict[str, int]

    def histories(self, ids: set[str]) -> Iterator[History]:
        wanted = (history for history in read_histories(self.path) if history.id in ids)
        return (history.first_sessions(self.info.sessions) for history in islice(wanted, len(ids)))


def _select(path: Path, settings: RunSettings) -> _Selection:
    """Reads, and so checks, all the data that the run may use."""
    counts, english = {}, True
    for history in islice(read_histories(path), settings.users):
        counts[history.id] = len(history.sessions[: settings.sessions])
        english = english and is_english(history)
    ids = list(counts)
    if settings.sample and settings.sample < len(ids):
        drawn = set(random.Random(settings.seed).sample(ids, settings.sample))
        ids = [id for id in ids if id in drawn]
    elif settings.sample and settings.sample > len(ids):
        log.warning("--sample draws users, and there are only %d. --sessions makes each shorter.", len(ids))
    info = DataInfo(
        name=path.name, sha256=sha256_of(path), users=tuple(ids), sessions=settings.sessions, english=english
    )
    return _Selection(path, info, counts)


def is_english(history: History) -> bool:
    return looks_english(" ".join(message.content[:500] for message in islice(history.messages.values(), 40)))


def _setup(settings: RunSettings, reader: Reader | None) -> Setup:
    return Setup(
        reader=reader.name if reader else SYSTEM_READER,
        reader_description=reader.describe() if reader else {},
        k=settings.k,
        context_chars=settings.context_chars,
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


def _users_to_record(folder: RunFolder, retry_errors: bool) -> list[UserFolder]:
    waiting = [
        user
        for user in folder.users
        if not (attempt := user.counted()) or (retry_errors and attempt.read_trace().system_errors)
    ]
    if not waiting:
        log.warning(
            "Recorded nothing: %s was already finished, and its figures are those of the earlier recording. "
            "Add --fresh to record again.",
            folder.path,
        )
    elif kept := len(folder.users) - len(waiting):
        log.info("Resuming: %d of %d users are finished and kept.", kept, len(folder.users))
    return waiting


def _record(
    folder: RunFolder,
    hosts: Hosts,
    users: Sequence[UserFolder],
    selection: _Selection,
    jobs: int,
    progress: Progress,
) -> list[str]:
    by_id = {user.id: user for user in users}
    for history in selection.histories(set(by_id)):
        by_id[history.id].write_gold(history)
    if hosts.adapter.shared and jobs > 1:
        log.info("%s asks for a single instance, so users are recorded one at a time.", hosts.adapter.name)
    jobs = 1 if hosts.adapter.shared else min(jobs, len(users))
    if jobs > folder.manifest.jobs:
        folder.save(folder.manifest.model_copy(update={"jobs": jobs}))
    with progress("Recording sessions", sum(selection.session_counts[id] for id in by_id)) as advance:
        recorder = Recorder(folder, hosts, advance)
        recorder.record(users, jobs)
    return recorder.finished
