"""Gets a judge's verdict on each of a user's items that lacks one."""

import re
from collections.abc import Iterable, Iterator
from typing import get_args

from halu.files import short_hash
from halu.files.journal import Journal
from halu.judges.cases import Case, obvious
from halu.judges.contract import NOT_ENGLISH, Judge, identity, verdicts_on
from halu.judging.case_maker import CaseMaker
from halu.judging.first_round import NeededVerdict, first_round
from halu.judging.follow_up import FollowUp
from halu.judging.judged_user import JudgedUser
from halu.llm.estimate import Estimate
from halu.progress import AdvanceShare
from halu.records.manifest import CHECKLIST, JudgeInfo
from halu.records.verdicts import Task, Verdict, VerdictKey, Verdicts
from halu.runs.folder import Attempt, RunFolder
from halu.runs.recorded_user import RecordedUser

_FIRST_ROUND = 0.8  # about its share of the work


def judge_info(folder: RunFolder, judge: Judge) -> JudgeInfo:
    """The run's record of this very judge, or a new one."""
    files = f"{re.sub(r'[^a-z0-9]+', '-', judge.name.lower())[:40]}-{short_hash(identity(judge))}"
    info = folder.manifest.judge_named(f"{judge.name}@{judge.version}")
    if not info or info.verdicts != files:
        info = JudgeInfo(
            name=judge.name,
            version=judge.version,
            description=judge.describe(),
            tasks=get_args(Task),
            verdicts=files,
        )
    return info.model_copy(update={"agreement": judge.agreement(), "checklist": CHECKLIST})


def judge_user(
    recorded: RecordedUser, attempt: Attempt, judge: Judge, info: JudgeInfo, advance: AdvanceShare
) -> tuple[JudgedUser, int]:
    """Also returns how many verdicts were added. Unscored items are tried again."""
    verdicts, maker = attempt.read_verdicts(info), CaseMaker(recorded)
    judged = JudgedUser(recorded, verdicts, info)

    def get(needed: Iterable[NeededVerdict], share: float) -> int:
        lacking = _lacking(needed, verdicts)
        for key, verdict in _decide(lacking, judge, recorded):
            verdicts[key] = verdict.on(key, judge.name)
            journal.write(verdicts[key])
            advance(share / len(lacking))
        advance(0 if lacking else share)
        return len(lacking)

    with Journal(attempt.verdicts(info)) as journal:
        added = get(first_round(maker), _FIRST_ROUND)
        follow_up = FollowUp(judged, maker)
        added += get(follow_up.missed_changes(), 0)
        added += get(follow_up, 1 - _FIRST_ROUND)
        added += get((each for each in follow_up.put_off() if each.key not in verdicts), 0)
    return judged, added


def count_missing(judged: JudgedUser) -> int:
    maker = CaseMaker(judged.recorded)
    follow_up = FollowUp(judged, maker)
    needed = (*first_round(maker), *follow_up.missed_changes(), *follow_up)
    return sum(each.key not in judged.verdicts for each in needed)


def estimate_judging(folder: RunFolder, judge: Judge) -> Estimate:
    """What judging would send, call by call, as far as can be known before it starts. This needs no key."""
    info, total = judge_info(folder, judge), Estimate()
    for attempt, recorded in folder.recorded():
        verdicts, maker = attempt.read_verdicts(info), CaseMaker(recorded)
        follow_up = FollowUp(JudgedUser(recorded, verdicts, info), maker)
        for needed in (first_round(maker), follow_up.missed_changes(), follow_up):
            cases = (each.case() for each in _lacking(needed, verdicts))
            total += judge.estimate(
                [case for case in cases if not isinstance(case, Verdict) and not obvious(case)]
            )
    return total


def _lacking(needed: Iterable[NeededVerdict], verdicts: Verdicts) -> list[NeededVerdict]:
    return [each for each in needed if each.key not in verdicts or verdicts[each.key].label is None]


def _decide(
    needed: Iterable[NeededVerdict], judge: Judge, recorded: RecordedUser
) -> Iterator[tuple[VerdictKey, Verdict]]:
    if judge.english_only and not recorded.history.is_english:
        # Not even those that take no reading: alone, they would pass for the figure.
        yield from ((each.key, NOT_ENGLISH) for each in needed)
        return
    keys: list[VerdictKey] = []
    cases: list[Case] = []
    for key, make in needed:
        if isinstance(case := make(), Verdict):
            yield key, case
        else:
            keys.append(key)
            cases.append(case)
    for index, verdict in verdicts_on(judge, cases):
        yield keys[index], verdict
