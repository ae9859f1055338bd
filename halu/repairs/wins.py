"""Counts the questions that each repair won back."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Literal, NamedTuple

import polars as pl

from halu.analysis import statistics
from halu.diagnosis.causes import CAUSE_STAGES
from halu.records.base import Record
from halu.records.shown import Shown
from halu.repairs.retries import REPAIRABLE


class Tried(NamedTuple):
    item: str  # in the run itself
    stages: tuple[str, ...]
    won: bool | None  # None: it is unscored


class StageWins(Record):
    tried: int
    won_back: int
    low: float  # the 95% interval, for as many questions of users like these
    high: float
    unscored: int = 0
    items: tuple[str, ...] = ()  # that were won back


class WhatIf(Shown):
    """What `halu whatif --format json` prints."""

    version: int = 1
    complete: bool
    measure: Literal["qa.correct", "qa.ceiling"]
    questions: int
    lost: int
    stages: dict[str, StageWins]
    need_two: dict[str, int]  # won back only by these repairs together, such as "extraction + update"


def count_wins(
    tried: Sequence[Tried], questions: pl.DataFrame, measure: Literal["qa.correct", "qa.ceiling"]
) -> WhatIf:
    """`questions` are all that the measure is over, with `item`, `user`, `session` and `value`."""
    by_stages: defaultdict[tuple[str, ...], list[Tried]] = defaultdict(list)
    for each in tried:
        by_stages[each.stages].append(each)
    stages = {
        stage: _wins(by_stages[stage,], questions)
        for stage in REPAIRABLE
        if stage in CAUSE_STAGES or (stage,) in by_stages
    }
    by_one = {item for wins in stages.values() for item in wins.items}
    return WhatIf(
        complete=all(each.won is not None for each in tried),
        measure=measure,
        questions=len(questions),
        lost=len(questions.filter(value=0)),
        stages=stages,
        need_two=Counter(" + ".join(each.stages) for each in tried if each.won and each.item not in by_one),
    )


def _wins(tried: Sequence[Tried], questions: pl.DataFrame) -> StageWins:
    won = [each.item for each in tried if each.won]
    _, low, high = statistics.rate(
        statistics.Sample.of(questions.with_columns(value=pl.col("item").is_in(won).cast(float)))
    )
    return StageWins(
        tried=len(tried),
        won_back=len(won),
        low=round((low or 0) * len(questions), 1),
        high=round((high or 0) * len(questions), 1),
        unscored=sum(each.won is None for each in tried),
        items=tuple(won),
    )
