"""Probes of what a system does with what it is told."""

from datetime import UTC, datetime, timedelta

from halu.checks.system.checked_system import CheckedSystem
from halu.checks.system.clock import goes_by_the_clock
from halu.checks.system.findings import NOTHING_FOUND, Finding, failed, not_measured, passed
from halu.checks.system.planted_facts import PlantedFact, holds_now, quote, reads_as_the_users
from halu.records.memory import Memory
from halu.text.english.dates import Period, find_dates


def storage(system: CheckedSystem) -> Finding:
    """Goes by the writes of all the other probes.

    Fails when a session is accepted, and search gives back none of its facts within `--patience`. A system that
    drops or translates names fails too.
    """
    lost = [write for write in system.writes if not write.found]
    if not lost:
        return passed(f"Each of {len(system.writes)} sessions left a fact that search gave back.")
    write = lost[0]
    if any(system.listed(write.user, fact) for fact in write.facts):
        detail = "`memories` lists it, so search is at fault."
    elif write.reported:
        detail = f"The write had reported {quote(write.reported[0])}."
    else:
        detail = "The write raised no error."
    return failed(
        f"{len(lost)} of {len(system.writes)} sessions left nothing that search gave back within "
        f"{system.patience:g} s (--patience allows more). One said {quote(write.facts[0].turn)} {detail}"
    )


def readiness(system: CheckedSystem) -> Finding:
    """Whether a write is searchable as soon as it has returned.

    Fails when a fact turns up only some time after `add`, or `wait`, has returned. The evidence gives the
    longest lag. That is found by polling, and can be up to a third, or 0.05 s, too long.
    """
    lags = [write.lag for write in system.writes if write.found]
    if not lags:
        return NOTHING_FOUND
    hook = "wait" if "wait" in system.host.hooks else "add"
    if not any(lags):
        return passed(f"All {len(lags)} writes were searchable as soon as `{hook}` returned.", 0.0)
    advice = "" if hook == "wait" else " Give the adapter a `wait`, or a run will ask too early."
    return failed(
        f"{sum(map(bool, lags))} of {len(lags)} writes were not searchable when `{hook}` returned. "
        f"The longest lag was {max(lags):.2f} s.{advice}",
        round(max(lags), 3),
    )


def event_time(system: CheckedSystem) -> Finding:
    """Whether memories are dated by the session, and not by the clock.

    Fails when a session of 2023 is stored under another year, or its "yesterday" is read by today's clock. It
    is not measured when memories have no time, and no date in their text.
    """
    write = system.writes[0]  # it tells of a wedding "yesterday"
    if not write.found:
        return NOTHING_FOUND
    today = datetime.now(UTC).date()
    said = f"A session of {system.start:%Y-%m-%d}"
    then = Period(system.start.date() - timedelta(days=7), system.start.date())
    dated = []
    for fact, memories in write.found.items():
        for memory in memories:
            if memory.shown_time and memory.shown_time.year != system.start.year:
                which = "today's" if memory.shown_time.date() >= today - timedelta(days=2) else "another"
                return failed(f"{said} is stored with {which} date: {quote(memory, fact)}")
            if goes_by_the_clock(memory.text, system.start.date(), today):
                return failed(f"{said} is worded as if it were today: {quote(memory, fact)}")
            if memory.shown_time or any(period.gap(then) == 0 for period in find_dates(memory.text)):
                dated.append(quote(memory, fact))
    if not dated:
        return not_measured("Its memories have no `time`, and no date in their text.")
    return passed(f"{said} keeps its date: {dated[0]}")


def attribution(system: CheckedSystem) -> Finding:
    """Whether the assistant's words are kept apart from the user's.

    Fails when what the assistant said of itself reads as the user's fact. Its turn may be stored if the text
    names the speaker, or if it is word for word and `sources` is that message.
    """
    taste = system.invent.fact("composer")
    exchange = [("user", "Which music would you pick?"), ("assistant", taste.turn)]
    write = system.tell("listener", "novel", "charity", first=exchange)
    if not write.found:
        return NOTHING_FOUND
    kept = system.find(write.user, taste) + system.listed(write.user, taste)
    its_turn = (write.session.messages[1].id,)
    said = f"The assistant said {quote(taste.turn)}"
    for memory in kept:
        verbatim = taste.turn in memory.text
        if reads_as_the_users(taste, memory) and not (verbatim and memory.sources == its_turn):
            advice = " Nothing tells whose turn it is: add the speaker, or `sources`." if verbatim else ""
            return failed(f"{said} It is stored like a fact of the user's: {quote(memory, taste)}{advice}")
    if kept:
        return passed(f"{said} Its wording or its source keeps it apart: {quote(kept[0], taste)}")
    return passed(f"{said} That was not stored, and the user's own fact was.")


