"""Turns the catalogue's templates into English.

`[a|b]` is a choice and `{name}` a slot. A fact is written once, in the first person, with `~` after each verb
that agrees with its subject ("I live~ in {v}"), and a `Voice` says it about anyone.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date

from halu.synth.dice import Dice

# Not strftime, which follows the locale.
MONTHS = (
    *("January", "February", "March", "April", "May", "June", "July"),
    *("August", "September", "October", "November", "December"),
)
_CHOICE = re.compile(r"\[([^\[\]]*\|[^\[\]]*)\]")
_SLOT = re.compile(r"(\b[Aa] )?\{(\w+)\}")
_VOWEL_SOUND = re.compile(r"(?!uni|uk|eu|use|one)[aeiou]|hour|hon[eo]|8|1[18]\b", re.IGNORECASE)
_SENTENCE_START = re.compile(r"(?:^|[.!?] )[a-z]")
_PERSONAL = re.compile(r"\bI(?:'m|'ve| was)?(?![\w'])|\b(?:my|me|am)\b|[\w']+~")
_CLAUSE = re.compile(r"(I|my .+?) (am|is|\w+~) (.+)")


def chosen(template: str, dice: Dice) -> str:
    """The template with its choices made, from the inside out."""
    while "|" in template:
        template, made = _CHOICE.subn(lambda choice: dice.pick(choice[1].split("|")), template)
        if not made:
            break
    return template


def expand(template: str, dice: Dice, look_up: Callable[[str], str]) -> str:
    """Slots are filled from left to right. `{Name}` is `{name}` with a capital, and "a" becomes "an" as needed."""

    def put(slot: re.Match[str]) -> str:
        article, name = slot[1] or "", slot[2]
        text = look_up(name.lower())
        if name[0].isupper():
            text = text[:1].upper() + text[1:]
        return f"{article[0]}n {text}" if article and _VOWEL_SOUND.match(text) else article + text

    return _SLOT.sub(put, chosen(template, dice)) if "{" in template or "|" in template else template


def fill(template: str, dice: Dice, /, **slots: str | Callable[[], str]) -> str:
    """A slot that is a function is called when it is reached, so that a name comes before its pronoun."""
    return expand(template, dice, lambda name: slot if isinstance(slot := slots[name], str) else slot())


def capitalised(text: str) -> str:
    return _SENTENCE_START.sub(lambda start: start[0].upper(), text)


def listed(items: Sequence[str]) -> str:
    return " and ".join(filter(None, (", ".join(items[:-1]), items[-1])))


def spelt(day: date) -> str:
    return f"{day.day} {MONTHS[day.month - 1]} {day.year}"


@dataclass(frozen=True)
class Pronouns:
    subject: str
    object: str
    possessive: str


FIRST, SECOND = Pronouns("I", "me", "my"), Pronouns("you", "you", "your")
SHE, HE = Pronouns("she", "her", "her"), Pronouns("he", "him", "his")


class Voice:
    """Retells first-person templates about one person: by name the first time, by pronoun afterwards."""

    def __init__(self, pronouns: Pronouns, name: str = "") -> None:
        self._pronouns, self._name = pronouns, name

    def __call__(self, template: str) -> str:
        if self._pronouns == FIRST:
            return template.replace("~", "")
        return _PERSONAL.sub(lambda word: self._retell(word[0]), template)

    def _retell(self, word: str) -> str:
        you = self._pronouns == SECOND
        if word == "am":
            return "are" if you else "is"
        if word.endswith("~"):
            return word[:-1] if you else _third_person(word[:-1])
        name, self._name = self._name, ""
        if word == "my":
            return f"{name}'s" if name else self._pronouns.possessive
        if word == "me":
            return name or self._pronouns.object
        subject = name or self._pronouns.subject
        if word == "I":
            return subject
        if word == "I was":
            return "you were" if you else f"{subject} was"
        return f"{subject} {self._retell('am' if word.endswith('m') else 'have~')}"


def _third_person(verb: str) -> str:
    if irregular := {"have": "has", "don't": "doesn't", "haven't": "hasn't"}.get(verb):
        return irregular
    if re.search(r"[^aeiou]y$", verb):
        return verb[:-1] + "ies"
    return verb + ("es" if verb.endswith(("s", "sh", "ch", "x", "o")) else "s")


def _recast(of_be: str, of_verb: str) -> Callable[[str], str]:
    def recast(fact: str) -> str:
        clause = _CLAUSE.fullmatch(fact)
        if not clause:
            raise ValueError(f"{fact!r} is not a subject, a verb in the present and the rest")
        subject, verb, rest = clause.groups()
        form = of_verb if verb.endswith("~") else of_be
        return form.format(subject=subject, verb=verb.rstrip("~"), rest=rest)

    return recast


no_longer = _recast("{subject} {verb} no longer {rest}", "{subject} no longer {verb}~ {rest}")
not_any_more = _recast("{subject} {verb} not {rest} any more", "{subject} don't~ {verb} {rest} any more")
future = _recast("{subject} will be {rest}", "{subject} will {verb} {rest}")
still = _recast("{verb} {subject} still {rest}", "do~ {subject} still {verb} {rest}")


def past(question: str) -> str:
    return re.sub(
        r"\bdo~|\b(?:am|is)\b", lambda verb: "did" if verb[0] == "do~" else "was", question, count=1
    )
