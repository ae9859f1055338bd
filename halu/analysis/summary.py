"""A run's figures together with what a reader must know to trust them."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from halu.analysis.metrics import Metric, measure
from halu.config import Price
from halu.records.base import Record
from halu.runs.tables import Tables


class Report(Record):
    """What `halu report --format json` prints."""

    version: int = 1
    complete: bool
    incomplete_because: str | None = None
    settings: dict[str, Any]
    metrics: dict[str, Metric]
    causes: dict[str, int] = {}
    warnings: tuple[str, ...] = ()

    def __getitem__(self, metric: str) -> Metric:
        return self.metrics[metric]


def summarise(tables: Tables, prices: Mapping[str, Price]) -> Report:
    return Report(
        complete=tables.complete,
        incomplete_because=why_incomplete(tables),
        settings=settings_of(tables),
        metrics=measure(tables, prices),
        warnings=tuple(_warnings(tables)),
    )


def why_incomplete(tables: Tables) -> str | None:
    finished, users = len(tables.finished), len(tables.manifest.data.users)
    if finished < users:
        return f"only {finished} of {users} users were recorded to the end; the same `halu run` finishes them"
    if tables.pending and not tables.judge:
        return "the run has not been judged; `halu judge` does that"
    if tables.pending:
        return f"{tables.pending} answers or verdicts are missing; the command that was stopped finishes them"
    return None


def settings_of(tables: Tables) -> dict[str, Any]:
    manifest, judge = tables.manifest, tables.judge
    recorded = max(tables.finished.values(), default=None)
    return {
        "dataset": manifest.data.name,
        "dataset_sha256": manifest.data.sha256,
        "users": len(manifest.data.users),
        "users_finished": len(tables.finished),
        "sessions": manifest.data.sessions,
        "system": manifest.system.name,
        "options": manifest.system.options,
        "system_version": manifest.system.version,
        "system_description": manifest.system.description,
        **manifest.setup.model_dump(mode="json"),
        "jobs": manifest.jobs,
        "judge": judge.name if judge else None,
        "judge_description": judge.description if judge else {},
        "judge_agreement": judge.agreement if judge else {},
        "recorded": recorded.isoformat(timespec="seconds") if recorded else None,
        "versions": manifest.versions,
    }


def _warnings(tables: Tables) -> Iterator[str]:
    if tables.error_messages:
        yield (
            f"{_most_common(tables.error_messages, 'call to the system failed', 'calls to the system failed')} "
            "Their items count as omissions. `halu run --retry-errors` records those users again."
        )
    if tables.unscored_reasons:
        yield _most_common(
            tables.unscored_reasons, "verdict is unscored and left out", "verdicts are unscored and left out"
        )
    if tables.echoes:
        yield "A search for a fact that was never said returned that fact, so update figures are not measured."
    judge = tables.judge.name.partition(":")[0] if tables.judge else None
    if not tables.manifest.data.english and judge in ("local", "lexical", "cascade"):
        yield f"The data does not look like English, which is all that the {judge} judge reads. Use --judge llm:MODEL."
    if tables.manifest.jobs > 1:
        yield f"Up to {tables.manifest.jobs} users were recorded side by side, which may have inflated latency."


def _most_common(messages: Counter[str], one: str, many: str) -> str:
    total, ((message, count),) = messages.total(), messages.most_common(1)
    share = "" if count == total else f", {count} of them so"
    return f"{total} {one if total == 1 else many}{share}: {message.rstrip('.')}."
