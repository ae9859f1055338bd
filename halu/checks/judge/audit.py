"""Audits a judge on case files, or against another judge of the same run."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence

from halu.checks.judge.agreement import (
    Agreement,
    ComparedCase,
    Disagreement,
    agreement,
    agreement_by_task,
    rows_of_cases,
    rows_of_verdicts,
)
from halu.checks.judge.cases import LabelledCase
from halu.checks.judge.causes import CauseCase, attribute_cases
from halu.diagnosis.causes import CAUSES
from halu.judges.contract import Judge, verdicts_on
from halu.judges.kappa import kappa
from halu.records.base import Record
from halu.records.manifest import JudgeInfo
from halu.records.verdicts import Verdict
from halu.runs.folder import RunFolder


class Audit(Record):
    """What `halu audit --format json` prints."""

    version: int = 1
    judge: str
    against: str
    sets: dict[str, Agreement]  # by file or by task


def judge_cases(judge: Judge, cases: Sequence[LabelledCase], advance: Callable[[int], None]) -> list[Verdict]:
    plain = {at: each.case for at, each in enumerate(cases) if not isinstance(each.case, CauseCase)}
    causes = {at: each.case for at, each in enumerate(cases) if isinstance(each.case, CauseCase)}
    verdicts = {}
    for places, decided in (
        (list(plain), verdicts_on(judge, list(plain.values()))),
        (list(causes), attribute_cases(judge, list(causes.values()))),
    ):
        for index, verdict in decided:
            verdicts[places[index]] = verdict
            advance(1)
    return [verdicts[at] for at in range(len(cases))]


def audit_cases(judge: str, cases: Sequence[LabelledCase], verdicts: Sequence[Verdict], worst: int) -> Audit:
    parts = defaultdict(list)
    for each, verdict in zip(cases, verdicts, strict=True):
        parts[each.source, each.case.task].append((each, verdict))
    tasks_in = Counter(source for source, _ in parts)
    sets = {
        source if tasks_in[source] == 1 else f"{source} ({task})": (
            _on_causes if task == "cause" else _on_labels
        )(part, worst)
        for (source, task), part in parts.items()
    }
    return Audit(judge=judge, against="the labels", sets=sets)


def _on_labels(part: Sequence[tuple[LabelledCase, Verdict]], worst: int) -> Agreement:
    cases, verdicts = zip(*part, strict=True)
    return agreement(rows_of_cases(cases, enumerate(verdicts)), worst=worst)


def _on_causes(part: Sequence[tuple[LabelledCase, Verdict]], worst: int) -> Agreement:
    """No cause is the best one, so this kappa is over all the labels."""

    scored = [(each, verdict) for each, verdict in part if verdict.label]
    both = [(each, verdict) for each, verdict in scored if each.label]
    expected, given = [each.label for each, _ in both], [verdict.label for _, verdict in both]
    counts = Counter(zip(expected, given, strict=True))
    labels = [cause for cause in CAUSES if cause in expected or cause in given]
    wrong = [
        Disagreement.model_validate({**dict(verdict), "id": each.id, "task": "cause", "expected": each.label})
        for each, verdict in both
        if each.label != verdict.label
    ]
    return Agreement(
        n=len(both),
        unscored=len(part) - len(scored),
        unlabelled=len(scored) - len(both),
        accuracy=1 - len(wrong) / len(both) if both else None,
        kappa=kappa(expected, given),
        confusion={one: {other: counts[one, other] for other in labels} for one in labels if one in expected},
        disagreements=tuple(wrong[:worst]),
    )


def audit_run(folder: RunFolder, judge: JudgeInfo, against: JudgeInfo, worst: int) -> Audit:
    def session_of(item: str) -> str:
        user, _, place = item.rsplit("/", 2)
        return f"{user}/{place.partition('.')[0]}"

    rows: list[ComparedCase] = []
    for attempt in filter(None, (user.counted() for user in folder.users)):
        expected, judged = (attempt.read_verdicts(each).values() for each in (against, judge))
        rows += rows_of_verdicts(expected, judged, session_of)
    sets = {str(task): found for task, found in agreement_by_task(rows, worst=worst).items()}
    return Audit(judge=folder.manifest.name_of(judge), against=folder.manifest.name_of(against), sets=sets)
