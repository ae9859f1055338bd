"""Each check's count, against what the judge's own errors would give, and the patterns in its failures.

The judge errs too, so even a sound memory fails some checks. A check's count is a *finding* only if both of these
hold:

- The judge's own errors would give that count less than once in a hundred runs.
- The share that failed is over twice the judge's error rate, or over ten points above it.

That error rate is the measured one for a built-in judge, and at least 5%. There are two exceptions: it is 3% for a
memory that keeps the words that were said, and zero for a fact whose very row is still in the store. On long,
compound gold a judge errs more than was measured, so read a few items with `halu explain` before you act.
"""

from collections.abc import Iterator

import polars as pl

from halu.analysis import statistics
from halu.analysis.columns import BETWEEN_TRAITS
from halu.analysis.run_data import RunData
from halu.analysis.statistics import Sample
from halu.diagnosis.checks import CHECKS, Check
from halu.diagnosis.traits import Way
from halu.judges.measured import measured
from halu.records.base import Record

_UNLIKELY = 0.01  # there are a dozen checks, and a sound memory must pass them all
_LEAST_ERROR = 0.03  # no judge and no gold is perfect
_LEAST_ON_PARAPHRASE = 0.05  # also for a judge that was never measured
_WIDEST_MARGIN = 0.1
_REWORDED = 0.2  # from this share of a run's texts, the judge errs as it was measured to
_PATTERN_SHARE = 0.3  # of a check's failures
_MOST_PATTERNS = 3
# A row that is lost at once and one that is lost later are evidence of the same fault.
_OF_VANISHED_ROWS = (Check.CHANGE_NOT_WRITTEN, Check.FACT_LOST)

col = pl.col


class Finding(Record):
    stage: str
    check: str
    count: int
    of: int
    low: float  # the 95% interval of count / of
    high: float
    error: float  # its standard error
    judge_error: float  # the share that a sound memory would be charged with
    clear: bool  # the count is beyond that

    @property
    def excess(self) -> float:
        return self.count / self.of - self.judge_error


class Pattern(Record):
    """A trait that many of a check's failures share."""

    stage: str
    check: str
    trait: str
    count: int
    of: int
    among_sound: float | None  # the share of the other items that have it, if they can
    example: str  # an item


def findings_of(data: RunData) -> list[Finding]:
    """The strongest first."""
    found, vanished = [], data.frames["checks"].filter(col("check").is_in(_OF_VANISHED_ROWS), repeat=0)
    for (stage, check), items in _groups(data):
        sample = Sample.of(items.select("user", "session", value=col("failed").cast(float), weight=1.0))
        count, (_, low, high) = int(items["failed"].sum()), statistics.rate(sample)
        error, weighed = _judge_error(data, Check(check)), [items]
        if count and check in _OF_VANISHED_ROWS:
            weighed.append(vanished)
        found.append(
            Finding(
                stage=stage,
                check=check,
                count=count,
                of=len(items),
                low=low or 0,
                high=high or 0,
                error=statistics.standard_error(sample),
                judge_error=error * _read(items) / len(items),
                clear=any(_stands_clear(each, error) for each in weighed),
            )
        )
    return sorted(found, key=lambda finding: (not finding.clear, -finding.excess))


def _stands_clear(items: pl.DataFrame, error: float) -> bool:
    """Beyond chance, and by a margin: with many items, chance would take another style of notes for a fault."""
    count, read = int(items["failed"].sum()), _read(items)
    unlikely = statistics.chance_of_at_least(count, read, error) < _UNLIKELY
    return unlikely and count > (error + min(error, _WIDEST_MARGIN)) * read


def _read(items: pl.DataFrame) -> int:
    """How many the judge could have got wrong."""
    return int(items["read"].fill_null(True).sum())


def _groups(data: RunData) -> Iterator[tuple[tuple[str, str], pl.DataFrame]]:
    """Where new facts and changes are missed alike, they are one body of evidence."""
    checks = data.frames["checks"].filter(repeat=0)
    alike = (col("check") == Check.CHANGE_MISSED) & (col("stage") == "extraction")
    pooled = checks.with_columns(check=pl.when(alike).then(pl.lit(Check.FACT_MISSED)).otherwise("check"))
    for (stage, check), items in pooled.partition_by("stage", "check", as_dict=True).items():
        yield (str(stage), str(check)), items


def _judge_error(data: RunData, check: Check) -> float:
    if check == Check.FOREIGN:
        return 0.0  # it rests on two users having the very same text
    info, settings, sessions = CHECKS[check], data.settings, data.frames["sessions"]
    reworded, texts = sessions.select("reworded", "texts").sum().row(0)
    if info.task != "answer" and reworded < _REWORDED * texts:
        return _LEAST_ERROR
    errors = measured(settings["judge"] or "", settings["judge_version"] or 1).errors.get(info.task)
    if not errors:
        return _LEAST_ON_PARAPHRASE
    return max(_LEAST_ON_PARAPHRASE, errors.accepts if info.by_accepting else errors.rejects)


def patterns_of(data: RunData, findings: list[Finding]) -> list[Pattern]:
    """Of the clear findings, the most telling first."""
    groups = dict(_groups(data))
    return [
        pattern
        for finding in findings
        if finding.clear
        for pattern in _patterns(finding, groups[finding.stage, finding.check])[:_MOST_PATTERNS]
    ]


def _patterns(finding: Finding, items: pl.DataFrame) -> list[Pattern]:
    counted = (
        items.with_columns(trait=col("traits").str.split(BETWEEN_TRAITS))
        .explode("trait")
        .filter(col("trait") != "")
        .group_by("trait", maintain_order=True)
        .agg(col("failed").sum(), pl.len(), col("item").filter("failed").first())
    )
    found, sound = [], finding.of - finding.count
    for trait, count, total, example in counted.rows():
        share = None if trait in set(Way) or not sound else (total - count) / sound
        telling = trait in set(Way) or (
            share is not None
            and statistics.chance_of_as_uneven(count, finding.count, total - count, sound) < _UNLIKELY
        )
        if telling and count >= _PATTERN_SHARE * finding.count:
            place = {"stage": finding.stage, "check": finding.check, "trait": trait, "example": example}
            found.append(Pattern(**place, count=count, of=finding.count, among_sound=share))
    return sorted(found, key=lambda each: (each.among_sound or 0) - each.count / each.of)
