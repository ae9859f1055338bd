"""Probes on one long session: how much of it is kept, and how much of it one search can give."""

import re
from collections import defaultdict
from collections.abc import Sequence

from halu.checks.system.checked_system import ACKNOWLEDGEMENT, CheckedSystem, K, Write
from halu.checks.system.findings import NOTHING_FOUND, Finding, failed, not_measured, passed
from halu.checks.system.planted_facts import MANY_TOPICS, PlantedFact, quote
from halu.records.memory import Memory

_TURNS = (1, 3, 1, 1, 3, 1, 1, 3, 1, 1)  # facts in each: an extractor may take only one from a turn
_MAY_DROP = 1 / 4  # a model that chooses what to keep is not at fault for passing over a few
_FEW = K // 2


def completeness(system: CheckedSystem) -> Finding:
    """Whether a long session is kept whole.

    Fails when, of 16 facts in one session, some of them three to a turn, more than 4 are neither found nor
    listed.
    """
    write = system.tell("guest", *MANY_TOPICS, turns=_TURNS)
    if not write.found:
        return NOTHING_FOUND
    stored = system.listing(write.user) or []
    lost = [
        fact
        for fact in write.facts
        if fact not in write.found and not any(fact.is_in(row.text) for row in stored)
    ]
    said = f"Of {len(write.facts)} facts in one session,"
    if not lost:
        return passed(f"{said} all were kept.")
    verdict = failed if len(lost) > len(write.facts) * _MAY_DROP else passed
    return verdict(
        f"{said} {len(write.facts) - len(lost)} were kept. One that was not: {quote(lost[0].turn)}"
    )


def repeated_hits(system: CheckedSystem) -> Finding:
    """Each fact of the long session was said once, so even a transcript has it once.

    Fails when one search gives a memory more often than the store holds it, whatever its id, rank or score.
    """
    write = _long_session(system)
    if not write:
        return NOTHING_FOUND
    stored = _by_wording(system.listing(write.user) or [], write.facts)
    facts = list(write.found)
    for query in (facts[0].question, facts[-1].value, _naming(facts)):
        for wording, hits in _by_wording(system.search(write.user, query), write.facts).items():
            # With no listing to go by, two rows that differ in id or source may be a turn and its fact.
            held = len(stored.get(wording, ())) or min(2, len(set(hits)))
            if len(hits) > held:
                return failed(f"One search gave the same memory {len(hits)} times: {quote(hits[0])}")
    return passed("No search gave a memory more often than the store holds it.")


def search_depth(system: CheckedSystem) -> Finding:
    """A cap gives the same number of rows whatever is asked. A cut-off by relevance does not.

    Fails when searches with k=20 for many stored facts all stop at the same number of rows, 10 or fewer, and
    `describe` does not declare that as `max_k`. It is not measured when the number varies, as with a cut-off by
    relevance, or when the rows are long passages.
    """
    write = _long_session(system)
    if not write or len(write.found) < 2:
        return NOTHING_FOUND
    declared = system.max_k()
    facts = list(write.found)

    def ask(query: str, wanted: Sequence[PlantedFact]) -> tuple[int, list[PlantedFact]]:
        """The number of rows, and the wanted facts that none of them has."""
        rows = [row for row in system.search(write.user, query) if query not in row.text]  # less an echo
        return len(rows), [fact for fact in wanted if not any(fact.is_in(row.text) for row in rows)]

    first, left = ask(_naming(facts), facts)
    tries = [(first, left), ask(" ".join(fact.question for fact in facts), facts)]
    while left and len(tries) < 5:
        count, left = ask(_naming(left), left)
        tries.append((count, left))

    most, given = max(count for count, _ in tries), len(facts) - len(tries[0][1])
    if not all(left for _, left in tries[:2]):
        return passed(f"One search with k={K} gave all {len(facts)} facts that it asked for.")
    if declared and most >= min(declared, K):
        return passed(f"A search with k={K} gave {most} memories, and it declares a `max_k` of {declared}.")
    if most > _FEW:
        return passed(f"A search with k={K} gave {most} memories.")
    if not most or any(count != most for count, left in tries if left):
        return not_measured(f"Searches for many facts gave up to {most} memories, with no fixed number.")
    passages = any(ACKNOWLEDGEMENT in row.text for rows in write.found.values() for row in rows)
    if passages or (most == 1 and given > 1):
        return not_measured(
            f"Search gave no more than {most}, but its rows are long passages, and not facts."
        )
    advice = (
        f"It declares a `max_k` of {declared}."
        if declared
        else f'If that is meant, give "max_k": {most} in `describe`.'
    )
    return failed(
        f"With k={K}, search never gave more than {most}, though it was asked for {len(facts)} facts "
        f"that it finds one at a time. {advice}"
    )


def _long_session(system: CheckedSystem) -> Write | None:
    return next((write for write in system.writes_of(system.users["guest"]) if write.found), None)


def _naming(facts: Sequence[PlantedFact]) -> str:
    """In reverse, so that no stored turn is the same as the query."""
    return " ".join(fact.turn for fact in reversed(facts))


def _by_wording(memories: Sequence[Memory], facts: Sequence[PlantedFact]) -> dict[str, list[Memory]]:
    """Those with one of the facts, by their letters: a rank or a score in the text makes no new memory."""
    groups = defaultdict(list)
    for memory in memories:
        if any(fact.is_in(memory.text) for fact in facts):
            groups[re.sub("[^a-z]", "", memory.text.casefold())].append(memory)
    return groups
