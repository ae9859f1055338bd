"""Sorts failed updates and extractions into kinds."""

from collections.abc import Iterator
from functools import cache

from halu.records.events import PROBE_K
from halu.records.memory import Memory
from halu.runs.inquiry import Inquiry
from halu.runs.items import MemoryItem, UpdateItem
from halu.text.stamps import split_stamp
from halu.text.words import sentences, stem, terms, word_set, words

_HEDGES = frozenset(
    map(
        stem,
        word_set("""
            sometimes occasionally often usually lately rarely maybe perhaps probably might trying thinking
            considering hoping cutting less bit slightly somewhat once today tonight weekend
        """),
    )
)


def update_kind(inquiry: Inquiry, item: UpdateItem) -> str | None:
    """`replaced` is the good one. None if a verdict is missing."""
    if item.probe.error:
        return "system error"
    capture, old = inquiry.captures.get(item.point.id), inquiry.label((item.id, "stale", None))
    if not capture:
        return None
    if capture.verdict.label == "correct":
        return None if item.ended and not old else "old value kept" if old == "stale" else "replaced"
    if capture.verdict.label == "hallucination":
        return "corrupted"
    return "both lost" if old == "clear" and _old_is_gone(inquiry, item) else "missed"


def _old_is_gone(inquiry: Inquiry, item: UpdateItem) -> bool:
    """Whether the old value was once stored, and nothing that held it is left."""
    if inquiry.label((item.id, "stale", "store")) == "stale":
        return False
    if not inquiry.store.seen(item.session) and len(item.probe.memories) >= PROBE_K:
        return False  # it may only have been outranked
    holders = [memory.text for point in item.ended for memory in inquiry.holders(point.id)]
    served = {memory.text for memory in item.probe.memories}
    return bool(holders) and not any(
        text in served or inquiry.store.holds(text, item.session, outdated_too=True) for text in holders
    )


def memory_kinds(inquiry: Inquiry) -> Iterator[tuple[MemoryItem, str]]:
    """Each extracted memory that has something wrong with it."""
    history = inquiry.items.history
    name = set(terms(history.name or "")) | {"user"}
    false = {
        m for capture in inquiry.captures.values() if capture.item.point.distractor for m in capture.holders
    }

    @cache
    def said(session: int, by_user: bool) -> list[frozenset[str]]:
        """The stems of each turn, and for the user of each sentence too."""
        turns = [m.content for m in history.sessions[session].messages if (m.role == "user") == by_user]
        parts = [part for turn in turns for part in sentences(turn)] if by_user else turns
        return [frozenset(map(stem, words(part))) for part in parts]

    def unsupported_kind(item: MemoryItem) -> str:
        claim = set(terms(split_stamp(item.memory.text)[1])) - name
        user, assistant = (
            max(said(item.session, by_user), key=lambda part: len(claim & part), default=frozenset())
            for by_user in (True, False)
        )
        from_user, from_assistant = len(claim & user), len(claim & assistant)
        if item.memory in false or (from_assistant > from_user and 3 * from_assistant >= 2 * len(claim)):
            return "assistant's claim stored"
        hedge_dropped = user & _HEDGES and _HEDGES.isdisjoint(map(stem, words(item.memory.text)))
        return "over-generalised" if hedge_dropped and 3 * from_user >= len(claim) > 0 else "unsupported"

    first_seen: dict[str, MemoryItem] = {}
    for item in inquiry.items.memories:
        verdict = inquiry.verdicts.get((item.id, "support", None))
        first = first_seen.setdefault(" ".join(split_stamp(item.memory.text)[1].casefold().split()), item)
        if not verdict or not verdict.label:
            continue
        if verdict.label != "full":
            yield item, unsupported_kind(item)
        elif first is not item and _still_there(inquiry, first.memory, first.session, item):
            yield item, "duplicate"
        elif verdict.on_target is False:
            yield item, "noise stored"


def _still_there(inquiry: Inquiry, first: Memory, since: int, again: MemoryItem) -> bool:
    """A fact that was retired and has come back is no duplicate."""
    before = again.session - 1
    return since == again.session or not inquiry.store.seen(before) or inquiry.store.holds(first.text, before)
