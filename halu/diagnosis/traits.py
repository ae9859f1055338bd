"""What an item is like, and how it failed. Failures that share a trait make a pattern.

A *pattern* is a trait that many of a finding's failures share. Traits come from places, counts and English words,
so take them as leads.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from enum import StrEnum
from functools import cached_property

from halu.judging.judged_user import JudgedUser
from halu.memory_points.history import Message, Point
from halu.records.memory import Memory
from halu.runs.items import QuestionItem
from halu.text.english.person import others
from halu.text.english.values import is_negated
from halu.text.words import keywords

_ALIKE = 0.5  # the share of its words that a fact has in common with a near duplicate
_LONG_TURN = 1.5  # times the user's median one


class Trait(StrEnum):
    """Sound items have these too, so one counts only where the failures have it more often."""

    LATE = "said late in the session"
    EARLY = "said early in the session"
    LONG_TURN = "said in a long turn"
    EARLY_SESSION = "said in an early session"
    LATE_SESSION = "said in a late session"
    OTHER_PERSON = "about another person"
    NUMBER = "with a number or date"
    DENIAL = "worded as a denial"
    NEAR_DUPLICATE = "a near duplicate of a stored row"
    CHANGE = "a change to a stored fact"
    LONG_AGO = "said long before the question"


class Way(StrEnum):
    """Only failures have these."""

    IN_PART = "captured in part, or distorted"
    EMPTY_SESSION = "from a session that gave no memory"
    SKIPPED = "skipped by the system's own account"
    NEVER_LISTED = "returned by `add`, and never in the store"
    OVERWRITTEN = "overwritten by another fact"
    FLAGGED = "wrongly flagged as outdated"
    REMOVED = "removed from the store"
    DATED = "told from the new value only by its date"
    UNDATED = "with nothing to tell it from the new value"
    RETIRED_ROW = "served from a row that the store had retired"
    BEYOND_K = "beyond rank k"
    CUT = "beyond the context's budget"
    FEW_RESULTS = "missing from a result of fewer than k rows"
    NO_RESULTS = "missing from an empty result"


class Traits:
    def __init__(self, judged: JudgedUser) -> None:
        self._judged, self._recorded, self._history = judged, judged.recorded, judged.recorded.history
        self._name = {"user", *keywords(self._history.name or "")}
        self._known: dict[str, tuple[str, ...]] = {}

    def of_point(self, point: Point) -> tuple[str, ...]:
        if point.id not in self._known:
            self._known[point.id] = (*self._of_point(point), f"of the type {point.type.replace(';', ',')}")
        return self._known[point.id]

    def _of_point(self, point: Point) -> Iterator[str]:
        session = self._recorded.timeline.said_in(point)
        if turn := self.turn_of(point):
            yield from self._of_turn(turn, session)
        if self._is_about_another(point):
            yield Trait.OTHER_PERSON
        if any(map(str.isdigit, point.text)):
            yield Trait.NUMBER
        if is_negated(point.text):
            yield Trait.DENIAL
        if point.is_update:
            yield Trait.CHANGE
        if point.id in self._near_duplicates:
            yield Trait.NEAR_DUPLICATE

    def _of_turn(self, turn: Message, session: int) -> Iterator[str]:
        spoken = [
            message for message in self._history.sessions[session].messages if message.role == turn.role
        ]
        before = sum(len(message.content) for message in spoken[: spoken.index(turn)])
        if len(spoken) > 1:
            late = 2 * before + len(turn.content) > sum(len(message.content) for message in spoken)
            yield Trait.LATE if late else Trait.EARLY
        if len(turn.content) > _LONG_TURN * self._median_turn:
            yield Trait.LONG_TURN
        yield Trait.LATE_SESSION if 2 * session > self._judged.last_session else Trait.EARLY_SESSION

    def turn_of(self, point: Point) -> Message | None:
        """The one that the gold cites, or else the nearest by words."""
        if point.turns:
            return self._history.messages[point.turns[0]]
        messages = self._history.sessions[self._recorded.timeline.said_in(point)].messages
        wanted = set(keywords(point.text)) - self._name
        spoken = (message for message in messages if (message.role == "user") != point.distractor)
        return max(spoken, key=lambda turn: len(wanted.intersection(keywords(turn.content))), default=None)

    def of_question(self, item: QuestionItem) -> tuple[str, ...]:
        found: set[str] = set()
        for evidence in item.evidence:
            point = evidence.point
            turn = self._history.messages.get(evidence.gold)
            found.update(
                self.of_point(point) if point else self._of_turn(turn, evidence.session) if turn else ()
            )
            if 3 * (item.session - evidence.session) > self._judged.last_session + 1:
                found.add(Trait.LONG_AGO)
        return tuple(sorted(found - {Trait.NEAR_DUPLICATE}))  # that bears on writing, and not on finding

    def how_missing(
        self, context: Sequence[Memory], k: int | None, budget: int | None = None
    ) -> tuple[str, ...]:
        """Why a search left out a row that the store had."""
        if not context:
            return (Way.NO_RESULTS,)
        if budget and sum(len(memory.text) for memory in context) >= budget:
            return (Way.CUT,)
        return () if k is None else (Way.BEYOND_K if len(context) >= k else Way.FEW_RESULTS,)

    def how_lost(self, holders: Sequence[Memory]) -> tuple[str, ...]:
        store, last = self._judged.store, self._judged.last_session
        for memory in holders:
            if not (fate := store.fate(memory.text, last)):
                return (Way.NEVER_LISTED,)
            if fate.ended is not None:
                return (Way.FLAGGED if fate.flagged else Way.OVERWRITTEN if fate.successor else Way.REMOVED,)
        return ()

    def _is_about_another(self, point: Point) -> bool:
        if point.subject:
            return not self._name.issuperset(keywords(point.subject))
        return bool(others(point.text)) or (
            len(self._name) > 1 and self._name.isdisjoint(keywords(point.text))
        )

    @cached_property
    def _median_turn(self) -> int:
        lengths = sorted(len(m.content) for m in self._history.messages.values() if m.role == "user")
        return lengths[len(lengths) // 2] if lengths else 0

    @cached_property
    def _near_duplicates(self) -> set[str]:
        """The points that are worded much like an earlier one which was stored."""
        found, stored_with = set(), defaultdict[str, list[str]](list)
        for point in (point for point in self._history.points.values() if point.is_true):
            words = set(keywords(point.text)) - self._name
            shared = Counter(earlier for word in words for earlier in stored_with[word])
            if words and max(shared.values(), default=0) >= _ALIKE * len(words):
                found.add(point.id)
            for word in words if self._judged.holders(point.id) else ():
                stored_with[word].append(point.id)
        return found