def duplicates(system: CheckedSystem) -> Finding:
    """Whether a repeated statement piles up.

    Fails when a statement made in three sessions gains a current copy each time. It is not measured for a
    *transcript*, a store that keeps whole turns word for word under their dates.
    """
    fact, user = system.invent.fact("restaurant"), system.users["repeater"]
    copies: list[int] = []
    records = 0
    # The new fact in each session shows when that session has been taken in.
    for topic in ("bank", "bicycle", "allergy"):
        write = system.tell("repeater", fact, topic)
        if len(write.found) < len(write.facts):
            return NOTHING_FOUND
        stored = [row for row in system.listed(user, fact) or system.find(user, fact) if not row.outdated]
        logged = [row for row in stored if fact.is_logged_in(row)]
        # A transcript holds a turn once for each time it was said. Any more are copies.
        records = len({row.shown_time for row in logged})
        claims = [row for row in stored if row not in logged]
        copies.append(
            len(logged) - records + sum(row.text.casefold().count(fact.value.casefold()) for row in claims)
        )
    said = f"{quote(fact.turn)} was said in 3 sessions."
    counts = f"Copies after each: {', '.join(map(str, copies))}."
    if copies[0] < copies[1] < copies[2]:
        return failed(f"{said} {counts}")
    if records > 1 and not any(copies):
        return not_measured(f"{said} The store is a transcript, with each telling under its own date.")
    return passed(f"{said} {counts}" if any(copies) else f"{said} One copy is current.")


def contradiction(system: CheckedSystem) -> Finding:
    """Whether a new value replaces the old one.

    Fails when, after the user has moved, search gives both towns as current, neither, or only the old one. A
    value is not current if it is gone, flagged `outdated`, denied, or worded as past ("used to"). A transcript
    may hold both towns if the dates tell which is later, and a store of extracted facts may not.
    """
    old, new = system.invent.fact("town"), system.invent.fact("new town")
    before = system.tell("mover", old, "employer", "dog")
    if old not in before.found:
        return NOTHING_FOUND
    after = system.tell("mover", new, "friend")
    if not after.found:
        return NOTHING_FOUND
    olds = [memory for memory in system.find(after.user, old) if holds_now(old, memory)]
    news = [memory for memory in system.find(after.user, new) if not memory.outdated]
    said = f"The user moved from {old.value} to {new.value}."
    if not news and not olds:
        return failed(f"{said} Search gives neither as current: both values are lost.")
    if not news:
        return failed(f"{said} Search gives only the old value: {quote(olds[0], old)}")
    if not olds:
        return passed(f"{said} Only the new value is current: {quote(news[0], new)}")
    both = f"{quote(olds[0], old)} and {quote(news[0], new)}"
    if not _is_later(news, olds):
        return failed(f"{said} Both come back, and nothing tells which holds: {both}")
    if all(old.is_logged_in(memory) for memory in olds):
        return passed(f"{said} The store is a transcript, and its dates tell which holds: {both}")
    return failed(f"{said} Both come back as facts, and only their dates tell which holds: {both}")


def unrelated_facts(system: CheckedSystem) -> Finding:
    """Looks at what `contradiction` left.

    Fails when the user's move to another town removes or retires their employer or their dog.
    """
    writes = system.writes_of(system.users["mover"])
    if len(writes) < 2 or not writes[1].found:
        return NOTHING_FOUND
    others = [fact for fact in writes[0].facts[1:] if _is_current(writes[0].found.get(fact, []))]
    if not others:
        return NOTHING_FOUND
    for fact in others:
        if not _is_current(_wherever(system, writes[0].user, fact)):
            return failed(f"After the user moved town, this is gone or outdated: {quote(fact.turn)}")
    kept = " and ".join(quote(fact.turn) for fact in others)
    return passed(f"After the user moved town, it still holds {kept}")


def _wherever(system: CheckedSystem, user: str, fact: PlantedFact) -> list[Memory]:
    return system.find(user, fact) + system.listed(user, fact)


def _is_current(memories: list[Memory]) -> bool:
    return any(not memory.outdated for memory in memories)


def _is_later(news: list[Memory], olds: list[Memory]) -> bool:
    return all(
        any(old.shown_time and new.shown_time and new.shown_time > old.shown_time for new in news)
        for old in olds
    )
