"""Audits a judge on case files, or against another judge of the same run."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence

from halu.checks.agreement import (
    Agreement,
    Disagreement,
    Row,
    agreement,
    agreement_by_task,
    rows_of_cases,
    rows_of_verdicts,
)
from halu.checks.cases import LabelledCase
from halu.checks.causes import CauseCase, attribute_cases
from halu.judges.contract import Judge, decide
from halu.records.base import Record
from halu.records.manifest import JudgeInfo
from halu.records.verdicts import Ruling
from halu.runs.causes import CAUSES
from halu.runs.folder import RunFolder


class Audit(Record):
    """What `halu audit --format json` prints."""

    version: int = 1
    judge: str
    against: str
    sets: dict[str, Agreement]  # by file or by task


def rule_on(judge: Judge, cases: Sequence[LabelledCase], advance: Callable[[int], None]) -> list[Ruling]:
    plain = {at: each.case for at, each in enumerate(cases) if not isinstance(each.case, CauseCase)}
    causes = {at: each.case for at, each in enumerate(cases) if isinstance(each.case, CauseCase)}
    rulings = {}
    for places, ruled in (
        (list(plain), decide(judge, list(plain.values()))),
        (list(causes), attribute_cases(judge, list(causes.values()))),
    ):
        for index, ruling in ruled:
            rulings[places[index]] = ruling
            advance(1)
    return [rulings[at] for at in range(len(cases))]


def audit_cases(judge: str, cases: Sequence[LabelledCase], rulings: Sequence[Ruling], worst: int) -> Audit:
    parts = defaultdict(list)
    for each, ruling in zip(cases, rulings, strict=True):
        parts[each.source, each.case.task].append((each, ruling))
    tasks_in = Counter(source for source, _ in parts)
    sets = {
        source if tasks_in[source] == 1 else f"{source} ({task})": (
            _on_causes if task == "cause" else _on_labels
        )(part, worst)
        for (source, task), part in parts.items()
    }
    return Audit(judge=judge, against="the labels", sets=sets)


def _on_labels(part: Sequence[tuple[LabelledCase, Ruling]], worst: int) -> Agreement:
    cases, rulings = zip(*part, strict=True)
    return agreement(rows_of_cases(cases, enumerate(rulings)), worst=worst)


def _on_causes(part: Sequence[tuple[LabelledCase, Ruling]], worst: int) -> Agreement:
    """No cause is the best one, so this kappa is over all the labels."""
    from sklearn.metrics import cohen_kappa_score

    scored = [(each, ruling) for each, ruling in part if ruling.label]
    both = [(each, ruling) for each, ruling in scored if each.label]
    expected, given = [each.label for each, _ in both], [ruling.label for _, ruling in both]
    counts = Counter(zip(expected, given, strict=True))
    labels = [cause for cause in CAUSES if cause in expected or cause in given]
    wrong = [
        Disagreement.model_validate({**dict(ruling), "id": each.id, "task": "cause", "expected": each.label})
        for each, ruling in both
        if each.label != ruling.label
    ]
    return Agreement(
        n=len(both),
        unscored=len(part) - len(scored),
        unlabelled=len(scored) - len(both),
        accuracy=1 - len(wrong) / len(both) if both else None,
        kappa=float(cohen_kappa_score(expected, given)) if len(set(expected)) > 1 else None,
        confusion={one: {other: counts[one, other] for other in labels} for one in labels if one in expected},
        disagreements=tuple(wrong[:worst]),
    )


def audit_run(folder: RunFolder, judge: JudgeInfo, against: JudgeInfo, worst: int) -> Audit:
    def session_of(item: str) -> str:
        user, _, place = item.rsplit("/", 2)
        return f"{user}/{place.partition('.')[0]}"

    rows: list[Row] = []
    for attempt in filter(None, (user.counted() for user in folder.users)):
        expected, judged = (attempt.read_verdicts(each).values() for each in (against, judge))
        rows += rows_of_verdicts(expected, judged, session_of)
    sets = {str(task): found for task, found in agreement_by_task(rows, worst=worst).items()}
    return Audit(judge=judge.name, against=against.name, sets=sets)
