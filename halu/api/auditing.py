"""Measuring a judge, and fitting the local one to other labels."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path

from halu.checks.judge.audit import Audit, audit_cases, audit_run, judge_cases
from halu.checks.judge.cases import read_cases
from halu.checks.judge.causes import CauseCase
from halu.config import JudgeSettings
from halu.diagnosis.answer_reading import declines
from halu.errors import InputError
from halu.files import replacing
from halu.judges.cases import AnswerCase, Case
from halu.judges.fitting import TaskCalibration
from halu.judges.registry import calibrate, open_judge
from halu.judging.case_maker import CaseMaker
from halu.judging.first_round import first_round
from halu.progress import Progress
from halu.records.manifest import JudgeInfo
from halu.records.verdicts import Verdict
from halu.runs.folder import RunFolder


def audit_files(
    paths: Sequence[Path],
    settings: JudgeSettings,
    *,
    predictions: Path | None,
    worst: int,
    progress: Progress,
) -> Audit:
    cases, judge = read_cases(paths), open_judge(settings)
    judge.prepare()
    with progress(f"Judging ({judge.name})", len(cases)) as advance:
        verdicts = judge_cases(judge, cases, advance)
    if predictions:
        with replacing(predictions) as file:
            for each, verdict in zip(cases, verdicts, strict=True):
                if isinstance(each.case, AnswerCase) and verdict.label:
                    verdict = verdict.model_copy(update={"declines": declines(each.case.response, verdict)})
                file.write(json.dumps({"id": each.id, **verdict.model_dump()}) + "\n")
    return audit_cases(judge.name, cases, verdicts, worst)


def audit_judges(run: Path, judge: str | None, against: str | None, worst: int) -> Audit:
    folder = RunFolder(run)
    audited = _judge_of(folder, judge)
    others = [name for name, each in folder.manifest.judges.items() if each != audited]
    if (against and folder.judge(against) == audited) or (not against and len(others) != 1):
        raise InputError(
            f"Auditing a run takes two judges: --judge and --against. {run} has {', '.join(folder.manifest.judges)}."
        )
    return audit_run(folder, audited, _judge_of(folder, against or others[0]), worst)


def calibrate_judge(
    sources: Sequence[Path], judge: str, *, labels_from: str | None, out: Path, progress: Progress
) -> list[TaskCalibration]:
    """Sources are case files, review sheets, or runs whose verdicts from `labels_from` serve as labels."""
    labelled = [pair for source in sources for pair in _labelled(source, judge, labels_from)]
    if not labelled:
        raise InputError("There are no labelled cases to calibrate on.")
    with progress(f"Examining cases ({judge})", len(labelled)) as advance:
        return calibrate(
            labelled, judge, out, name=", ".join(source.name for source in sources), advance=advance
        )


def _labelled(source: Path, judge: str, labels_from: str | None) -> Iterator[tuple[Case, str]]:
    if not source.is_dir():
        for each in read_cases([source]):
            if each.label and not isinstance(each.case, CauseCase):
                yield each.case, each.label
        return
    folder = RunFolder(source)
    teacher = _judge_of(folder, labels_from)
    if judge in (teacher.versioned, folder.manifest.name_of(teacher)):
        raise InputError(
            f"{judge} cannot learn from itself. Name another judge of {source} with --labels-from."
        )
    for attempt, recorded in folder.recorded():
        verdicts = attempt.read_verdicts(teacher)
        for needed in first_round(CaseMaker(recorded)):
            if (
                (verdict := verdicts.get(needed.key))
                and verdict.label
                and not isinstance(case := needed.case(), Verdict)
            ):
                yield case, verdict.label


def _judge_of(folder: RunFolder, name: str | None) -> JudgeInfo:
    if judge := folder.judge(name):
        return judge
    raise InputError(f"{folder.path} has no verdicts. `halu judge {folder.path}` adds them.")
