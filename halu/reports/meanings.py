"""Each metric's definition in one line, for wherever it is shown."""

from dataclasses import replace

from halu.analysis.definitions import PERCENTILES, TIMED_HOOKS
from halu.analysis.metrics import PAID_HOOKS
from halu.analysis.summary import Report
from halu.benchmarks.registry import BENCHMARKS
from halu.diagnosis.kind import FailureKind
from halu.reports.document import Table
from halu.reports.wording import amount

_WELL_UNDER = 0.05

# Latency and cost are shown as grids: a metric's name is that of its row and of its column.
CALLS = {
    "add": "storing a session",
    "ready": "storing a session, until it is searchable",
    "search": "a search",
    "answer": "answering a question",
    "judge": "judging the run",
}
TIMINGS = {name: f"{share:.0%} of calls take no longer" for name, share in PERCENTILES.items()} | {
    "total": "the time of all calls together",
    "per_1k_tokens": "time for 1,000 tokens handled",
    "growth": "extra time per 1,000 memories",
}
SPENDING = {"tokens": "the tokens reported", "money": "their cost, by [prices] in halu.toml"}

MEANINGS = {
    "extraction.recall": "new facts that were extracted in full",
    "extraction.weighted_recall": "recall weighted by importance, with half marks for part of a fact",
    "extraction.target_precision": "precision, over the memories that are about some fact of the gold",
    "extraction.precision": "memories that the user's words support, with half marks for part",
    "extraction.false_memory_resistance": "false claims in the conversation that were not stored",
    "extraction.f1": "the harmonic mean of recall and target precision",
    "extraction.compression": "characters extracted for each character said",
    "update.accuracy": "changes whose new value comes back, with no old one to mistake for it",
    "update.lasting": "changes that still hold, and are served rightly at the end too",
    "update.correct": "changes whose new value comes back, whatever became of the old one",
    "update.hallucination": "changes that come back with a wrong value",
    "update.omission": "changes that a search for them does not find in full",
    "update.other": "changes that failed in some other way",
    "update.unretired": "replaced values that still come back as true",
    "update.stale": "replaced values that come back as true, with no dates to tell by",
    "update.stale_in_store": "replaced values that the store still has as true, served or not",
    "update.retention": "facts that were stored and still hold, and are in the store at the end",
    "memory.accuracy": "new facts extracted in full and changes that come back, together",
    "retrieval.recall": "answerable questions whose evidence all reached the context",
    "retrieval.context_chars": "the mean size of a question's context, in characters",
    "retrieval.unsupported": "searches that returned what was neither extracted nor said by the user",
    "retrieval.misdated": "searches that returned a memory dated after the conversations",
    "retrieval.foreign": "searches that returned another user's memory",
    "qa.ceiling": "answerable questions that a perfect reader of the context gets right",
    "qa.correct": "questions that were answered rightly, or rightly declined",
    "qa.hallucination": "questions whose answer says something false",
    "qa.omission": "questions whose answer is missing, incomplete or wrongly declined",
    "qa.abstention": "unanswerable questions that were declined",
    "qa.needless_abstention": "answerable questions that were declined",
    "corrected.qa.correct": "qa.correct, against the gold as the errata correct it",
    "system.errors": "calls to the system that raised or timed out",
    **{f"latency.{c}.{name}": f"{CALLS[c]}: {TIMINGS[name]}" for c in TIMED_HOOKS for name in TIMINGS},
    **{f"cost.{c}.{name}": f"{CALLS[c]}: {SPENDING[name]}" for c in PAID_HOOKS for name in SPENDING},
    **{metric.name: metric.meaning for each in BENCHMARKS for metric in each.metrics},
}


def meaning_of(metric: str) -> str:
    """Of a slice too. Empty for what is no metric."""
    whole = metric.partition("[")[0]
    if whole.startswith(("control.", "gain.")):
        prefix, _, own = whole.partition(".")
        return f"{own} of a control with no memory" if prefix == "control" else f"{own}, less the control's"
    return MEANINGS.get(whole, "")


def with_meanings(table: Table) -> Table:
    """With a note for each metric that heads a row or a column."""
    names = (*(row[0] for row in table.rows if table.header and table.header[0] == "metric"), *table.header)
    notes = {name: meaning for name in names if (meaning := meaning_of(name))}
    return replace(table, notes={**table.notes, **notes})


def why_accuracy_is_lower(report: Report) -> str | None:
    accuracy, correct, found = report["update.accuracy"], report["update.correct"], report.diagnosis
    if (
        accuracy.value is None
        or correct.value is None
        or (gap := correct.value - accuracy.value) < _WELL_UNDER
    ):
        return None
    stale = found.updates.get(FailureKind.OLD_VALUE_KEPT, 0) - found.old_but_dated
    reasons = {
        "the old value comes back too, and nothing tells a reader which is current": stale > 0,
        "it comes back only on a memory that is flagged outdated": stale < round(gap * accuracy.n),
    }
    return (
        f"update.accuracy is {amount(gap, 'rate')} under update.correct, which asks only that the new value "
        f"comes back. For those changes, {'; or '.join(why for why, holds in reasons.items() if holds)}."
    )
