"""Recording a run."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from halu.adapters.registry import find_adapter
from halu.api.keywords import checked_keywords
from halu.api.results import Run
from halu.config import ConfigLike, load_config
from halu.errors import InputError
from halu.files import reading_as
from halu.judges.contract import JudgeLike
from halu.plugins.process import no_silent_exit, working_in
from halu.progress import Progress, silent
from halu.readers.contract import ReaderLike
from halu.runs.folder import RunFolder
from halu.runs.resume import start_afresh
from halu.workflow.running import Running


@checked_keywords
def run(
    dataset: str | Path | None = None,
    system: str | Callable[..., Any] | None = None,
    *,
    out: str | Path,
    options: Mapping[str, Any] | None = None,
    python: str | Path | None = None,
    judge: JudgeLike | None = None,
    reader: ReaderLike | None = None,
    reader_prompt: str | Path | None = None,
    k: int | None = None,
    context_chars: int | None = None,
    errata: str | Path | None = None,
    encoding: str | None = None,
    stages: str | Sequence[str] | None = None,
    users: int | None = None,
    sessions: int | None = None,
    sample: int | None = None,
    seed: int | None = None,
    jobs: int | None = None,
    repeats: int | None = None,
    sweep: str | Sequence[str] | Mapping[str, int | Iterable[int]] | None = None,
    control: bool | None = None,
    shard: str | tuple[int, int] | None = None,
    cluster: str | None = None,
    timeouts: Mapping[str, float] | None = None,
    fresh: bool = False,
    retry_errors: bool = False,
    config: ConfigLike = None,
    progress: Progress = silent,
) -> Run:
    """Drive a memory system through a data set and judge it, or finish the run that is in `out`.

    Each keyword is the flag of `halu run` with that name. One that is not given comes from halu.toml,
    or else has the flag's default. `judge` and `reader` may be objects too, and `sweep` is as in `{"k": [1, 5]}`.
    `system` is a name, a class, or anything that builds a new one when called, such as a partial or a lambda.
    A partial's arguments count as options. A function counts by its code and the settings that it names.
    With `python`, the system runs in a process of its own under that interpreter, which need not have halu.
    A user whose recording failed does not raise: the run's report is then not `complete`.
    """
    config = load_config(config)
    settings = config.run.override(
        dataset=dataset,
        options=options,
        python=python,
        reader=reader if isinstance(reader, str) else None,
        reader_prompt=reader_prompt,
        k=k,
        context_chars=context_chars,
        errata=errata,
        encoding=encoding,
        stages=stages,
        users=users,
        sessions=sessions,
        sample=sample,
        seed=seed,
        jobs=jobs,
        repeats=repeats,
        sweep=sweep,
        control=control,
        shard=shard,
        cluster=cluster,
        timeouts=timeouts,
    )
    config = config.override(
        run=settings, judge=config.judge.override(name=judge if isinstance(judge, str) else None)
    )
    if not (system := system or settings.system):
        raise InputError("A run needs --system NAME, as a flag or under [run] in halu.toml.")

    home = Path.cwd()  # a system may change the working directory, even while it is imported
    with no_silent_exit(), working_in(home), reading_as(settings.encoding):
        # Whatever can be wrong is found before a call is paid for.
        adapter = find_adapter(system, settings.options, python=settings.python, timeouts=settings.timeouts)
        folder = RunFolder(home / out)
        with working_in(home):
            running = Running(config, judge or config.judge.name, reader, retry_errors, progress)
        with folder.writing():
            if fresh:
                start_afresh(folder)
            recorded = running.complete(folder, adapter)
    return Run(Path(out), running.judge.name, config, tuple(recorded))
