"""What became of a fact, step by step, and the marks on the memories that a search returned."""

from collections.abc import Callable, Iterator, Mapping, Sequence

from halu.analysis.columns import BETWEEN_TRAITS
from halu.analysis.failure_counts import Failure
from halu.diagnosis.checks import IN_PLAIN_WORDS, Check
from halu.diagnosis.traits import Way
from halu.judging.judged_user import JudgedUser
from halu.judging.strangers import mark_of
from halu.records.memory import Memory
from halu.reports.wording import listed, stage_name

Line = tuple[str, str]
Marks = Mapping[str, Sequence[Memory]]

HOLDS = "states the fact"
OLD_VALUE = "fault: the old value, served as current"
FALSE_CLAIM = "fault: a false claim"
FOREIGN = "fault: a memory of the user {}"


def what_went_wrong(failure: Failure, why: str | None) -> Line | None:
    plain = IN_PLAIN_WORDS.get(Check(failure.check)) if failure.check and not failure.cause else None
    if not (said := plain or why):
        return None
    ways = [trait for trait in (failure.traits or "").split(BETWEEN_TRAITS) if trait in set(Way)]
    possible = [stage_name(stage) for stage in failure.possible.split(", ")] if failure.possible else []
    notes = ways + [f"it could be {listed(possible, 'or')}"] * bool(possible)
    text = said[0].upper() + said[1:] + (f" ({'; '.join(notes)})" if notes else "")
    if not failure.fault:
        return "note", text
    return "fault" if failure.fault == "undetermined" else f"fault of {stage_name(failure.fault)}", text


def in_the_store(
    judged: JudgedUser, holders: Sequence[Memory], until: int, shown: Callable[[object], str]
) -> Iterator[str]:
    """What the store did with each of these memories, and when."""
    for memory in holders[:2]:
        told = f"reported as {memory.action}" if memory.action else ""
        if not judged.store.seen(until):
            listing = ""
        elif not (fate := judged.store.fate(memory.text, until)):
            listing = "never held the extracted memory"
        else:
            listing = f"written in session {fate.written + 1}, and "
            if fate.ended is None:
                listing += f"still current after session {until + 1}"
            elif fate.successor and not fate.flagged:
                listing += f'overwritten in session {fate.ended + 1} by "{shown(fate.successor.text)}"'
            else:
                listing += f"{'flagged outdated' if fate.flagged else 'removed'} in session {fate.ended + 1}"
        if told or listing:
            yield "; ".join(filter(None, (told, listing)))


def rank_in(found: Sequence[Memory], stating: Sequence[Memory]) -> str:
    if not found:
        return "search returned nothing"
    ranks = [str(rank) for rank, memory in enumerate(found, 1) if memory in stating]
    if not ranks:
        return f"not among the {len(found)} returned, which are listed below"
    return f"at rank {listed(ranks)} of {len(found)}"


def mark_on(memory: Memory, marks: Marks, owners: Mapping[str, str]) -> str:
    """`owners` has, by its mark, each memory that this user got and that is another's."""
    if owner := owners and owners.get(mark_of(memory.text)):
        return FOREIGN.format(owner)
    return "; ".join(mark for mark, memories in marks.items() if any(_is_same(memory, m) for m in memories))


def _is_same(one: Memory, other: Memory) -> bool:
    return one.text == other.text and one == other  # the first is many times quicker
