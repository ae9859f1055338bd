"""What the wording of a statement shows: that it holds an old value, or only mentions it."""

import re
from itertools import takewhile

from halu.judges.rules.change import FactChange
from halu.judges.rules.idioms import BEGINNINGS, DENIALS, ENDINGS, FILLER, HEDGES, LIKE
from halu.judges.rules.mismatches import swaps_a_slot
from halu.judges.rules.statements import (
    Statement,
    about_someone_else,
    denies,
    weighted_terms,
)
from halu.text.english.person import USER, others
from halu.text.english.tense import clauses
from halu.text.english.values import find_values
from halu.text.english.vocabulary import VERBS, meaning
from halu.text.words import STOP_WORDS, words

_ONE_THOUGHT = 9  # words
_EVENT = re.compile(rf"{USER} ([a-z]+[^e\s]ed)\b")
_DONE = re.compile(rf"{USER} (?:has )?([a-z]+ed|quit|sold|gave)\b")
_OVER = re.compile(
    r"\b(?:cancell?ed|called off|sold|quit|stopped|ended|gave (?:up|away)|given (?:up|away)|removed|died|passed away"
    r"|split up|broke(?:n)? up|divorced|resigned|retired|no longer|any ?more"
    r"|moved (?:out|away)|got (?:over|rid)|outgr[eo]wn?)\b",
    re.IGNORECASE,
)
_JOINS = re.compile(r"\b(?:and|but|so|now|because|after|since|when)\b|[;:(]")
_FORMER = re.compile(
    r"\b(?:ex|former|previous|(?:her|his|their|'s) (?:late|old"
    r"|(?:background|experience|time|years|days) (?:in|at|of|as|with)))"
    r"[- ]((?:\S+ ?){1,3})"
)
_AND = re.compile(rf" and (?!{USER}\b)")
_INTRODUCTION = re.compile(rf"{USER}'s \w+ is (?:called |named )?([A-Z]\w+(?: [A-Z]\w+)*)\.?")
_VERB = re.compile(
    rf"(?:{USER} (?:(?:is|has|can|also|often|still) )?"
    r"|(?=[A-Z][a-z]+s (?:an?|the|to|at|in|for|with|on) ))(\w+)"
)


def says_old(statement: Statement, change: FactChange) -> dict[str, float]:
    old, new = change.old, change.new

    def share_of_own(fact: Statement, other: Statement, default: float) -> float:
        """How much the statement has of what tells this fact from the other."""
        own = fact.terms.keys() - other.terms.keys() - FILLER
        return fact.share_in(own & statement.terms.keys()) / fact.share_in(own) if own else default

    clause = _clause_with_value(statement, change)
    new_value = share_of_own(new, old, 0.0)
    doubts = doubts_in(statement, change)
    return (
        doubts
        | _by_value(statement, Statement(clause), change)
        | {
            "doubt": max(doubts.values()),
            "an_event": float(bool(_EVENT.match(statement.text)) and not _EVENT.match(old.text)),
            "old_words": old.share_in(statement.terms),
            "old_value": share_of_own(old, new, old.share_in(statement.terms) * (1 - new_value)),
            "new_value": new_value,
            "mostly_old": Statement(clause).share_in(old.terms),
        }
    )


def doubts_in(statement: Statement, change: FactChange) -> dict[str, float]:
    old, clause = change.old, _clause_with_value(statement, change)
    extra = weighted_terms(clause).keys() - old.terms.keys()
    return {
        "negated": float(
            denies(clause)
            != denies(old.text if change.signs["taste_reversed"] else old.clause_about(statement))
        ),
        "says_ended": float(bool(extra & ENDINGS)),
        "hedged": float(bool(extra & HEDGES) and not old.terms.keys() & HEDGES),
        "someone_else": float(about_someone_else(old, statement) and not _introduces(statement, change)),
    }


def in_its_words(found: dict[str, float], change: FactChange) -> bool:
    """Whether the old value is there, and nothing shows that it is there for another reason."""
    if (
        found["rival"]
        or found["someone_else"]
        or (change.signs["taste_reversed"] and not found["same_taste"])
    ):
        return False
    in_passing = found["mostly_old"] < 0.5 and (len(change.old.content) == 1 or not found["key_in_frame"])
    return found["old_key"] >= (1 if in_passing else 0.5) and not (in_passing and found["mostly_old"] < 0.3)


