"""Names the first stage that broke on the way to a wrong answer. Only logic: the facts come in a `Trail`."""

from dataclasses import dataclass
from typing import Literal, get_args

Stage = Literal["extraction", "update", "retrieval", "reasoning"]
Cause = Literal[Stage, "system_error", "dataset", "undetermined"]
STAGES: tuple[Stage, ...] = get_args(Stage)
CAUSES: tuple[Cause, ...] = get_args(Cause)


@dataclass(frozen=True)
class Lead:
    """What became of one piece of a question's evidence. None means that it cannot be told."""

    is_update: bool = False
    said: bool | None = None  # some turn supports it
    captured: bool | None = None  # it was extracted, or for an update, found by its probe
    distorted: bool = False  # what was captured has only part of it, or a wrong detail
    stored: bool | None = None  # when the question was asked
    delivered: bool | None = None


@dataclass(frozen=True)
class Trail:
    leads: tuple[Lead, ...]
    unanswerable: bool = False
    system_error: str | None = None
    faulty_gold: str | None = None
    repeats_stale: bool = False  # the answer gives a superseded value that was served as current
    repeats_false: bool = False  # the answer gives a false memory that was in its context


@dataclass(frozen=True)
class Attribution:
    cause: Cause
    why: str
    possible: tuple[Stage, ...] = ()  # when undetermined


def attribute(trail: Trail) -> Attribution:
    if trail.system_error:
        return Attribution("system_error", trail.system_error)
    if trail.faulty_gold:
        return Attribution("dataset", f"the gold is known to be faulty: {trail.faulty_gold}")
    if trail.repeats_stale:
        return Attribution(
            "update", "the old value outlived its update, was served as current, and was repeated"
        )
    breaks = [(lead, _where_lost(lead)) for lead in trail.leads if not lead.delivered]
    for lead, found in breaks:
        if lead.is_update and found.cause == "update" and not lead.captured:
            return found
    if trail.repeats_false:
        return Attribution("extraction", "a false memory was stored, and the answer repeats it")
    if trail.unanswerable:
        return Attribution(
            "reasoning", "nothing in the conversations answers it, and the answer did not say so"
        )
    if not trail.leads:
        return Attribution("undetermined", "the gold lists no evidence to follow", STAGES)
    if not breaks:
        return Attribution("reasoning", "all of the evidence was in the context")
    # The gold is blamed last: a question may list more evidence than it needs.
    order = [*STAGES, "undetermined", "dataset"]
    first = min((found for _, found in breaks), key=lambda found: order.index(found.cause))
    if first.cause != "undetermined":
        return first
    possible = {stage for _, found in breaks for stage in found.possible}
    return Attribution("undetermined", first.why, tuple(stage for stage in STAGES if stage in possible))


def _where_lost(lead: Lead) -> Attribution:
    if lead.stored and lead.delivered is False:
        return Attribution("retrieval", "the evidence was in the store, and did not reach the context")
    if lead.captured is False and not lead.stored:
        if lead.said is False:
            return Attribution("dataset", "no turn of the user's supports the evidence")
        if lead.is_update:
            return Attribution(
                "update", f"the change was {'corrupted' if lead.distorted else 'never stored'}"
            )
        how = "captured only in part, or distorted" if lead.distorted else "never captured"
        return Attribution("extraction", f"the evidence was {how}")
    if lead.stored is False and lead.is_update:
        return Attribution("update", "the change was not in the store when asked for")
    if lead.stored is False and lead.captured:
        return Attribution("update", "the evidence was captured, and was gone from the store when asked for")

    still_possible: dict[Stage, bool] = {
        "extraction": not (lead.captured or lead.stored or lead.is_update),
        "update": not lead.stored,
        "retrieval": lead.stored is not False,
        "reasoning": lead.stored is not False and lead.delivered is None,
    }
    if lead.delivered is None:
        why = "there is no verdict on whether the evidence reached the context"
    else:
        why = "the evidence did not reach the context, and " + (
            "the store was not seen" if lead.stored is None else "its extraction was not seen"
        )
    return Attribution("undetermined", why, tuple(stage for stage in STAGES if still_possible[stage]))
