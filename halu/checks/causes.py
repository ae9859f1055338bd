"""Puts labelled failures through the attribution that runs use."""

from collections.abc import Iterator, Sequence
from typing import Literal

from halu.judges.cases import BaseCase, CoverageCase
from halu.judges.contract import Judge, decide
from halu.records.verdicts import Ruling
from halu.runs.answer_words import AnswerWords
from halu.runs.causes import Lead, Trail, attribute
from halu.text.gist import needed_part
from halu.text.person import split_speaker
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


def attribute_cases(judge: Judge, cases: Sequence[CauseCase]) -> Iterator[tuple[int, Ruling]]:
    """Each case's position, and its cause as the label."""
    asked = [list(_coverage_cases(case)) for case in cases]
    ruled = dict(decide(judge, [each for leads in asked for stages in leads for each in stages]))
    rulings = (ruled[position] for position in range(len(ruled)))
    for position, leads in enumerate(asked):
        found = [[next(rulings) for _ in stages] for stages in leads]
        if reason := next(
            (ruling.unscored for stages in found for ruling in stages if ruling.unscored), None
        ):
            yield position, Ruling(unscored=reason)
            continue
        attribution = attribute(_trail(cases[position], [stages[0] for stages in leads], found))
        yield position, Ruling(label=attribution.cause, quote=attribution.why)


def _coverage_cases(case: CauseCase) -> Iterator[list[CoverageCase]]:
    # With no turn given, what had to be remembered is the answer itself.
    for turn in case.evidence or (f"{case.question} {case.reference}",):
        speaker, said = split_speaker(split_stamp(turn)[1], None)
        point = needed_part(said, case.question, case.reference)
        yield [
            CoverageCase(point=point, memories=memories, user=case.user or speaker, group=case.group)
            for memories in (case.extracted, case.stored, case.retrieved)
        ]


def _trail(case: CauseCase, turns: Sequence[CoverageCase], rulings: Sequence[Sequence[Ruling]]) -> Trail:
    words, stages = AnswerWords(case.question, case.reference), (case.extracted, case.stored, case.retrieved)
    leads = [
        words.amended(_lead(*ruled), turn.point, turn.user, stages)
        for turn, ruled in zip(turns, rulings, strict=True)
    ]
    return Trail((*leads, *words.missing(leads, (turn.point for turn in turns), stages)))


def _lead(extracted: Ruling, stored: Ruling, retrieved: Ruling) -> Lead:
    return Lead(
        captured=extracted.label == "full",
        distorted=extracted.label == "partial",
        stored=stored.label == "full",
        delivered=retrieved.label == "full",
    )
