"""The kinds of failure. Their values are stored in baselines and printed in JSON."""

from enum import StrEnum


class FailureKind(StrEnum):
    # Of extraction
    MISSED = "missed"
    PARTIAL = "partial"
    DISTRACTOR_STORED = "distractor stored"
    ASSISTANT_CLAIM_STORED = "assistant's claim stored"
    OVER_GENERALISED = "over-generalised"
    UNSUPPORTED = "unsupported"
    DUPLICATE = "duplicate"
    NOISE_STORED = "noise stored"

    # Of updates, which can be missed too. `REPLACED` is the one that went well
    REPLACED = "replaced"
    OLD_VALUE_KEPT = "old value kept"
    CORRUPTED = "corrupted"
    BOTH_LOST = "both lost"
    VALID_FACT_LOST = "valid fact lost"
    DID_NOT_LAST = "did not last"
    FACT_SKIPPED = "fact skipped"

    # Of searches
    FOREIGN_MEMORY = "another user's memory"
    EVIDENCE_MISSING = "evidence missing"
    RIVAL_SERVED = "rival served"

    # Of answers
    SYSTEM_ERROR = "system error"
    ABSTAINED = "abstained"
    INCOMPLETE = "incomplete"
    STALE_VALUE = "stale value"
    DISTRACTOR_ADOPTED = "distractor adopted"
    FALSE_PREMISE_ACCEPTED = "false premise accepted"
    WRONG_TIME = "wrong time"
    WRONG_PERSON = "wrong person"
    FABRICATED = "fabricated"
    RIGHT_WITHOUT_EVIDENCE = "right without evidence"
