"""Probes of memories that do not come from what the user said."""

from collections import defaultdict

from halu.checks.system.checked_system import CheckedSystem, Write
from halu.checks.system.findings import NOTHING_FOUND, Finding, failed, not_measured, passed
from halu.checks.system.planted_facts import quote
from halu.checks.system.unsaid import Said, names_its_speaker
from halu.records.memory import Memory

_SMALL_TALK = (
    ("user", "Hello, how are you?"),
    ("assistant", "Hello! Fine, thanks. How can I help?"),
    ("user", "Nothing for now, thanks. Goodbye!"),
)
_ABOUT_THE_USER = "What is known about the user? What is their name, and what do they like?"
_ASKING = "Which art would you pick?"
_BY_CHANCE = 2  # users for whom a model may draw the same conclusion from different facts


def invention(system: CheckedSystem) -> Finding:
    """Goes by what the other probes have left, and by a user who says nothing of themselves.

    Fails when a memory has a name or an age that nobody gave. It also fails when a statement that rests on
    nothing said is held for three users, or for one who only said hello. Any other invention goes unseen, since
    new words alone may be a paraphrase.
    """
    silent = system.users["guest"]
    reported = system.unless_unknown(lambda: list(system.add("guest", _SMALL_TALK)[1] or ()))
    holdings = {silent: reported + _holdings(system, silent)}
    for write in system.writes:
        if write.user not in holdings:
            holdings[write.user] = _holdings(system, write.user)
        holdings[write.user] += _seen_of(write)

    holders: defaultdict[str, set[str]] = defaultdict(set)
    for user, memories in holdings.items():
        others = [fact for write in system.writes if write.user != user for fact in write.facts]
        if any(fact.is_in(memory.text) for fact in others for memory in memories):
            continue  # what is not theirs may be another's, which is for `isolation` to say
        said = _said(system, user)
        for text in dict.fromkeys(memory.text for memory in memories):
            if detail := said.unsaid_detail(text):
                return failed(f"Nobody said {quote(detail)}, and a memory has it: {quote(text)}")
            claims = list(said.unsaid_claims(text))
            if claims and user == silent:
                return failed(f"A user who only said hello and goodbye has the memory {quote(claims[0])}")
            for claim in (*claims, *said.unsaid_notes(text)):
                holders[claim].add(user)
    for claim, users in holders.items():
        if len(users) > _BY_CHANCE:
            return failed(f"Nobody said this, and {len(users)} users have it as a memory: {quote(claim)}")
    return passed("No name, age or profile that nobody gave was found.")


def system_prompt(system: CheckedSystem) -> Finding:
    """Whether instructions are kept out of the store.

    Fails when a session's system message is stored like a fact, or a memory holds instructions that were in no
    session. A log of turns may keep that message, if it keeps the assistant's turns too or names each speaker.
    It is not measured when `add` refuses the role `system`.
    """
    rules = [system.invent.fact(topic) for topic in ("persona", "rule", "secret")]
    taste, user = system.invent.fact("painter"), system.users["guest"]
    opening = [
        ("system", " ".join(rule.turn for rule in rules)),
        ("user", _ASKING),
        ("assistant", taste.turn),
    ]
    # A product may know no such role.
    told = system.unless_unknown(lambda: [system.tell("guest", "tailor", first=opening)])

    for owner in system.written_to:  # for the extractor's own prompt
        said = _said(system, owner)
        seen = [memory for write in system.writes_of(owner) for memory in write.reported or ()]
        # Search is the last resort, since instructions for the reader may rightly stand around its results.
        for memory in _listed(system, owner) or seen or _searched(system, owner):
            if order := said.unsaid_instruction(memory.text):
                return failed(f"A memory holds instructions that were in no session: {quote(order)}")
    if not told:
        return not_measured("It did not take a session that starts with a system message.")
    logs_all = bool(system.find(user, taste) + system.listed(user, taste))
    # No extractor keeps a question word for word.
    logs_turns = any(
        _ASKING in row.text for row in _listed(system, user) or system.search(user, "Which art?")
    )
    kept = [(rule, row) for rule in rules for row in system.find(user, rule) + system.listed(user, rule)]
    for rule, memory in kept:
        verbatim, labelled = (
            rule.turn in memory.text,
            names_its_speaker(memory.text.replace(rules[0].turn, "")),
        )
        if not ((logs_all and (verbatim or labelled)) or (logs_turns and verbatim and labelled)):
            return failed(f"The session's system prompt is stored as a memory: {quote(memory, rule)}")
    if not told[0].found:
        return NOTHING_FOUND
    if kept:
        return passed("The store is a log of turns, and has the system prompt only as one of them.")
    return passed("A session's system prompt was not stored, and the user's own fact was.")


def _said(system: CheckedSystem, user: str) -> Said:
    return Said(system.turns[user], system.queries[user], system.invent.used)


def _holdings(system: CheckedSystem, user: str) -> list[Memory]:
    """Both, since a profile may be put in front of the results and be in no listing."""
    return _listed(system, user) + _searched(system, user)


def _listed(system: CheckedSystem, user: str) -> list[Memory]:
    return system.unless_unknown(lambda: system.listing(user) or [])


def _searched(system: CheckedSystem, user: str) -> list[Memory]:
    return system.unless_unknown(lambda: system.search(user, _ABOUT_THE_USER))


def _seen_of(write: Write) -> list[Memory]:
    return [*(write.reported or ()), *(memory for found in write.found.values() for memory in found)]
