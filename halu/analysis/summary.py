"""A run's figures together with what a reader must know to trust them."""

from collections import ChainMap, Counter
from collections.abc import Iterator, Mapping, Sequence

from pydantic import Field

from halu.analysis.failure_counts import Diagnosis, count_causes, diagnose
from halu.analysis.metrics import costs, measure
from halu.analysis.run_data import RunData
from halu.analysis.run_summary import RunSummary
from halu.analysis.tables import Tables
from halu.config import Price
from halu.records.base import Record
from halu.records.metric import Metric
from halu.records.misreports import warnings_from
from halu.records.shown import Shown


class JudgeAgreement(Record):
    """How often the judge gave the very label that one reviewer did."""

    reviewer: str  # as the sheet has it, which may be empty
    model_labelled: bool
    random: bool  # the cases are from a random sample, and so speak for the others
    task: str
    agreed: int
    n: int


class ReviewSummary(Record):
    labels: int
    unused: int  # labels whose case the run does not have
    changed: int  # verdicts
    agreement: tuple[JudgeAgreement, ...]
    notes: tuple[str, ...]  # why a sample gives no corrected figure, and the like


class Report(Shown):
    """What `halu report --format json` prints."""

    version: int = 1
    complete: bool
    """Whether the run is finished. If not, `incomplete_because` says why."""
    incomplete_because: str | None = None
    settings: RunSummary
    """How the run was made, such as its `dataset`, `system`, `reader`, `judge` and `k`."""
    metrics: dict[str, Metric]
    """A figure for each metric and slice, by its name."""
    causes: dict[str, int]
    """The number of lost questions for each cause. It is empty if no question was judged."""
    diagnosis: Diagnosis
    """The headline, and the counts behind it."""
    warnings: tuple[str, ...] = ()
    """Sentences on what may weaken the figures."""
    reviews: ReviewSummary | None = Field(default=None, exclude_if=lambda value: value is None)
    """Only with `--reviews`: how many labels applied, and how often the judge agreed with each reviewer."""

    def __getitem__(self, metric: str) -> Metric:
        return self.metrics[metric]


def summarise(data: RunData, prices: Mapping[str, Price], warnings: Sequence[str] = ()) -> Report:
    return Report(
        complete=not data.incomplete_because,
        incomplete_because=data.incomplete_because,
        settings=data.settings,
        metrics=(data.measured or measure(data)) | dict(costs(data, prices)),
        causes=count_causes(data),
        diagnosis=Diagnosis.model_validate_json(data.diagnosed) if data.diagnosed else diagnose(data),
        warnings=tuple(warnings),
    )


def warnings_about(repeats: Sequence[Tables], *, redact: bool = False) -> Iterator[str]:
    def example(messages: Counter[str]) -> str:
        ((message, count),) = messages.most_common(1)
        share = "" if count == messages.total() else f" ({count:,} times)"
        return "." if redact else f": {message.rstrip('.')}{share}."

    first = repeats[0]
    if errors := sum((tables.totals.error_messages for tables in repeats), Counter[str]()):
        yield (
            f"{errors.total():,} of the system's calls failed{example(errors)} "
            "A failed search or answer counts as an omission. `halu run --retry-errors` records those users again."
        )
    if unscored := sum((tables.totals.unscored_reasons for tables in repeats), Counter[str]()):
        yield f"Unscored items are left out of the figures. There are {unscored.total():,}{example(unscored)}"
    misreports = ChainMap(first.manifest.system.misreports, *(each.totals.misreports for each in repeats))
    yield from warnings_from(misreports, redact=redact)
    if any(tables.totals.echoes for tables in repeats):
        yield "A search for a fact that was never said returned that fact, so update figures are not measured."
    if any(tables.totals.made_up_times for tables in repeats):
        yield "Search gave the same memories different times when asked again, so its times count as no date."
    judge = first.judge.name.partition(":")[0] if first.judge else None
    if not first.manifest.data.english and judge in ("local", "lexical", "cascade"):
        yield (
            f"The data does not look like English, which is all that the {judge} judge reads. "
            "Use --judge multilingual or --judge llm:MODEL."
        )
    if first.manifest.jobs > 1:
        yield f"Up to {first.manifest.jobs} users were recorded side by side, which may have inflated latency."
