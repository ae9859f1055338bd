"""A run as tables. Analysis starts from these, and reads no text."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Self

import polars as pl

from halu.analysis.columns import COLUMNS, Row
from halu.analysis.rows import UserRows
from halu.diagnosis.question_checks import traced_by_ceiling
from halu.judging.judged_user import JudgedUser
from halu.records.base import Record
from halu.records.manifest import JudgeInfo, Manifest
from halu.records.metric import Metric

Frames = dict[str, pl.DataFrame]


class Totals(Record):
    """What is true of some users as a whole."""

    finished: dict[str, datetime] = {}  # when each was
    pending: int = 0  # answers and verdicts that running the same command again would add
    verdict_count: int = 0
    echoes: bool = False
    made_up_times: bool = False
    lacks_last_probes: bool = False
    sees_extraction: bool = False
    sees_store: bool = False
    has_actions: bool = False
    traced_by_ceiling: bool = False
    unscored_reasons: Counter[str] = Counter()
    error_messages: Counter[str] = Counter()
    misreports: dict[str, str] = {}

    def __add__(self, other: Self) -> Self:
        def both(name: str) -> object:
            ours, theirs = getattr(self, name), getattr(other, name)
            return ours | theirs if type(ours) in (bool, dict) else ours + theirs

        return self.model_copy(update={name: both(name) for name in type(self).model_fields})


@dataclass(frozen=True)
class UserTables:
    """Of one user, or of several."""

    totals: Totals
    frames: Frames

    @classmethod
    def joined(cls, parts: Sequence["UserTables"]) -> "UserTables":
        frames = {
            table: pl.concat(
                [pl.DataFrame(schema=columns), *(part.frames[table] for part in parts)], rechunk=False
            )
            for table, columns in COLUMNS.items()
        }
        return cls(sum((part.totals for part in parts), Totals()), frames)


@dataclass(frozen=True)
class Tables:
    """Of a whole run, under one judge."""

    manifest: Manifest
    judge: JudgeInfo | None
    totals: Totals
    frames: Frames
    measured: dict[str, Metric] | None = None  # its figures, if they were kept
    diagnosed: str | None = None  # and its diagnosis, as JSON


def tabulate(judged: JudgedUser, missing_verdicts: int) -> UserTables:
    rows: defaultdict[str, list[Row]] = defaultdict(list)
    for table, row in UserRows(judged):
        rows[table].append(row)
    frames = {table: pl.DataFrame(rows[table], schema=columns) for table, columns in COLUMNS.items()}
    return UserTables(_totals(judged, missing_verdicts), frames)


def _totals(judged: JudgedUser, missing_verdicts: int) -> Totals:
    recorded, trace = judged.recorded, judged.recorded.trace
    assert trace.end
    asked = recorded.questions if "qa" in recorded.stages else ()
    reader_errors = (answer.error for answer in trace.answered.values() if not answer.by_system)
    return Totals(
        finished={recorded.history.id: trace.end.time},
        pending=missing_verdicts + sum(not (item.answer or item.search.error) for item in asked),
        verdict_count=len(judged.verdicts),
        echoes=recorded.echoes,
        made_up_times=trace.made_up_times,
        lacks_last_probes=not trace.end.probed_again,
        sees_extraction=bool(recorded.extracted or trace.listed),
        sees_store=bool(trace.listed),
        has_actions=trace.has_actions,
        misreports=trace.misreports,
        traced_by_ceiling=traced_by_ceiling(judged),
        unscored_reasons=Counter(
            filter(None, (*(each.unscored for each in judged.verdicts.values()), *reader_errors))
        ),
        error_messages=Counter(call.error for call in trace.system_errors if call.error),
    )
