"""What a fix would win."""

import logging
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, Literal

from halu.adapters.host import hosted
from halu.adapters.isolated.interpreters import recorded_interpreter
from halu.adapters.registry import Adapter, adapter_again
from halu.analysis.definitions import DEFINITIONS
from halu.analysis.table_cache import load_tables
from halu.api.results import Run, RunLike, load
from halu.config import ConfigLike
from halu.diagnosis.checks import Check
from halu.errors import IncompleteError, InputError
from halu.judges.contract import Judge, JudgeLike
from halu.judges.registry import open_judge
from halu.judging.case_maker import CaseMaker
from halu.judging.judged_user import JudgedUser
from halu.judging.runner import judge_info
from halu.llm.estimate import Estimate
from halu.progress import Progress, silent
from halu.readers.contract import Reader, ReaderLike, ReaderRequest
from halu.readers.llm import LlmReader
from halu.readers.registry import open_reader
from halu.records.manifest import CHECKLIST, IMPORTED, SYSTEM_READER
from halu.records.verdicts import Verdict
from halu.repairs.faults import RunFacts
from halu.repairs.retries import Retry, placed, retries_of, write_user
from halu.repairs.system_reader import answer_with
from halu.repairs.wins import Tried, WhatIf, count_wins
from halu.runs.folder import Attempt, RunFolder
from halu.workflow.scoring import Scoring

log = logging.getLogger("halu")


def whatif(
    run: RunLike,
    *,
    judge: JudgeLike | None = None,
    reader: ReaderLike | None = None,
    reader_prompt: str | Path | None = None,
    system: str | Callable[..., Any] | None = None,
    options: Mapping[str, Any] | None = None,
    python: str | Path | None = None,
    config: ConfigLike = None,
    progress: Progress = silent,
) -> WhatIf:
    """Ask the failed questions again, with one stage's faults repaired from the gold. The memory is not written to.

    The judge, reader, system and `python` are the run's own. Give them only where its manifest cannot say
    where they are.
    """
    repairing = _Repairing(load(run, config=config), judge)
    own_reader = repairing.reader(reader, reader_prompt)
    adapter = repairing.adapter(system, options or {}, str(python) if python else None)
    repairing.judge.prepare()
    with repairing.folder.writing():
        return repairing.result(own_reader, adapter, progress)


def estimate_whatif(
    run: RunLike,
    *,
    reader_prompt: str | Path | None = None,
    judge: str | None = None,
    config: ConfigLike = None,
) -> Estimate:
    """What `whatif` would send to an LLM reader and judge, if nothing of it had been done yet."""
    repairing, total = _Repairing(load(run, config=config), judge), Estimate()
    kind, _, model = repairing.folder.manifest.setup.reader.partition(":")
    prompt = Path(reader_prompt) if reader_prompt else None
    reader = LlmReader(model, prompt, to_send=False) if kind == "llm" and not repairing.by_ceiling else None
    for _, judged, retries in repairing.retries():
        maker, name = CaseMaker(judged.recorded), judged.recorded.history.name
        if repairing.by_ceiling:
            cases = [
                maker.coverage(each.item.session, evidence.gold, evidence.text, each.context)
                for each in retries
                for evidence in each.item.evidence
            ]
        else:  # the new answers will be about as long as the old
            cases = [
                maker.answer(each.item, each.item.response or "", each.item.question.answer)
                for each in retries
            ]
        total += repairing.judge.estimate([case for case in cases if not isinstance(case, Verdict)])
        if reader:
            asked = ((each.item.question, each.context) for each in retries)
            total += reader.estimate([ReaderRequest(q.text, context, q.time, name) for q, context in asked])
    return total


