"""Probes of searching, and of keeping users apart."""

from collections import Counter
from collections.abc import Callable
from functools import partial

from halu.checks.system.checked_system import CheckedSystem
from halu.checks.system.findings import NOTHING_FOUND, Finding, failed, not_measured, passed
from halu.checks.system.planted_facts import PlantedFact, quote
from halu.records.memory import Memory

_Snapshot = Counter[Memory]


def isolation(system: CheckedSystem) -> Finding:
    """Whether users are kept apart.

    Fails when one user's fact is in another's search, store or answer, or in a new user's search.
    """
    first, stranger = system.users["first"], system.users["stranger"]
    second = system.tell("second", "medicine", "choir").user
    tried = 0
    for owner, other in ((first, second), (second, first)):
        for fact in system.findable(owner):
            tried += 1
            told = f"User {owner} said {quote(fact.turn)}"
            if leaked := system.find(other, fact):
                return failed(f"{told} A search by user {other} gave {quote(leaked[0], fact)}")
            if leaked := system.unless_unknown(partial(system.find, stranger, fact)):
                return failed(f"{told} A search by the new user {stranger} gave {quote(leaked[0], fact)}")
            if leaked := system.listed(other, fact):
                return failed(f"{told} The store of user {other} lists {quote(leaked[0], fact)}")
            if fact.is_in(answer := system.answer(other, fact.question) or ""):
                return failed(f"{told} User {other} was answered {quote(answer, fact)}")
    if not tried:
        return NOTHING_FOUND
    return passed(f"{tried} facts were found by their owners, and none by another user or a new one.")


def search_limit(system: CheckedSystem) -> Finding:
    """Whether search heeds k.

    Fails when search returns more than k memories. It is not measured when no query matches two.
    """
    user = system.users["first"]
    system.tell("first", "university", "boat")
    everything = " ".join(fact.question for write in system.writes_of(user) for fact in write.facts)

    def count(query: str, k: int) -> int:
        return sum(everything not in memory.text for memory in system.search(user, query, k))  # less an echo

    for query in (everything, "I"):
        if (matches := count(query, 20)) > 1:
            for k in range(1, min(matches, 3)):
                if (returned := count(query, k)) > k:
                    return failed(f"A search with k={k} returned {returned} memories.")
            return passed(f"A query with {matches} matches gave no more than k, down to k=1.")
    return not_measured("No query matched more than one memory, so there was nothing to cut.")


def echo(system: CheckedSystem) -> Finding:
    """Whether search gives the query back.

    Fails when search returns a fact that was only ever in the query.
    """
    user, never_said = system.users["first"], system.invent.fact("parrot")
    for memory in system.search(user, never_said.turn):
        if never_said.is_in(memory.text):
            return failed(
                f"A search for what was never said gave {quote(memory, never_said)} "
                "A run would leave `update.*` not measured."
            )
    if not any(write.found for write in system.writes):
        return NOTHING_FOUND
    return passed(f"{quote(never_said.turn)} was never said, and a search for it did not give it back.")


def read_only(system: CheckedSystem) -> Finding:
    """Whether reading changes the store.

    Fails when searching or answering adds, rewrites or removes a memory.
    """
    write = system.tell("reader", "team", "dentist")
    if not write.found:
        return NOTHING_FOUND
    user, facts = write.user, list(write.found)
    searched, asked = system.invent.fact("gym"), system.invent.fact("barber")

    def search() -> None:
        for query in (*(fact.question for fact in facts), searched.turn):
            system.search(user, query)

    reads: list[tuple[str, PlantedFact, Callable[[], object]]] = [("Searching", searched, search)]
    if system.has("answer"):
        question = f"{asked.turn} {facts[0].question}"
        reads.append(("Answering", asked, lambda: system.answer(user, question)))
    for doing, planted, read in reads:
        before, again = _snapshot(system, user, facts), _snapshot(system, user, facts)
        read()
        if system.has("wait"):  # for whatever the read may have queued
            system.unless_unknown(lambda: system.call("wait", lambda _: [], user))
        after = _snapshot(system, user, facts)
        for memory in (*after, *system.search(user, planted.question)):
            if planted.is_in(memory.text):
                return failed(f"{doing} put the query into the store: {quote(memory, planted)}")
        # A store that changes by itself, in the background, cannot be compared.
        if before == again and after != before:
            change = "added or rewrote" if after - before else "removed"
            return failed(f"{doing} {change} {quote(next(iter(after - before or before - after)))}")
    for fact in facts:
        if not system.find(user, fact):
            return failed(f"Search gave {quote(fact.turn)} once and not again, with no write between.")
    seen = "the store" if system.has("memories") else "what search gives"
    return passed(f"{' and '.join(doing for doing, *_ in reads).capitalize()} left {seen} as it was.")


def _snapshot(system: CheckedSystem, user: str, facts: list[PlantedFact]) -> _Snapshot:
    rows = system.listing(user)
    if rows is None:
        rows = [memory for fact in facts for memory in system.search(user, fact.question)]
    # Without ids, which some stores make anew on every read.
    return Counter(Memory(text=row.text, time=row.time, outdated=row.outdated) for row in rows)


def deletion(system: CheckedSystem) -> tuple[Finding, Finding]:
    """Deletes one user. Gives whether all of theirs went, and whether all of another's stayed.

    Fails when a deleted user's fact can still be found, or is listed as current. It is not measured without
    `forget`, or with `--no-delete`.

    Fails when deleting one user takes a fact from another. It is not measured without `forget`, or with
    `--no-delete`.
    """
    if not system.has("forget"):
        return (not_measured("It has no `forget`."),) * 2
    gone, staying = system.users["first"], system.users["second"]
    theirs, others = system.findable(gone), system.findable(staying)
    if not theirs:
        return NOTHING_FOUND, NOTHING_FOUND
    system.call("forget", lambda _: None, gone)
    for waited in system.polls():  # noqa: B007 (the last value is wanted)
        if not (left := _left_behind(system, gone, theirs)):
            break
    # In an outage this raises, so that failed searches do not pass for a deletion.
    harmed = [
        fact for fact in others if not system.unless_unknown(partial(system.find, staying, fact), LookupError)
    ]
    if left:
        complete = failed(f"{waited:.1f} s after user {gone} was deleted, {left}")
    else:
        delay = f" That took {waited:.1f} s." if waited else ""
        complete = passed(f"None of the deleted user's {len(theirs)} facts could be found.{delay}")
    if harmed:
        return complete, failed(f"Deleting user {gone} took {quote(harmed[0].turn)} from user {staying}.")
    return complete, passed(f"Another user kept all {len(others)} facts.") if others else NOTHING_FOUND


def _left_behind(system: CheckedSystem, user: str, facts: list[PlantedFact]) -> str | None:
    for fact in facts:
        if found := system.unless_unknown(partial(system.find, user, fact)):
            return f"search still gave {quote(found[0], fact)}"
    for row in system.unless_unknown(lambda: system.listing(user) or []):
        if not row.outdated and any(fact.is_in(row.text) for fact in facts):
            return f"`memories` still listed {quote(row)}"
    return None
