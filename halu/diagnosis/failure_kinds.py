"""Sorts failed updates and extractions into kinds."""

from collections.abc import Iterator
from functools import cache

from halu.diagnosis.kind import FailureKind
from halu.judging.judged_user import JudgedUser
from halu.records.events import PROBE_K
from halu.records.memory import Memory
from halu.runs.items import MemoryItem, UpdateItem
from halu.text.stamps import split_stamp
from halu.text.words import keywords, sentences, stem, word_set, words

_HEDGES = frozenset(
    map(
        stem,
        word_set("""
            sometimes occasionally often usually lately rarely maybe perhaps probably might trying thinking
            considering hoping cutting less bit slightly somewhat once today tonight weekend
        """),
    )
)


def update_kind(judged: JudgedUser, item: UpdateItem) -> FailureKind | None:
    """`replaced` is the good one. None if a verdict is missing."""
    if item.probe.error:
        return FailureKind.SYSTEM_ERROR
    intake, old = judged.intakes.get(item.point.id), judged.label((item.id, "stale", None))
    if not intake:
        return None
    if intake.verdict.label == "correct":
        return (
            None
            if item.ended and not old
            else FailureKind.OLD_VALUE_KEPT
            if old == "stale"
            else FailureKind.REPLACED
        )
    if intake.verdict.label == "hallucination":
        return FailureKind.CORRUPTED
    return FailureKind.BOTH_LOST if old == "clear" and _old_is_gone(judged, item) else FailureKind.MISSED


def _old_is_gone(judged: JudgedUser, item: UpdateItem) -> bool:
    """Whether the old value was once stored, and nothing that held it is left."""
    if judged.label((item.id, "stale", "store")) == "stale":
        return False
    if not judged.store.seen(item.session) and len(item.probe.memories) >= PROBE_K:
        return False  # it may only have been outranked
    holders = [memory.text for point in item.ended for memory in judged.holders(point.id)]
    served = {memory.text for memory in item.probe.memories}
    return bool(holders) and not any(
        text in served or judged.store.holds(text, item.session, outdated_too=True) for text in holders
    )


def memory_kinds(judged: JudgedUser) -> Iterator[tuple[MemoryItem, FailureKind]]:
    """Each extracted memory that has something wrong with it."""
    history = judged.recorded.history
    name = set(keywords(history.name or "")) | {"user"}
    false = {m for intake in judged.intakes.values() if intake.item.point.distractor for m in intake.holders}

    def nearest(claim: set[str], parts: list[frozenset[str]]) -> tuple[frozenset[str], int]:
        shared = list(map(len, map(claim.intersection, parts)))
        return (parts[shared.index(most := max(shared))], most) if parts else (frozenset(), 0)

    @cache
    def replies(session: int) -> set[str]:
        return {m.content for m in history.sessions[session].messages if m.role != "user"}

    @cache
    def said(session: int, by_user: bool) -> list[frozenset[str]]:
        """The stems of each turn, and for the user of each sentence too."""
        turns = [m.content for m in history.sessions[session].messages if (m.role == "user") == by_user]
        parts = [part for turn in turns for part in sentences(turn)] if by_user else turns
        return [frozenset((*map(stem, words(part)), *keywords(part))) for part in parts]

    def is_the_assistants(claim: set[str], item: MemoryItem) -> bool:
        if item.memory.text in replies(item.session):  # which then has all of the claim
            return bool(claim) and not any(map(claim.issubset, said(item.session, True)))
        from_user, from_assistant = (
            nearest(claim, said(item.session, by_user))[1] for by_user in (True, False)
        )
        return from_assistant > from_user and 3 * from_assistant >= 2 * len(claim)

    def unsupported_kind(item: MemoryItem) -> FailureKind:
        claim = set(keywords(split_stamp(item.memory.text)[1])) - name
        if item.memory in false or is_the_assistants(claim, item):
            return FailureKind.ASSISTANT_CLAIM_STORED
        user, from_user = nearest(claim, said(item.session, True))
        hedge_dropped = user & _HEDGES and _HEDGES.isdisjoint(map(stem, words(item.memory.text)))
        return (
            FailureKind.OVER_GENERALISED
            if hedge_dropped and 3 * from_user >= len(claim) > 0
            else FailureKind.UNSUPPORTED
        )

    first_seen: dict[str, MemoryItem] = {}
    for item in judged.recorded.memories:
        verdict = judged.verdicts.get((item.id, "support", None))
        first = first_seen.setdefault(" ".join(split_stamp(item.memory.text)[1].casefold().split()), item)
        if not verdict or not verdict.label:
            continue
        if verdict.label != "full":
            yield item, unsupported_kind(item)
        elif first is not item and _still_there(judged, first.memory, first.session, item):
            yield item, FailureKind.DUPLICATE
        elif verdict.on_target is False:
            yield item, FailureKind.NOISE_STORED


def _still_there(judged: JudgedUser, first: Memory, since: int, again: MemoryItem) -> bool:
    """A fact that was retired and has come back is no duplicate."""
    before = again.session - 1
    return since == again.session or not judged.store.seen(before) or judged.store.holds(first.text, before)