class _Repairing:
    def __init__(self, run: Run, judge: JudgeLike | None) -> None:
        self.folder, setup = RunFolder(run.path.absolute()), RunFolder(run.path).manifest.setup
        if "retrieval" not in setup.stages:
            raise InputError(
                f"{run.path} has no contexts to repair: it was made without the retrieval stage."
            )
        self.judge = _judge_of(run, judge)
        self.info = judge_info(self.folder, self.judge)
        if not self.folder.judge_like(self.info):
            raise InputError(
                f"{run.path} was not judged by {self.judge.name} as it is set up now. "
                "Give the same weights or prompts, or run `halu judge` first."
            )
        self._run = Run(run.path, self.folder.manifest.name_of(self.info), run.config)
        # An imported run's reader cannot be asked again.
        self.by_ceiling = not setup.has_reader or setup.reader == IMPORTED

    def reader(self, given: ReaderLike | None, prompt: str | Path | None) -> Reader | None:
        setup = self.folder.manifest.setup
        if self.by_ceiling or setup.reader == SYSTEM_READER:
            return None
        reader = open_reader(given or setup.reader, Path(prompt) if prompt else None, system_answers=False)
        if not reader or (reader.name, reader.describe()) != (setup.reader, setup.reader_description):
            raise InputError(
                f"The run was answered by {setup.reader}, set up in another way. "
                "Give the same --reader and --reader-prompt as then."
            )
        return reader

    def adapter(
        self, given: str | Callable[..., Any] | None, options: Mapping[str, Any], python: str | None
    ) -> Adapter | None:
        manifest = self.folder.manifest
        if self.by_ceiling or manifest.setup.reader != SYSTEM_READER:
            return None
        where = (manifest.system.path or "").rpartition(":")[0]
        if not given and (not manifest.system.path or (where.endswith(".py") and not Path(where).is_file())):
            raise InputError(f"{manifest.system.name} answered this run. Say where it is, with --system.")
        system = given or manifest.system.path or ""
        log.info("Building %s, to call its `answer`.", getattr(system, "__name__", system))
        python = python or recorded_interpreter(manifest.system)
        adapter = adapter_again(
            system, manifest.system.options, options, python, self._run.config.run.timeouts
        )
        if "answer" not in adapter.hooks:
            raise InputError(f"{adapter.name} has no `answer` method, and the run's system had one.")
        if adapter.kind and adapter.source_hash != manifest.system.source_hash:
            log.warning(
                "%s has changed since the run, so what it wins may not be the repairs' alone.", adapter.name
            )
        return adapter

    def retries(self) -> Iterator[tuple[Attempt, JudgedUser, list[Retry]]]:
        run, info = self._run, self.folder.judge_like(self.info)
        assert info
        frames = run.data.frames
        facts = RunFacts(
            misses_changes=next(
                iter(frames["failures"].filter("missed_change", repeat=0)["cause"]), "update"
            ),
            keeps_old_values=any(
                f.clear and f.check == Check.OLD_VALUE_KEPT for f in run.report.diagnosis.findings
            ),
            foreign=set(frames["strangers"].filter(repeat=0).select("user", "mark").rows()),
        )
        for attempt, recorded in self.folder.recorded():
            judged = JudgedUser(recorded, attempt.read_verdicts(info), info)
            yield attempt, judged, list(retries_of(judged, facts, by_ceiling=self.by_ceiling))

    def result(self, reader: Reader | None, adapter: Adapter | None, progress: Progress) -> WhatIf:
        judged_as = self.folder.judge_like(self.info)
        if judged_as and judged_as.checklist < CHECKLIST:
            log.info("An earlier release judged this run. Adding the verdicts that it did not ask for.")
            Scoring(self.folder, self.judge).finish(progress, as_default=False)
        if reason := self._run.data.incomplete_because:
            raise IncompleteError(f"{self.folder.path} is incomplete: {reason}.")
        measure: Literal["qa.correct", "qa.ceiling"] = "qa.ceiling" if self.by_ceiling else "qa.correct"
        questions = DEFINITIONS[measure].observe(self._run.data.frames).filter(repeat=0).drop_nulls("value")
        if questions.is_empty():
            raise InputError(
                f"There is nothing to repair: {measure} is not measured ({self._run.report[measure].reason})."
            )

        child, origins = self._child(), dict[str, tuple[str, tuple[str, ...]]]()
        users = {user.id: user for user in child.users}
        for attempt, judged, retries in self.retries():
            if retries:
                user = judged.recorded.history.id
                write_user(users[user], attempt, judged, retries)
                origins |= {id: (each.item.id, each.stages) for id, _, each in placed(user, retries)}
        if adapter and origins:
            with hosted(adapter, None, self._run.config.run.timeouts) as host:
                for each in (each for each in child.users if each.counted()):
                    answer_with(host, each)
        Scoring(child, self.judge, reader).finish(progress)
        again = load_tables(child, child.judge_like(self.info)).frames["questions"]
        won = again["ceiling"] if self.by_ceiling else again["label"] == "correct"
        results = dict(zip(again["item"], won, strict=True))
        tried = [Tried(*origin, results.get(id)) for id, origin in origins.items()]
        return count_wins(tried, questions, measure)

    def _child(self) -> RunFolder:
        child, manifest = self.folder.whatif(self.info), self.folder.manifest
        if not child.started:
            stages = ("retrieval",) if self.by_ceiling else ("qa",)
            setup = manifest.setup.model_copy(update={"stages": stages, "sweep": ()})
            child.save(
                manifest.model_copy(update={"setup": setup, "judges": {}, "repeats": 1, "control": False})
            )
        return child


def _judge_of(run: Run, given: JudgeLike | None) -> Judge:
    info = RunFolder(run.path).judge(run.judge)
    if given is None and (not info or info.imported):
        raise InputError(
            f"{run.path} has no verdicts from a judge that can be asked. Run `halu judge` first."
        )
    if given is None and info:
        given = info.versioned if info.versioned == "local@1" else info.name
    return open_judge(run.config.judge, given)
