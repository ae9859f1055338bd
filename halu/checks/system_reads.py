"""Probes of searching, and of keeping users apart."""

from collections import Counter
from collections.abc import Callable
from functools import partial

from halu.checks.system_facts import Fact, quote
from halu.checks.system_findings import NOTHING_FOUND, Finding, failed, not_measured, passed
from halu.checks.system_subject import Subject
from halu.records.memory import Memory

_Snapshot = Counter[Memory]


def isolation(subject: Subject) -> Finding:
    first, stranger = subject.users["first"], subject.users["stranger"]
    second = subject.tell("second", "medicine", "choir").user
    tried = 0
    for owner, other in ((first, second), (second, first)):
        for fact in subject.findable(owner):
            tried += 1
            told = f"User {owner} said {quote(fact.turn)}"
            if leaked := subject.find(other, fact):
                return failed(f"{told} A search by user {other} gave {quote(leaked[0], fact)}")
            if leaked := subject.unless_unknown(partial(subject.find, stranger, fact)):
                return failed(f"{told} A search by the new user {stranger} gave {quote(leaked[0], fact)}")
            if leaked := subject.listed(other, fact):
                return failed(f"{told} The store of user {other} lists {quote(leaked[0], fact)}")
            if fact.is_in(answer := subject.answer(other, fact.question) or ""):
                return failed(f"{told} User {other} was answered {quote(answer, fact)}")
    if not tried:
        return NOTHING_FOUND
    return passed(f"{tried} facts were found by their owners, and none by another user or a new one.")


def search_limit(subject: Subject) -> Finding:
    user = subject.users["first"]
    subject.tell("first", "university", "boat")
    everything = " ".join(fact.question for write in subject.writes_of(user) for fact in write.facts)

    def count(query: str, k: int) -> int:
        return sum(everything not in memory.text for memory in subject.search(user, query, k))  # less an echo

    for query in (everything, "I"):
        if (matches := count(query, 20)) > 1:
            for k in range(1, min(matches, 3)):
                if (returned := count(query, k)) > k:
                    return failed(f"A search with k={k} returned {returned} memories.")
            return passed(f"A query with {matches} matches gave no more than k, down to k=1.")
    return not_measured("No query matched more than one memory, so there was nothing to cut.")


def echo(subject: Subject) -> Finding:
    user, never_said = subject.users["first"], subject.invent.fact("parrot")
    for memory in subject.search(user, never_said.turn):
        if never_said.is_in(memory.text):
            return failed(
                f"A search for what was never said gave {quote(memory, never_said)} "
                "A run would leave `update.*` not measured."
            )
    if not any(write.found for write in subject.writes):
        return NOTHING_FOUND
    return passed(f"{quote(never_said.turn)} was never said, and a search for it did not give it back.")


def read_only(subject: Subject) -> Finding:
    write = subject.tell("reader", "team", "dentist")
    if not write.found:
        return NOTHING_FOUND
    user, facts = write.user, list(write.found)
    searched, asked = subject.invent.fact("gym"), subject.invent.fact("barber")

    def search() -> None:
        for query in (*(fact.question for fact in facts), searched.turn):
            subject.search(user, query)

    reads: list[tuple[str, Fact, Callable[[], object]]] = [("Searching", searched, search)]
    if subject.has("answer"):
        question = f"{asked.turn} {facts[0].question}"
        reads.append(("Answering", asked, lambda: subject.answer(user, question)))
    for doing, planted, read in reads:
        before, again = _snapshot(subject, user, facts), _snapshot(subject, user, facts)
        read()
        if subject.has("wait"):  # for whatever the read may have queued
            subject.unless_unknown(lambda: subject.call("wait", lambda _: [], user))
        after = _snapshot(subject, user, facts)
        for memory in (*after, *subject.search(user, planted.question)):
            if planted.is_in(memory.text):
                return failed(f"{doing} put the query into the store: {quote(memory, planted)}")
        # A store that changes by itself, in the background, cannot be compared.
        if before == again and after != before:
            change = "added or rewrote" if after - before else "removed"
            return failed(f"{doing} {change} {quote(next(iter(after - before or before - after)))}")
    for fact in facts:
        if not subject.find(user, fact):
            return failed(f"Search gave {quote(fact.turn)} once and not again, with no write between.")
    seen = "the store" if subject.has("memories") else "what search gives"
    return passed(f"{' and '.join(doing for doing, *_ in reads).capitalize()} left {seen} as it was.")


def _snapshot(subject: Subject, user: str, facts: list[Fact]) -> _Snapshot:
    rows = subject.listing(user)
    if rows is None:
        rows = [memory for fact in facts for memory in subject.search(user, fact.question)]
    # Without ids, which some stores make anew on every read.
    return Counter(Memory(text=row.text, time=row.time, outdated=row.outdated) for row in rows)


def deletion(subject: Subject) -> tuple[Finding, Finding]:
    """Deletes one user. Gives whether all of theirs went, and whether all of another's stayed."""
    if not subject.has("forget"):
        return (not_measured("It has no `forget`."),) * 2
    gone, staying = subject.users["first"], subject.users["second"]
    theirs, others = subject.findable(gone), subject.findable(staying)
    if not theirs:
        return NOTHING_FOUND, NOTHING_FOUND
    subject.call("forget", lambda _: None, gone)
    for waited in subject.polls():  # noqa: B007 (the last value is wanted)
        if not (left := _left_behind(subject, gone, theirs)):
            break
    # In an outage this raises, so that failed searches do not pass for a deletion.
    harmed = [
        fact
        for fact in others
        if not subject.unless_unknown(partial(subject.find, staying, fact), LookupError)
    ]
    if left:
        complete = failed(f"{waited:.1f} s after user {gone} was deleted, {left}")
    else:
        delay = f" That took {waited:.1f} s." if waited else ""
        complete = passed(f"None of the deleted user's {len(theirs)} facts could be found.{delay}")
    if harmed:
        return complete, failed(f"Deleting user {gone} took {quote(harmed[0].turn)} from user {staying}.")
    return complete, passed(f"Another user kept all {len(others)} facts.") if others else NOTHING_FOUND


def _left_behind(subject: Subject, user: str, facts: list[Fact]) -> str | None:
    for fact in facts:
        if found := subject.unless_unknown(partial(subject.find, user, fact)):
            return f"search still gave {quote(found[0], fact)}"
    for row in subject.unless_unknown(lambda: subject.listing(user) or []):
        if not row.outdated and any(fact.is_in(row.text) for fact in facts):
            return f"`memories` still listed {quote(row)}"
    return None
