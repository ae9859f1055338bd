"""A run that is yet to be made, and how it differs from one that is stored."""

from dataclasses import dataclass
from pathlib import Path

from halu.adapters.host import hosted
from halu.adapters.registry import Adapter, find_adapter
from halu.config import Config, RunSettings
from halu.judges.contract import Judge
from halu.plugins.fingerprints import hidden_mark
from halu.progress import Progress
from halu.readers.contract import Reader
from halu.readers.registry import open_reader
from halu.recording.selection import Selection, shard_of
from halu.records.manifest import SYSTEM_READER, Manifest, Setup, SystemInfo
from halu.records.origin import Origin
from halu.runs.resume import new_manifest, system_info
from halu.workflow.running import Running


def adapter_of(settings: RunSettings, *, to_build: bool = True) -> Adapter:
    return find_adapter(
        settings.system or "",
        settings.options,
        python=settings.python,
        timeouts=settings.timeouts,
        to_build=to_build,
    )


@dataclass(frozen=True)
class Plan:
    config: Config
    selection: Selection

    @property
    def origin(self) -> Origin:
        return Origin.of(self.config, Path.cwd())

    def running(self, judge: Judge, retry_errors: bool, progress: Progress) -> Running:
        return Running(
            self.config, judge, None, retry_errors, progress, opened=judge, selection=self.selection
        )

    def built(self, adapter: Adapter) -> SystemInfo:
        """The system as it is now. Only an instance tells its version, so one is built in a passing folder."""
        with hosted(adapter, None, self.config.run.timeouts) as host:
            python = {
                "python": adapter.python,
                "python_version": adapter.remote and adapter.remote.python_version,
            }
            return system_info(host).model_copy(update=python)

    def manifest(self, system: SystemInfo) -> Manifest:
        """The one that the run would start with."""
        settings, data = self.config.run, self.selection.info
        reader = self._reader("answer" in system.hooks)
        setup = Setup(
            reader=reader.name if reader else SYSTEM_READER,
            reader_description=reader.describe() if reader else {},
            k=settings.k or self.selection.k,
            context_chars=settings.context_chars or self.selection.context_chars,
            stages=settings.stages,
            sweep=settings.sweep,
        )
        return new_manifest(
            data.model_copy(update={"users": shard_of(data.users, settings.shard)}), system, setup
        )

    def _reader(self, system_answers: bool) -> Reader | None:
        name, prompt = self.config.run.reader, self.config.run.reader_prompt
        if name and name.startswith("llm:"):
            from halu.readers.llm import LlmReader

            return LlmReader(name.removeprefix("llm:"), prompt, to_send=False)  # so that it needs no key
        return open_reader(name, prompt, system_answers=system_answers)


def unbuilt(adapter: Adapter, stored: SystemInfo) -> SystemInfo:
    """The system as far as it is known without an instance. The rest is taken to be as it was."""
    return stored.model_copy(
        update={
            "name": adapter.name,
            "options": adapter.recorded_options,
            "source_hash": adapter.source_hash,
            "hidden_mark": hidden_mark(adapter.options),
        }
    )