def only_mentions(statement: Statement, change: FactChange) -> bool:
    """Whether it only presupposes the old fact, which the entailment model takes for stating it.

    So do "reflected on her time at Acme", "has resigned from Acme" and "User's friend is at Acme".
    """
    old = change.old
    clause = _clause_with_value(statement, change)
    holding = [
        part for part in _AND.split(clause) if weighted_terms(part).keys() & (change.key | change.over)
    ]
    if len(statement.text.split()) <= _ONE_THOUGHT and not _JOINS.search(statement.text):
        holding = [statement.text]
    if holding and all(_is_over(part, old) for part in holding):
        return True
    event = _EVENT.match(clause)
    if event and meaning(event[1]) not in BEGINNINGS | old.terms.keys() and not _EVENT.match(old.text):
        return True
    ending = _DONE.match(clause)
    if ending and meaning(ending[1]) in ENDINGS - old.terms.keys():
        return True
    relatives = {
        meaning(word)
        for word in others(
            " ".join(takewhile(lambda word: word not in VERBS | STOP_WORDS, statement.text.split()[:3]))
        )
    }
    named = set(find_values(old.text).names) & set(words(statement.text)[:3]) or _introduces(
        statement, change
    )
    about_them = statement.text.startswith(f"{USER}'s ") and " and " + USER not in clause
    return about_them and bool(relatives - old.terms.keys()) and not named


def _by_value(statement: Statement, clause: Statement, change: FactChange) -> dict[str, float]:
    """Whether the old value is there, and in the role that it had."""
    old, key = change.old, change.key
    frame = [term for term in old.content if term not in key]
    has_key = max(len(each & statement.terms.keys()) / max(len(each), 1) for each in (key, change.over))
    has_frame = sum(term in statement.terms for term in frame) / len(frame) if frame else 1.0
    foreign = [term for term in clause.content if term not in old.terms and term not in change.new.terms]
    lost = set(old.complement) - statement.terms.keys()  # if the new fact has them too, they are the topic
    theirs = tuple(term for term in clause.complement if term in old.complement or term not in old.terms)
    lead = _VERB.match(clause.text)
    verb = weighted_terms(lead[1].lower()).keys() if lead else set()
    return {
        "old_key": has_key,
        "same_taste": float(_taste(clause, key) == _taste(old, key)),
        "key_in_frame": has_key * has_frame,
        "key_alone": has_key * (len(foreign) <= 1),
        "restated": float(has_key == has_frame == 1),
        "other_verb": float(
            bool(verb & set(foreign)) and not set(old.content[:1]) & set(frame) & statement.terms.keys()
        ),
        "other_slot": float(swaps_a_slot(old.content, clause.content)),
        "rival": float(bool(lost & change.new.terms.keys()) and swaps_a_slot(old.complement, theirs)),
    }


def _clause_with_value(statement: Statement, change: FactChange) -> str:
    holding = [each for each in clauses(statement.text) if change.key <= weighted_terms(each).keys()]
    return holding[0] if len(holding) == 1 else statement.clause_about(change.old)


def _is_over(clause: str, old: Statement) -> bool:
    if _OVER.search(old.text) or "still" in clause:
        return False
    former = _FORMER.search(clause)
    return bool(_OVER.search(clause) or (former and weighted_terms(former[1]).keys() & old.terms.keys()))


def _taste(statement: Statement, thing: frozenset[str]) -> int:
    """For the thing, against it, or neither. A "without" further on is about something else."""
    terms = list(statement.terms)
    end = max((place for place, term in enumerate(terms) if term in thing), default=len(terms))
    return -1 if DENIALS.intersection(terms[: end + 3]) else int(LIKE in terms)


def _introduces(statement: Statement, change: FactChange) -> bool:
    """ "User's boyfriend is Tom" is about the user, where Tom is the old value."""
    who = _INTRODUCTION.fullmatch(statement.text)
    return bool(who and weighted_terms(who[1]).keys() & change.old.terms.keys())
