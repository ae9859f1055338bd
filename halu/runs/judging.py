"""The judging pass: gives every item that lacks a verdict to a judge."""

import re
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from typing import get_args

from halu.config import JudgeSettings
from halu.files import short_hash
from halu.judges.cases import Case
from halu.judges.contract import Judge, decide
from halu.judges.local.weighing import measured_agreement
from halu.records.manifest import JudgeInfo
from halu.records.verdicts import Ruling, Task, Verdict, VerdictKey
from halu.runs.docket import Docket, Entry, Verdicts
from halu.runs.folder import RunFolder, UserFolder
from halu.runs.inquiry import Inquiry
from halu.runs.journal import Journal
from halu.runs.progress import Advance, Progress
from halu.runs.tables import load_tables


def judge_run(folder: RunFolder, judge: Judge, settings: JudgeSettings, progress: Progress) -> int:
    """Returns how many verdicts were added. Unscored items are tried again."""
    info = _info(folder, judge)
    total = sum(len(_open(Docket(i).entries(), a.read_verdicts(info))) for a, i in folder.recorded())
    with progress(f"Judging ({judge.name})", total) as advance:
        added = judge_users(folder, folder.users, judge, settings, advance)
    done = folder.manifest.judges[judge.name].model_copy(update={"finished": datetime.now(UTC)})
    folder.save_judge(done)
    load_tables(folder, done, keep=True)
    return added


def judge_users(
    folder: RunFolder, users: Iterable[UserFolder], judge: Judge, settings: JudgeSettings, advance: Advance
) -> int:
    info = _info(folder, judge).model_copy(update={"agreement": _kappas(settings)})
    folder.save_judge(info)
    added, spent_before = 0, judge.usage()
    try:
        for attempt, items in folder.recorded(users):
            docket, verdicts = Docket(items), attempt.read_verdicts(info)
            with Journal(attempt.verdicts(info)) as journal:
                added += _judge_entries(docket.entries(), verdicts, judge, journal, advance)
                added += _judge_entries(
                    Inquiry(docket, verdicts).entries(), verdicts, judge, journal, lambda _: None
                )
    finally:
        folder.save_judge(info.model_copy(update={"usage": info.usage + (judge.usage() - spent_before)}))
    return added


def open_cases(folder: RunFolder, judge: Judge) -> Iterator[list[Case]]:
    """The cases that `judge_run` would send, call by call, as far as can be known before it starts."""
    info = _info(folder, judge)
    for attempt, items in folder.recorded():
        docket, verdicts = Docket(items), attempt.read_verdicts(info)
        for entries in (docket.entries(), Inquiry(docket, verdicts).entries()):
            cases = (entry.case() for entry in _open(entries, verdicts))
            yield [case for case in cases if not isinstance(case, Ruling)]


def _info(folder: RunFolder, judge: Judge) -> JudgeInfo:
    description = judge.describe()
    files = f"{re.sub(r'[^a-z0-9]+', '-', judge.name.lower())[:40]}-{short_hash([judge.name, description])}"
    known = folder.manifest.judges.get(judge.name)
    if known and known.verdicts == files:
        return known
    return JudgeInfo(name=judge.name, description=description, tasks=get_args(Task), verdicts=files)


def _kappas(settings: JudgeSettings) -> dict[str, dict[str, float]]:
    measured = measured_agreement(settings.name, settings.weights)
    return {
        task: {on.cases: on.kappa for on in sets if on.kappa is not None} for task, sets in measured.items()
    }


def _open(entries: Iterable[Entry], verdicts: Verdicts) -> list[Entry]:
    return [entry for entry in entries if entry.key not in verdicts or verdicts[entry.key].label is None]


def _judge_entries(
    entries: Iterable[Entry],
    verdicts: dict[VerdictKey, Verdict],
    judge: Judge,
    journal: Journal,
    advance: Advance,
) -> int:
    def keep(key: VerdictKey, ruling: Ruling) -> None:
        item, task, scope = key
        verdicts[key] = Verdict(item=item, task=task, scope=scope, judge=judge.name, **dict(ruling))
        journal.write(verdicts[key])
        advance(1)

    entries = _open(entries, verdicts)
    keys, cases = [], []
    for entry in entries:
        if isinstance(case := entry.case(), Ruling):
            keep(entry.key, case)
        else:
            keys.append(entry.key)
            cases.append(case)
    for index, ruling in decide(judge, cases):
        keep(keys[index], ruling)
    return len(entries)
