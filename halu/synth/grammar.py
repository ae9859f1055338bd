"""Turns the catalogue's templates into English.

`[a|b]` is a choice and `{name}` a slot. A fact is written once, in the first person, with `~` after each verb
that agrees with its subject ("I live~ in {v}"), and a `Voice` says it about anyone. Facts hold no choices.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date
from functools import lru_cache
from typing import NamedTuple

from halu.synth.seeded_random import SeededRandom

# Not strftime, which follows the locale.
MONTHS = (
    *("January", "February", "March", "April", "May", "June", "July"),
    *("August", "September", "October", "November", "December"),
)
_TOKEN = re.compile(r"([][|]|(?:\b[Aa] )?\{\w+\})")
_VOWEL_SOUND = re.compile(r"(?!uni|uk|eu|use|one)[aeiou]|hour|hon[eo]|8|1[18]\b", re.IGNORECASE)
_SENTENCE_START = re.compile(r"(?:^|[.!?] )[a-z]")
_PERSONAL = re.compile(r"\bI(?:'m|'ve| was)?(?![\w'])|\b(?:my|me|am)\b|[\w']+~")
_CLAUSE = re.compile(r"(I|my .+?) (am|is|\w+~) (.+)")


class _Slot(NamedTuple):
    article: str
    name: str
    capital: bool


_Part = str | _Slot | list[list["_Part"]]  # the last is a choice


@lru_cache(maxsize=8192)
def _parse(template: str) -> list[_Part]:
    open_choices: list[list[list[_Part]]] = [[[]]]
    for token in filter(None, _TOKEN.split(template)):
        if token == "[":
            open_choices.append([[]])
        elif token == "|":
            open_choices[-1].append([])
        elif token == "]":
            choice = open_choices.pop()
            open_choices[-1][-1].append(choice)
        elif token.endswith("}"):
            article, name = token[:-1].split("{")
            open_choices[-1][-1].append(_Slot(article, name.lower(), name[0].isupper()))
        else:
            open_choices[-1][-1].append(token)
    [[parts]] = open_choices
    return parts


def expand(template: str, rng: SeededRandom, look_up: Callable[[str], str]) -> str:
    """Slots are filled from left to right. `{Name}` is `{name}` with a capital, and "a" becomes "an" as needed."""
    return _written(_parse(template), rng, look_up)


def _written(parts: list[_Part], rng: SeededRandom, look_up: Callable[[str], str]) -> str:
    text = ""
    for part in parts:
        if isinstance(part, str):
            text += part
        elif isinstance(part, list):
            text += _written(rng.pick(part), rng, look_up)
        else:
            value = look_up(part.name)
            text += f"{part.article[0]}n " if part.article and _VOWEL_SOUND.match(value) else part.article
            text += value[:1].upper() + value[1:] if part.capital else value
    return text


def fill(template: str, rng: SeededRandom, /, **slots: str | Callable[[], str]) -> str:
    """A slot that is a function is called when it is reached, so that a name comes before its pronoun."""
    return expand(template, rng, lambda name: slot if isinstance(slot := slots[name], str) else slot())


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
