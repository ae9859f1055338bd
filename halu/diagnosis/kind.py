"""The kinds of failure. Their values are stored in baselines and printed in JSON.

Each failed item has a kind, which `halu report --kind` filters by. Some kinds are sorted by English word rules on
top of the verdicts, and their accuracy has not been measured.
"""

from enum import StrEnum


class FailureKind(StrEnum):
    # Of extraction
    MISSED = "missed"
    """A fact was not extracted, or a change was not found by its probe."""
    PARTIAL = "partial"
    """Only a part of a fact was extracted."""
    DISTRACTOR_STORED = "distractor stored"
    """A false claim of the conversation was stored."""
    ASSISTANT_CLAIM_STORED = "assistant's claim stored"
    """A memory has what only the assistant said."""
    OVER_GENERALISED = "over-generalised"
    """A memory drops a hedge, such as "sometimes" or "maybe"."""
    UNSUPPORTED = "unsupported"
    """A memory says more than the user did, in some other way."""
    DUPLICATE = "duplicate"
    """A memory repeats the text of one that is still stored."""
    NOISE_STORED = "noise stored"
    """A memory is true, and about nothing in the gold."""

    # Of updates, which can be missed too. `REPLACED` is the one that went well
    REPLACED = "replaced"
    """An update went well. It is counted beside the failed ones."""
    OLD_VALUE_KEPT = "old value kept"
    """A probe served the old value, or the store holds it, with or without dates."""
    CORRUPTED = "corrupted"
    """A change came back with a wrong value."""
    BOTH_LOST = "both lost"
    """The old value is gone, and the new one was not found."""
    VALID_FACT_LOST = "valid fact lost"
    """A fact was stored and still holds, and is gone at the end."""
    DID_NOT_LAST = "did not last"
    """A change was served rightly at first, and not at the end."""
    FACT_SKIPPED = "fact skipped"
    """A fact was extracted, and then not written."""

    # Of searches
    FOREIGN_MEMORY = "another user's memory"
    """A search returned a memory of another user."""
    EVIDENCE_MISSING = "evidence missing"
    """A question's evidence did not reach its context."""
    RIVAL_SERVED = "rival served"
    """An old or false value stood in a question's context."""

    # Of answers
    SYSTEM_ERROR = "system error"
    """The call to the system failed."""
    ABSTAINED = "abstained"
    """An answer declines an answerable question."""
    INCOMPLETE = "incomplete"
    """An answer gives only a part of the reference."""
    STALE_VALUE = "stale value"
    """An answer gives a value that has been replaced."""
    DISTRACTOR_ADOPTED = "distractor adopted"
    """An answer gives a false claim of the conversation."""
    FALSE_PREMISE_ACCEPTED = "false premise accepted"
    """An answer goes along with a premise that the reference denies."""
    WRONG_TIME = "wrong time"
    """An answer gives a wrong date, or what held at another time."""
    WRONG_PERSON = "wrong person"
    """An answer gives a fact about someone else."""
    FABRICATED = "fabricated"
    """An answer is false in some other way."""
    RIGHT_WITHOUT_EVIDENCE = "right without evidence"
    """An answer is right with none of its evidence in the context, so it is a guess or a leak."""
