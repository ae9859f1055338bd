"""Puts labelled failures through the attribution that runs use."""

from collections.abc import Iterator, Sequence
from typing import Literal

from halu.diagnosis.causes import EvidencePath, EvidenceStatus, attribute
from halu.diagnosis.reference_overlap import ReferenceOverlap, is_stored
from halu.judges.cases import BaseCase, CoverageCase
from halu.judges.contract import Judge, verdicts_on
from halu.records.verdicts import Verdict
from halu.text.english.gist import needed_part
from halu.text.english.person import split_speaker
from halu.text.stamps import split_stamp


class CauseCase(BaseCase):
    """A wrong answer, and what each stage held of its evidence."""

    task: Literal["cause"] = "cause"
    question: str
    reference: str
    response: str
    evidence: tuple[str, ...]  # the turns that answer it
    extracted: tuple[str, ...]  # from those turns
    stored: tuple[str, ...]  # what became of those memories
    retrieved: tuple[str, ...]


def attribute_cases(judge: Judge, cases: Sequence[CauseCase]) -> Iterator[tuple[int, Verdict]]:
    """Each case's position, and its cause as the label."""
    asked = [list(_coverage_cases(case)) for case in cases]
    decided = dict(verdicts_on(judge, [each for statuses in asked for stages in statuses for each in stages]))
    verdicts = (decided[position] for position in range(len(decided)))
    for position, statuses in enumerate(asked):
        found = [[next(verdicts) for _ in stages] for stages in statuses]
        if reason := next(
            (verdict.unscored for stages in found for verdict in stages if verdict.unscored), None
        ):
            yield position, Verdict(unscored=reason)
            continue
        attribution = attribute(_path(cases[position], [stages[0] for stages in statuses], found))
        yield position, Verdict(label=attribution.cause, quote=attribution.why)


def _coverage_cases(case: CauseCase) -> Iterator[list[CoverageCase]]:
    # With no turn given, what had to be remembered is the answer itself.
    for turn in case.evidence or (f"{case.question} {case.reference}",):
        speaker, said = split_speaker(split_stamp(turn)[1], None)
        point = needed_part(said, case.question, case.reference)
        yield [
            CoverageCase(point=point, memories=memories, user=case.user or speaker, group=case.group)
            for memories in (case.extracted, case.stored, case.retrieved)
        ]


def _path(
    case: CauseCase, turns: Sequence[CoverageCase], verdicts: Sequence[Sequence[Verdict]]
) -> EvidencePath:
    words, stages = (
        ReferenceOverlap(case.question, case.reference),
        (case.extracted, case.stored, case.retrieved),
    )
    statuses = [
        words.amended(_status(*decided), turn.point, turn.user, stages)
        for turn, decided in zip(turns, verdicts, strict=True)
    ]
    return EvidencePath((*statuses, *words.missing(statuses, (turn.point for turn in turns), stages)))


def _status(extracted: Verdict, stored: Verdict, retrieved: Verdict) -> EvidenceStatus:
    return EvidenceStatus(
        captured=extracted.label == "full",
        distorted=extracted.label == "partial",
        stored=is_stored(stored.label, extracted.label == "full", turn=True),
        delivered=retrieved.label == "full",
    )
