"""For one user's facts, session by session: whether each was true, and whether the system held it."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from typing import Literal

from halu.judging.judged_user import JudgedUser
from halu.memory_points.history import Point

State = Literal["held", "missed", "change missed", "lost", "stale", "retired", "unseen"]
_MOST_CHAINS = 16


@dataclass(frozen=True)
class HeldFact:
    id: str
    text: str
    true: tuple[bool | None, ...]  # after each session; None where the gold does not say when it began
    held: tuple[State | None, ...]  # None: not said yet, or rightly absent


@dataclass(frozen=True)
class Holdings:
    user: str
    times: tuple[datetime | None, ...]  # of the sessions
    chains: tuple[
        tuple[HeldFact, ...], ...
    ]  # a fact and those that replaced it; those with most changes first
    store_seen: bool


def holdings_of(judged: JudgedUser, *, redact: bool = False) -> Holdings:
    history, timeline = judged.recorded.history, judged.recorded.timeline
    sessions = range(len(history.sessions))
    served = _served_when_old(judged)

    def fact(point: Point, chain: list[Point]) -> HeldFact:
        said = timeline.said_in(point)
        before = False if point.scored else None
        true = tuple(timeline.is_valid(point, n) if n >= said else before for n in sessions)
        where = f"said in session {said + 1}" if point.scored else "an earlier value"
        # An old memory is not stale while its value has come back.
        twins = [other for other in chain if other.text == point.text and other is not point]
        back = [any(timeline.is_valid(twin, n) for twin in twins) for n in sessions]
        states = (_state(judged, point, n, bool(true[n]), served[point.id]) for n in sessions)
        held = tuple("held" if state == "stale" and back[n] else state for n, state in enumerate(states))
        return HeldFact(point.id, f"{point.type}, {where}" if redact else point.text, true, held)

    chains = tuple(
        tuple(fact(point, chain) for point in chain) for chain in islice(_chains(judged), _MOST_CHAINS)
    )
    times = tuple(session.time for session in history.sessions)
    return Holdings(history.id, times, chains, any(map(judged.store.seen, sessions)))


def _chains(judged: JudgedUser) -> Iterator[list[Point]]:
    """The longest line of `supersedes`, then the longest of what is left, and so on.

    Few data sets name a fact's attribute. One update may end several unrelated facts, so lines do not fork.
    """
    left = {point.id: point for point in judged.recorded.history.points.values() if not point.distractor}

    def interest(chain: list[Point]) -> tuple[int, int, float]:
        sessions = {judged.recorded.timeline.said_in(point) for point in chain if point.scored}
        return len(sessions), len(chain), chain[-1].importance

    while any(point.scored for point in left.values()):
        ending_in: dict[str, list[Point]] = {}
        for point in left.values():
            earlier = (ending_in[old] for old in point.supersedes if old in ending_in)
            ending_in[point.id] = [*max(earlier, key=interest, default=[]), point]
        yield (chain := max(ending_in.values(), key=interest))
        for point in chain:
            del left[point.id]


def _served_when_old(judged: JudgedUser) -> defaultdict[str, dict[int, list[str]]]:
    """For each replaced point, by session: the memories in which a probe found it still worded as true."""
    served: defaultdict[str, dict[int, list[str]]] = defaultdict(dict)
    for item in judged.recorded.updates:
        verdict = judged.verdicts.get((item.id, "stale", None))
        if verdict and verdict.label == "stale":
            for point in item.ended:
                served[point.id][item.session] = [item.current[n].text for n in verdict.sources]
    return served


def _state(
    judged: JudgedUser, point: Point, session: int, true: bool, served: dict[int, list[str]]
) -> State | None:
    said, store = judged.recorded.timeline.said_in(point), judged.store
    if session < said:
        return None
    intake = judged.intakes.get(point.id)
    missed: State = "change missed" if point.is_update else "missed"
    over = not true and not _still_to_come(judged, point, session)
    if session in served:
        return "stale"
    if not store.seen(session):  # all that is known is the verdict on its own session
        return "unseen" if session > said or not intake else "held" if intake.verdict.score == 1 else missed
    texts = [memory.text for memory in judged.holders(point.id)[:1]]
    texts += [text for since, found in served.items() if since <= session for text in found]
    if any(store.holds(text, session) for text in texts):
        return "stale" if over else "held"
    if over and any(store.holds(text, session, outdated_too=True) for text in texts):
        return "retired"
    if intake and intake.verdict.score != 1:
        return None if over else missed
    if not texts:  # no verdict names a memory to follow
        return "unseen"
    if over:
        return None
    # Its first memory is gone, but a rewrite may hold it. Only the store at the end was judged for that.
    at_end = intake and judged.label((intake.item.id, "coverage", "store"))
    return "held" if at_end == "full" else "lost"


def _still_to_come(judged: JudgedUser, point: Point, session: int) -> bool:
    now = judged.recorded.timeline.now(session)
    return bool(now and point.valid_from and now < point.valid_from)
