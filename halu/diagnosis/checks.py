"""The ways in which a stage can fail. Each is checked on all of the items that it could befall.

halu puts every fact, change, memory and question through *checks*, each of which is one way in which a stage can
fail. A fault counts against one stage, and not against those that it then spoils. If a change was never extracted,
for example, the old value that stays is not the fault of the update stage.

An old value that stays current beside the new one fails its check even if their dates tell them apart. Answers are
checked only for a reader of your own. The stage that reports show as *answering* is called `reasoning` in JSON and
in filters.
"""

from dataclasses import dataclass
from enum import StrEnum

from halu.diagnosis.causes import Cause
from halu.records.verdicts import Task


class Check(StrEnum):
    FACT_MISSED = "fact missed"
    CHANGE_MISSED = "change missed"
    EVIDENCE_MISSED = "evidence missed"
    FALSE_MEMORY = "false memory"
    FALSE_CLAIM_STORED = "false claim stored"
    FACT_SKIPPED = "fact skipped"
    CHANGE_NOT_WRITTEN = "change not written"
    OLD_VALUE_KEPT = "old value kept"
    FACT_LOST = "fact lost"
    EVIDENCE_LOST = "evidence lost"
    NOT_DELIVERED = "not delivered"
    SEARCH_OUT_OF_STEP = "search out of step"
    MISREAD = "misread"
    UNPLACED = "unplaced"
    FOREIGN = "foreign"


@dataclass(frozen=True)
class CheckInfo:
    stage: Cause
    wording: str  # with {count} and {of}
    task: Task  # of the verdict that could raise a false alarm
    by_accepting: bool = False  # it would do so by wrongly giving the task's best label


CHECKS = {
    Check.FACT_MISSED: CheckInfo(
        "extraction", "{count} of {of} facts were not extracted in full", "coverage"
    ),
    # Laid on update instead where only changes go missing.
    Check.CHANGE_MISSED: CheckInfo(
        "extraction", "{count} of {of} changes left no trace in the memory", "update"
    ),
    Check.EVIDENCE_MISSED: CheckInfo(
        "extraction", "for {count} of {of} questions, the evidence was not extracted", "coverage"
    ),
    Check.FALSE_MEMORY: CheckInfo(
        "extraction", "{count} of {of} memories say more than the user did", "support"
    ),
    Check.FALSE_CLAIM_STORED: CheckInfo(
        "extraction", "{count} of {of} false claims were stored", "coverage", by_accepting=True
    ),
    Check.FACT_SKIPPED: CheckInfo("update", "{count} of {of} extracted facts were not written", "coverage"),
    Check.CHANGE_NOT_WRITTEN: CheckInfo(
        "update", "{count} of {of} extracted changes were not written", "update"
    ),
    Check.OLD_VALUE_KEPT: CheckInfo(
        "update", "after {count} of {of} changes, the old value stayed beside the new one", "stale"
    ),
    Check.FACT_LOST: CheckInfo(
        "update", "{count} of {of} facts that still hold have left the store", "coverage"
    ),
    Check.EVIDENCE_LOST: CheckInfo(
        "update",
        "for {count} of {of} questions, the store had lost the evidence or kept an old value",
        "coverage",
    ),
    Check.NOT_DELIVERED: CheckInfo(
        "retrieval",
        "the context was wrong for {count} of the {of} questions whose evidence was stored",
        "coverage",
    ),
    Check.SEARCH_OUT_OF_STEP: CheckInfo(
        "retrieval",
        "after {count} of {of} changes, the store was right and a search for the change was not",
        "update",
    ),
    Check.MISREAD: CheckInfo(
        "reasoning", "{count} of {of} answers are wrong though the context was right", "answer"
    ),
    Check.UNPLACED: CheckInfo(
        "undetermined", "{count} of {of} questions were lost at a stage that could not be seen", "coverage"
    ),
    Check.FOREIGN: CheckInfo(
        "isolation", "{count} of {of} searches returned another user's memory", "support"
    ),
}


# What went wrong with one item that fails a check.
IN_PLAIN_WORDS = {
    Check.FACT_MISSED: "The fact was said, and was not extracted in full",
    Check.CHANGE_MISSED: "The change was said, and is neither among what was extracted nor in the store",
    Check.FALSE_MEMORY: "This memory says more than the user did",
    Check.FALSE_CLAIM_STORED: "A claim that the user never confirmed was stored",
    Check.FACT_SKIPPED: "The fact was extracted, and then not written",
    Check.CHANGE_NOT_WRITTEN: "The change was extracted, and then not written",
    Check.OLD_VALUE_KEPT: "The new value was written, and the old one was left beside it as current",
    Check.FACT_LOST: "The fact was stored and still holds, and the store no longer has it",
    Check.SEARCH_OUT_OF_STEP: "The store took the change, and search does not show it",
    Check.FOREIGN: "A search returned another user's memory",
}


@dataclass(frozen=True)
class Outcome:
    """One check on one item."""

    check: Check
    failed: bool
    traits: tuple[str, ...] = ()
    read: bool = True  # False where the very row was still there, so that the judge could not have erred
