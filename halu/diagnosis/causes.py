"""Names the first stage that broke on the way to a wrong answer. Only logic: the facts come in a `EvidencePath`.

A question is *lost* if its answer is wrong. With the extractive reader or none, it is lost if even a perfect reader
would miss it, as `qa.ceiling` counts. For each piece of a lost question's evidence, halu asks whether it was
extracted, whether it was in the store when the question was asked, and whether it reached the context. The *cause*
is the first stage that broke.

- `extraction`: the evidence was never captured, captured in part or distorted, or a false memory stood in the
  context.
- `update`: the change was not written, the old value outlived it, or a valid fact was later lost or wrongly
  flagged.
- `retrieval`: the evidence was stored and not delivered, or search served an old value that the store had retired.
- `reasoning`: the evidence was delivered and the answer is wrong, or an unanswerable question was answered. An
  answer that gives the old value, though dates told it from the new one, belongs here.
- `isolation`: another user's memories stood in the context. JSON has this key only if there is such a question.
- `system_error`: the call to search or to answer failed.
- `dataset`: the gold is known to be faulty, or no turn of the user's supports any of the missing evidence.
- `undetermined`: what the adapter shows cannot tell, or the stage was not run. The stages that are still possible
  are listed.
"""

from dataclasses import dataclass
from typing import Literal, get_args

CauseStage = Literal["extraction", "update", "retrieval", "reasoning"]
Cause = Literal[CauseStage, "isolation", "system_error", "dataset", "undetermined"]
CAUSE_STAGES: tuple[CauseStage, ...] = get_args(CauseStage)
CAUSES: tuple[Cause, ...] = get_args(Cause)


@dataclass(frozen=True)
class EvidenceStatus:
    """What became of one piece of a question's evidence. None means that it cannot be told."""

    is_update: bool = False
    said: bool | None = None  # some turn supports it
    captured: bool | None = None  # it was extracted, or for an update, found by its probe
    distorted: bool = False  # what was captured has only part of it, or a wrong detail
    unextracted: bool = False  # an update that is not among its session's memories
    misextracted: bool = False  # or is there with a value that was never said
    stored: bool | None = None  # when the question was asked
    delivered: bool | None = None


@dataclass(frozen=True)
class EvidencePath:
    statuses: tuple[EvidenceStatus, ...]
    unanswerable: bool = False
    system_error: str | None = None
    faulty_gold: str | None = None
    repeats_stale: bool = False  # the answer gives a superseded value that was served as current
    stale_is_retired: bool = False  # search served that value, though the store had retired it
    repeats_false: bool = False  # the answer gives a false memory that was in its context
    updates_left_out: bool = False  # by `--stages`
    has_actions: bool = False  # so a change that the system skipped would have been seen


@dataclass(frozen=True)
class Attribution:
    cause: Cause
    why: str
    possible: tuple[CauseStage, ...] = ()  # when undetermined
    # A change that left no trace. Only the whole run can tell if the extractor missed it, or the store refused it.
    missed_change: bool = False


def attribute(path: EvidencePath) -> Attribution:
    found = _first_break(path)
    if found.cause == "update" and path.updates_left_out:
        return Attribution("undetermined", f"{found.why}, but the update stage was not run", CAUSE_STAGES[:3])
    return found


def _first_break(path: EvidencePath) -> Attribution:
    if path.system_error:
        return Attribution("system_error", path.system_error)
    if path.faulty_gold:
        return Attribution("dataset", f"the gold is known to be faulty: {path.faulty_gold}")
    breaks = [(status, where_lost(status, path)) for status in path.statuses if not status.delivered]
    for status, found in breaks:
        # The old value is then served because nothing replaced it.
        if status.is_update and status.captured is False and found.cause in ("extraction", "update"):
            return found
    if path.repeats_stale and path.stale_is_retired:
        return Attribution("retrieval", "the store had retired the old value, and search still served it")
    if path.repeats_stale:
        return Attribution("update", "the old value outlived its update, and was served as current")
    if path.repeats_false:
        return Attribution("extraction", "a false memory was stored, and stood in the context")
    if path.unanswerable:
        return Attribution(
            "reasoning", "nothing in the conversations answers it, and the answer did not say so"
        )
    if not path.statuses:
        return Attribution("undetermined", "the gold lists no evidence to follow", CAUSE_STAGES)
    if not breaks:
        return Attribution("reasoning", "all of the evidence was in the context")
    # The gold is blamed last: a question may list more evidence than it needs.
    order = [*CAUSE_STAGES, "undetermined", "dataset"]
    first = min((found for _, found in breaks), key=lambda found: order.index(found.cause))
    if first.cause != "undetermined":
        return first
    possible = {stage for _, found in breaks for stage in found.possible}
    return Attribution("undetermined", first.why, tuple(stage for stage in CAUSE_STAGES if stage in possible))


def where_lost(status: EvidenceStatus, path: EvidencePath) -> Attribution:
    if status.stored and status.delivered is False:
        return Attribution("retrieval", "the evidence was in the store, and did not reach the context")
    if status.captured is False and not status.stored:
        if status.said is False:
            return Attribution("dataset", "no turn of the user's supports the evidence")
        if status.misextracted:
            return Attribution("extraction", "the change was extracted with a wrong value")
        if status.unextracted and path.has_actions:
            return Attribution("extraction", "the change was never extracted")
        if status.is_update:
            why = f"the change was {'corrupted' if status.distorted else 'never stored'}"
            return Attribution("update", why, missed_change=status.unextracted)
        how = "captured only in part, or distorted" if status.distorted else "never captured"
        return Attribution("extraction", f"the evidence was {how}")
    if status.stored is False and status.is_update:
        return Attribution("update", "the change was not in the store when asked for")
    if status.stored is False and status.captured:
        return Attribution("update", "the evidence was captured, and was gone from the store when asked for")

    still_possible: dict[CauseStage, bool] = {
        "extraction": not (status.captured or status.stored or status.is_update),
        "update": not status.stored,
        "retrieval": status.stored is not False,
        "reasoning": status.stored is not False and status.delivered is None,
    }
    if status.delivered is None:
        why = "there is no verdict on whether the evidence reached the context"
    else:
        why = "the evidence did not reach the context, and " + (
            "the store was not seen" if status.stored is None else "its extraction was not seen"
        )
    return Attribution("undetermined", why, tuple(stage for stage in CAUSE_STAGES if still_possible[stage]))
